//! A tensor basis's interpolation or gradient, as a linear map.

use std::fmt;

use crate::device::{Arrays, Device, TensorKernel};
use crate::error::Result;
use crate::map::Evaluator;
use crate::spec::{Direction, Eval, Layout, Scalar, Shape, TensorSpec, TensorTables, Update};

pub(super) struct TensorEvaluator<T> {
    shape: Shape,
    eval: Eval,
    tables: TensorTables,
    /// By direction, then by update.
    kernels: [[TensorKernel<T>; 2]; 2],
}

impl<T: Scalar> TensorEvaluator<T> {
    pub fn new(shape: Shape, layout: Layout, eval: Eval, tables: TensorTables) -> Self {
        let kernels = [Direction::Forward, Direction::Transpose].map(|direction| {
            [Update::Overwrite, Update::Add].map(|update| {
                TensorKernel::new(TensorSpec {
                    shape,
                    eval,
                    direction,
                    update,
                    precision: T::PRECISION,
                    layout,
                })
            })
        });
        Self { shape, eval, tables, kernels }
    }

    fn kernel(&self, direction: Direction, update: Update) -> &TensorKernel<T> {
        &self.kernels[direction as usize][update as usize]
    }
}

impl<T: Scalar> Evaluator<T> for TensorEvaluator<T> {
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

impl<T> fmt::Debug for TensorEvaluator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {:?}", self.eval, self.shape)
    }
}
