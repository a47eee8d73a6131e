// basisjit: finite and spectral element fields at quadrature points and arbitrary points, and back.
// Generated from the Rust source in bindings/c/src.
//
// A call that refuses its arguments leaves its outputs alone. Null pointers, handles of the wrong kind, and arrays of the
// wrong type, length or memory are refused. What cannot be checked is the caller's: a handle has not been freed, and an array
// has its length, is where it says, and stays valid until the stream has run the call.
//
// Any threads may share a handle that a call takes as `const`. Every call leaves the current CUDA context as it was.


#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What a call returns. With any but the first, `basisjit_last_error` has the cause.
typedef enum {
  BASISJIT_STATUS_OK,
  // An argument is null, wrong or past a limit.
  BASISJIT_STATUS_INVALID_ARGUMENT,
  // The machine has no NVIDIA driver, or the driver sees no GPU.
  BASISJIT_STATUS_NO_GPU,
  // The GPU, its driver or NVRTC is missing a part or has the wrong version.
  BASISJIT_STATUS_TOOLCHAIN,
  // The disk cache cannot be used, or in strict mode it lacks a kernel.
  BASISJIT_STATUS_CACHE,
  BASISJIT_STATUS_OUT_OF_MEMORY,
  // A kernel does not render or compile.
  BASISJIT_STATUS_COMPILE,
  // The CUDA driver has failed.
  BASISJIT_STATUS_DRIVER,
  // A fault of basisjit's own.
  BASISJIT_STATUS_INTERNAL,
} basisjit_status;

// What an array holds. An object's precision is one of the first two.
typedef enum {
  BASISJIT_TYPE_F64 = 1,
  BASISJIT_TYPE_F32,
  BASISJIT_TYPE_I32,
  BASISJIT_TYPE_I64,
} basisjit_type;

// Where an array is.
typedef enum {
  BASISJIT_MEMORY_HOST,
  // On the GPU of the call that gets it, or managed.
  BASISJIT_MEMORY_GPU,
} basisjit_memory;

// The built-in nodes of a tensor basis, which ascend in [-1, 1].
typedef enum {
  BASISJIT_NODES_LOBATTO,
  BASISJIT_NODES_GAUSS,
  BASISJIT_NODES_CHEBYSHEV_LOBATTO,
  BASISJIT_NODES_CHEBYSHEV_GAUSS,
  BASISJIT_NODES_UNIFORM,
} basisjit_nodes;

// Its built-in quadrature.
typedef enum {
  BASISJIT_QUADRATURE_GAUSS,
  BASISJIT_QUADRATURE_LOBATTO,
} basisjit_quadrature;

// The space of a non-tensor basis.
typedef enum {
  // Its built-in element is Lagrange's.
  BASISJIT_SPACE_H1,
  // Raviart-Thomas.
  BASISJIT_SPACE_HDIV,
  // Nedelec, of the first kind.
  BASISJIT_SPACE_HCURL,
} basisjit_space;

// The cell of a built-in element.
typedef enum {
  BASISJIT_CELL_TRIANGLE,
  BASISJIT_CELL_TETRAHEDRON,
  BASISJIT_CELL_PRISM,
} basisjit_cell;

// The order of nodal values, with the last index fastest.
typedef enum {
  // `[comp][elem][node]`, the default.
  BASISJIT_LAYOUT_COMP_MAJOR,
  // `[elem][comp][node]`.
  BASISJIT_LAYOUT_ELEM_MAJOR,
} basisjit_layout;

// What a map gives, as `[dir][comp][elem][point]` at quadrature points and `[dir][comp][point]` at arbitrary ones.
typedef enum {
  BASISJIT_EVAL_INTERP,
  BASISJIT_EVAL_GRAD,
  // The values and then the derivatives; only at arbitrary points.
  BASISJIT_EVAL_INTERP_GRAD,
  // Only in H(div).
  BASISJIT_EVAL_DIV,
  // Only in H(curl).
  BASISJIT_EVAL_CURL,
} basisjit_eval;

// A basis's tables. Those of a tensor basis are for one direction.
typedef enum {
  // `[q_comp][Q][P]`.
  BASISJIT_TABLE_INTERP,
  // Likewise.
  BASISJIT_TABLE_DERIVATIVE,
  // `[dim][node]`.
  BASISJIT_TABLE_NODES,
  // `[dim][point]`.
  BASISJIT_TABLE_POINTS,
  BASISJIT_TABLE_WEIGHTS,
} basisjit_table;

// What becomes of an output's values.
typedef enum {
  BASISJIT_UPDATE_OVERWRITE,
  BASISJIT_UPDATE_ADD,
} basisjit_update;

// What the integers of a point set are.
typedef enum {
  // Each point's element, in any order. One below the first means unlocated.
  BASISJIT_GROUPING_ELEMENTS,
  // Where each element's points start, and where the last one's end.
  BASISJIT_GROUPING_OFFSETS,
  // Each element has the same room in all arrays, and uses its first so many places.
  BASISJIT_GROUPING_COUNTS,
} basisjit_grouping;

// What a search has learnt about each point.
typedef enum {
  // A `basisjit_location`, in 32 bits.
  BASISJIT_FINDING_LOCATIONS,
  // In 32 bits. A point that is not found has the number before the first.
  BASISJIT_FINDING_ELEMENTS,
  // Reference coordinates, laid out as the points were.
  BASISJIT_FINDING_COORDS,
  // From the mesh.
  BASISJIT_FINDING_DISTANCES,
} basisjit_finding;

// Where a point is. These are gslib's codes.
typedef enum {
  BASISJIT_LOCATION_INSIDE,
  // Outside the mesh but within an element's border, and moved to the nearest point of the mesh.
  BASISJIT_LOCATION_BORDER,
  BASISJIT_LOCATION_NOT_FOUND,
} basisjit_location;

// Where a field's levels are.
typedef enum {
  BASISJIT_STAGGERING_FACES,
  // Midway between the faces. The result is linear in the height.
  BASISJIT_STAGGERING_CENTRES,
  // The same by ClimaCore's rule, which is not linear on a stretched grid.
  BASISJIT_STAGGERING_CLIMACORE_CENTRES,
} basisjit_staggering;

// What a height past the first or last face gets.
typedef enum {
  BASISJIT_OUTSIDE_FILL,
  BASISJIT_OUTSIDE_NEAREST,
  BASISJIT_OUTSIDE_EXTRAPOLATE,
} basisjit_outside;

// How a field is interpolated within an element.
typedef enum {
  BASISJIT_HORIZONTAL_SPECTRAL,
  BASISJIT_HORIZONTAL_BILINEAR,
} basisjit_horizontal;

// The order of extruded fields, with the last index fastest.
typedef enum {
  // `[elem][field][j][i][level]`.
  BASISJIT_FIELD_LAYOUT_VIJFH,
  // `[field][elem][j][i][level]`.
  BASISJIT_FIELD_LAYOUT_VIJHF,
} basisjit_field_layout;

// The order of a global vector.
typedef enum {
  // `[comp][node]`.
  BASISJIT_COMPONENTS_BLOCKED,
  // `[node][comp]`.
  BASISJIT_COMPONENTS_INTERLEAVED,
} basisjit_components;

// An operator's integrand.
typedef enum {
  // v u.
  BASISJIT_PHYSICS_MASS,
  // grad v . grad u.
  BASISJIT_PHYSICS_DIFFUSION,
  // The same times one field of data.
  BASISJIT_PHYSICS_VARIABLE_DIFFUSION,
  // a grad v . grad u + b v u, with the parameters a and b.
  BASISJIT_PHYSICS_HELMHOLTZ,
  // Linear and isotropic, with Lame's parameters lambda and mu.
  BASISJIT_PHYSICS_ELASTICITY,
} basisjit_physics;

// What a dump holds.
typedef enum {
  BASISJIT_EMIT_CUDA,
  BASISJIT_EMIT_PLAN,
  // It needs NVRTC.
  BASISJIT_EMIT_PTX,
  // So does this.
  BASISJIT_EMIT_CUBIN,
} basisjit_emit;

// A tensor or non-tensor basis. Making one compiles nothing.
typedef struct basisjit_basis basisjit_basis;

// Memory that a device owns, for programs that have no CUDA allocator at hand.
typedef struct basisjit_buffer basisjit_buffer;

// The CPU, or a GPU and a stream. Open one for each GPU and share it, since it holds the loaded kernels.
typedef struct basisjit_device basisjit_device;

// A mesh's inverse Jacobians at some points, for physical gradients.
typedef struct basisjit_geometry basisjit_geometry;

// Targets between a field's levels.
typedef struct basisjit_levels basisjit_levels;

// Finds physical points in a mesh of curved lines, quadrilaterals or hexahedra.
typedef struct basisjit_locator basisjit_locator;

// A linear map from nodal values to values at points, or its transpose.
typedef struct basisjit_map basisjit_map;

// A matrix-free operator from one global vector to another.
typedef struct basisjit_operator basisjit_operator;

// Points in the elements of a mesh. The maps, geometries and sources that are made from them follow their updates.
typedef struct basisjit_points basisjit_points;

// Interpolates extruded fields to points and levels, as `[field][z][point]`.
typedef struct basisjit_remapper basisjit_remapper;

// Which global node each node of each element is.
typedef struct basisjit_restriction basisjit_restriction;

// A Dirac delta at each of some points.
typedef struct basisjit_sources basisjit_sources;

// What a device is.
typedef struct {
  // The GPU's number, or -1 for the CPU.
  int gpu;
  // The `cudaStream_t` that its objects queue their work on.
  void *stream;
  // `CPU`, or the GPU's product name.
  char name[128];
} basisjit_device_info;

// Contiguous values. A call reads its inputs and writes its outputs; it keeps no pointer.
// One that is all zero stands for an optional array that is not given.
typedef struct {
  void *data;
  // In values, not bytes.
  size_t len;
  // A `basisjit_type`.
  int element_type;
  // A `basisjit_memory`.
  int memory;
} basisjit_array;

// In a tensor basis P and Q count along one direction, and in any other all of an element's unknowns and points.
typedef struct {
  int dim;
  int p;
  int q;
  int num_comp;
} basisjit_sizes;

// All zero gives the defaults.
typedef struct {
  // Positions are `[point][dim]`, not `[dim][point]`.
  bool point_major;
  // Unlocated points get `fill`, in place of NaN.
  bool has_fill;
  double fill;
  // If not 0, each coordinate is replaced by the weights of so many nodes along its axis.
  int num_weights;
} basisjit_points_options;

// All zero gives the defaults.
typedef struct {
  // Points are `[point][dim]`, not `[dim][point]`.
  bool point_major;
  // Maps give `fill` for a point that is not found, in place of NaN.
  bool has_fill;
  double fill;
  // A point may be outside by the fraction `border` of an element's size, in place of 0.01.
  bool has_border;
  double border;
  // The ends of the reference interval, for custom nodes that are not on [-1, 1].
  double interval[2];
} basisjit_locator_options;

// The fields in one array.
typedef struct {
  basisjit_array array;
  // A `basisjit_field_layout`.
  int layout;
  // Unless both are 0, it passes over `skip` fields and takes the next `count`.
  size_t skip;
  size_t count;
} basisjit_fields;

// All zero gives the defaults.
typedef struct {
  // On the host.
  basisjit_array params;
  // `[field][elem][point]`. It is copied, from the device or the host.
  basisjit_array data;
  // Every apply on a GPU gives the same bits, at some cost in speed.
  bool deterministic;
} basisjit_operator_options;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The message of this thread's last call that has failed, in UTF-8. It is valid until the thread's next such call.
const char *basisjit_last_error(void);

// The library's version, such as `0.1.0`.
const char *basisjit_version(void);

// `name` is `cpu`, `cuda` or `cuda:N`. With null or "" it is what BASISJIT_DEVICE names, else the first GPU, else the CPU.
// Elements, offsets, nodes and levels count from `first_index`, 0 or 1, in all objects that are made from the device.
basisjit_status basisjit_device_open(const char *name, int first_index, basisjit_device **result);

// The same GPU and kernels on the caller's `cudaStream_t` or `CUstream`, which must outlive all that is made from the result.
// Null is the default stream, and the only one that the CPU takes.
basisjit_status basisjit_device_with_stream(const basisjit_device *device, void *stream, basisjit_device **result);

// Tells which device it is.
basisjit_status basisjit_device_describe(const basisjit_device *device, basisjit_device_info *result);

// Waits for its stream. It also reports the first bad item that an update from GPU arrays has met since the last wait.
basisjit_status basisjit_device_synchronize(const basisjit_device *device);

// Makes `len` zeros of a `basisjit_type` on the device. `array` is valid until the buffer is freed.
basisjit_status basisjit_buffer_new(const basisjit_device *device,
                                    int element_type,
                                    size_t len,
                                    basisjit_array *array,
                                    basisjit_buffer **result);

// Copies between two arrays of one type and length, each on the device or the host. It waits if one is on the host.
basisjit_status basisjit_copy(const basisjit_device *device, basisjit_array input, basisjit_array output);

// Frees any handle, or nothing for a null one. Objects keep alive what they were made from, so any order will do.
// An object with GPU memory waits for its stream, and a device's last user for the whole GPU.
basisjit_status basisjit_free(void *handle);

// A tensor basis of Lagrange polynomials, by a `basisjit_nodes` and a `basisjit_quadrature`. Its degree is P - 1.
basisjit_status basisjit_basis_lagrange(const basisjit_device *device,
                                        int precision,
                                        int dim,
                                        int p,
                                        int q,
                                        int num_comp,
                                        int nodes,
                                        int quadrature,
                                        basisjit_basis **result);

// The same for the caller's P nodes, and Q points and weights, all on the host.
basisjit_status basisjit_basis_custom_lagrange(const basisjit_device *device,
                                               int precision,
                                               int dim,
                                               int p,
                                               int q,
                                               int num_comp,
                                               basisjit_array nodes,
                                               basisjit_array points,
                                               basisjit_array weights,
                                               basisjit_basis **result);

// Any tensor basis, from its 1D tables on the host. `interp` and `grad` are `[Q][P]`. All but `interp` are optional.
basisjit_status basisjit_basis_tensor(const basisjit_device *device,
                                      int precision,
                                      int dim,
                                      int p,
                                      int q,
                                      int num_comp,
                                      basisjit_array interp,
                                      basisjit_array grad,
                                      basisjit_array points,
                                      basisjit_array weights,
                                      basisjit_basis **result);

// Any non-tensor basis in a `basisjit_space`, from `[q_comp][Q][P]` tables on the host. All but `interp` are optional.
basisjit_status basisjit_basis_dense(const basisjit_device *device,
                                     int precision,
                                     int space,
                                     int dim,
                                     int p,
                                     int q,
                                     int num_comp,
                                     basisjit_array interp,
                                     basisjit_array derivative,
                                     basisjit_array weights,
                                     basisjit_basis **result);

// The built-in element of a `basisjit_space` on a `basisjit_cell`, with a quadrature that is exact to `quadrature_degree`.
basisjit_status basisjit_basis_element(const basisjit_device *device,
                                       int precision,
                                       int space,
                                       int cell,
                                       int degree,
                                       int quadrature_degree,
                                       int num_comp,
                                       basisjit_basis **result);

// The same at the caller's `[dim][point]` points, with optional weights, both on the host.
basisjit_status basisjit_basis_custom_element(const basisjit_device *device,
                                              int precision,
                                              int space,
                                              int cell,
                                              int degree,
                                              basisjit_array points,
                                              basisjit_array weights,
                                              int num_comp,
                                              basisjit_basis **result);

// The same basis for nodal values in a `basisjit_layout`.
basisjit_status basisjit_basis_with_layout(const basisjit_basis *basis, int layout, basisjit_basis **result);

// The same non-tensor basis for arrays whose `node` and `point` axes have so many places.
basisjit_status basisjit_basis_with_leading_dims(const basisjit_basis *basis,
                                                 int at_nodes,
                                                 int at_points,
                                                 basisjit_basis **result);

// Tells its sizes.
basisjit_status basisjit_basis_sizes(const basisjit_basis *basis, basisjit_sizes *result);

// A `basisjit_table`, as doubles on the host. They may be read until the basis is freed.
basisjit_status basisjit_basis_table(const basisjit_basis *basis, int table, basisjit_array *result);

// The map of a `basisjit_eval` at its quadrature points. The number of elements follows from the arrays of each call.
basisjit_status basisjit_basis_map(const basisjit_basis *basis, int eval, basisjit_map **result);

// Fills `output`, which is `[elem][point]`, with the reference cell's quadrature weights.
basisjit_status basisjit_basis_weights(const basisjit_basis *basis, basisjit_array output);

// Overwrites `output` with the map of `input`, or adds that to it, by a `basisjit_update`. Both are on the map's device, and
// must not overlap. On a GPU it queues kernels on that device's stream.
basisjit_status basisjit_map_apply(const basisjit_map *map, int update, basisjit_array input, basisjit_array output);

// The same in order with any stream of that GPU. A basis's map runs there. One with memory of its own, such as a map to points,
// runs on its device's stream between two events.
basisjit_status basisjit_map_apply_on(const basisjit_map *map,
                                      void *stream,
                                      int update,
                                      basisjit_array input,
                                      basisjit_array output);

// The transposed map. A gradient's transpose sums over the directions.
basisjit_status basisjit_map_transpose(const basisjit_map *map, basisjit_map **result);

// Tells the length of the output that goes with an input of this length.
basisjit_status basisjit_map_output_len(const basisjit_map *map, size_t input_len, size_t *result);

// Builds its kernels now, as graph capture needs. The transpose has kernels of its own.
basisjit_status basisjit_map_prepare(const basisjit_map *map);

// `indices` are those of a `basisjit_grouping`. The reference coordinates are one array or one for each axis, and set the
// precision. All are copied, from the device or the host. `options` may be null.
basisjit_status basisjit_points_new(const basisjit_device *device,
                                    int dim,
                                    int num_elem,
                                    int grouping,
                                    basisjit_array indices,
                                    const basisjit_array *positions,
                                    int num_arrays,
                                    const basisjit_points_options *options,
                                    basisjit_points **result);

// Replaces them by any number of others, in the form that they were made with. From GPU arrays it only queues kernels.
basisjit_status basisjit_points_update(basisjit_points *points,
                                       basisjit_array indices,
                                       const basisjit_array *positions,
                                       int num_arrays);

// Tells their number, unlocated ones included.
basisjit_status basisjit_points_len(const basisjit_points *points, size_t *result);

// The map of a `basisjit_eval` at the points, along the reference directions.
basisjit_status basisjit_basis_map_at(const basisjit_basis *basis,
                                      const basisjit_points *points,
                                      int eval,
                                      basisjit_map **result);

// The same along the physical directions.
basisjit_status basisjit_basis_physical_map_at(const basisjit_basis *basis,
                                               const basisjit_points *points,
                                               int eval,
                                               const basisjit_geometry *geometry,
                                               basisjit_map **result);

// `mesh` has a component for each coordinate. Its nodal values are copied, from the device or the host.
basisjit_status basisjit_geometry_new(const basisjit_basis *mesh,
                                      const basisjit_points *points,
                                      basisjit_array node_coords,
                                      basisjit_geometry **result);

// Moves the mesh.
basisjit_status basisjit_geometry_update(basisjit_geometry *geometry, basisjit_array node_coords);

// `jacobian` has the determinants as `[elem][node]`, and is copied. `weights` are the nodes' P quadrature weights, on the host.
basisjit_status basisjit_sources_new(const basisjit_basis *basis,
                                     const basisjit_points *points,
                                     basisjit_array jacobian,
                                     basisjit_array weights,
                                     basisjit_sources **result);

// The map from amplitudes, `[comp][point]`, to the nodal values of the sum of amplitude times delta.
basisjit_status basisjit_sources_sum(const basisjit_sources *sources, basisjit_map **result);

// Fills `output`, which is `[point][elem][node]`, with a whole field for each point's delta.
basisjit_status basisjit_sources_deltas(const basisjit_sources *sources, basisjit_array output);

// Replaces the determinants.
basisjit_status basisjit_sources_update(basisjit_sources *sources, basisjit_array jacobian);

// `mesh` is a Lagrange tensor basis with a component for each coordinate. Its nodal values are copied, from the device or the
// host. `options` may be null.
basisjit_status basisjit_locator_new(const basisjit_basis *mesh,
                                     basisjit_array node_coords,
                                     const basisjit_locator_options *options,
                                     basisjit_locator **result);

// Locates physical points, which are one array or one for each axis, on the device or the host.
basisjit_status basisjit_locator_find(const basisjit_locator *locator,
                                      const basisjit_array *positions,
                                      int num_arrays,
                                      basisjit_points **result);

// Replaces an earlier result by that for any number of points. Each first tries its element in `hints`, or if that is not given
// its previous one. From GPU arrays it only queues kernels.
basisjit_status basisjit_locator_find_again(const basisjit_locator *locator,
                                            const basisjit_array *positions,
                                            int num_arrays,
                                            basisjit_array hints,
                                            basisjit_points *found);

// Moves the mesh, by any amount.
basisjit_status basisjit_locator_update(basisjit_locator *locator, basisjit_array node_coords);

// A `basisjit_finding` of points that a locator has found. It is on the device, and may be read until their next search.
basisjit_status basisjit_points_finding(const basisjit_points *found, int finding, basisjit_array *result);

// Targets at `xi` in [-1, 1] between two levels. A level below the first gives the fill value. If `num_columns` is not 0, each of
// so many points has its own, as `[z][point]`. The arrays are copied, from the device or the host.
basisjit_status basisjit_levels_between(const basisjit_device *device,
                                        int precision,
                                        int num_levels,
                                        int num_columns,
                                        basisjit_array lows,
                                        basisjit_array highs,
                                        basisjit_array xi,
                                        basisjit_levels **result);

// Targets on single levels.
basisjit_status basisjit_levels_at(const basisjit_device *device,
                                   int precision,
                                   int num_levels,
                                   int num_columns,
                                   basisjit_array levels,
                                   basisjit_levels **result);

// Targets at these heights, by a `basisjit_staggering` and a `basisjit_outside`. Both arrays are on the host. If `num_columns` is
// not 0, the faces are `[point][face]`.
basisjit_status basisjit_levels_heights(const basisjit_device *device,
                                        int precision,
                                        int num_levels,
                                        int num_columns,
                                        basisjit_array faces,
                                        basisjit_array heights,
                                        int staggering,
                                        int outside,
                                        basisjit_levels **result);

// Replaces the targets by as many others.
basisjit_status basisjit_levels_update(basisjit_levels *levels, basisjit_array lows, basisjit_array highs, basisjit_array xi);

// For a horizontal tensor basis and a `basisjit_horizontal`. It does not follow later updates of the points.
basisjit_status basisjit_remapper_new(const basisjit_basis *basis,
                                      const basisjit_points *points,
                                      int horizontal,
                                      basisjit_remapper **result);

// Remaps the fields of any number of arrays, in their order, by a `basisjit_update`.
basisjit_status basisjit_remapper_apply(const basisjit_remapper *remapper,
                                        const basisjit_levels *levels,
                                        int update,
                                        const basisjit_fields *fields,
                                        int num_arrays,
                                        basisjit_array output);

// The remapping of one array in a `basisjit_field_layout` as a map, which has a transpose.
basisjit_status basisjit_remapper_map(const basisjit_remapper *remapper,
                                      const basisjit_levels *levels,
                                      int layout,
                                      basisjit_map **result);

// `offsets` is `[elem][node]`, with `elem_nodes` numbers of global nodes for each element. It is copied, from the device or the
// host. `components` is a `basisjit_components`.
basisjit_status basisjit_restriction_new(const basisjit_device *device,
                                         int precision,
                                         int elem_nodes,
                                         int num_nodes,
                                         int num_comp,
                                         int components,
                                         basisjit_array offsets,
                                         basisjit_restriction **result);

// The map from a global vector to nodal values in a `basisjit_layout`. Its transpose sums at each global node.
basisjit_status basisjit_restriction_gather(const basisjit_restriction *restriction, int layout, basisjit_map **result);

// `physics` is a `basisjit_physics`. `basis` gives the field's functions and the quadrature. `mesh` is a Lagrange basis with a
// component for each coordinate, and its nodal values are on the device or the host. `options` may be null.
basisjit_status basisjit_operator_new(int physics,
                                      const basisjit_basis *basis,
                                      const basisjit_restriction *restriction,
                                      const basisjit_basis *mesh,
                                      basisjit_array node_coords,
                                      const basisjit_operator_options *options,
                                      basisjit_operator **result);

// As `basisjit_map_apply`.
basisjit_status basisjit_operator_apply(const basisjit_operator *op, int update, basisjit_array input, basisjit_array output);

// As `basisjit_map_apply_on`.
basisjit_status basisjit_operator_apply_on(const basisjit_operator *op,
                                           void *stream,
                                           int update,
                                           basisjit_array input,
                                           basisjit_array output);

// The operator whose rows and columns at these indices are the identity's, in place of any that `op` has. It shares the
// geometry, but not later changes of parameters or data.
basisjit_status basisjit_operator_with_dirichlet(const basisjit_operator *op,
                                                 basisjit_array unknowns,
                                                 basisjit_operator **result);

// Sets a global vector to 0 at its Dirichlet unknowns.
basisjit_status basisjit_operator_zero_dirichlet(const basisjit_operator *op, basisjit_array vector);

// Replaces its parameters by these, which are on the host. It compiles nothing.
basisjit_status basisjit_operator_set_params(basisjit_operator *op, basisjit_array params);

// Replaces its data.
basisjit_status basisjit_operator_set_data(basisjit_operator *op, basisjit_array data);

// Writes the diagonal of its matrix, with 1 at Dirichlet unknowns, on the device or the host.
basisjit_status basisjit_operator_diagonal(const basisjit_operator *op, basisjit_array output);

// Compiles the kernels of a manifest file into the disk cache. It needs no GPU. `archs` is a list such as `sm_80,sm_90`; with null
// or "" they are the manifest's, else those of this machine's GPUs. With 0 jobs there is one thread for each core.
basisjit_status basisjit_warm_up(const char *manifest,
                                 const char *archs,
                                 int jobs);

// Writes a file of a `basisjit_emit` for each kernel of a manifest file. With null or "" as `arch`, that is the manifest's first,
// else this machine's newest GPU's, else sm_90.
basisjit_status basisjit_dump(const char *manifest, const char *arch, int emit, const char *folder);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

// Arrays of each type: basisjit_host_f64(values, len), basisjit_gpu_f64(device_pointer, len) and so on.
#define BASISJIT_DEFINE_ARRAY(name, value, element_type, memory)       \
  static inline basisjit_array name(const value *data, size_t len) {   \
    basisjit_array array = {(void *)data, len, element_type, memory};  \
    return array;                                                      \
  }
BASISJIT_DEFINE_ARRAY(basisjit_host_f64, double, BASISJIT_TYPE_F64, BASISJIT_MEMORY_HOST)
BASISJIT_DEFINE_ARRAY(basisjit_host_f32, float, BASISJIT_TYPE_F32, BASISJIT_MEMORY_HOST)
BASISJIT_DEFINE_ARRAY(basisjit_host_i32, int32_t, BASISJIT_TYPE_I32, BASISJIT_MEMORY_HOST)
BASISJIT_DEFINE_ARRAY(basisjit_host_i64, int64_t, BASISJIT_TYPE_I64, BASISJIT_MEMORY_HOST)
BASISJIT_DEFINE_ARRAY(basisjit_gpu_f64, double, BASISJIT_TYPE_F64, BASISJIT_MEMORY_GPU)
BASISJIT_DEFINE_ARRAY(basisjit_gpu_f32, float, BASISJIT_TYPE_F32, BASISJIT_MEMORY_GPU)
BASISJIT_DEFINE_ARRAY(basisjit_gpu_i32, int32_t, BASISJIT_TYPE_I32, BASISJIT_MEMORY_GPU)
BASISJIT_DEFINE_ARRAY(basisjit_gpu_i64, int64_t, BASISJIT_TYPE_I64, BASISJIT_MEMORY_GPU)
#undef BASISJIT_DEFINE_ARRAY

// For an optional array that is not given.
static inline basisjit_array basisjit_no_array(void) {
  basisjit_array array = {NULL, 0, 0, 0};
  return array;
}
