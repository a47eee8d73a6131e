//! Fused operators on whichever device.

mod dirichlet;
mod kernel;
mod order;
mod survey;

pub(crate) use dirichlet::{Dirichlet, Row};
pub(crate) use kernel::{Call, OperatorKernel};
pub(crate) use order::Order;
pub(crate) use survey::Survey;

pub(crate) use crate::cpu::Compiled;

/// Elements that go through scratch memory together, given the values that each takes there. They are whole groups of
/// any [`Storage`](crate::spec::Storage).
pub(crate) fn chunks(
    device: &super::Device,
    num_elem: usize,
    values_per_elem: usize,
) -> impl Iterator<Item = std::ops::Range<usize>> + Clone + use<> {
    // A GPU needs enough to hide its launches, and a CPU few enough for its cores' caches.
    let values = if device.is_cuda() { 1 << 25 } else { device.threads().0 << 16 };
    let len = (values / values_per_elem).max(1).next_multiple_of(32);
    (0..num_elem).step_by(len).map(move |first| first..num_elem.min(first + len))
}
