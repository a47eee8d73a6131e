//! Remapping extruded fields.

use std::ffi::c_int;

use basisjit::{FieldLayout, Horizontal, Outside, Result, Staggering};
use basisjit_erased::{FieldArray, Levels, Remapper, Targets};

use crate::arguments::{choice, list};
use crate::array::{basisjit_array, precision_of};
use crate::basis::basisjit_basis;
use crate::device::basisjit_device;
use crate::handle::{Opaque, create, object, object_mut};
use crate::map::{basisjit_map, update_of};
use crate::points::basisjit_points;
use crate::status::{basisjit_status, guard};

/// Targets between a field's levels.
pub struct basisjit_levels;

impl Opaque for basisjit_levels {
    type Object = Levels;
}

/// Interpolates extruded fields to points and levels, as `[field][z][point]`.
pub struct basisjit_remapper;

impl Opaque for basisjit_remapper {
    type Object = Remapper;
}

/// Where a field's levels are.
#[repr(C)]
pub enum basisjit_staggering {
    Faces,
    /// Midway between the faces. The result is linear in the height.
    Centres,
    /// The same by ClimaCore's rule, which is not linear on a stretched grid.
    ClimacoreCentres,
}

/// What a height past the first or last face gets.
#[repr(C)]
pub enum basisjit_outside {
    Fill,
    Nearest,
    Extrapolate,
}

/// How a field is interpolated within an element.
#[repr(C)]
pub enum basisjit_horizontal {
    Spectral,
    Bilinear,
}

/// The order of extruded fields, with the last index fastest.
#[repr(C)]
pub enum basisjit_field_layout {
    /// `[elem][field][j][i][level]`.
    Vijfh,
    /// `[field][elem][j][i][level]`.
    Vijhf,
}

/// The fields in one array.
#[repr(C)]
pub struct basisjit_fields {
    pub array: basisjit_array,
    /// A `basisjit_field_layout`.
    pub layout: c_int,
    /// Unless both are 0, it passes over `skip` fields and takes the next `count`.
    pub skip: usize,
    pub count: usize,
}

/// Targets at `xi` in [-1, 1] between two levels. A level below the first gives the fill value. If `num_columns` is not 0, each of
/// so many points has its own, as `[z][point]`. The arrays are copied, from the device or the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_levels_between(
    device: *const basisjit_device,
    precision: c_int,
    num_levels: c_int,
    num_columns: c_int,
    lows: basisjit_array,
    highs: basisjit_array,
    xi: basisjit_array,
    result: *mut *mut basisjit_levels,
) -> basisjit_status {
    create(result, || {
        new_levels(
            device,
            precision,
            [num_levels, num_columns],
            Targets::Between { lows: lows.get()?, highs: highs.get()?, xi: xi.get()? },
        )
    })
}

/// Targets on single levels.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_levels_at(
    device: *const basisjit_device,
    precision: c_int,
    num_levels: c_int,
    num_columns: c_int,
    levels: basisjit_array,
    result: *mut *mut basisjit_levels,
) -> basisjit_status {
    create(result, || new_levels(device, precision, [num_levels, num_columns], Targets::At(levels.get()?)))
}

/// Targets at these heights, by a `basisjit_staggering` and a `basisjit_outside`. Both arrays are on the host. If `num_columns` is
/// not 0, the faces are `[point][face]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_levels_heights(
    device: *const basisjit_device,
    precision: c_int,
    num_levels: c_int,
    num_columns: c_int,
    faces: basisjit_array,
    heights: basisjit_array,
    staggering: c_int,
    outside: c_int,
    result: *mut *mut basisjit_levels,
) -> basisjit_status {
    create(result, || {
        let staggering = choice!("staggering", staggering, basisjit_staggering {
            Faces => Staggering::Faces,
            Centres => Staggering::Centres,
            ClimacoreCentres => Staggering::ClimaCoreCentres,
        })?;
        let outside = choice!("outside", outside, basisjit_outside {
            Fill => Outside::Fill,
            Nearest => Outside::Nearest,
            Extrapolate => Outside::Extrapolate,
        })?;
        let targets = Targets::Heights { faces: faces.get()?, heights: heights.get()?, staggering, outside };
        new_levels(device, precision, [num_levels, num_columns], targets)
    })
}

/// Replaces the targets by as many others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_levels_update(
    levels: *mut basisjit_levels,
    lows: basisjit_array,
    highs: basisjit_array,
    xi: basisjit_array,
) -> basisjit_status {
    guard(|| object_mut("levels", levels)?.update(lows.get()?, highs.get()?, xi.get()?))
}

/// For a horizontal tensor basis and a `basisjit_horizontal`. It does not follow later updates of the points.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_remapper_new(
    basis: *const basisjit_basis,
    points: *const basisjit_points,
    horizontal: c_int,
    result: *mut *mut basisjit_remapper,
) -> basisjit_status {
    create(result, || {
        let horizontal = choice!("horizontal", horizontal, basisjit_horizontal {
            Spectral => Horizontal::Spectral,
            Bilinear => Horizontal::Bilinear,
        })?;
        Remapper::new(object("basis", basis)?, object("points", points)?, horizontal)
    })
}

/// Remaps the fields of any number of arrays, in their order, by a `basisjit_update`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_remapper_apply(
    remapper: *const basisjit_remapper,
    levels: *const basisjit_levels,
    update: c_int,
    fields: *const basisjit_fields,
    num_arrays: c_int,
    output: basisjit_array,
) -> basisjit_status {
    guard(|| {
        let fields = list("fields", fields, num_arrays)?.iter().map(
            |&basisjit_fields { array, layout, skip, count }| {
                let selection = (skip > 0 || count > 0).then(|| skip..skip.saturating_add(count));
                Ok(FieldArray { array: array.get()?, layout: field_layout(layout)?, selection })
            },
        );
        let (fields, levels) = (fields.collect::<Result<Vec<_>>>()?, object("levels", levels)?);
        object("remapper", remapper)?.apply(levels, update_of(update)?, &fields, output.get()?)
    })
}

/// The remapping of one array in a `basisjit_field_layout` as a map, which has a transpose.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_remapper_map(
    remapper: *const basisjit_remapper,
    levels: *const basisjit_levels,
    layout: c_int,
    result: *mut *mut basisjit_map,
) -> basisjit_status {
    create(result, || object("remapper", remapper)?.map(object("levels", levels)?, field_layout(layout)?))
}

unsafe fn new_levels(
    device: *const basisjit_device,
    precision: c_int,
    [num_levels, num_columns]: [c_int; 2],
    targets: Targets,
) -> Result<Levels> {
    let num_columns = (num_columns != 0).then_some(num_columns.into());
    Levels::new(object("device", device)?, precision_of(precision)?, num_levels.into(), num_columns, targets)
}

fn field_layout(layout: c_int) -> Result<FieldLayout> {
    choice!("layout", layout, basisjit_field_layout { Vijfh => FieldLayout::Vijfh, Vijhf => FieldLayout::Vijhf })
}
