//! The part of a plan that a launch needs.

use serde::Serialize;

use super::dense::TableOrder;
use super::remap::ColumnTiles;
use crate::spec::Storage;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) struct Launch {
    pub threads: usize,
    /// Dynamic shared memory of a block; for [`Work::Columns`], the most that it may take.
    pub shared_bytes: usize,
    #[serde(flatten)]
    pub work: Work,
    /// How the kernel reads a table from device memory.
    #[serde(skip)]
    pub table: Option<TableOrder>,
    /// How an operator's kernel reads what is kept at the points.
    #[serde(skip)]
    pub storage: Option<Storage>,
    /// Of a block whose tile is too large for shared memory.
    #[serde(skip)]
    pub scratch_bytes: usize,
}

impl Launch {
    pub(super) fn new(threads: usize, shared_bytes: usize, work: Work) -> Self {
        Self { threads, shared_bytes, work, table: None, storage: None, scratch_bytes: 0 }
    }
}

/// How a call's work is dealt out to blocks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub(crate) enum Work {
    Tiles(Tiles),
    Shares(Shares),
    Columns(ColumnTiles),
}

/// Each block takes one short tile of a row of items.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) struct Tiles {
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

impl Tiles {
    /// A call that is too small to give each multiprocessor a full tile is spread over them in shorter ones.
    pub fn grid(&self, num_elem: usize, multiprocessors: usize) -> Grid {
        let items = num_elem * self.items_per_elem;
        let even_share = (items * self.blocks_per_tile).div_ceil(multiprocessors).max(1);
        let tile_len = even_share.next_multiple_of(self.min_tile_len).min(self.max_tile_len);
        Grid { blocks: items.div_ceil(tile_len) * self.blocks_per_tile, tile_len }
    }
}

/// The blocks about fill the GPU, and divide the work among themselves. So its size may be in device memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) struct Shares {
    /// The least work that is worth a block, in items.
    pub min_share: usize,
    /// The work for an element that has points, beyond that for the points.
    pub cell_cost: usize,
    /// Blocks that go through the same share, each for other nodal values.
    pub parts: usize,
    /// How many times over the blocks fill the GPU.
    pub waves: usize,
    /// A further wave is launched only if it leaves each share this many times the least.
    pub wave_steps: usize,
    /// How many times longer than the others the first wave's shares are.
    pub long_share: usize,
    /// Of a kernel for crowded elements: the points for each element from which it is the faster one.
    pub dense_from: usize,
    /// Whether it serves only tables that have other forms of the polynomials.
    pub needs_other_forms: bool,
    /// Values of scratch memory for a block.
    pub scratch_len: usize,
}

impl Shares {
    /// A crowded element's partial sums meet in a tree of this size.
    pub const TREE_FAN: usize = 16;
    pub const TREE_LEVELS: usize = 4;

    /// For a kernel that only strides through items.
    pub fn of_at_least(min_share: usize) -> Self {
        Self {
            min_share,
            cell_cost: 0,
            parts: 1,
            waves: 1,
            wave_steps: 1,
            long_share: 1,
            dense_from: 0,
            needs_other_forms: false,
            scratch_len: 0,
        }
    }

    /// `resident` blocks fill the GPU once.
    pub fn grid(&self, work: usize, resident: usize) -> ShareGrid {
        let in_wave = resident / self.parts;
        let most = Self::TREE_FAN.pow(Self::TREE_LEVELS as u32);
        let steps = work / (self.min_share * in_wave.max(1));
        // With few shares in a wave, rounding would leave much of the GPU idle.
        let (shares, long_shares) = if in_wave < 16 {
            ((4 * self.waves * resident).div_ceil(self.parts), 0)
        } else if self.long_share > 1
            && self.waves > 1
            && steps / self.wave_steps >= self.long_share + self.waves - 1
        {
            (self.waves * in_wave, in_wave)
        } else {
            ((steps / self.wave_steps).clamp(1, self.waves) * in_wave, 0)
        };
        let shares = shares.min(work.div_ceil(self.min_share)).clamp(1, most);
        ShareGrid { blocks: shares * self.parts, long_shares: long_shares as i32 }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ShareGrid {
    pub blocks: usize,
    pub long_shares: i32,
}
