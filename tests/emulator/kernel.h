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
#define gridDim (emulated_block->grid)
#define __syncthreads() emulated_block->barrier(__LINE__)

// Every lane of the warp must take part, whatever the mask.
#define __syncwarp() emulated_block->exchange(0, __LINE__)
#define __shfl_sync(mask, value, lane) emulated_shuffle(value, (lane) % 32, __LINE__)
template <class T>
T emulated_shuffle(T value, int lane, int source_line) {
  int* const words = reinterpret_cast<int*>(&value);
  for (unsigned k = 0; k < sizeof(T) / sizeof(int); k++) words[k] = emulated_block->exchange(words[k], source_line)[lane];
  return value;
}
#define __shfl_up_sync(mask, value, distance) \
  __shfl_sync(mask, value, threadIdx.x % 32 < distance ? threadIdx.x : threadIdx.x - distance)
#define __ballot_sync(mask, holds) emulated_ballot(emulated_block->exchange(holds, __LINE__))
inline unsigned emulated_ballot(const int* votes) {
  unsigned lanes = 0;
  for (int lane = 0; lane < 32; lane++) lanes |= unsigned(votes[lane] != 0) << lane;
  return lanes;
}

// The tensor cores' product, with the fragments of PTX's mma.m16n8k8.f64.
static inline void emulated_mma(double* upper, double* lower, const double* a_upper, const double* a_lower, const double* b) {
  // Warps run one at a time, so they can share this.
  static double brought[32][3][2];
  const int lane = threadIdx.x % 32;
  for (int k = 0; k < 2; k++) brought[lane][0][k] = a_upper[k], brought[lane][1][k] = a_lower[k], brought[lane][2][k] = b[k];
  __syncwarp();
  for (int column = 0; column < 2; column++) {
    for (int k = 0; k < 8; k++) {
      const auto& a = brought[lane / 4 * 4 + k % 4];
      const double factor = brought[(lane % 4 * 2 + column) * 4 + k % 4][2][k / 4];
      upper[column] += a[0][k / 4] * factor, lower[column] += a[1][k / 4] * factor;
    }
  }
  __syncwarp();
}

// One thread runs at a time, so these need no care.
#define __threadfence()
#define __ldcg(address) (*(address))
#define __ldcs(address) (*(address))
template <class T> T atomicAdd(T* sum, T value) { return (*sum += value) - value; }
template <class T> void atomicMax(T* most, T value) { *most = *most < value ? value : *most; }
template <class T> void atomicMin(T* least, T value) { *least = value < *least ? value : *least; }
inline unsigned atomicInc(unsigned* count, unsigned last) {
  const unsigned old = *count;
  return *count = old >= last ? 0 : old + 1, old;
}

// CUDA has these for mixed types too, where they can turn a sign. Here that does not compile.
template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return a < b ? b : a; }
template <class T> T fabs(T value) { return value < 0 ? -value : value; }
#define EMULATED_MATH(name) \
  template <class... Rest> double name(double first, Rest... rest) { return __builtin_##name(first, rest...); } \
  template <class... Rest> float name(float first, Rest... rest) { return __builtin_##name##f(first, rest...); }
EMULATED_MATH(sqrt) EMULATED_MATH(cbrt) EMULATED_MATH(pow) EMULATED_MATH(fmin) EMULATED_MATH(fmax) EMULATED_MATH(floor)
EMULATED_MATH(exp) EMULATED_MATH(expm1) EMULATED_MATH(log) EMULATED_MATH(log1p)
EMULATED_MATH(sin) EMULATED_MATH(cos) EMULATED_MATH(tan) EMULATED_MATH(sinh) EMULATED_MATH(cosh) EMULATED_MATH(tanh)
EMULATED_MATH(asin) EMULATED_MATH(acos) EMULATED_MATH(atan) EMULATED_MATH(atan2)
#define cospif(value) float(__builtin_cos(3.141592653589793 * (value)))
#define fmaf __builtin_fmaf
#define __fdividef(a, b) ((a) / (b))
#define __int_as_float(bits) __builtin_bit_cast(float, bits)
#define __float_as_int(value) __builtin_bit_cast(int, value)
inline double ceil(double value) { return (long long)value + ((long long)value < value); }
#define ceilf(value) float(ceil(value))
inline int __popc(unsigned bits) { return bits ? 1 + __popc(bits & (bits - 1)) : 0; }
#define __ffs __builtin_ffs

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
