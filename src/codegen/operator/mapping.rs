//! The choices that decide an operator's speed. The constants were measured on an H100.

use serde::Serialize;

use super::TableKind;
use super::schedule::Schedule;
use crate::codegen::tensor::padding::SharedLayout;
use crate::codegen::{Arch, Knobs};
use crate::physics::GeometryForm;
use crate::spec::{OperatorSpec, Shape, Storage};

const WARP: usize = 32;
/// A thread takes a whole element if its tile has at most this many bytes, and may be tuned to up to the second.
const SOLO_BYTES: [usize; 2] = [448, 1024];
/// Likewise for a line of all components, which it holds between two sweeps.
const FUSED_BYTES: [usize; 2] = [512, 1024];
/// Likewise for the stored geometry of a line, which a thread holds from its start.
const EARLY_BYTES: [usize; 2] = [384, 640];
/// A tile of several elements leaves room for other blocks, which compute while it waits.
const MAX_SHARED_BYTES: usize = 48 << 10;
/// The physics is unrolled along a line up to this many operations in all; past it, that only costs compile time.
const MAX_UNROLLED_WORK: usize = 2500;
/// Of the geometry around it, for each component.
const GEOMETRY_WORK: usize = 60;

/// Where a tile rests between sweeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Home {
    /// Each thread has an element to itself, and there are no barriers.
    Registers,
    Shared,
    /// The last resort: device memory.
    Scratch,
}

#[derive(Debug, Clone, Serialize)]
pub(super) struct Mapping {
    pub home: Home,
    pub threads: usize,
    pub block_elems: usize,
    /// Whether the physics and the sweeps on both sides of it are one step.
    pub is_fused: bool,
    pub unrolls_points: bool,
    /// Whether a warp gathers the same row of several elements, and not several rows of one.
    pub runs_across_elems: bool,
    /// Whether a thread asks for its line's geometry before anything else.
    pub fetches_early: bool,
    /// Whether threads that have an element each get its offsets through shared memory.
    pub stages_offsets: bool,
    /// Blocks that a multiprocessor is to hold, which sets the register budget; 0 leaves that to the compiler.
    pub min_blocks: usize,
    /// How many elements ahead of its own a block prefetches what each has once; 0 for not at all.
    pub prefetch_ahead: usize,
    pub prefetches_points: bool,
    /// Likewise for what each point has, where 0 is its own tile.
    pub points_ahead: usize,
    /// Of an element's offsets, in bytes. A thread that has them all reads several at once.
    pub offsets_alignment: usize,
}

/// In the order of the sweeps. Threads are neighbours along x where they meet device memory, unless the line is along x.
pub(super) fn axes(dim: usize) -> &'static [usize] {
    [&[0][..], &[1, 0], &[1, 0, 2]][dim - 1]
}

impl Mapping {
    pub fn choose(
        spec: &OperatorSpec,
        form: GeometryForm,
        kind: TableKind,
        arch: Arch,
        knobs: &mut Knobs,
    ) -> Self {
        let (shape, expression, bytes) = (spec.shape(), &spec.expression, spec.precision.bytes());
        let traits = expression.traits();
        let line_bytes =
            shape.num_comp * traits.reads.len(shape.dim).max(traits.writes.len(shape.dim)) * shape.q * bytes;
        let point_work = expression.num_statements() + GEOMETRY_WORK * shape.num_comp;
        let unrolls_points = point_work * shape.q <= MAX_UNROLLED_WORK;
        let [fuses, can_fuse] = FUSED_BYTES.map(|most| unrolls_points && line_bytes <= most);
        let mut mapping = Self {
            home: Home::Shared,
            threads: WARP,
            block_elems: 1,
            is_fused: knobs.switch("fused", fuses, can_fuse),
            unrolls_points,
            runs_across_elems: false,
            fetches_early: false,
            stages_offsets: false,
            min_blocks: 0,
            prefetch_ahead: 0,
            prefetches_points: false,
            points_ahead: 0,
            offsets_alignment: size_of::<i32>() << shape.num_nodes().trailing_zeros().min(2),
        };

        let elem_bytes =
            SharedLayout::unpadded(&Schedule::new(spec, kind, &mapping).phases(), spec.precision).bytes;
        let is_short = mapping.is_fused && point_work * shape.num_points() <= 2 * MAX_UNROLLED_WORK;
        let [is_solo, can_be_solo] = SOLO_BYTES.map(|most| is_short && elem_bytes <= most);
        if knobs.switch("solo", is_solo, can_be_solo) {
            mapping.home = Home::Registers;
            mapping.threads = knobs.pick("threads", 128, [32, 64, 256]);
            mapping.block_elems = mapping.threads;
            let can_stage = shape.num_comp == 1 && shape.num_nodes() <= WARP;
            mapping.stages_offsets = knobs.switch("staged", can_stage && shape.num_nodes() > 8, can_stage);
        } else {
            if elem_bytes > arch.shared_bytes_per_block() {
                mapping.home = Home::Scratch;
            }
            mapping.size_tile(shape, elem_bytes, knobs);
            mapping.runs_across_elems =
                knobs.switch("across_elems", mapping.block_elems > 1, mapping.block_elems > 1);
            let is_stored = form == GeometryForm::Stored;
            let fetched = traits.factors.len(shape.dim) * shape.q * bytes;
            let [is_early, can_be_early] =
                EARLY_BYTES.map(|most| !is_stored || (unrolls_points && fetched <= most));
            mapping.fetches_early = knobs.switch("early", is_early, can_be_early);
        }
        let shared_bytes = if mapping.home == Home::Shared { mapping.block_elems * elem_bytes } else { 0 };
        mapping.limit_registers(arch, shared_bytes, knobs);
        if arch >= Arch::SM_90 && mapping.home != Home::Scratch {
            mapping.plan_prefetches(spec, form, knobs);
        }
        mapping
    }

    /// Of a tile, which is a block's or a thread's.
    pub fn tile_elems(&self) -> usize {
        if self.home == Home::Registers { 1 } else { self.block_elems }
    }

    pub fn elems_per_warp(&self, shape: Shape) -> usize {
        if self.home == Home::Registers { WARP } else { (WARP / lines(shape)).clamp(1, self.block_elems) }
    }

    pub fn storage(&self, shape: Shape) -> Storage {
        let (item_points, point_stride) = match self.home {
            Home::Registers => (shape.num_points(), 1),
            _ => (shape.q, shape.q.pow(axes(shape.dim)[shape.dim - 1] as u32)),
        };
        Storage { group_items: WARP, item_points, point_stride, elem_points: shape.num_points() }
    }

    /// There is a thread for each line.
    fn size_tile(&mut self, shape: Shape, elem_bytes: usize, knobs: &mut Knobs) {
        let elems_for = |threads: usize| (threads / lines(shape)).min(MAX_SHARED_BYTES / elem_bytes).max(1);
        let busy_share =
            |elems: usize| 100 * elems * lines(shape) / (elems * lines(shape)).next_multiple_of(WARP);
        let usual = [128, 96, 160, 192, 256].map(elems_for);
        let most_busy = usual.into_iter().map(busy_share).max().unwrap_or(0);
        let elems = usual.into_iter().find(|&elems| busy_share(elems) + 5 >= most_busy).unwrap_or(1);
        self.block_elems = knobs.pick("elems", elems, [32, 64, 96, 128, 160, 192, 256].map(elems_for));
        self.threads = (self.block_elems * lines(shape)).next_multiple_of(WARP);
    }

    fn limit_registers(&mut self, arch: Arch, shared_bytes: usize, knobs: &mut Knobs) {
        let registers = knobs.pick("registers", 0, [48, 64, 80, 96, 128, 168, 248]);
        if registers > 0 {
            let most = arch.blocks_by_size(self.threads, shared_bytes);
            self.min_blocks = arch.blocks_by_registers(self.threads, registers).clamp(1, most.max(1));
        }
    }

    fn plan_prefetches(&mut self, spec: &OperatorSpec, form: GeometryForm, knobs: &mut Knobs) {
        let (shape, bytes) = (spec.shape(), spec.precision.bytes());
        let geometry = form.len(spec.expression.traits().factors, shape.dim);
        let (once, at_points) = if form == GeometryForm::Stored { (0, geometry) } else { (geometry, 0) };
        let point_bytes = (at_points + spec.expression.num_data()) * shape.num_points() * bytes;
        let elem_bytes = once * bytes + shape.num_nodes() * size_of::<i32>();
        self.prefetch_ahead = knobs.pick("prefetch_bytes", 1_000_000, [0, 300_000, 3_000_000]) / elem_bytes;
        self.prefetches_points = point_bytes > 0
            && knobs.switch("prefetch_points", !self.fetches_early && self.home == Home::Shared, true);
        if self.prefetches_points {
            self.points_ahead = knobs.pick("points_ahead_bytes", 0, [1_000_000, 3_000_000]) / point_bytes;
        }
    }
}

fn lines(shape: Shape) -> usize {
    shape.p.max(shape.q).pow(shape.dim as u32 - 1)
}
