// A stand-in for the CUDA driver. It is stricter than the real one: work on a stream runs only when that very
// stream is waited for, or an event on it, so a missing wait or a wrong stream gives a wrong result every time.
//
// EMULATOR_GPUS lists the GPUs' architectures; an "r" runs that GPU's threads and blocks in reverse.
// EMULATOR_DRIVER_VERSION sets the driver's version.
#include <dlfcn.h>
#include <elf.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "fenced.h"
#include "grid.h"
#include "settings.h"

namespace {

enum Status {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NO_DEVICE = 100,
  INVALID_CONTEXT = 201,
  NO_BINARY_FOR_GPU = 209,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  LAUNCH_FAILED = 719,
  CAPTURE_UNSUPPORTED = 900,
};

constexpr size_t MEMORY_BYTES = size_t{4} << 30;
constexpr size_t MAX_PARAMETER_BYTES = 32764;

using Work = std::vector<std::function<bool()>>;
struct Gpu;

struct Stream {
  Gpu* gpu;
  std::deque<std::function<bool()>> queue;
  std::unique_ptr<Work> capture;
  size_t num_started = 0;

  void push(std::function<bool()> work) { capture ? capture->push_back(std::move(work)) : queue.push_back(std::move(work)); }
  size_t num_queued() const { return num_started + queue.size(); }
  bool run_until(size_t count) {
    bool succeeded = true;
    while (num_started < count) {
      const auto work = std::move(queue.front());
      queue.pop_front(), num_started++;
      succeeded &= work();
    }
    return succeeded;
  }
  int finish() { return capture ? CAPTURE_UNSUPPORTED : run_until(num_queued()) ? SUCCESS : LAUNCH_FAILED; }
};

// A place in a stream's queue.
struct Event {
  Stream* stream;
  size_t count;
};

// A GPU is also its primary context.
struct Gpu {
  int arch;
  bool reversed;
  Stream default_stream;
  std::set<Stream*> streams;

  size_t max_shared_bytes() const {
    const std::map<int, size_t> kilobytes = {{70, 96}, {75, 64}, {80, 163}, {90, 227}, {100, 227}};
    return 1024 * (kilobytes.contains(arch) ? kilobytes.at(arch) : 99);
  }
};

// A module is also its one function.
struct Module {
  Gpu* gpu;
  // Kept open, since dlopen knows libraries by name and a closed descriptor's number is used again.
  int file;
  void* library;
  const EmulatedKernel* kernel;
  size_t max_shared_bytes = 48 << 10;
};

struct LaunchConfig {
  unsigned grid[3], block[3], shared_bytes;
  Stream* stream;
  void* attributes;
  unsigned num_attributes;
};

std::mutex mutex;
std::vector<Gpu*> gpus;
std::map<char*, std::unique_ptr<Fenced>> allocations;
std::map<char*, size_t> sizes;
thread_local std::vector<Gpu*> context_stack;
thread_local bool is_capturing;
// Tests run side by side, so each thread is told only of what it has allocated and freed itself.
thread_local size_t used_bytes;

// Runs a call that needs a current context.
template <class Call>
int in_context(Call call) {
  std::lock_guard lock(mutex);
  return context_stack.empty() ? INVALID_CONTEXT : int(call(*context_stack.back()));
}

// Runs a call that would break a graph capture.
template <class Call>
int outside_capture(Call call) {
  return is_capturing ? CAPTURE_UNSUPPORTED : in_context(call);
}

template <class Call>
int on_stream(Stream* stream, Call call) {
  return in_context([&](Gpu& gpu) -> int {
    if (!stream) return call(gpu.default_stream);
    return gpu.streams.contains(stream) ? int(call(*stream)) : INVALID_HANDLE;
  });
}

}  // namespace

extern "C" {

int cuInit(unsigned) {
  std::lock_guard lock(mutex);
  std::istringstream list(gpus.empty() ? setting("EMULATOR_GPUS", "90,90r,86,75r") : "");
  for (std::string name; std::getline(list, name, ',');) {
    gpus.push_back(new Gpu{std::stoi(name), name.ends_with('r'), {}, {}});
    gpus.back()->default_stream.gpu = gpus.back();
  }
  return gpus.empty() ? NO_DEVICE : SUCCESS;
}

int cuDriverGetVersion(int* version) { return *version = version_setting("EMULATOR_DRIVER_VERSION", "13.0"), SUCCESS; }
int cuGetErrorString(int, const char** text) { return *text = "the emulator refused", SUCCESS; }
int cuGetErrorName(int status, const char** name) {
  thread_local std::string text;
  return *name = (text = "error " + std::to_string(status)).c_str(), SUCCESS;
}

int cuDeviceGetCount(int* count) { return *count = gpus.size(), SUCCESS; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, SUCCESS; }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = MEMORY_BYTES, SUCCESS; }
int cuDeviceGetName(char* name, int size, int device) {
  return std::snprintf(name, size, "Emulated sm_%d%s", gpus[device]->arch, gpus[device]->reversed ? ", reversed" : ""), SUCCESS;
}
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  enum { MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76 };
  switch (attribute) {
    // With one, tiles are as long as they can be. With more, small calls get short ones.
    case MULTIPROCESSORS: return *value = gpus[device]->reversed ? 1 : 5, SUCCESS;
    case MAJOR: return *value = gpus[device]->arch / 10, SUCCESS;
    case MINOR: return *value = gpus[device]->arch % 10, SUCCESS;
    default: return INVALID_VALUE;
  }
}

int cuDevicePrimaryCtxRetain(Gpu** context, int device) { return *context = gpus[device], SUCCESS; }
int cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
int cuCtxGetCurrent(Gpu** context) { return *context = context_stack.empty() ? nullptr : context_stack.back(), SUCCESS; }
int cuCtxSetCurrent(Gpu* context) {
  if (!context_stack.empty()) context_stack.pop_back();
  if (context) context_stack.push_back(context);
  return SUCCESS;
}
int cuCtxPushCurrent_v2(Gpu* context) { return context_stack.push_back(context), SUCCESS; }
int cuCtxPopCurrent_v2(Gpu** context) {
  return in_context([&](Gpu& gpu) { return *context = &gpu, context_stack.pop_back(), SUCCESS; });
}
int cuCtxSynchronize() {
  return outside_capture([](Gpu& gpu) {
    int status = gpu.default_stream.finish();
    for (Stream* stream : gpu.streams) status = std::max(status, stream->finish());
    return status;
  });
}

int cuStreamCreate(Stream** stream, unsigned) {
  return in_context([&](Gpu& gpu) { return gpu.streams.insert(*stream = new Stream{&gpu, {}, {}}), SUCCESS; });
}
// It stays in memory, since another may still wait for it.
int cuStreamDestroy_v2(Stream* stream) {
  return in_context([&](Gpu& gpu) { return gpu.streams.erase(stream) ? SUCCESS : INVALID_HANDLE; });
}
int cuStreamGetCtx(Stream* stream, Gpu** context) {
  return in_context([&](Gpu& gpu) { return *context = stream ? stream->gpu : &gpu, SUCCESS; });
}
int cuStreamSynchronize(Stream* stream) {
  return on_stream(stream, [](Stream& stream) { return stream.finish(); });
}
int cuLaunchHostFunc(Stream* stream, void (*function)(void*), void* data) {
  return on_stream(stream, [&](Stream& stream) { return stream.push([=] { return function(data), true; }), SUCCESS; });
}

int cuEventCreate(Event** event, unsigned) { return *event = new Event{}, SUCCESS; }
int cuEventDestroy_v2(Event* event) { return delete event, SUCCESS; }
int cuEventRecord(Event* event, Stream* stream) {
  return on_stream(stream, [&](Stream& stream) { return *event = {&stream, stream.num_queued()}, SUCCESS; });
}
int cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
  return on_stream(stream, [&](Stream& stream) {
    return stream.push([awaited = *event] { return awaited.stream->run_until(awaited.count); }), SUCCESS;
  });
}

// A graph is also its executable form.
int cuStreamBeginCapture_v2(Stream* stream, int) {
  return on_stream(stream, [](Stream& stream) { return stream.capture.reset(new Work), is_capturing = true, SUCCESS; });
}
int cuStreamEndCapture(Stream* stream, Work** graph) {
  return on_stream(stream, [&](Stream& stream) { return *graph = stream.capture.release(), is_capturing = false, SUCCESS; });
}
int cuGraphInstantiateWithFlags(Work** executable, Work* graph, unsigned long long) { return *executable = new Work(*graph), SUCCESS; }
int cuGraphDestroy(Work* graph) { return delete graph, SUCCESS; }
int cuGraphExecDestroy(Work* executable) { return delete executable, SUCCESS; }
int cuGraphLaunch(Work* executable, Stream* stream) {
  return on_stream(stream, [&](Stream& stream) {
    for (auto& work : *executable) stream.push(work);
    return SUCCESS;
  });
}

int cuMemAlloc_v2(char** address, size_t bytes) {
  return outside_capture([&](Gpu&) {
    if (bytes == 0 || bytes > MEMORY_BYTES) return bytes ? OUT_OF_MEMORY : INVALID_VALUE;
    auto memory = std::make_unique<Fenced>(bytes);
    memory->poison();
    *address = memory->data();
    used_bytes += sizes[*address] = bytes;
    allocations[*address] = std::move(memory);
    return SUCCESS;
  });
}
int cuMemFree_v2(char* address) {
  return outside_capture([&](Gpu&) { return allocations.erase(address) ? (used_bytes -= sizes[address], SUCCESS) : INVALID_VALUE; });
}
int cuMemGetInfo_v2(size_t* free, size_t* total) { return *free = MEMORY_BYTES - used_bytes, *total = MEMORY_BYTES, SUCCESS; }
int cuMemsetD8Async(char* target, unsigned char value, size_t bytes, Stream* stream) {
  return on_stream(stream, [&](Stream& stream) { return stream.push([=] { return std::memset(target, value, bytes), true; }), SUCCESS; });
}
int cuMemcpyAsync(char* target, const char* source, size_t bytes, Stream* stream) {
  return on_stream(stream, [&](Stream& stream) { return stream.push([=] { return std::memcpy(target, source, bytes), true; }), SUCCESS; });
}

int cuModuleLoadData(Module** module, const Elf64_Ehdr* image) {
  return outside_capture([&](Gpu& gpu) {
    // The real driver also trusts the image to know its own length.
    const ssize_t bytes = image->e_shoff + image->e_shnum * image->e_shentsize;
    const int file = memfd_create("kernel", MFD_CLOEXEC);
    if (write(file, image, bytes) != bytes) std::abort();
    void* library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
    if (!library) std::fprintf(stderr, "the driver was given a bad image: %s\n", dlerror()), std::abort();
    const auto* kernel = static_cast<const EmulatedKernel*>(dlsym(library, "emulated_kernel"));
    if (kernel->is_ptx ? kernel->arch > gpu.arch : kernel->arch != gpu.arch) return NO_BINARY_FOR_GPU;
    return *module = new Module{&gpu, file, library, kernel}, SUCCESS;
  });
}
int cuModuleUnload(Module* module) {
  return outside_capture([&](Gpu&) { return dlclose(module->library), close(module->file), delete module, SUCCESS; });
}
int cuModuleGetFunction(Module** function, Module* module, const char* name) {
  return *function = module, dlsym(module->library, name) ? SUCCESS : NOT_FOUND;
}
int cuFuncSetAttribute(Module* function, int attribute, int value) {
  enum { MAX_DYNAMIC_SHARED_SIZE_BYTES = 8 };
  if (attribute != MAX_DYNAMIC_SHARED_SIZE_BYTES || size_t(value) > function->gpu->max_shared_bytes()) return INVALID_VALUE;
  return function->max_shared_bytes = value, SUCCESS;
}

// Enough for a crowded element's sums to meet in a tree of two levels, even on one multiprocessor.
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Module*, int threads, size_t) { return *blocks = threads > 32 ? 2 : 20, SUCCESS; }

int cuLaunchKernelEx(const LaunchConfig* config, Module* function, char** arguments, void**) {
  return on_stream(config->stream, [&](Stream& stream) {
    if (function->gpu != stream.gpu) return INVALID_HANDLE;
    const EmulatedKernel* kernel = function->kernel;
    const Grid grid = {config->grid[0], config->block[0], config->shared_bytes, stream.gpu->reversed};
    std::vector<std::vector<char>> values;
    size_t parameter_bytes = 0;
    for (int i = 0; i < kernel->num_parameters; i++) {
      values.emplace_back(arguments[i], arguments[i] + kernel->parameter_sizes[i]);
      parameter_bytes += kernel->parameter_sizes[i];
    }
    const bool is_one_dimensional = config->grid[1] * config->grid[2] * config->block[1] * config->block[2] == 1;
    const bool is_valid = is_one_dimensional && grid.blocks >= 1 && grid.blocks < 1u << 31 && grid.threads >= 1 &&
                          grid.threads <= std::min(1024u, kernel->max_threads) &&
                          grid.shared_bytes <= function->max_shared_bytes && parameter_bytes <= MAX_PARAMETER_BYTES &&
                          (config->num_attributes == 0 || stream.gpu->arch >= 90);
    if (!is_valid) return INVALID_VALUE;
    stream.push([=]() mutable {
      std::vector<void*> pointers;
      for (auto& value : values) pointers.push_back(value.data());
      return run_grid(*kernel, grid, pointers.data());
    });
    return SUCCESS;
  });
}

}  // extern "C"
