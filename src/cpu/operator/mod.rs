//! Fused operators on the host. Each SIMD lane takes an element.

mod apply;
mod diagonal;
mod footprints;
mod geometry;
mod integrand;
mod setup;
mod sweeps;
mod unknowns;

pub(crate) use apply::{Kept, OperatorKernel};
pub(super) use geometry::{SelectGeometry, select_geometry};
pub(crate) use integrand::Compiled;
pub(crate) use setup::{Origins, Surveyor, arrange, store_factors};
pub(crate) use unknowns::Unknowns;
pub(super) use unknowns::{Transfer, gather, scatter};
