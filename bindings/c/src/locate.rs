//! Locating physical points.

use std::ffi::c_int;

use basisjit_erased::{Finding, Locator, LocatorOptions};

use crate::arguments::{answer, choice};
use crate::array::basisjit_array;
use crate::basis::basisjit_basis;
use crate::handle::{Opaque, create, object, object_mut};
use crate::points::basisjit_points;
use crate::status::{basisjit_status, guard};

/// Finds physical points in a mesh of curved lines, quadrilaterals or hexahedra.
pub struct basisjit_locator;

impl Opaque for basisjit_locator {
    type Object = Locator;
}

/// What a search has learnt about each point.
#[repr(C)]
pub enum basisjit_finding {
    /// A `basisjit_location`, in 32 bits.
    Locations,
    /// In 32 bits. A point that is not found has the number before the first.
    Elements,
    /// Reference coordinates, laid out as the points were.
    Coords,
    /// From the mesh.
    Distances,
}

/// Where a point is. These are gslib's codes.
#[repr(C)]
#[expect(dead_code, reason = "only the caller names them")]
pub enum basisjit_location {
    Inside,
    /// Outside the mesh but within an element's border, and moved to the nearest point of the mesh.
    Border,
    NotFound,
}

/// All zero gives the defaults.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct basisjit_locator_options {
    /// Points are `[point][dim]`, not `[dim][point]`.
    pub point_major: bool,
    /// Maps give `fill` for a point that is not found, in place of NaN.
    pub has_fill: bool,
    pub fill: f64,
    /// A point may be outside by the fraction `border` of an element's size, in place of 0.01.
    pub has_border: bool,
    pub border: f64,
    /// The ends of the reference interval, for custom nodes that are not on [-1, 1].
    pub interval: [f64; 2],
}

/// `mesh` is a Lagrange tensor basis with a component for each coordinate. Its nodal values are copied, from the device or the
/// host. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_locator_new(
    mesh: *const basisjit_basis,
    node_coords: basisjit_array,
    options: *const basisjit_locator_options,
    result: *mut *mut basisjit_locator,
) -> basisjit_status {
    create(result, || {
        let given = options.as_ref().copied().unwrap_or_default();
        let options = LocatorOptions {
            border: given.has_border.then_some(given.border),
            interval: (given.interval != [0.0; 2]).then_some(given.interval),
            is_point_major: given.point_major,
            fill: given.has_fill.then_some(given.fill),
        };
        Locator::new(object("mesh", mesh)?, node_coords.get()?, options)
    })
}

/// Locates physical points, which are one array or one for each axis, on the device or the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_locator_find(
    locator: *const basisjit_locator,
    positions: *const basisjit_array,
    num_arrays: c_int,
    result: *mut *mut basisjit_points,
) -> basisjit_status {
    create(result, || {
        object("locator", locator)?.find(&basisjit_array::list("positions", positions, num_arrays)?)
    })
}

/// Replaces an earlier result by that for any number of points. Each first tries its element in `hints`, or if that is not given
/// its previous one. From GPU arrays it only queues kernels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_locator_find_again(
    locator: *const basisjit_locator,
    positions: *const basisjit_array,
    num_arrays: c_int,
    hints: basisjit_array,
    found: *mut basisjit_points,
) -> basisjit_status {
    guard(|| {
        let positions = basisjit_array::list("positions", positions, num_arrays)?;
        object("locator", locator)?.find_again(&positions, hints.optional()?, object_mut("found", found)?)
    })
}

/// Moves the mesh, by any amount.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_locator_update(
    locator: *mut basisjit_locator,
    node_coords: basisjit_array,
) -> basisjit_status {
    guard(|| object_mut("locator", locator)?.update(node_coords.get()?))
}

/// A `basisjit_finding` of points that a locator has found. It is on the device, and may be read until their next search.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_points_finding(
    found: *const basisjit_points,
    finding: c_int,
    result: *mut basisjit_array,
) -> basisjit_status {
    guard(|| {
        let finding = choice!("finding", finding, basisjit_finding {
            Locations => Finding::Statuses,
            Elements => Finding::Elements,
            Coords => Finding::Coords,
            Distances => Finding::Distances,
        })?;
        answer(result, basisjit_array::of(object("found", found)?.finding(finding)?))
    })
}
