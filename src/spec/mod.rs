//! What a kernel computes, as small hashable values, and the limits on them.
//!
//! A spec holds no element count, pointer or table, so new data never compiles anything.

mod modes;
mod scalar;
mod shape;
mod sweeps;
mod tables;
mod tensor;

pub use modes::{Direction, Eval, Layout, Precision, Update};
pub use scalar::Scalar;
pub use shape::Shape;
pub(crate) use shape::{check_num_elem, check_points_1d};
pub(crate) use sweeps::{Factorization, Term};
pub(crate) use tables::TensorTables;
pub use tensor::{TensorSpec, WeightsSpec};

use crate::error::Result;

/// One operation of one kernel family.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KernelSpec {
    /// A tensor basis's interpolation or gradient, or a transpose.
    Tensor(TensorSpec),
    /// A tensor basis's quadrature weights.
    Weights(WeightsSpec),
}

impl KernelSpec {
    /// Checks the spec against the limits.
    pub fn validate(&self) -> Result<()> {
        match self {
            Self::Tensor(spec) => spec.shape.validate(),
            Self::Weights(spec) => spec.validate(),
        }
    }
}
