//! A basis's values or derivative at its quadrature points, as a linear map.

use std::fmt;

use crate::device::{Arrays, BasisKernel, Device};
use crate::error::Result;
use crate::map::Evaluator;
use crate::spec::{Direction, KernelSpec, Scalar, Update};

/// Some tables, and their kernel in every mode.
pub(super) struct BasisEvaluator<T, K: BasisKernel<T>> {
    tables: K::Tables,
    /// By direction, then by update.
    kernels: [[K; 2]; 2],
}

impl<T: Scalar, K: BasisKernel<T>> BasisEvaluator<T, K> {
    pub fn new(tables: K::Tables, kernel: impl Fn(Direction, Update) -> K) -> Self {
        let kernels = [Direction::Forward, Direction::Transpose]
            .map(|direction| [Update::Overwrite, Update::Add].map(|update| kernel(direction, update)));
        Self { tables, kernels }
    }

    fn kernel(&self, direction: Direction, update: Update) -> &K {
        &self.kernels[direction as usize][update as usize]
    }
}

impl<T: Scalar, K: BasisKernel<T>> Evaluator<T> for BasisEvaluator<T, K> {
    fn spec(&self, direction: Direction, update: Update) -> KernelSpec {
        self.kernel(direction, update).spec()
    }

    fn prepare(&self, device: &Device, direction: Direction, update: Update) -> Result<()> {
        self.kernel(direction, update).prepare(device, &self.tables)
    }

    fn output_len(&self, direction: Direction, input_len: usize) -> Result<usize> {
        self.kernel(direction, Update::Overwrite).output_len(input_len)
    }

    fn apply(&self, direction: Direction, update: Update, arrays: Arrays<'_, T>) -> Result<()> {
        self.kernel(direction, update).apply(&self.tables, arrays)
    }
}

impl<T, K: BasisKernel<T>> fmt::Debug for BasisEvaluator<T, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.kernels[0][0].spec(), f)
    }
}
