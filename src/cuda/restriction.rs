//! A restriction's kernels, with their arguments. Every array must be valid until the stream has run them.

use std::sync::Arc;

use super::function::{Function, arguments};
use super::{Address, Indices, Stream};
use crate::codegen::Helper;
use crate::error::Result;
use crate::spec::{Precision, RestrictionShape, Update};

pub(crate) struct RestrictionKernels {
    check: Arc<Function>,
    gather: Arc<Function>,
    sum: Arc<Function>,
}

impl RestrictionKernels {
    pub fn new(stream: &Stream, precision: Precision) -> Result<Self> {
        let [check, gather, sum] = stream.helpers(Helper::OF_RESTRICTIONS, precision)?;
        Ok(Self { check, gather, sum })
    }

    /// # Safety
    /// Both lists have all of the shape's offsets.
    pub unsafe fn check(
        &self,
        stream: &Stream,
        shape: &RestrictionShape,
        given: Indices,
        [offsets, faults]: [Address; 2],
    ) -> Result<()> {
        let len = shape.num_offsets();
        // SAFETY: these are the parameters of `restriction/check.cu`.
        unsafe {
            self.check.launch_for(stream, len, arguments![given, len, shape.num_nodes, offsets, faults])
        }
    }

    /// # Safety
    /// The arrays are of the shape, and the offsets have been checked.
    pub unsafe fn gather(
        &self,
        stream: &Stream,
        shape: &RestrictionShape,
        update: Update,
        [offsets, global, local]: [Address; 3],
    ) -> Result<()> {
        let (strides, len, adds) = (shape.strides(), shape.num_offsets(), i32::from(update == Update::Add));
        // SAFETY: these are the parameters of `restriction/gather.cu`.
        unsafe { self.gather.launch_for(stream, len, arguments![strides, len, offsets, adds, global, local]) }
    }

    /// # Safety
    /// The arrays are of the shape, and the first two are its transposed offsets.
    pub unsafe fn sum(
        &self,
        stream: &Stream,
        shape: &RestrictionShape,
        update: Update,
        [starts, entries, local, global]: [Address; 4],
    ) -> Result<()> {
        let (strides, len, adds) = (shape.strides(), shape.num_nodes, i32::from(update == Update::Add));
        // SAFETY: these are the parameters of `restriction/sum.cu`.
        unsafe {
            self.sum.launch_for(stream, len, arguments![strides, len, starts, entries, adds, local, global])
        }
    }
}
