//! The kernels of fused operators, with their arguments.

mod apply;
mod routines;

pub(crate) use apply::{Arrays, OperatorKernel};
pub(crate) use routines::{Constrainer, Diagonal, Surveyor, arrange};
