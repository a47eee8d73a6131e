//! The CUDA driver: contexts, streams, memory and launches.
//!
//! It stands on cudarc's `result` and `sys` layers. The safe layer above them replaces the caller's current
//! context and adds events to every launch.

mod context;
mod driver;
mod function;
mod gpu;
mod memory;
mod stream;
mod tensor;

pub use driver::{GpuInfo, driver_version, gpus};
pub(crate) use memory::{Address, Allocation};
pub(crate) use stream::Stream;
pub(crate) use tensor::{TensorKernel, WeightsKernel};
