// The cases of benches/calls.rs, through the C interface.
#include <basisjit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { P = 6, Q = 7, POINTS_PER_ELEM = 64 };
static basisjit_device *device;

static void check(basisjit_status status) {
  if (status != BASISJIT_STATUS_OK) fprintf(stderr, "%s\n", basisjit_last_error()), exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

// Of the map, or else of the operator.
static void report(const char *name, int num_elem, const basisjit_map *map, const basisjit_operator *op, basisjit_array u) {
  size_t len = u.len;
  basisjit_buffer *buffer;
  basisjit_array output;
  if (map) check(basisjit_map_output_len(map, u.len, &len));
  check(basisjit_buffer_new(device, BASISJIT_TYPE_F64, len, &output, &buffer));
  double best = INFINITY;
  for (int calls = 1, batches = 0; batches < 10;) {
    const double start = now();
    for (int call = 0; call < calls; call++) {
      check(map ? basisjit_map_apply(map, BASISJIT_UPDATE_OVERWRITE, u, output)
                : basisjit_operator_apply(op, BASISJIT_UPDATE_OVERWRITE, u, output));
    }
    check(basisjit_device_synchronize(device));
    const double seconds = now() - start;
    if (seconds < 0.02) calls *= 2;
    else batches++, best = fmin(best, 1e6 * seconds / calls);
  }
  printf("%s %d %f\n", name, num_elem, best);
  basisjit_free(buffer);
}

int main(void) {
  basisjit_basis *basis, *corners;
  check(basisjit_device_open(NULL, 0, &device));
  check(basisjit_basis_lagrange(device, BASISJIT_TYPE_F64, 3, P, Q, 1, BASISJIT_NODES_LOBATTO, BASISJIT_QUADRATURE_GAUSS, &basis));
  check(basisjit_basis_lagrange(device, BASISJIT_TYPE_F64, 3, 2, Q, 3, BASISJIT_NODES_LOBATTO, BASISJIT_QUADRATURE_GAUSS, &corners));
  const int counts[] = {1, 32768, 131072};
  for (int size = 0; size < 3; size++) {
    const int num_elem = counts[size], num_nodes = num_elem * P * P * P, num_points = num_elem * POINTS_PER_ELEM;
    double *waves = malloc(num_nodes * sizeof(double)), *cubes = malloc(24 * num_elem * sizeof(double));
    int32_t *offsets = malloc(num_nodes * sizeof(int32_t)), *elements = malloc(num_points * sizeof(int32_t));
    for (int i = 0; i < num_nodes; i++) waves[i] = sin(i), offsets[i] = i;
    for (int i = 0; i < num_points; i++) elements[i] = i / POINTS_PER_ELEM;
    for (int i = 0; i < 24 * num_elem; i++) cubes[i] = i >> (i / (8 * num_elem)) & 1;

    basisjit_points *points;
    basisjit_restriction *restriction;
    basisjit_operator *op;
    basisjit_map *grad, *interp;
    basisjit_buffer *buffer;
    basisjit_array u, coords = basisjit_host_f64(waves, 3 * num_points);
    check(basisjit_points_new(device, 3, num_elem, BASISJIT_GROUPING_ELEMENTS, basisjit_host_i32(elements, num_points), &coords, 1,
                              &(basisjit_points_options){.point_major = true}, &points));
    check(basisjit_restriction_new(device, BASISJIT_TYPE_F64, P * P * P, num_nodes, 1, BASISJIT_COMPONENTS_BLOCKED,
                                   basisjit_host_i32(offsets, num_nodes), &restriction));
    check(basisjit_operator_new(BASISJIT_PHYSICS_DIFFUSION, basis, restriction, corners, basisjit_host_f64(cubes, 24 * num_elem), NULL, &op));
    check(basisjit_basis_map(basis, BASISJIT_EVAL_GRAD, &grad));
    check(basisjit_basis_map_at(basis, points, BASISJIT_EVAL_INTERP, &interp));
    check(basisjit_buffer_new(device, BASISJIT_TYPE_F64, num_nodes, &u, &buffer));
    check(basisjit_copy(device, basisjit_host_f64(waves, num_nodes), u));

    report("grad", num_elem, grad, NULL, u);
    report("points", num_elem, interp, NULL, u);
    report("operator", num_elem, NULL, op, u);
  }
}
