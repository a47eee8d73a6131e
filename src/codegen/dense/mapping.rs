//! How a dense product is dealt to blocks and warps: the cheapest of some hundred ways, by a model of an H100.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::cut::Cut;
use crate::codegen::{Arch, Knobs};
use crate::spec::DenseSpec;

/// Along the columns, and along the outputs.
const WARPS: [(usize, usize); 7] = [(4, 1), (2, 2), (1, 4), (2, 4), (1, 8), (2, 1), (1, 2)];
/// Limits on a block's shared memory, which leave a multiprocessor six blocks or three.
const SHARED_BYTES: [usize; 2] = [36_000, 72_000];
/// A warp holds as many steps of the table as have this many outputs together.
const MAX_TABLE_OUTPUTS: usize = 56;
/// Up to here, the tensor cores would multiply mostly padding.
const MAX_ENTRIES_FOR_LANES: usize = 16;
/// With fewer, ptxas refuses the tensor cores' instruction.
const MIN_REGISTERS: usize = 64;
/// Tuning tries so many of the cheapest mappings.
const OFFERED: usize = 24;

/// How a warp multiplies. Each is a template.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Engine {
    /// On tensor cores, in `f64`. That is the faster way for `f32` too, since it takes few instructions.
    Fragments,
    /// By multiply-adds, with whole columns in each lane.
    Lanes,
}

impl Engine {
    /// Inputs and outputs come in multiples of this.
    fn granule(self) -> usize {
        if self == Self::Fragments { 8 } else { 1 }
    }

    /// The columns and outputs that a warp can have.
    fn warp_tiles(self) -> impl Iterator<Item = (usize, usize)> {
        let (least_cols, most_outputs) = if self == Self::Fragments { (16, 64) } else { (32, 16) };
        let outputs = (self.granule()..=most_outputs).step_by(self.granule());
        outputs.flat_map(move |outputs| (0..4).map(move |shift| (least_cols << shift, outputs)))
    }
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Mapping {
    pub engine: Engine,
    pub warp_cols: usize,
    pub warp_outputs: usize,
    pub col_warps: usize,
    pub output_warps: usize,
    /// Steps of the table that a warp on tensor cores holds.
    pub steps_ahead: usize,
    /// Blocks that a multiprocessor is to hold, which sets the register budget.
    pub min_blocks: usize,
    #[serde(skip)]
    pub input: Cut,
    #[serde(skip)]
    pub output: Cut,
}

impl Mapping {
    pub fn choose(spec: &DenseSpec, arch: Arch, knobs: &mut Knobs) -> Self {
        let ranked = Self::cheapest(spec, arch);
        let mut mapping =
            knobs.pick("tiles", *ranked.first().expect("the smallest tile always fits"), ranked);
        if mapping.engine == Engine::Fragments {
            let steps = [1, 2, 3, 5].into_iter().filter(|&steps| steps < mapping.steps_ahead);
            mapping.steps_ahead = knobs.pick("steps_ahead", mapping.steps_ahead, steps);
        }
        let blocks = mapping.resident_blocks(spec, arch);
        let fits = |&blocks: &usize| {
            blocks <= arch.blocks_by_size(mapping.threads(), mapping.shared_bytes(spec))
                && blocks <= arch.blocks_by_registers(mapping.threads(), MIN_REGISTERS)
        };
        mapping.min_blocks =
            knobs.pick("min_blocks", blocks, [blocks - 1, blocks + 1].into_iter().filter(fits));
        mapping
    }

    fn cheapest(spec: &DenseSpec, arch: Arch) -> Vec<Self> {
        let (inputs, outputs) = spec.direction.order((spec.p, 1), (spec.q, spec.q_comp));
        let is_tiny = spec.p * spec.q * spec.q_comp <= MAX_ENTRIES_FOR_LANES;
        let engine = if arch.has_f64_tensor_cores() && !is_tiny { Engine::Fragments } else { Engine::Lanes };
        let (granule, mut candidates) = (engine.granule(), Vec::new());
        for (warp_cols, warp_outputs) in engine.warp_tiles() {
            for (col_warps, output_warps) in WARPS {
                let output = Cut::new(outputs, output_warps * warp_outputs, granule);
                let needed = output.chunk_len().div_ceil(output_warps).next_multiple_of(granule);
                let padding = output_warps * warp_outputs - output.chunk_len();
                if needed < warp_outputs || padding > (output.chunk_len() / 3).max(2 * granule) {
                    continue;
                }
                for limit in SHARED_BYTES.map(|limit| limit.min(arch.shared_bytes_per_block() / 2)) {
                    let row_len = limit / (col_warps * warp_cols * spec.precision.bytes());
                    let input = Cut::new(inputs, (row_len.saturating_sub(4) / 8).max(1) * 8, granule);
                    let steps_ahead =
                        (MAX_TABLE_OUTPUTS / warp_outputs).clamp(1, input.chunk_len().div_ceil(8));
                    let mut mapping = Self {
                        engine,
                        warp_cols,
                        warp_outputs,
                        col_warps,
                        output_warps,
                        steps_ahead,
                        min_blocks: 0,
                        input,
                        output,
                    };
                    mapping.min_blocks = mapping.resident_blocks(spec, arch);
                    candidates.extend(
                        (mapping.min_blocks >= 2).then(|| (mapping.cycles_per_column(spec), mapping)),
                    );
                }
            }
        }
        candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
        candidates.into_iter().map(|(_, mapping)| mapping).unique_by(Self::to_string).take(OFFERED).collect()
    }

    pub fn threads(&self) -> usize {
        32 * self.col_warps * self.output_warps
    }

    pub fn tile_cols(&self) -> usize {
        self.col_warps * self.warp_cols
    }

    /// A column's room in shared memory, for the input and for the output. Warps then meet no bank conflicts.
    pub fn row_lens(&self) -> (usize, usize) {
        let (inputs, outputs) = (self.input.chunk_len(), self.output.chunk_len());
        match self.engine {
            Engine::Lanes => (inputs | 1, outputs | 1),
            // Neighbouring rows are read four values at a time, and written eight at a time in pairs.
            Engine::Fragments => (
                if inputs <= 4 { inputs } else { (inputs.div_ceil(4) | 1) * 4 },
                if outputs <= 8 { outputs.next_multiple_of(2) } else { (outputs.div_ceil(8) | 1) * 8 },
            ),
        }
    }

    /// The results take the place of the input.
    pub fn shared_bytes(&self, spec: &DenseSpec) -> usize {
        let (input, output) = self.row_lens();
        self.tile_cols() * input.max(output) * spec.precision.bytes()
    }

    /// 0 if a block needs too much of anything.
    fn resident_blocks(&self, spec: &DenseSpec, arch: Arch) -> usize {
        const MAX_REGISTERS: usize = 210;
        let (cols, outputs, shared_bytes) = (self.warp_cols, self.warp_outputs, self.shared_bytes(spec));
        // The sums, the table and a step of the columns. With just those, the tallest tiles spill.
        let registers = match self.engine {
            Engine::Fragments => cols * outputs / 16 + self.steps_ahead * outputs / 2 + cols / 4 + 40,
            Engine::Lanes => (cols * outputs / 32 + 2 * outputs) * spec.precision.bytes() / 4 + 32,
        } + if outputs > 48 { 8 } else { 0 };
        // That also keeps a tile's values within the 2¹⁵ of `common/divide.cu`.
        if registers > MAX_REGISTERS || shared_bytes > SHARED_BYTES[1] {
            return 0;
        }
        let by_registers = arch.blocks_by_registers(self.threads(), registers.max(MIN_REGISTERS));
        arch.blocks_by_size(self.threads(), shared_bytes).min(by_registers)
    }

    /// A multiprocessor's time. The weights are fitted to the timings of 1,480 mappings of 109 products, where the
    /// cheapest is 2% slower than the fastest in the mean.
    fn cycles_per_column(&self, spec: &DenseSpec) -> f64 {
        const BYTES_PER_CYCLE: f64 = 13.0;
        const PRODUCTS_PER_CYCLE: f64 = 128.0;
        // Of their 256 KB, the rest goes to values in passing.
        const L1_AND_SHARED_BYTES: usize = 190_000;
        // Past this, L1 has too little room for the loads that are in flight.
        const HARMLESS_SHARED_BYTES: usize = 137_000;
        let (inputs, outputs) = spec.column_lens();
        let moving = |values: usize| (values * spec.precision.bytes()) as f64 / BYTES_PER_CYCLE;
        let (input_chunks, output_chunks) = (self.input.chunks(), self.output.chunks());
        let padded_inputs = input_chunks * self.input.chunk_len().next_multiple_of(self.engine.granule());
        let entries = padded_inputs * output_chunks * self.output_warps * self.warp_outputs;
        let (multiplying, shared_bytes) =
            (entries as f64 / PRODUCTS_PER_CYCLE, self.min_blocks * self.shared_bytes(spec));
        let [warp_cols, warp_outputs, tile_cols, blocks, warps] =
            [self.warp_cols, self.warp_outputs, self.tile_cols(), self.min_blocks, self.threads() / 32]
                .map(|n| n as f64);
        let when = |holds: bool, cost: f64| if holds { cost } else { 0.0 };

        // A wider warp tile reads less of the table, and a taller one fewer of the columns.
        let table_reads = if self.engine == Engine::Fragments { 3.1 } else { 25.0 } / warp_cols;
        let table_misses = when(8 * entries + shared_bytes > L1_AND_SHARED_BYTES, 76.0 / tile_cols.powi(2));
        let feeding = multiplying * (0.02 + table_reads + 0.5 / warp_outputs + table_misses);
        // Short pieces waste much of the cache lines that they touch.
        let piece_bytes = self.input.chunk_len() * spec.precision.bytes();
        let reloads =
            when(self.input.pieces() > 1 && piece_bytes < 500, 1.5) + 0.66 * (output_chunks - 1) as f64;
        let loading = moving(inputs)
            * (reloads + when(input_chunks > 1, 0.12) + when(shared_bytes > HARMLESS_SHARED_BYTES, 0.15));
        let splits_sectors =
            self.output.pieces() > 1 && !(self.output.len * spec.precision.bytes()).is_multiple_of(32);
        let storing = when(splits_sectors, 1.1 * moving(outputs));
        let starting = 126.0 * (input_chunks * output_chunks) as f64 / tile_cols;
        let idling = 7.3 / (blocks * warps).min(16.0) + 0.9 / blocks + when(warps < 4.0, 0.04);
        (moving(inputs + outputs).max(multiplying) + feeding + loading + storing + starting) * (1.0 + idling)
    }
}

/// It tells a spec's mappings apart.
impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { col_warps, output_warps, warp_cols, warp_outputs, input, .. } = self;
        write!(f, "{col_warps}x{output_warps} of {warp_cols}x{warp_outputs} by {}", input.chunk_len())
    }
}
