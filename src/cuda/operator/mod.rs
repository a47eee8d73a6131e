//! The kernels of fused operators, with their arguments.

mod apply;
mod helpers;

pub(crate) use apply::{Arrays, OperatorKernel};
pub(crate) use helpers::{Constrainer, Diagonal, Surveyor, arrange};
