//! The kernels of the CPU device.

mod colours;
mod contraction;
mod delivery;
mod dense;
mod engine;
mod lines;
mod locate;
mod lookahead;
mod number;
mod operator;
mod points;
mod products;
mod remap;
mod restriction;
mod scratch;
mod simd;
mod sort;
mod tensor;
mod threads;
mod tiles;
pub(crate) mod vectors;

pub(crate) use colours::Colours;
pub(crate) use dense::DenseKernel;
pub(crate) use engine::Cpu;
#[cfg(feature = "mpi")]
pub(crate) use locate::Directory;
pub(crate) use locate::{Findings, Locator};
pub(crate) use operator::{
    Compiled, Kept, OperatorKernel, Origins, Surveyor, Unknowns, arrange, store_factors,
};
pub(crate) use points::{PointCall, PointKernel, PointSet, point_metric};
pub(crate) use remap::{RemapKernel, Remapper, pack_targets};
pub(crate) use restriction::{check_offsets, gather, sum, transpose_offsets};
pub(crate) use scratch::Aligned;
pub(crate) use tensor::{TensorKernel, WeightsKernel};
pub(crate) use threads::Threads;
