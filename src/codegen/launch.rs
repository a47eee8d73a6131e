//! The part of a plan that a launch needs.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) struct Launch {
    pub threads: usize,
    /// Dynamic shared memory of a block.
    pub shared_bytes: usize,
    /// The work is a row of items, of which each element has this many.
    pub items_per_elem: usize,
    pub items_per_tile: usize,
    pub blocks_per_tile: usize,
}

impl Launch {
    pub fn blocks(&self, num_elem: usize) -> usize {
        (num_elem * self.items_per_elem).div_ceil(self.items_per_tile) * self.blocks_per_tile
    }
}
