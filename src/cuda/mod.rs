//! The CUDA driver: contexts, streams, memory and launches.
//!
//! It stands on cudarc's `result` and `sys` layers. The safe layer above them replaces the caller's current
//! context and adds events to every launch.

mod context;
mod dense;
mod driver;
mod faults;
mod function;
mod gpu;
mod indices;
mod locate;
mod memory;
mod metric;
mod operator;
mod point_set;
mod points;
mod remap;
mod restriction;
mod sort;
mod stream;
mod tables;
mod tensor;
mod vectors;

pub(crate) use dense::{DenseKernel, DenseWeightsKernel};
pub use driver::{GpuInfo, driver_version, gpus};
pub(crate) use indices::Indices;
pub(crate) use locate::{Findings, Locator};
pub(crate) use memory::{Address, Allocation};
pub(crate) use metric::Metric;
pub(crate) use operator::{Arrays, Constrainer, Diagonal, OperatorKernel, Surveyor, arrange};
pub(crate) use point_set::PointSet;
pub(crate) use points::PointKernel;
pub(crate) use remap::{Levels, Remapper};
pub(crate) use restriction::RestrictionKernels;
pub(crate) use stream::Stream;
pub(crate) use tensor::{TensorKernel, WeightsKernel};
pub(crate) use vectors::VectorKernels;
