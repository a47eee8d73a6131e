//! Linear maps.

use std::ffi::c_void;

use basisjit::{LinearMap, Result, Scalar, Update};

use crate::array::Held;
use crate::typed::{derive_each, each, typed};
use crate::{Array, Device};

/// A [`LinearMap`].
pub struct Map {
    device: Device,
    typed: typed!(LinearMap),
    /// It has no memory that belongs to a stream.
    is_movable: bool,
}

impl Map {
    pub(crate) fn movable(device: &Device, typed: typed!(LinearMap)) -> Self {
        Self { device: device.clone(), typed, is_movable: true }
    }

    pub(crate) fn bound_to(device: &Device, typed: typed!(LinearMap)) -> Self {
        Self { device: device.clone(), typed, is_movable: false }
    }

    /// On its own stream.
    pub fn apply(&self, update: Update, input: Array, output: Array) -> Result<()> {
        each!(&self.typed, map => apply(map, &self.device, update, input, output))
    }

    /// In order with the caller's stream. A basis's map runs there, and any other on its own between two events.
    ///
    /// # Safety
    /// `stream` is null or a stream.
    pub unsafe fn apply_on(
        &self,
        stream: *mut c_void,
        update: Update,
        input: Array,
        output: Array,
    ) -> Result<()> {
        if stream == self.device.inner.stream().unwrap_or_default() {
            return self.apply(update, input, output);
        }
        // SAFETY: the handle ends with the call.
        let caller = unsafe { self.device.with_stream(stream) }?;
        if self.is_movable {
            return each!(&self.typed, map => apply(&map.on(&caller.inner)?, &caller, update, input, output));
        }
        self.device.in_order_with(&caller, || self.apply(update, input, output))
    }

    /// See [`LinearMap::transpose`].
    pub fn transpose(&self) -> Self {
        let typed = derive_each!(&self.typed, map => map.transpose());
        Self { device: self.device.clone(), typed, is_movable: self.is_movable }
    }

    /// See [`LinearMap::output_len`].
    pub fn output_len(&self, input_len: usize) -> Result<usize> {
        each!(&self.typed, map => map.output_len(input_len))
    }

    /// See [`LinearMap::prepare`].
    pub fn prepare(&self) -> Result<()> {
        each!(&self.typed, map => map.prepare())
    }
}

fn apply<T: Scalar + Held>(
    map: &LinearMap<T>,
    device: &Device,
    update: Update,
    input: Array,
    output: Array,
) -> Result<()> {
    let (input, output) = (input.view::<T>("input", device)?, output.view_mut::<T>("output", device)?);
    match update {
        Update::Overwrite => map.apply(input, output),
        Update::Add => map.apply_add(input, output),
    }
}
