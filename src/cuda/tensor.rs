//! The tensor family's kernels, with their arguments.

use std::sync::Arc;

use super::function::{Function, arguments};
use super::memory::Address;
use super::stream::Stream;
use crate::codegen::{KernelId, Variant, folds, pack_tables};
use crate::error::Result;
use crate::spec::{Scalar, TensorSpec, TensorTables, WeightsSpec};

pub(crate) struct TensorKernel<T> {
    function: Arc<Function>,
    tables: Vec<T>,
}

impl<T: Scalar> TensorKernel<T> {
    pub fn new(stream: &Stream, spec: &TensorSpec, tables: &TensorTables) -> Result<Self> {
        let variant = if folds(spec) && tables.are_symmetric() { Variant::Folded } else { Variant::General };
        let function = stream.gpu.function(KernelId::Tensor(spec.canonical(), variant))?;
        Ok(Self { function, tables: pack_tables(spec, variant, tables) })
    }

    /// # Safety
    /// The arrays are apart, hold `num_elem` elements, and are valid until the stream has run the kernel.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        input: Address,
        output: Address,
        num_elem: usize,
    ) -> Result<()> {
        // SAFETY: these are the parameters of `tensor/apply.cu`.
        unsafe { self.function.launch_tiles(stream, num_elem, arguments![self.tables[..], input, output]) }
    }
}

pub(crate) struct WeightsKernel<T> {
    function: Arc<Function>,
    weights: Vec<T>,
}

impl<T: Scalar> WeightsKernel<T> {
    pub fn new(stream: &Stream, spec: &WeightsSpec, weights: &[T]) -> Result<Self> {
        Ok(Self { function: stream.gpu.function(KernelId::Weights(*spec))?, weights: weights.to_vec() })
    }

    /// # Safety
    /// The array holds `num_elem` elements, and is valid until the stream has run the kernel.
    pub unsafe fn launch(&self, stream: &Stream, output: Address, num_elem: usize) -> Result<()> {
        // SAFETY: these are the parameters of `tensor/weights.cu`.
        unsafe { self.function.launch_tiles(stream, num_elem, arguments![self.weights[..], output]) }
    }
}
