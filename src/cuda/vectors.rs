//! The kernels of vector operations, with their arguments.

use std::sync::Arc;

use super::function::{Function, arguments};
use super::{Address, Allocation, Stream};
use crate::codegen::Helper;
use crate::error::Result;
use crate::spec::{Precision, Scalar};

pub(crate) struct VectorKernels {
    combine: Arc<Function>,
    dot: Arc<Function>,
    /// Each block's share of a dot product.
    shares: Allocation,
}

impl VectorKernels {
    pub fn new(stream: &Stream, precision: Precision) -> Result<Self> {
        let [combine, dot] = stream.helpers(Helper::OF_VECTORS, precision)?;
        let shares = Allocation::zeroed(stream, dot.grid_for(stream, usize::MAX).blocks * size_of::<f64>())?;
        Ok(Self { combine, dot, shares })
    }

    /// # Safety
    /// The arrays have `len` values, and are valid until the stream has run the kernel. The divisors may be null.
    pub unsafe fn combine<T: Scalar>(
        &self,
        stream: &Stream,
        len: usize,
        [a, b]: [T; 2],
        [x, divisors, y]: [Address; 3],
    ) -> Result<()> {
        // SAFETY: these are the parameters of `vectors/combine.cu`.
        unsafe { self.combine.launch_for(stream, len, arguments![len, a, x, divisors, b, y]) }
    }

    /// It waits for the stream.
    ///
    /// # Safety
    /// The arrays have `len` values.
    pub unsafe fn dot(&mut self, stream: &Stream, len: usize, [x, y]: [Address; 2]) -> Result<f64> {
        let (blocks, shares) = (self.dot.grid_for(stream, len).blocks, self.shares.address());
        // SAFETY: these are the parameters of `vectors/dot.cu`, and no grid is larger than that which sized the shares.
        unsafe {
            self.dot.launch(stream, blocks, arguments![len, x, y, shares])?;
            Ok(stream.read::<f64>(shares, blocks)?.into_iter().sum())
        }
    }
}
