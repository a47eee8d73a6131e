// Every family through the C interface, against values worked out by hand.
#include "check.h"

enum { DOUBLE = BASISJIT_TYPE_F64 };

static basisjit_map *map_of(const basisjit_basis *basis, int eval) {
  basisjit_map *map;
  OK(basisjit_basis_map(basis, eval, &map));
  return map;
}

static void tensor_bases(void) {
  basisjit_basis *basis, *other;
  basisjit_map *transpose;
  OK(basisjit_basis_custom_lagrange(device, DOUBLE, 1, 2, 1, 2, F64(0, 1), F64(0.25), F64(3), &basis));
  EXPECT(gives(map_of(basis, BASISJIT_EVAL_GRAD), F64(0, 1, 0, 2, 0, 3, 0, 4), F64(1, 2, 3, 4)));
  OK(basisjit_basis_with_layout(basis, BASISJIT_LAYOUT_ELEM_MAJOR, &other));
  EXPECT(gives(map_of(other, BASISJIT_EVAL_GRAD), F64(0, 1, 0, 2, 0, 3, 0, 4), F64(1, 3, 2, 4)));
  const basisjit_array weights = zeros(DOUBLE, 2), none = basisjit_no_array();
  OK(basisjit_basis_weights(basis, weights));
  EXPECT(holds(weights, F64(3, 3)));

  OK(basisjit_basis_tensor(device, DOUBLE, 1, 2, 1, 1, F64(0.75, 0.25), none, none, none, &basis));
  OK(basisjit_map_transpose(map_of(basis, BASISJIT_EVAL_INTERP), &transpose));
  OK(basisjit_free(basis));
  OK(basisjit_map_prepare(transpose));
  OK(basisjit_map_apply(transpose, BASISJIT_UPDATE_ADD, uploaded(F64(4)), weights));
  EXPECT(holds(weights, F64(6, 4)));
}

static void non_tensor_bases(void) {
  basisjit_basis *basis, *padded;
  basisjit_sizes sizes;
  basisjit_array table;
  OK(basisjit_basis_dense(device, DOUBLE, BASISJIT_SPACE_H1, 2, 3, 1, 1, F64(0.5, 0.25, 0.25), F64(-1, 1, 0, -1, 0, 1),
                          basisjit_no_array(), &basis));
  OK(basisjit_basis_with_leading_dims(basis, 4, 1, &padded));
  EXPECT(gives(map_of(padded, BASISJIT_EVAL_GRAD), F64(1, 3, 7, NAN), F64(2, 6)));

  OK(basisjit_basis_element(device, DOUBLE, BASISJIT_SPACE_HCURL, BASISJIT_CELL_TRIANGLE, 1, 1, 1, &basis));
  OK(basisjit_basis_sizes(basis, &sizes));
  EXPECT(sizes.dim == 2 && sizes.p == 3 && sizes.q == 1 && sizes.num_comp == 1);
  EXPECT(gives(map_of(basis, BASISJIT_EVAL_CURL), F64(1, 0, 0), F64(2)));
  OK(basisjit_basis_table(basis, BASISJIT_TABLE_POINTS, &table));
  EXPECT(holds(table, F64(1. / 3, 1. / 3)));

  OK(basisjit_basis_custom_element(device, DOUBLE, BASISJIT_SPACE_H1, BASISJIT_CELL_TETRAHEDRON, 1, F64(0.1, 0.2, 0.3),
                                   basisjit_no_array(), 1, &basis));
  EXPECT(gives(map_of(basis, BASISJIT_EVAL_INTERP), F64(0, 10, 100, 1000), F64(321)));
}

static void points_and_sources(void) {
  const basisjit_basis *basis = line(DOUBLE);
  basisjit_points *points;
  basisjit_geometry *geometry;
  basisjit_sources *sources;
  basisjit_map *map;
  size_t len;
  basisjit_array xi = F64(0, NAN, 0, 1);
  const basisjit_points_options options = {.has_fill = true, .fill = -1};
  OK(basisjit_points_new(device, 1, 2, BASISJIT_GROUPING_COUNTS, I32(1, 2), &xi, 1, &options, &points));
  OK(basisjit_basis_map_at(basis, points, BASISJIT_EVAL_INTERP, &map));
  EXPECT(gives(map, F64(0, 4, 10, 20), F64(2, -1, 15, 20)));

  xi = uploaded(F64(0.5, 0));
  OK(basisjit_points_update(points, uploaded(I32(1, 1)), &xi, 1));
  OK(basisjit_points_len(points, &len));
  EXPECT(len == 2);
  OK(basisjit_geometry_new(basis, points, F64(0, 2, 2, 4), &geometry));
  OK(basisjit_basis_physical_map_at(basis, points, BASISJIT_EVAL_INTERP_GRAD, geometry, &map));
  OK(basisjit_geometry_update(geometry, F64(0, 1, 1, 6)));
  EXPECT(gives(map, F64(0, 4, 10, 20), F64(3, 15, 4, 2)));

  OK(basisjit_sources_new(basis, points, F64(1, 1, 1, 1), F64(1, 1), &sources));
  const basisjit_array deltas = zeros(DOUBLE, 8);
  OK(basisjit_sources_deltas(sources, deltas));
  EXPECT(holds(deltas, F64(0.25, 0.75, 0, 0, 0, 0, 0.5, 0.5)));
  OK(basisjit_sources_update(sources, F64(2, 2, 2, 2)));
  OK(basisjit_sources_sum(sources, &map));
  EXPECT(gives(map, F64(8, 4), F64(1, 3, 1, 1)));
}

static void locating(void) {
  basisjit_locator *locator;
  basisjit_points *found;
  basisjit_array x = F64(2, 3.5), finding;
  int32_t locations[2];
  const basisjit_locator_options options = {.has_border = true, .border = 0.5};
  OK(basisjit_locator_new(line(DOUBLE), F64(0, 1, 1, 3), &options, &locator));
  OK(basisjit_locator_find(locator, &x, 1, &found));
  OK(basisjit_points_finding(found, BASISJIT_FINDING_LOCATIONS, &finding));
  OK(basisjit_copy(device, finding, basisjit_host_i32(locations, 2)));
  EXPECT(locations[0] == BASISJIT_LOCATION_INSIDE && locations[1] == BASISJIT_LOCATION_BORDER);
  OK(basisjit_points_finding(found, BASISJIT_FINDING_DISTANCES, &finding));
  EXPECT(holds(finding, F64(0, 0.5)));

  OK(basisjit_locator_update(locator, F64(0, 4, 4, 5)));
  OK(basisjit_locator_find_again(locator, &x, 1, I32(1, 0), found));
  OK(basisjit_points_finding(found, BASISJIT_FINDING_COORDS, &finding));
  EXPECT(holds(finding, F64(0, 0.75)));
}

static void remapping(void) {
  basisjit_points *points;
  basisjit_remapper *remapper;
  basisjit_levels *levels;
  basisjit_map *map;
  const basisjit_array xi = F64(-1, 0), field = F64(0, 2, 4, 10, 12, 14), output = zeros(DOUBLE, 2);
  OK(basisjit_points_new(device, 1, 1, BASISJIT_GROUPING_OFFSETS, I32(0, 2), &xi, 1, NULL, &points));
  OK(basisjit_remapper_new(line(DOUBLE), points, BASISJIT_HORIZONTAL_BILINEAR, &remapper));
  OK(basisjit_levels_heights(device, DOUBLE, 3, 0, F64(0, 100, 300), F64(50, 900), BASISJIT_STAGGERING_FACES,
                             BASISJIT_OUTSIDE_NEAREST, &levels));
  OK(basisjit_remapper_map(remapper, levels, BASISJIT_FIELD_LAYOUT_VIJFH, &map));
  EXPECT(gives(map, field, F64(1, 6, 4, 9)));

  // Two fields of one level.
  const basisjit_fields second = {uploaded(F64(1, 1, 2, 4)), BASISJIT_FIELD_LAYOUT_VIJHF, .skip = 1, .count = 1};
  OK(basisjit_levels_between(device, DOUBLE, 1, 2, I32(-1, -1), I32(-1, -1), F64(0, 0), &levels));
  OK(basisjit_levels_update(levels, I32(0, 0), I32(0, 0), F64(0, 0)));
  OK(basisjit_remapper_apply(remapper, levels, BASISJIT_UPDATE_OVERWRITE, &second, 1, output));
  EXPECT(holds(output, F64(2, 3)));
}

static void operators(void) {
  const basisjit_basis *basis = line(DOUBLE);
  basisjit_restriction *restriction;
  basisjit_operator *op, *fixed;
  basisjit_map *gather;
  const basisjit_array mesh = F64(0, 6, 6, 12), output = zeros(DOUBLE, 3);
  OK(basisjit_restriction_new(device, DOUBLE, 2, 3, 1, BASISJIT_COMPONENTS_BLOCKED, I32(0, 1, 1, 2), &restriction));
  OK(basisjit_restriction_gather(restriction, BASISJIT_LAYOUT_COMP_MAJOR, &gather));
  EXPECT(gives(gather, F64(5, 6, 7), F64(5, 6, 6, 7)));

  OK(basisjit_operator_new(BASISJIT_PHYSICS_HELMHOLTZ, basis, restriction, basis, mesh,
                           &(basisjit_operator_options){.params = F64(1, 1)}, &op));
  OK(basisjit_operator_set_params(op, F64(6, 2)));
  OK(basisjit_operator_apply(op, BASISJIT_UPDATE_OVERWRITE, uploaded(F64(1, 0, 0)), output));
  EXPECT(holds(output, F64(5, 1, 0)));
  OK(basisjit_operator_with_dirichlet(op, I32(0), &fixed));
  OK(basisjit_operator_zero_dirichlet(fixed, output));
  EXPECT(holds(output, F64(0, 1, 0)));

  OK(basisjit_operator_new(BASISJIT_PHYSICS_VARIABLE_DIFFUSION, basis, restriction, basis, mesh,
                           &(basisjit_operator_options){.data = F64(1, 1, 1, 1), .deterministic = true}, &op));
  OK(basisjit_operator_set_data(op, F64(6, 6, 12, 12)));
  OK(basisjit_operator_diagonal(op, output));
  EXPECT(holds(output, F64(1, 3, 2)));
}

// It writes into the current folder.
static void kernels(void) {
  FILE *manifest = fopen("kernels.toml", "w");
  EXPECT(manifest && fputs("[[kernels]]\nfamily = 'tensor'\ndim = 1\np = 2\nop = 'grad'\n", manifest) >= 0 && !fclose(manifest));
  remove("dumps/tensor_grad_1d_p2_q3_c1_f64.sm_80.cu");
  OK(basisjit_dump("kernels.toml", "sm_80", BASISJIT_EMIT_CUDA, "dumps"));
  EXPECT(fopen("dumps/tensor_grad_1d_p2_q3_c1_f64.sm_80.cu", "r"));
  OK(basisjit_warm_up("kernels.toml", "sm_80,sm_90", 0));
  REFUSED(basisjit_warm_up("kernels.toml", "sm_80,hopper", 0), "hopper");
}

int main(void) {
  OK(basisjit_device_open(NULL, 0, &device));
  tensor_bases(), non_tensor_bases(), points_and_sources(), locating(), remapping(), operators(), kernels();
}
