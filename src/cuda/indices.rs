//! The caller's integers, as kernels take them.

use super::memory::Address;

/// The `Indices` of `common/indices.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Indices {
    first: Address,
    is_wide: i32,
    base: i32,
}

impl Indices {
    pub fn new<I>(first: Address, base: i32) -> Self {
        Self { first, is_wide: (size_of::<I>() == 8).into(), base }
    }
}
