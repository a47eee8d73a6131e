// Inside a program that owns its context, streams and memory. It calls CUDA's driver itself, so it needs no toolkit.
#include <dlfcn.h>
#include <unistd.h>

#include "check.h"

enum { SKIPPED = 77, NON_BLOCKING = 1 };
static void *driver;

#define CUDA(name, parameters, ...) EXPECT(((int(*) parameters)dlsym(driver, #name))(__VA_ARGS__) == 0)

static void *current_context(void) {
  void *context;
  CUDA(cuCtxGetCurrent, (void **), &context);
  return context;
}

static void dawdle(void *unused) { (void)unused, usleep(200000); }

// Each call takes (3, 3) to (3, 3). The result must be there after a wait for the caller's stream alone.
static void follows_a_slow_producer(void *stream, const basisjit_map *map, const basisjit_operator *op, bool is_bound) {
  double *memory, values[4] = {3, 3, 0, 0};
  CUDA(cuMemAlloc_v2, (double **, size_t), &memory, 6 * sizeof(double));
  const basisjit_array u = basisjit_gpu_f64(memory + 2, 2), output = basisjit_gpu_f64(memory + 4, 2);
  CUDA(cuMemcpyAsync, (void *, void *, size_t, void *), memory, values, sizeof values, stream);
  // The first round loads the kernels, which may wait for the whole GPU.
  for (int round = 0; round < 2; round++) {
    if (round == 1) {
      CUDA(cuLaunchHostFunc, (void *, void (*)(void *), void *), stream, dawdle, NULL);
      CUDA(cuMemcpyAsync, (void *, void *, size_t, void *), u.data, memory, 2 * sizeof(double), stream);
    }
    OK(op         ? basisjit_operator_apply_on(op, stream, BASISJIT_UPDATE_OVERWRITE, u, output)
       : is_bound ? basisjit_map_apply(map, BASISJIT_UPDATE_OVERWRITE, u, output)
                  : basisjit_map_apply_on(map, stream, BASISJIT_UPDATE_OVERWRITE, u, output));
  }
  double results[2];
  CUDA(cuMemcpyAsync, (void *, void *, size_t, void *), results, output.data, sizeof results, stream);
  CUDA(cuStreamSynchronize, (void *), stream);
  EXPECT(fabs(results[0] - 3) < 1e-14 && fabs(results[1] - 3) < 1e-14);
}

int main(void) {
  basisjit_device_info info;
  OK(basisjit_device_open(NULL, 0, &device));
  OK(basisjit_device_describe(device, &info));
  if (info.gpu < 0) return SKIPPED;
  EXPECT((driver = dlopen("libcuda.so.1", RTLD_NOW)));

  const basisjit_basis *basis = line(BASISJIT_TYPE_F64);
  const basisjit_array xi = F64(0.5, -0.5);
  basisjit_map *interp, *at_points;
  basisjit_points *points;
  basisjit_restriction *restriction;
  basisjit_operator *mass;
  OK(basisjit_basis_map(basis, BASISJIT_EVAL_INTERP, &interp));
  OK(basisjit_points_new(device, 1, 1, BASISJIT_GROUPING_ELEMENTS, I32(0, 0), &xi, 1, NULL, &points));
  OK(basisjit_basis_map_at(basis, points, BASISJIT_EVAL_INTERP, &at_points));
  OK(basisjit_restriction_new(device, BASISJIT_TYPE_F64, 2, 2, 1, BASISJIT_COMPONENTS_BLOCKED, I32(0, 1), &restriction));
  OK(basisjit_operator_new(BASISJIT_PHYSICS_MASS, basis, restriction, basis, F64(-1, 1), NULL, &mass));
  EXPECT(gives(interp, F64(3, 3), F64(3, 3)) && current_context() == NULL);

  void *context, *stream;
  CUDA(cuDevicePrimaryCtxRetain, (void **, int), &context, info.gpu);
  CUDA(cuCtxSetCurrent, (void *), context);
  CUDA(cuStreamCreate, (void **, unsigned), &stream, NON_BLOCKING);
  follows_a_slow_producer(stream, interp, NULL, false);
  follows_a_slow_producer(stream, at_points, NULL, false);
  follows_a_slow_producer(stream, NULL, mass, false);

  OK(basisjit_device_with_stream(device, stream, &device));
  OK(basisjit_basis_map(line(BASISJIT_TYPE_F64), BASISJIT_EVAL_INTERP, &interp));
  follows_a_slow_producer(stream, interp, NULL, true);
  EXPECT(current_context() == context);
}
