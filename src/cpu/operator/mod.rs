//! Fused operators on the host. Each SIMD lane takes an element.

mod apply;
mod diagonal;
mod footprints;
mod geometry;
mod integrand;
mod schedule;
mod setup;
mod sweeps;
mod unknowns;

pub(crate) use apply::{Kept, OperatorKernel};
pub(super) use geometry::{SelectGeometry, select_geometry};
pub(crate) use integrand::Compiled;
pub(crate) use setup::{Origins, Surveyor, arrange, store_factors};
pub(crate) use unknowns::Unknowns;
pub(super) use unknowns::{Transfer, gather, scatter};

/// For the lookahead, the weight of one vector of this size, at a node or a point.
#[inline(always)]
const fn value_weight(vector_bytes: usize) -> usize {
    vector_bytes.div_ceil(32)
}
