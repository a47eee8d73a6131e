//! Arbitrary points, and the maps, geometries and sources at them.

use std::ffi::c_int;

use basisjit_erased::{Geometry, Grouping, Points, PointsOptions, Sources};

use crate::arguments::{answer, choice};
use crate::array::basisjit_array;
use crate::basis::{basisjit_basis, evaluation};
use crate::device::basisjit_device;
use crate::handle::{Opaque, create, object, object_mut};
use crate::map::basisjit_map;
use crate::status::{basisjit_status, guard};

/// Points in the elements of a mesh. The maps, geometries and sources that are made from them follow their updates.
pub struct basisjit_points;

impl Opaque for basisjit_points {
    type Object = Points;
}

/// A mesh's inverse Jacobians at some points, for physical gradients.
pub struct basisjit_geometry;

impl Opaque for basisjit_geometry {
    type Object = Geometry;
}

/// A Dirac delta at each of some points.
pub struct basisjit_sources;

impl Opaque for basisjit_sources {
    type Object = Sources;
}

/// What the integers of a point set are.
#[repr(C)]
pub enum basisjit_grouping {
    /// Each point's element, in any order. One below the first means unlocated.
    Elements,
    /// Where each element's points start, and where the last one's end.
    Offsets,
    /// Each element has the same room in all arrays, and uses its first so many places.
    Counts,
}

/// All zero gives the defaults.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct basisjit_points_options {
    /// Positions are `[point][dim]`, not `[dim][point]`.
    pub point_major: bool,
    /// Unlocated points get `fill`, in place of NaN.
    pub has_fill: bool,
    pub fill: f64,
    /// If not 0, each coordinate is replaced by the weights of so many nodes along its axis.
    pub num_weights: c_int,
}

/// `indices` are those of a `basisjit_grouping`. The reference coordinates are one array or one for each axis, and set the
/// precision. All are copied, from the device or the host. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_points_new(
    device: *const basisjit_device,
    dim: c_int,
    num_elem: c_int,
    grouping: c_int,
    indices: basisjit_array,
    positions: *const basisjit_array,
    num_arrays: c_int,
    options: *const basisjit_points_options,
    result: *mut *mut basisjit_points,
) -> basisjit_status {
    create(result, || {
        let given = options.as_ref().copied().unwrap_or_default();
        let options = PointsOptions {
            grouping: choice!("grouping", grouping, basisjit_grouping {
                Elements => Grouping::Elements,
                Offsets => Grouping::Offsets,
                Counts => Grouping::Counts,
            })?,
            is_point_major: given.point_major,
            num_weights: given.num_weights.into(),
            fill: given.has_fill.then_some(given.fill),
        };
        let positions = basisjit_array::list("positions", positions, num_arrays)?;
        Points::new(
            object("device", device)?,
            [dim, num_elem].map(i64::from),
            indices.get()?,
            &positions,
            options,
        )
    })
}

/// Replaces them by any number of others, in the form that they were made with. From GPU arrays it only queues kernels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_points_update(
    points: *mut basisjit_points,
    indices: basisjit_array,
    positions: *const basisjit_array,
    num_arrays: c_int,
) -> basisjit_status {
    guard(|| {
        object_mut("points", points)?
            .update(indices.get()?, &basisjit_array::list("positions", positions, num_arrays)?)
    })
}

/// Tells their number, unlocated ones included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_points_len(
    points: *const basisjit_points,
    result: *mut usize,
) -> basisjit_status {
    guard(|| answer(result, object("points", points)?.num_points()))
}

/// The map of a `basisjit_eval` at the points, along the reference directions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_map_at(
    basis: *const basisjit_basis,
    points: *const basisjit_points,
    eval: c_int,
    result: *mut *mut basisjit_map,
) -> basisjit_status {
    create(result, || object("basis", basis)?.map_at(object("points", points)?, evaluation(eval)?, None))
}

/// The same along the physical directions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_physical_map_at(
    basis: *const basisjit_basis,
    points: *const basisjit_points,
    eval: c_int,
    geometry: *const basisjit_geometry,
    result: *mut *mut basisjit_map,
) -> basisjit_status {
    create(result, || {
        let geometry = object("geometry", geometry)?;
        object("basis", basis)?.map_at(object("points", points)?, evaluation(eval)?, Some(geometry))
    })
}

/// `mesh` has a component for each coordinate. Its nodal values are copied, from the device or the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_geometry_new(
    mesh: *const basisjit_basis,
    points: *const basisjit_points,
    node_coords: basisjit_array,
    result: *mut *mut basisjit_geometry,
) -> basisjit_status {
    create(result, || Geometry::new(object("mesh", mesh)?, object("points", points)?, node_coords.get()?))
}

/// Moves the mesh.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_geometry_update(
    geometry: *mut basisjit_geometry,
    node_coords: basisjit_array,
) -> basisjit_status {
    guard(|| object_mut("geometry", geometry)?.update(node_coords.get()?))
}

/// `jacobian` has the determinants as `[elem][node]`, and is copied. `weights` are the nodes' P quadrature weights, on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_sources_new(
    basis: *const basisjit_basis,
    points: *const basisjit_points,
    jacobian: basisjit_array,
    weights: basisjit_array,
    result: *mut *mut basisjit_sources,
) -> basisjit_status {
    create(result, || {
        Sources::new(object("basis", basis)?, object("points", points)?, jacobian.get()?, weights.get()?)
    })
}

/// The map from amplitudes, `[comp][point]`, to the nodal values of the sum of amplitude times delta.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_sources_sum(
    sources: *const basisjit_sources,
    result: *mut *mut basisjit_map,
) -> basisjit_status {
    create(result, || Ok(object("sources", sources)?.sum()))
}

/// Fills `output`, which is `[point][elem][node]`, with a whole field for each point's delta.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_sources_deltas(
    sources: *const basisjit_sources,
    output: basisjit_array,
) -> basisjit_status {
    guard(|| object("sources", sources)?.deltas(output.get()?))
}

/// Replaces the determinants.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_sources_update(
    sources: *mut basisjit_sources,
    jacobian: basisjit_array,
) -> basisjit_status {
    guard(|| object_mut("sources", sources)?.update(jacobian.get()?))
}
