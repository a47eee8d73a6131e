//! The choices that decide an operator's speed. The constants were measured on an H100 and an H200.

use serde::Serialize;

use super::TableKind;
use super::schedule::Schedule;
use crate::codegen::tensor::padding::SharedLayout;
use crate::codegen::tensor::phases::TILE_ORDER;
use crate::codegen::walk::{COMP, ELEM};
use crate::codegen::{Arch, Knobs};
use crate::physics::GeometryForm;
use crate::spec::{OperatorSpec, Shape, Storage};

const WARP: usize = 32;
/// A thread takes a whole element if its tile has at most this many bytes, and may be tuned to up to the second.
const SOLO_BYTES: [usize; 2] = [448, 1024];
/// As [`SOLO_BYTES`], for a line of all components, which a thread holds between two sweeps.
const FUSED_BYTES: [usize; 2] = [512, 1024];
/// Likewise for the stored geometry of a line, which it holds from its start.
const EARLY_BYTES: [usize; 2] = [240, 640];
/// The same if it holds no line besides.
const UNFUSED_EARLY_BYTES: usize = 336;
/// A tile of several elements leaves room for other blocks, which compute while it waits.
const MAX_SHARED_BYTES: usize = 48 << 10;
/// The physics is unrolled along a line up to this many operations in all; past it, that only costs compile time.
const MAX_UNROLLED_WORK: usize = 2500;
/// Of the geometry around it, for each component.
const GEOMETRY_WORK: usize = 60;
/// Each lets a multiprocessor hold fewer warps than the one before.
const REGISTER_BUDGETS: [usize; 7] = [48, 64, 80, 96, 128, 168, 248];
/// For addresses and counters, and the values that a point works on.
const SPARE_REGISTERS: usize = 24;
/// The same row of all of a tile's elements, and then the next row.
pub(super) const ROWS_ORDER: [usize; 5] = [0, ELEM, 1, 2, COMP];

/// Where a tile rests between sweeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Home {
    /// Each thread has an element to itself.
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
    /// Whether the tile and the other sweeps have that order too.
    pub is_by_rows: bool,
    /// Whether two of its lanes that have the same node then add their results before the atomic.
    pub merges_faces: bool,
    /// Whether a thread asks for its line's geometry before anything else.
    pub fetches_early: bool,
    /// Whether threads that have an element each get its offsets through shared memory.
    pub stages_offsets: bool,
    /// Blocks that a multiprocessor is to hold, which sets the register budget; 0 leaves that to the compiler.
    pub min_blocks: usize,
    /// How many elements ahead of its own a block prefetches what each has once; 0 for not at all.
    pub prefetch_ahead: usize,
}

/// What a thread must hold or do, for one kernel.
#[derive(Clone, Copy)]
struct Demands {
    shape: Shape,
    form: GeometryForm,
    has_gradients: bool,
    /// Of a line of all components at the points.
    line_bytes: usize,
    /// Of one point if it is stored, else of the element.
    geometry_bytes: usize,
    /// Operations of the physics at a point.
    statements: usize,
}

/// In the order of the sweeps. Threads are neighbours along x where they meet device memory, unless the line is along x.
pub(super) fn axes(dim: usize) -> &'static [usize] {
    [&[0][..], &[1, 0], &[1, 0, 2]][dim - 1]
}

impl Demands {
    fn of(spec: &OperatorSpec, form: GeometryForm) -> Self {
        let (shape, traits, bytes) = (spec.shape(), spec.expression.traits(), spec.precision.bytes());
        let arrays = traits.reads.len(shape.dim).max(traits.writes.len(shape.dim));
        Self {
            shape,
            form,
            has_gradients: traits.has_gradients(),
            line_bytes: shape.num_comp * arrays * shape.q * bytes,
            geometry_bytes: form.len(traits.factors, shape.dim) * bytes,
            statements: spec.expression.num_statements(),
        }
    }

    fn point_work(self) -> usize {
        self.statements + GEOMETRY_WORK * self.shape.num_comp
    }

    /// Of the geometry of a line's points.
    fn stored_bytes(self) -> usize {
        if self.form == GeometryForm::Stored { self.geometry_bytes * self.shape.q } else { 0 }
    }
}

impl Mapping {
    pub fn choose(
        spec: &OperatorSpec,
        form: GeometryForm,
        kind: TableKind,
        arch: Arch,
        knobs: &mut Knobs,
    ) -> Self {
        let demands @ Demands { shape, .. } = Demands::of(spec, form);
        let unrolls_points = demands.point_work() * shape.q <= MAX_UNROLLED_WORK;
        let [fuses, can_fuse] = FUSED_BYTES.map(|most| unrolls_points && demands.line_bytes <= most);
        // Between long contractions, the compiler keeps too few of the geometry's loads in flight.
        let would_starve = !kind.is_collocated && demands.stored_bytes() > EARLY_BYTES[0];
        let mut mapping = Self {
            home: Home::Shared,
            threads: WARP,
            block_elems: 1,
            is_fused: knobs.switch("fused", fuses && !would_starve, can_fuse),
            unrolls_points,
            runs_across_elems: false,
            is_by_rows: false,
            merges_faces: false,
            fetches_early: false,
            stages_offsets: false,
            min_blocks: 0,
            prefetch_ahead: 0,
        };

        let elem_bytes =
            SharedLayout::unpadded(&Schedule::new(spec, kind, &mapping).phases(), spec.precision).bytes;
        let is_short = mapping.is_fused && demands.point_work() * shape.num_points() <= 2 * MAX_UNROLLED_WORK;
        let [is_solo, can_be_solo] = SOLO_BYTES.map(|most| is_short && elem_bytes <= most);
        // On longer lines, the nodes that neighbouring threads meet at once are too many sectors apart. With
        // stored geometry, a hexahedron with P = 3 also leaves too few threads to keep the memory busy.
        let max_solo_p = if shape.dim == 3 && form != GeometryForm::Stored { 3 } else { 2 };
        if knobs.switch("solo", is_solo && shape.p <= max_solo_p, can_be_solo) {
            mapping.home = Home::Registers;
            mapping.threads = knobs.pick("threads", 128, [32, 64, 256]);
            mapping.block_elems = mapping.threads;
            mapping.stages_offsets = shape.num_comp == 1 && shape.num_nodes() <= WARP;
        } else {
            if elem_bytes > arch.shared_bytes_per_block() {
                mapping.home = Home::Scratch;
            }
            mapping.fetches_early = mapping.choose_early_fetch(demands, knobs);
            mapping.size_tile(demands, elem_bytes, arch, knobs);
            mapping.order_accesses(demands, knobs);
            // Values at the points are kept in the order of the elements, which threads must then follow.
            if mapping.runs_across_elems && form != GeometryForm::Stored && spec.expression.num_data() == 0 {
                mapping.is_by_rows =
                    knobs.switch("by_rows", mapping.rows_spare_conflicts(spec, kind, arch), true);
            }
        }

        let registers = knobs.pick(
            "registers",
            mapping.usual_registers(demands),
            [0].into_iter().chain(REGISTER_BUDGETS),
        );
        if registers > 0 {
            let shared_bytes =
                if mapping.home == Home::Shared { mapping.block_elems * elem_bytes } else { 0 };
            let most = arch.blocks_by_size(mapping.threads, shared_bytes);
            mapping.min_blocks = arch.blocks_by_registers(mapping.threads, registers).clamp(1, most.max(1));
        }
        if arch >= Arch::SM_90 && mapping.home != Home::Scratch {
            let once = if form == GeometryForm::Stored { 0 } else { demands.geometry_bytes };
            let ahead = knobs.pick("prefetch_bytes", 1_000_000, [0, 300_000]);
            mapping.prefetch_ahead = ahead / (once + shape.num_nodes() * size_of::<i32>());
        }
        mapping
    }

    /// Of a tile, which is a block's or a thread's.
    pub fn tile_elems(&self) -> usize {
        if self.home == Home::Registers { 1 } else { self.block_elems }
    }

    pub fn tile_order(&self) -> [usize; 5] {
        if self.is_by_rows { ROWS_ORDER } else { TILE_ORDER }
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
    fn size_tile(&mut self, demands: Demands, elem_bytes: usize, arch: Arch, knobs: &mut Knobs) {
        let (lines, registers) = (lines(demands.shape), self.usual_registers(demands));
        let elems_for = |threads: usize| (threads / lines).min(MAX_SHARED_BYTES / elem_bytes).max(1);
        let threads_for = |elems: usize| (elems * lines).next_multiple_of(WARP);
        let busy_share = |elems: usize| 100 * elems * lines / threads_for(elems);
        // Whole blocks may leave out many of the warps that the registers have room for.
        let resident = |threads| threads * arch.blocks_by_registers(threads, registers);
        let packs_well =
            |&elems: &usize| registers == 0 || 5 * resident(threads_for(elems)) >= 4 * resident(4 * WARP);
        let mut usual = [128, 96, 160, 192, 256].map(elems_for).into_iter().filter(packs_well);
        let most_busy = usual.clone().map(busy_share).max().unwrap_or(0);
        let elems = usual.find(|&elems| busy_share(elems) + 8 >= most_busy).unwrap_or(1);
        self.block_elems = knobs.pick("elems", elems, [32, 64, 96, 128, 160, 192, 256].map(elems_for));
        self.threads = threads_for(self.block_elems);
    }

    fn order_accesses(&mut self, demands: Demands, knobs: &mut Knobs) {
        let (Demands { shape, form, .. }, has_several) = (demands, self.block_elems > 1);
        self.runs_across_elems = knobs.switch("across_elems", has_several, has_several);
        // The shuffles pay only where L2 is busier than L1.
        let can_merge = self.runs_across_elems && shape.num_comp == 1 && shape.dim > 1 && shape.p > 1;
        let merges = shape.dim == 2 || (form == GeometryForm::Stored && !demands.has_gradients);
        self.merges_faces = knobs.switch("merged", can_merge && merges, can_merge);
    }

    fn choose_early_fetch(&self, demands: Demands, knobs: &mut Knobs) -> bool {
        let usual = if self.is_fused { EARLY_BYTES[0] } else { UNFUSED_EARLY_BYTES };
        let fits = |most| {
            demands.form != GeometryForm::Stored || (self.unrolls_points && demands.stored_bytes() <= most)
        };
        // Without gradients, the sweeps are too short to hide anything.
        let pays = demands.form != GeometryForm::Stored || demands.has_gradients;
        knobs.switch("early", pays && fits(usual), fits(EARLY_BYTES[1]))
    }

    /// By the count of bank conflicts, and by more than its error.
    fn rows_spare_conflicts(&self, spec: &OperatorSpec, kind: TableKind, arch: Arch) -> bool {
        let [by_elems, by_rows] = [false, true].map(|is_by_rows| {
            let trial = Self { is_by_rows, ..self.clone() };
            let phases = Schedule::new(spec, kind, &trial).phases();
            SharedLayout::choose(&phases, trial.tile_order(), spec.precision, arch).1
        });
        by_rows + by_rows / 10 < by_elems
    }

    /// Left to itself, the compiler takes registers for running ahead along a fused line in 3D, and loses warps.
    fn usual_registers(&self, demands: Demands) -> usize {
        let Demands { form, shape, .. } = demands;
        if self.home == Home::Registers && form == GeometryForm::Stored {
            // A thread that has a whole element needs them all, to keep its loads in flight.
            return REGISTER_BUDGETS[REGISTER_BUDGETS.len() - 1];
        }
        let runs_ahead = shape.dim == 3 && (demands.has_gradients || form == GeometryForm::Trilinear);
        if self.home != Home::Shared || !self.is_fused || !runs_ahead {
            return 0;
        }
        let geometry = match form {
            GeometryForm::Stored if self.fetches_early => demands.stored_bytes(),
            GeometryForm::Stored => 2 * demands.geometry_bytes,
            // Along a line, one column of the Jacobian is constant and two are linear: 15 values of the 21.
            GeometryForm::Trilinear => demands.geometry_bytes * 15 / 21,
            GeometryForm::Affine => demands.geometry_bytes,
        };
        let needed = (demands.line_bytes + geometry) / 4 + SPARE_REGISTERS + demands.statements;
        REGISTER_BUDGETS.into_iter().find(|&budget| budget >= needed).unwrap_or(0)
    }
}

fn lines(shape: Shape) -> usize {
    shape.p.max(shape.q).pow(shape.dim as u32 - 1)
}
