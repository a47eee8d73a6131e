// Locates physical points in a curved mesh, and samples a field there. It runs on the GPU if there is one.
#include <basisjit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { P = 8, SECTORS = 8, NUM_NODES = SECTORS * P * P, NUM_POINTS = 3 };

static void check(basisjit_status status) {
  if (status == BASISJIT_STATUS_OK) return;
  fprintf(stderr, "basisjit: %s\n", basisjit_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  basisjit_device *device;
  basisjit_basis *basis;
  basisjit_array nodes;
  check(basisjit_device_open(NULL, 0, &device));
  check(basisjit_basis_lagrange(device, BASISJIT_TYPE_F64, 2, P, P, 2, BASISJIT_NODES_LOBATTO, BASISJIT_QUADRATURE_GAUSS, &basis));
  check(basisjit_basis_table(basis, BASISJIT_TABLE_NODES, &nodes));

  // A ring from radius 1 to 2, and a rotation on it, each as [comp][elem][y][x].
  static double mesh[2][NUM_NODES], velocity[2][NUM_NODES];
  const double *xi = (const double *)nodes.data, pi = acos(-1);
  for (int node = 0; node < NUM_NODES; node++) {
    const int sector = node / (P * P);
    const double radius = 1.5 + xi[node % P] / 2, angle = pi * (2 * sector + 1 + xi[node / P % P]) / SECTORS;
    velocity[1][node] = mesh[0][node] = radius * cos(angle);
    velocity[0][node] = -(mesh[1][node] = radius * sin(angle));
  }

  const double x[NUM_POINTS] = {1.2, 0, 0}, y[NUM_POINTS] = {0.5, -1.9, 0};
  const basisjit_array axes[] = {basisjit_host_f64(x, NUM_POINTS), basisjit_host_f64(y, NUM_POINTS)};
  basisjit_locator *locator;
  basisjit_points *found;
  basisjit_map *interp;
  check(basisjit_locator_new(basis, basisjit_host_f64(mesh[0], 2 * NUM_NODES), NULL, &locator));
  check(basisjit_locator_find(locator, axes, 2, &found));
  check(basisjit_basis_map_at(basis, found, BASISJIT_EVAL_INTERP, &interp));

  // A solver has its fields on the GPU already, and passes basisjit_gpu_f64(pointer, len).
  basisjit_buffer *buffers[2];
  basisjit_array field, values;
  double samples[2][NUM_POINTS];
  check(basisjit_buffer_new(device, BASISJIT_TYPE_F64, 2 * NUM_NODES, &field, &buffers[0]));
  check(basisjit_buffer_new(device, BASISJIT_TYPE_F64, 2 * NUM_POINTS, &values, &buffers[1]));
  check(basisjit_copy(device, basisjit_host_f64(velocity[0], 2 * NUM_NODES), field));
  check(basisjit_map_apply(interp, BASISJIT_UPDATE_OVERWRITE, field, values));
  check(basisjit_copy(device, values, basisjit_host_f64(samples[0], 2 * NUM_POINTS)));

  bool is_right = true;
  for (int point = 0; point < NUM_POINTS; point++) {
    const double u = samples[0][point], v = samples[1][point];
    printf("at (%4.1f, %4.1f): (%4.1f, %4.1f)\n", x[point], y[point], u, v);
    is_right &= hypot(x[point], y[point]) < 1 ? isnan(u) != 0 : hypot(u + y[point], v - x[point]) < 1e-12;
  }
  void *handles[] = {buffers[0], buffers[1], interp, found, locator, basis, device};
  for (size_t index = 0; index < sizeof handles / sizeof *handles; index++) basisjit_free(handles[index]);
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
