//! The part of a plan that a launch needs.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) struct Launch {
    pub threads: usize,
    /// Dynamic shared memory of a block.
    pub shared_bytes: usize,
    /// The work is a row of items, of which each element has this many.
    pub items_per_elem: usize,
    /// A tile is cut short in steps of this many items, which keep about a warp busy.
    pub min_tile_len: usize,
    pub max_tile_len: usize,
    pub blocks_per_tile: usize,
}

/// How one call's items are dealt out.
pub(crate) struct Grid {
    pub blocks: usize,
    pub tile_len: usize,
}

impl Launch {
    /// A call that is too small to give each multiprocessor a full tile is spread over them in shorter ones.
    pub fn grid(&self, num_elem: usize, multiprocessors: usize) -> Grid {
        let items = num_elem * self.items_per_elem;
        let even_share = (items * self.blocks_per_tile).div_ceil(multiprocessors).max(1);
        let tile_len = even_share.next_multiple_of(self.min_tile_len).min(self.max_tile_len);
        Grid { blocks: items.div_ceil(tile_len) * self.blocks_per_tile, tile_len }
    }
}
