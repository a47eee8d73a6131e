// What the C tests share. They run on the device that BASISJIT_DEVICE names, and leave their handles to the exit.
#include <basisjit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(holds) \
  ((holds) ? (void)0 : (fprintf(stderr, "%s:%d: %s\nlast error: %s\n", __FILE__, __LINE__, #holds, basisjit_last_error()), exit(1)))
#define OK(call) EXPECT((call) == BASISJIT_STATUS_OK)
#define REFUSED(call, words) EXPECT((call) == BASISJIT_STATUS_INVALID_ARGUMENT && strstr(basisjit_last_error(), words))

#define LIST(type, make, ...) make((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define F64(...) LIST(double, basisjit_host_f64, __VA_ARGS__)
#define I32(...) LIST(int32_t, basisjit_host_i32, __VA_ARGS__)

static basisjit_device *device;

static inline basisjit_array zeros(int element_type, size_t len) {
  basisjit_buffer *buffer;
  basisjit_array array;
  OK(basisjit_buffer_new(device, element_type, len, &array, &buffer));
  return array;
}

static inline basisjit_array uploaded(basisjit_array values) {
  const basisjit_array array = zeros(values.element_type, values.len);
  OK(basisjit_copy(device, values, array));
  return array;
}

static inline bool holds(basisjit_array array, basisjit_array expected) {
  double values[16];
  OK(basisjit_copy(device, array, basisjit_host_f64(values, expected.len)));
  bool is_right = true;
  for (size_t i = 0; i < expected.len; i++) is_right &= fabs(values[i] - ((double *)expected.data)[i]) < 1e-12;
  for (size_t i = 0; i < expected.len && !is_right; i++) fprintf(stderr, "value %zu is %g\n", i, values[i]);
  return is_right;
}

static inline bool gives(const basisjit_map *map, basisjit_array input, basisjit_array expected) {
  size_t len;
  OK(basisjit_map_output_len(map, input.len, &len));
  const basisjit_array output = zeros(BASISJIT_TYPE_F64, len);
  OK(basisjit_map_apply(map, BASISJIT_UPDATE_OVERWRITE, uploaded(input), output));
  return holds(output, expected);
}

// Linear, in 1D.
static inline basisjit_basis *line(int precision) {
  basisjit_basis *basis;
  OK(basisjit_basis_lagrange(device, precision, 1, 2, 2, 1, BASISJIT_NODES_LOBATTO, BASISJIT_QUADRATURE_GAUSS, &basis));
  return basis;
}
