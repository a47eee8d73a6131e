// For LD_PRELOAD: the user has no entry in the password file, as in many containers, and the disk of the folder
// EMULATOR_FULL_DISK has no room for another byte.
#include <pwd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>

#include "settings.h"

extern "C" int getpwuid_r(uid_t, passwd*, char*, size_t, passwd** found) { return *found = nullptr, 0; }

extern "C" ssize_t write(int file, const void* bytes, size_t count) {
  const std::string folder = setting("EMULATOR_FULL_DISK", "");
  std::error_code ignored;
  const std::string path = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file), ignored);
  if (!folder.empty() && path.starts_with(folder)) return errno = ENOSPC, -1;
  return syscall(SYS_write, file, bytes, count);
}
