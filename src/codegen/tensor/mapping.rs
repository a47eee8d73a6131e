//! The choices that decide a tensor kernel's speed. The constants were measured on an H100.
//!
//! Reads tolerate short runs, because L1 keeps what a warp leaves over. Writes do not: each partly written
//! sector costs L2 as much as a whole one. So the first sweep reads its own lines along the slowest axis, where
//! neighbouring threads read neighbouring values, and the result is copied out of shared memory in order.

use serde::Serialize;

use super::padding::SharedLayout;
use super::phases;
use crate::codegen::{Arch, Knobs};
use crate::spec::{Direction, Eval, TensorSpec, Update};

const WARP: usize = 32;
const SECTOR_BYTES: usize = 32;
const CACHE_LINE_BYTES: usize = 128;
/// A tile has about a line for each of this many threads.
const THREADS: usize = 256;
/// A block that moves less has too few reads in flight, so its threads take several lines each.
const MIN_TILE_BYTES: usize = 8 << 10;
const MAX_ROUNDS: usize = 8;
/// A tile of several elements leaves room for other blocks, which compute while it waits.
const MAX_SHARED_BYTES: usize = 48 << 10;
const MAX_ALWAYS_STAGED_LEN: usize = 12;
/// Far enough to hide the latency of device memory. At 8 MB, L2 drops the values before they are used.
const PREFETCH_DISTANCE_BYTES: usize = 2_000_000;
/// A larger output has enough reads in flight by itself, and prefetching it only crowds L2.
const MAX_PREFETCHED_OUTPUT_BYTES: usize = 12 << 10;

/// How values get between device memory and the nearest sweep.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Route {
    /// The sweep's threads read or write their own lines.
    Direct,
    /// The block copies the tile through shared memory, fully coalesced.
    Staged,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(super) struct Mapping {
    pub threads: usize,
    pub tile_elems: usize,
    /// It divides NUM_COMP, and is 1 unless the nodal values interleave their components.
    pub tile_comps: usize,
    /// In the order of the sweeps.
    pub axes: Vec<usize>,
    pub input: Route,
    pub output: Route,
    /// The bytes to which a staged output's warps are aligned, wherever the tile starts.
    pub store_alignment: Option<usize>,
    /// The last resort for a gradient: one direction after another, in a single slot of shared memory.
    pub dir_by_dir: bool,
    /// Blocks that a multiprocessor is to hold, which sets the register budget; 0 leaves that to the compiler.
    pub min_blocks: usize,
    /// How many elements ahead of its own tile a block prefetches the input; 0 for not at all.
    pub prefetch_ahead: usize,
    pub prefetch_output: bool,
}

impl Mapping {
    pub fn choose(spec: &TensorSpec, arch: Arch, knobs: &mut Knobs) -> Self {
        let is_direct = spec.shape.dim == 3 && knobs.switch("direct_stores", stores_directly(spec), true);
        let mut mapping = Self::for_one_item(spec, is_direct);
        mapping.dir_by_dir = mapping.shared_bytes(spec) > arch.shared_bytes_per_block();
        mapping.size_tile(spec, knobs);
        mapping.store_alignment =
            Some(mapping.choose_store_alignment(spec, knobs)).filter(|&bytes| bytes > 0);
        // Left alone, the compiler saves registers by reading one direction's line at a time, which leaves too
        // few reads in flight.
        let holds_lines =
            spec.direction == Direction::Transpose && spec.num_dirs() > 1 && !mapping.dir_by_dir;
        let most_blocks = arch.blocks_by_size(mapping.threads, mapping.shared_bytes(spec));
        mapping.min_blocks = knobs.pick(
            "min_blocks",
            if holds_lines { mapping.blocks_with_lines_in_registers(spec, arch).min(most_blocks) } else { 0 },
            [0, 1, 2, 3, 4, 6, 8].into_iter().filter(|&blocks| blocks <= most_blocks),
        );
        if arch >= Arch::SM_90 {
            let (input_bytes, output_bytes) = item_bytes(spec);
            let distance = knobs.pick("prefetch_bytes", PREFETCH_DISTANCE_BYTES, [0, 1_000_000, 4_000_000]);
            mapping.prefetch_ahead = distance / (spec.adjacent_comps() * input_bytes);
            let (adds, is_small) =
                (spec.update == Update::Add, mapping.items() * output_bytes <= MAX_PREFETCHED_OUTPUT_BYTES);
            mapping.prefetch_output = knobs.switch("prefetch_output", adds && is_small, adds);
        }
        mapping
    }

    pub fn elems_per_warp(&self, spec: &TensorSpec) -> usize {
        (WARP / (self.tile_comps * lines_per_item(spec))).max(1)
    }

    /// An item is one component of one element.
    fn for_one_item(spec: &TensorSpec, stores_directly: bool) -> Self {
        let (axes, input, output) = match spec.shape.dim {
            1 => (vec![0], Route::Staged, Route::Staged),
            2 => (vec![1, 0], Route::Direct, Route::Staged),
            _ if stores_directly => (vec![1, 0, 2], Route::Direct, Route::Direct),
            _ => (vec![2, 1, 0], Route::Direct, Route::Staged),
        };
        Self {
            threads: WARP,
            tile_elems: 1,
            tile_comps: 1,
            axes,
            input,
            output,
            store_alignment: None,
            dir_by_dir: false,
            min_blocks: 0,
            prefetch_ahead: 0,
            prefetch_output: false,
        }
    }

    fn size_tile(&mut self, spec: &TensorSpec, knobs: &mut Knobs) {
        let (lines, threads) =
            (lines_per_item(spec), knobs.pick("threads", THREADS, [64, 128, 192, 384, 512]));
        let (input_bytes, output_bytes) = item_bytes(spec);
        let round_bytes = (threads / lines).max(1) * (input_bytes + output_bytes);
        let rounds = ((MIN_TILE_BYTES + round_bytes / 2) / round_bytes).clamp(1, MAX_ROUNDS);
        let rounds = knobs.pick("rounds", rounds, [rounds.div_ceil(2), rounds + 1, 2 * rounds]);
        let items = (rounds * threads / lines).min(MAX_SHARED_BYTES / self.shared_bytes(spec)).max(1);
        if spec.interleaves_comps() {
            self.tile_comps = comps_for_long_runs(spec, items);
        }
        self.tile_elems = items / self.tile_comps;
        self.threads = (self.items() * lines).div_ceil(rounds).next_multiple_of(WARP);
    }

    /// Aligning costs index arithmetic. That pays for long, ragged runs that are much of the traffic.
    fn choose_store_alignment(&self, spec: &TensorSpec, knobs: &mut Knobs) -> usize {
        if self.output != Route::Staged || self.tile_comps > 1 {
            return 0;
        }
        // Adding also reads the output, and L1 reads by lines.
        let alignment = if spec.update == Update::Add { CACHE_LINE_BYTES } else { SECTOR_BYTES };
        let run_bytes = spec.line_lens().1.pow(spec.shape.dim as u32) * spec.precision.bytes();
        let pays = !run_bytes.is_multiple_of(alignment) && (writes_most(spec) || spec.shape.dim == 1);
        knobs.pick("store_alignment", if pays { alignment } else { 0 }, [0, SECTOR_BYTES, CACHE_LINE_BYTES])
    }

    /// How many blocks a multiprocessor's registers hold when each thread holds all its input lines and an output line.
    fn blocks_with_lines_in_registers(&self, spec: &TensorSpec, arch: Arch) -> usize {
        const REGISTERS_FOR_ADDRESSES: usize = 24;
        let (len_in, len_out) = spec.line_lens();
        let rounds = (self.items() * len_in.pow(spec.shape.dim as u32 - 1)).div_ceil(self.threads);
        let values = rounds * spec.num_dirs() * len_in + len_out;
        let registers = values * spec.precision.bytes() / size_of::<u32>() + REGISTERS_FOR_ADDRESSES;
        // A second block, to compute while the first waits, is worth more than the last registers.
        arch.blocks_by_registers(self.threads, registers).max(2)
    }

    fn items(&self) -> usize {
        self.tile_elems * self.tile_comps
    }

    fn shared_bytes(&self, spec: &TensorSpec) -> usize {
        SharedLayout::unpadded(&phases::list(spec, self), spec.precision).bytes
    }
}

/// A long 3D gradient has so few blocks on a multiprocessor that a fourth phase costs more than short writes
/// do, unless the writes are most of its traffic or must wait for reads.
fn stores_directly(spec: &TensorSpec) -> bool {
    let adds_at_points = spec.update == Update::Add && spec.direction == Direction::Forward;
    spec.eval == Eval::Grad
        && longest_line(spec) > MAX_ALWAYS_STAGED_LEN
        && !writes_most(spec)
        && !adds_at_points
}

fn writes_most(spec: &TensorSpec) -> bool {
    let (input, output) = spec.values_per_elem();
    output >= input
}

fn lines_per_item(spec: &TensorSpec) -> usize {
    longest_line(spec).pow(spec.shape.dim as u32 - 1)
}

fn longest_line(spec: &TensorSpec) -> usize {
    spec.shape.p.max(spec.shape.q)
}

/// In the input and in the output.
fn item_bytes(spec: &TensorSpec) -> (usize, usize) {
    let (input, output) = spec.values_per_elem();
    let bytes = |values: usize| values / spec.shape.num_comp * spec.precision.bytes();
    (bytes(input), bytes(output))
}

/// Components are contiguous at the nodes and elements at the points, so a tile of `items` must trade the two.
/// This takes the fewest runs for each item, counting a written run twice.
fn comps_for_long_runs(spec: &TensorSpec, items: usize) -> usize {
    let num_comp = spec.shape.num_comp;
    let cost = |comps: usize| {
        let elems = items / comps;
        let nodal_runs = if comps == num_comp { 1 } else { elems };
        let (read, written) = spec.direction.order(nodal_runs, spec.num_dirs() * comps);
        (read + 2 * written) as f64 / (comps * elems) as f64
    };
    let divisors = (1..=items).filter(|&comps| num_comp.is_multiple_of(comps));
    divisors.min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(1)
}
