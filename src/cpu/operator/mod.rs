//! Fused operators on the host. Each SIMD lane takes an element.

mod apply;
mod pack;
mod setup;

pub(crate) use apply::{Kept, OperatorKernel, Unknowns};
pub(crate) use pack::Compiled;
pub(crate) use setup::{Origins, Surveyor, arrange, store_factors};
