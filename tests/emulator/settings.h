// The environment variables by which a test describes the machine that it wants.
#pragma once
#include <cstdio>
#include <cstdlib>

inline const char* setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

// "12.4" as 12040, which is how CUDA counts.
inline int version_setting(const char* name, const char* otherwise) {
  int major = 0, minor = 0;
  std::sscanf(setting(name, otherwise), "%d.%d", &major, &minor);
  return 1000 * major + 10 * minor;
}
