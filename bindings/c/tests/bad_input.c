// Wrong arguments get a status and a message, and change nothing.
#include "check.h"

int main(void) {
  REFUSED(basisjit_device_open(NULL, 2, &device), "first_index is 2");
  REFUSED(basisjit_device_open(NULL, 0, NULL), "null");
  OK(basisjit_device_open("", 0, &device));
  OK(basisjit_free(NULL));

  basisjit_basis *basis = line(BASISJIT_TYPE_F64), *kept = basis;
  REFUSED(basisjit_basis_lagrange(NULL, BASISJIT_TYPE_F64, 1, 2, 2, 1, 0, 0, &kept), "device is null");
  REFUSED(basisjit_basis_lagrange(device, BASISJIT_TYPE_I32, 1, 2, 2, 1, 0, 0, &kept), "precision is 3");
  REFUSED(basisjit_basis_lagrange(device, BASISJIT_TYPE_F64, 1, -2, 2, 1, 0, 0, &kept), "P is -2");
  REFUSED(basisjit_basis_lagrange(device, BASISJIT_TYPE_F64, 4, 2, 2, 1, 0, 0, &kept), "DIM is 4");
  REFUSED(basisjit_basis_lagrange(device, BASISJIT_TYPE_F64, 1, 2, 2, 1, 99, 0, &kept), "nodes is 99");
  REFUSED(basisjit_basis_with_leading_dims(basis, 4, 4, &kept), "tensor basis");
  EXPECT(kept == basis);

  basisjit_map *map;
  REFUSED(basisjit_basis_map(basis, BASISJIT_EVAL_CURL, &map), "no `div` or `curl`");
  OK(basisjit_basis_map(basis, BASISJIT_EVAL_INTERP, &map));
  const basisjit_array u = uploaded(F64(1, 1)), output = uploaded(F64(7, 7));
  basisjit_array null = u, elsewhere = u;
  null.data = NULL, elsewhere.memory = !u.memory;
  double no_handle[8] = {0};
  REFUSED(basisjit_map_apply((basisjit_map *)basis, 0, u, output), "map is a basisjit_basis; expected a basisjit_map");
  REFUSED(basisjit_map_apply((basisjit_map *)no_handle, 0, u, output), "no handle");
  REFUSED(basisjit_free(no_handle), "no handle");
  REFUSED(basisjit_map_apply(map, 2, u, output), "update is 2");
  REFUSED(basisjit_map_apply(map, 0, null, output), "input: the pointer to 2 values is null");
  REFUSED(basisjit_map_apply(map, 0, elsewhere, output), "input is on");
  REFUSED(basisjit_map_apply(map, 0, basisjit_no_array(), output), "an array's type is 0");
  REFUSED(basisjit_map_apply(map, 0, zeros(BASISJIT_TYPE_F32, 2), output), "the type of input is f32; expected f64");
  REFUSED(basisjit_map_apply(map, 0, zeros(BASISJIT_TYPE_F64, 4), output), "output has 2 values");
  REFUSED(basisjit_map_apply(map, 0, output, output), "overlap");
  REFUSED(basisjit_map_output_len(map, 2, NULL), "null");
  EXPECT(holds(output, F64(7, 7)));

  basisjit_points *points;
  basisjit_array xi = F64(0);
  REFUSED(basisjit_points_new(device, 1, 1, 0, I32(0), NULL, 1, NULL, &points), "positions is null");
  REFUSED(basisjit_points_new(device, 1, 1, 0, I32(0), &xi, 0, NULL, &points), "0 arrays");
  REFUSED(basisjit_points_new(device, 1, 1, 0, xi, &xi, 1, NULL, &points), "expected i32 or i64");
  OK(basisjit_points_new(device, 1, 1, 0, I32(0), &xi, 1, NULL, &points));
  REFUSED(basisjit_points_update(points, I32(0), &xi, 0), "0 arrays");
  REFUSED(basisjit_points_finding(points, 0, &xi), "not found by a locator");
  REFUSED(basisjit_basis_map_at(line(BASISJIT_TYPE_F32), points, 0, &map), "the precision of the points is f64");
  REFUSED(basisjit_dump(NULL, NULL, 0, "dumps"), "manifest is null");

  basisjit_buffer *buffer;
  EXPECT(basisjit_buffer_new(device, BASISJIT_TYPE_F64, (size_t)1 << 60, &xi, &buffer) == BASISJIT_STATUS_OUT_OF_MEMORY);
}
