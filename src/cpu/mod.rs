//! The kernels of the CPU device.

mod contraction;
mod dense;
mod functions;
mod locate;
mod operator;
mod point_set;
mod points;
mod remap;
mod restriction;
mod sort;
mod sweeps;
mod tensor;

pub(crate) use dense::DenseKernel;
#[cfg(feature = "mpi")]
pub(crate) use locate::Directory;
pub(crate) use locate::{Findings, Locator};
pub(crate) use operator::{
    Compiled, Kept, OperatorKernel, Origins, Surveyor, Unknowns, arrange, store_factors,
};
pub(crate) use point_set::PointSet;
pub(crate) use points::PointKernel;
pub(crate) use remap::{RemapKernel, pack_targets};
pub(crate) use restriction::{check_offsets, gather, sum, transpose_offsets};
pub(crate) use tensor::{TensorKernel, WeightsKernel};
