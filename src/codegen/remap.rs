//! The plans of the remapping kernels.

use serde::Serialize;

use super::{Arch, Header, Knobs, Launch, Plan, Shares, Work};
use crate::spec::{LevelCounts, RemapSpec};

/// The fields of one launch, whose addresses are a parameter.
pub(crate) const MAX_FIELDS: usize = 128;
/// The levels that a block of the transpose takes, and its threads.
const TRANSPOSE_LEVELS: usize = 64;
/// The values of one point that a thread of [`RemapKernel::Direct`] takes with one read of its weights.
const ITEM_ROWS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum RemapKernel {
    /// For targets that need few of the levels, and as the last resort.
    Direct,
    /// It interpolates whole columns horizontally, and then vertically.
    Tiles,
    Transpose,
}

/// The thread map of [`RemapKernel::Tiles`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub(crate) struct ColumnTiles {
    pub tile_points: usize,
    /// Consecutive points that stay together, so that their results fill whole sectors.
    pub run_points: usize,
    lane_levels: usize,
    warp_points: usize,
    min_blocks: usize,
    unroll_visits: usize,
    /// Batches of fields that a block takes in turn.
    block_batches: usize,
    #[serde(skip)]
    spec: RemapSpec,
}

/// How one call fills the tiles.
pub(crate) struct ColumnBatch {
    /// Fields that a block takes together, so that short columns keep its lanes busy.
    pub fields: usize,
    /// Fields that a block takes in all.
    pub block_fields: usize,
    /// Consecutive blocks that have the same tile.
    pub neighbours: usize,
    pub blocks_per_tile: usize,
    pub shared_bytes: usize,
}

impl ColumnTiles {
    /// None if an element's nodes do not fit a lane's registers.
    pub fn new(spec: &RemapSpec) -> Option<Self> {
        let bytes = spec.precision.bytes();
        let level_registers = spec.num_nodes() * bytes / 4;
        let lane_levels = if level_registers <= 50 { 2 } else { 1 };
        let tiles = Self {
            tile_points: 512 / bytes,
            run_points: 16,
            lane_levels,
            warp_points: 128 / bytes,
            min_blocks: match lane_levels * level_registers + spec.point_weights() * bytes / 4 {
                ..=40 if bytes == 4 => 6,
                ..=80 => 4,
                81..=124 => 3,
                _ => 2,
            },
            unroll_visits: 16 / bytes,
            block_batches: bytes / 4,
            spec: *spec,
        };
        (level_registers + spec.point_weights() * bytes / 4 <= 192).then_some(tiles)
    }

    /// The points are sorted into tiles before any kernel is chosen, so the tiles themselves stay.
    fn tuned(self, knobs: &mut Knobs) -> Self {
        Self {
            min_blocks: knobs.pick("min_blocks", self.min_blocks, [2, 3, 4, 6]),
            unroll_visits: knobs.pick("unroll_visits", self.unroll_visits, [1, 2, 4]),
            block_batches: knobs.pick("block_batches", self.block_batches, [1, 2, 4]),
            ..self
        }
    }

    /// None if the targets need so few of the levels that reading only those is faster.
    pub fn batch(&self, counts: &LevelCounts, num_fields: usize) -> Option<ColumnBatch> {
        let fields = (32 * self.lane_levels / counts.num_levels).clamp(1, num_fields);
        let column_len = fields * counts.num_levels;
        let values = self.tile_points * self.spec.point_weights() + (self.tile_points + 1) * column_len;
        // With a level or two, each lane would read a line of its own.
        let pays = (counts.num_levels > 2 || counts.num_targets > 4)
            && 16 * fields * counts.num_targets >= column_len.next_multiple_of(32 * self.lane_levels);
        let block_fields = fields * self.block_batches;
        // A column's own targets are as large as its results, so all fields should find them in the cache.
        let needed = num_fields.div_ceil(block_fields);
        let neighbours = if counts.num_columns.is_some() { needed } else { needed.min(2) };
        pays.then_some(ColumnBatch {
            fields,
            block_fields,
            neighbours,
            blocks_per_tile: needed.next_multiple_of(neighbours),
            shared_bytes: values * self.spec.precision.bytes(),
        })
    }
}

#[derive(Serialize)]
pub(super) struct RemapPlan {
    #[serde(flatten)]
    header: Header,
    spec: RemapSpec,
    mapping: Option<ColumnTiles>,
    num_nodes: usize,
    max_fields: usize,
    item_rows: usize,
    /// Of the transpose.
    batch_points: usize,
}

pub(super) fn plan(spec: &RemapSpec, kernel: RemapKernel, arch: Arch, knobs: &mut Knobs) -> RemapPlan {
    let mapping =
        ColumnTiles::new(spec).filter(|_| kernel == RemapKernel::Tiles).map(|tiles| tiles.tuned(knobs));
    // Fewer where their weights would outgrow the least shared memory.
    let batch_points = if spec.point_weights() <= 16 { TRANSPOSE_LEVELS } else { TRANSPOSE_LEVELS / 2 };
    let mut shares = |least| {
        Work::Shares(Shares { waves: knobs.pick("waves", 16, [1, 4, 64]), ..Shares::of_at_least(least) })
    };
    let (template, launch) = match mapping {
        Some(tiles) => {
            let threads = 32 * tiles.tile_points / tiles.warp_points;
            ("remap/tiles.cu", Launch::new(threads, arch.shared_bytes_per_block(), Work::Columns(tiles)))
        }
        None if kernel == RemapKernel::Transpose => {
            let shared_len = TRANSPOSE_LEVELS * (batch_points + 1) + batch_points * spec.point_weights();
            (
                "remap/transpose.cu",
                Launch::new(TRANSPOSE_LEVELS, shared_len * spec.precision.bytes(), shares(1)),
            )
        }
        None => ("remap/direct.cu", Launch::new(128, 0, shares(128 * ITEM_ROWS / 2))),
    };
    RemapPlan {
        header: Header { template, launch },
        spec: *spec,
        mapping,
        num_nodes: spec.num_nodes(),
        max_fields: MAX_FIELDS,
        item_rows: ITEM_ROWS,
        batch_points,
    }
}

impl Plan for RemapPlan {
    fn header(&self) -> &Header {
        &self.header
    }

    fn summary(&self) -> impl Serialize {
        self.spec
    }
}
