//! The kernels of the CPU device.

mod contraction;
mod tensor;

pub(crate) use tensor::{TensorKernel, WeightsKernel};
