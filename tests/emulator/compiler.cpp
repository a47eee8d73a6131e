// A stand-in for NVRTC. Its "cubins" and "PTX" are shared libraries that g++ builds from the CUDA source.
//
// EMULATOR_NVRTC_VERSION sets its version. The default, 12.7, was never released.
// With EMULATOR_NVRTC_GATE, a compilation writes its process's number to that file and waits until it is removed.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>
#include <string>
#include <vector>

#include "settings.h"

namespace {

enum Status { SUCCESS = 0, INVALID_OPTION = 5, COMPILATION = 6 };

struct Program {
  std::string source, log, cubin, ptx;
};

int version() { return version_setting("EMULATOR_NVRTC_VERSION", "12.7"); }

std::vector<int> archs() {
  if (version() >= 13000) return {75, 80, 86, 89, 90, 100, 120};
  return {70, 75, 80, 86, 89, 90};
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// The source with what macros cannot express: its dynamic shared memory, a prefetch that can fail, the tensor
// cores, and its description for the driver.
std::string translate(const std::string& source, int arch, bool is_ptx) {
  static const std::regex shared(R"(extern __shared__ (\w+) (\w+)\[\];)");
  static const std::regex head(R"(__launch_bounds__\((\w+)[^)]*\) (\w+)\()");
  static const std::regex prefetch(R"(void prefetch\(const Scalar\* (\w+), long long (\w+)\) \{)");
  static const std::regex mma(R"(void mma\(.*\) \{)");
  const std::string multiplying = std::regex_replace(source, mma, "$& emulated_mma(r_upper, r_lower, r_a_upper, r_a_lower, r_b);");
  const std::string touching = std::regex_replace(multiplying, prefetch, "$& emulated_touch($1, $2);");
  std::smatch kernel;
  std::regex_search(source, kernel, head);
  std::ostringstream text;
  text << std::regex_replace(touching, shared, "$1* const $2 = static_cast<$1*>(emulated_block->shared);")
       << "\nextern \"C\" const EmulatedKernel emulated_kernel = Emulated<" << kernel[2] << ">::describe(" << arch
       << ", " << is_ptx << ", " << kernel[1] << ");\n";
  return text.str();
}

int build(Program& program, int arch, bool is_ptx) {
  std::string folder = std::filesystem::temp_directory_path() / "emulated-nvrtc-XXXXXX";
  if (!mkdtemp(folder.data())) return COMPILATION;
  std::ofstream(folder + "/kernel.cpp") << translate(program.source, arch, is_ptx);
  // The names are relative, so that the same source always gives the same image.
  const std::string command = "cd '" + folder + "' && g++ -std=c++17 -O0 -shared -fPIC -fno-gnu-unique -nostdlib " +
                              "-include '" EMULATOR_DIR "/kernel.h' kernel.cpp -Wl,--as-needed -lm -o kernel.so 2> log";
  const bool built = std::system(command.c_str()) == 0;
  program.log = read_file(folder + "/log");
  (is_ptx ? program.ptx : program.cubin) = read_file(folder + "/kernel.so");
  std::filesystem::remove_all(folder);
  return built ? SUCCESS : COMPILATION;
}

void wait_at_gate() {
  const std::string gate = setting("EMULATOR_NVRTC_GATE", "");
  if (gate.empty()) return;
  std::ofstream(gate + ".new") << getpid();
  std::filesystem::rename(gate + ".new", gate);
  while (std::filesystem::exists(gate)) usleep(2000);
}

int give_size(const std::string& bytes, size_t* size) { return *size = bytes.size(), SUCCESS; }
int give_bytes(const std::string& bytes, char* out) { return bytes.copy(out, bytes.size()), SUCCESS; }

}  // namespace

extern "C" {

int nvrtcVersion(int* major, int* minor) { return *major = version() / 1000, *minor = version() % 1000 / 10, SUCCESS; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = archs().size(), SUCCESS; }
int nvrtcGetSupportedArchs(int* list) { return std::ranges::copy(archs(), list), SUCCESS; }

int nvrtcCreateProgram(Program** program, const char* source, const char*, int, const char**, const char**) {
  return *program = new Program{source, "", "", ""}, SUCCESS;
}

int nvrtcDestroyProgram(Program** program) { return delete *program, SUCCESS; }

int nvrtcCompileProgram(Program* program, int num_options, const char** options) {
  int real = 0, virtual_ = 0;
  for (int i = 0; i < num_options; i++) {
    std::sscanf(options[i], "--gpu-architecture=sm_%d", &real);
    std::sscanf(options[i], "--gpu-architecture=compute_%d", &virtual_);
    if (std::string(options[i]) == "--minimal" && version() < 12040) return INVALID_OPTION;
    if (std::string(options[i]) == "--no-cache" && version() < 12090) return INVALID_OPTION;
  }
  if (std::ranges::count(archs(), real + virtual_) == 0) return INVALID_OPTION;
  wait_at_gate();
  return build(*program, real + virtual_, virtual_ != 0);
}

int nvrtcGetProgramLogSize(Program* program, size_t* size) { return give_size(program->log, size); }
int nvrtcGetProgramLog(Program* program, char* out) { return give_bytes(program->log, out); }
int nvrtcGetCUBINSize(Program* program, size_t* size) { return give_size(program->cubin, size); }
int nvrtcGetCUBIN(Program* program, char* out) { return give_bytes(program->cubin, out); }
int nvrtcGetPTXSize(Program* program, size_t* size) { return give_size(program->ptx, size); }
int nvrtcGetPTX(Program* program, char* out) { return give_bytes(program->ptx, out); }

}  // extern "C"
