// Enough of CUDA C++ for g++ to build a rendered kernel.
#include "abi.h"

static EmulatedBlock* emulated_block;

#define __global__
#define __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __builtin_assume(condition) ((condition) ? void() : __builtin_trap())
#define threadIdx (emulated_block->thread)
#define blockIdx (emulated_block->block)
#define __syncthreads() emulated_block->barrier(__LINE__)

// Reads both ends of a range, which crashes if it runs past its allocation.
template <class T>
void emulated_touch(const volatile T* first, long long count) {
  [[maybe_unused]] const T ends = first[0] + first[count - 1];
}

template <auto KERNEL>
struct Emulated;

// The kernel's type tells how to unpack the arguments of a launch.
template <class... Parameters, void (*KERNEL)(Parameters...)>
struct Emulated<KERNEL> {
  template <unsigned long... I>
  static void run_thread(EmulatedBlock* block, void** arguments) {
    emulated_block = block;
    KERNEL(*static_cast<Parameters*>(arguments[I])...);
  }

  static constexpr EmulatedKernel describe(int arch, bool is_ptx, unsigned max_threads) {
    constexpr unsigned long COUNT = sizeof...(Parameters);
    return {arch, is_ptx, max_threads, COUNT, {sizeof(Parameters)...}, run_thread<__integer_pack(COUNT)...>};
  }
};
