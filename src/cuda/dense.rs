//! The dense family's kernels, with their arguments.

use std::sync::Arc;

use super::function::{Function, arguments};
use super::memory::Address;
use super::point_set::SetArgument;
use super::stream::Stream;
use super::tables::Table;
use crate::codegen::{Elements, KernelId};
use crate::error::Result;
use crate::math::Matrix;
use crate::spec::{DenseSpec, Scalar};

pub(crate) struct DenseKernel {
    function: Arc<Function>,
    table: Table,
}

impl DenseKernel {
    /// Components that do not interleave count as further elements.
    pub fn for_all(stream: &Stream, spec: &DenseSpec, table: &Arc<Matrix>) -> Result<Self> {
        Self::new(stream, stream.gpu.function(KernelId::Dense(spec.canonical(), Elements::All))?, table)
    }

    pub(super) fn new(stream: &Stream, function: Arc<Function>, table: &Arc<Matrix>) -> Result<Self> {
        let order = function.plan.table.expect("a dense kernel has a table");
        Ok(Self { function, table: Table::new(stream, table, Some(order), || order.pack(table))? })
    }

    /// Of a kernel for all elements.
    ///
    /// # Safety
    /// The arrays are apart, hold `num_elem` elements, and are valid until the stream has run the kernel.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        input: Address,
        output: Address,
        num_elem: usize,
    ) -> Result<()> {
        // SAFETY: these are the parameters of `dense/apply.cu`.
        unsafe { self.function.launch_tiles(stream, num_elem, arguments![self.table.address, input, output]) }
    }

    /// Of a kernel for cells.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch). The nodal values are those of the set's elements, and the other array has
    /// `num_cols` columns for each component, which are enough for its cells.
    pub(super) unsafe fn launch_on_cells(
        &self,
        stream: &Stream,
        set: &SetArgument,
        (input, output): (Address, Address),
        num_cols: usize,
    ) -> Result<()> {
        // SAFETY: these are the parameters of `dense/apply.cu`.
        unsafe {
            self.function.launch_tiles(stream, num_cols, arguments![self.table.address, input, output, *set])
        }
    }
}

pub(crate) struct DenseWeightsKernel {
    function: Arc<Function>,
    weights: Table,
    num_points: u32,
}

impl DenseWeightsKernel {
    /// The weights are one row.
    pub fn new<T: Scalar>(stream: &Stream, weights: &Arc<Matrix>) -> Result<Self> {
        let pack = || {
            bytemuck::cast_slice(&weights.values().iter().copied().map(T::from_f64).collect::<Vec<_>>())
                .to_vec()
        };
        Ok(Self {
            function: stream.gpu.function(KernelId::DenseWeights(T::PRECISION))?,
            weights: Table::new(stream, weights, None, pack)?,
            num_points: weights.cols() as u32,
        })
    }

    /// # Safety
    /// The array has `len` places, and is valid until the stream has run the kernel.
    pub unsafe fn launch(&self, stream: &Stream, output: Address, len: usize, stride: usize) -> Result<()> {
        // SAFETY: these are the parameters of `dense/weights.cu`.
        unsafe {
            self.function.launch_tiles(
                stream,
                len,
                arguments![self.weights.address, self.num_points, stride as u32, output],
            )
        }
    }
}
