//! The layout of a tile in shared memory, padded to keep bank conflicts low in every phase.

use serde::Serialize;

use super::phases::{Memory, Phase, TILE_ORDER};
use crate::codegen::Arch;
use crate::codegen::walk::{PerAxis, Walk, strides};
use crate::spec::Precision;

/// Shared memory serves one row of its banks at a time.
const BANK_ROW_BYTES: usize = 128;
/// The pattern of conflicts repeats, so the first threads of a phase stand for all.
const SAMPLED_THREADS: usize = 256;
/// Each gap adds a division and a multiply-add to an offset.
const INSTRUCTIONS_PER_GAP: usize = 3;
/// Of single threads, on one multiprocessor.
const INSTRUCTIONS_PER_CYCLE: usize = 128;
/// Padding costs occupancy, so it may add only this share of the tile.
const MAX_GROWTH: f64 = 1.15;

#[derive(Debug, Clone, Serialize)]
pub(in crate::codegen) struct SharedLayout {
    /// Along x, y, z, elem and comp.
    pub strides: PerAxis,
    pub slot_len: usize,
    pub slots: usize,
    pub bytes: usize,
}

impl SharedLayout {
    /// The smallest layout that the phases can work in.
    pub fn unpadded(phases: &[Phase], precision: Precision) -> Self {
        Tile::new(phases, TILE_ORDER, precision).layout(&PerAxis::default())
    }

    /// Improves the padding of one axis after another, by counting conflicts. It comes with the cycles that it costs.
    pub fn choose(phases: &[Phase], order: [usize; 5], precision: Precision, arch: Arch) -> (Self, usize) {
        let tile = Tile::new(phases, order, precision);
        let banks = BANK_ROW_BYTES / precision.bytes();
        let patterns: Vec<_> = phases.iter().map(Pattern::new).collect();
        let cost = |layout: &Self| patterns.iter().map(|p| p.cycles(&layout.strides, banks)).sum::<usize>();
        let mut padding = PerAxis::default();
        let roomy = (tile.layout(&padding).bytes as f64 * MAX_GROWTH) as usize;
        let max_bytes = roomy.min(arch.shared_bytes_per_block());

        let padded_axes = || order[1..].iter().copied().filter(|&axis| tile.extents[axis] > 1);
        for axis in padded_axes().chain(padded_axes()) {
            let candidates = (0..banks).map(|pad| {
                let mut candidate = padding;
                candidate[axis] = pad;
                (candidate, tile.layout(&candidate))
            });
            let fitting = candidates.take_while(|(_, layout)| layout.bytes <= max_bytes);
            padding = fitting.min_by_key(|(_, layout)| cost(layout)).map_or(padding, |(best, _)| best);
        }
        let layout = tile.layout(&padding);
        let cycles = cost(&layout);
        (layout, cycles)
    }
}

/// The box that holds whatever any phase keeps in shared memory. Lines are contracted in place, so an axis
/// has the longer of its two lengths.
struct Tile {
    extents: PerAxis,
    /// Of its axes, the fastest first.
    order: [usize; 5],
    slots: usize,
    precision: Precision,
}

impl Tile {
    fn new(phases: &[Phase], order: [usize; 5], precision: Precision) -> Self {
        let mut tile = Self { extents: [1; 5], order, slots: 0, precision };
        for phase in phases.iter().filter(|phase| phase.target.memory == Memory::Shared) {
            tile.extents = std::array::from_fn(|axis| tile.extents[axis].max(phase.target.extents[axis]));
            tile.slots = phase.flows.iter().map(|flow| flow.to + 1).fold(tile.slots, usize::max);
        }
        tile
    }

    fn layout(&self, padding: &PerAxis) -> SharedLayout {
        let (strides, slot_len) = strides(self.order, &self.extents, padding);
        let bytes = self.slots * slot_len * self.precision.bytes();
        SharedLayout { strides, slot_len, slots: self.slots, bytes }
    }
}

/// Where the threads of one phase stand in the tile, and how often they touch shared memory.
struct Pattern {
    walk: Walk,
    threads: Vec<PerAxis>,
    accesses: usize,
    /// A sweep works out an offset for each line, and a copy for each value.
    offsets: usize,
}

impl Pattern {
    fn new(phase: &Phase) -> Self {
        let walk = phase.walk();
        let shared_sides =
            [phase.source, phase.target].into_iter().filter(|side| side.memory == Memory::Shared);
        let values: usize = shared_sides.map(|side| side.extents.iter().product::<usize>()).sum();
        let threads = (0..walk.len().min(SAMPLED_THREADS)).map(|i| walk.coordinates(i)).collect();
        let offsets = walk.len() * if phase.axis.is_some() { 1 } else { phase.flows.len() };
        Self { walk, threads, accesses: values * phase.flows.len(), offsets }
    }

    /// The cycles that a multiprocessor spends on the phase's bank conflicts and on skipping its padding.
    fn cycles(&self, strides: &PerAxis, banks: usize) -> usize {
        let conflict = |threads: &[PerAxis]| {
            let mut hits = [0; BANK_ROW_BYTES / size_of::<f32>()];
            for coordinates in threads {
                let offset: usize = coordinates.iter().zip(strides).map(|(at, stride)| at * stride).sum();
                hits[offset & (banks - 1)] += 1;
            }
            hits.into_iter().max().unwrap_or(0)
        };
        let bank_cycles =
            self.accesses * self.threads.chunks(banks).map(conflict).sum::<usize>() / self.threads.len();
        let instructions = self.offsets * self.walk.offset(strides).len() * INSTRUCTIONS_PER_GAP;
        bank_cycles + instructions / INSTRUCTIONS_PER_CYCLE
    }
}
