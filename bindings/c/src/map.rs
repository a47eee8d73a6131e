//! Linear maps.

use std::ffi::{c_int, c_void};

use basisjit::{Result, Update};
use basisjit_erased::Map;

use crate::arguments::{answer, choice};
use crate::array::basisjit_array;
use crate::handle::{Opaque, create, object};
use crate::status::{basisjit_status, guard};

/// A linear map from nodal values to values at points, or its transpose.
pub struct basisjit_map;

impl Opaque for basisjit_map {
    type Object = Map;
}

/// What becomes of an output's values.
#[repr(C)]
pub enum basisjit_update {
    Overwrite,
    Add,
}

/// Overwrites `output` with the map of `input`, or adds that to it, by a `basisjit_update`. Both are on the map's device, and
/// must not overlap. On a GPU it queues kernels on that device's stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_map_apply(
    map: *const basisjit_map,
    update: c_int,
    input: basisjit_array,
    output: basisjit_array,
) -> basisjit_status {
    guard(|| object("map", map)?.apply(update_of(update)?, input.get()?, output.get()?))
}

/// The same in order with any stream of that GPU. A basis's map runs there. One with memory of its own, such as a map to points,
/// runs on its device's stream between two events.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_map_apply_on(
    map: *const basisjit_map,
    stream: *mut c_void,
    update: c_int,
    input: basisjit_array,
    output: basisjit_array,
) -> basisjit_status {
    guard(|| object("map", map)?.apply_on(stream, update_of(update)?, input.get()?, output.get()?))
}

/// The transposed map. A gradient's transpose sums over the directions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_map_transpose(
    map: *const basisjit_map,
    result: *mut *mut basisjit_map,
) -> basisjit_status {
    create(result, || Ok(object("map", map)?.transpose()))
}

/// Tells the length of the output that goes with an input of this length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_map_output_len(
    map: *const basisjit_map,
    input_len: usize,
    result: *mut usize,
) -> basisjit_status {
    guard(|| answer(result, object("map", map)?.output_len(input_len)?))
}

/// Builds its kernels now, as graph capture needs. The transpose has kernels of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_map_prepare(map: *const basisjit_map) -> basisjit_status {
    guard(|| object("map", map)?.prepare())
}

#[inline]
pub(crate) fn update_of(update: c_int) -> Result<Update> {
    choice!("update", update, basisjit_update { Overwrite => Update::Overwrite, Add => Update::Add })
}
