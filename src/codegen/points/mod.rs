//! The plans of the kernels between nodal values and arbitrary points.
//!
//! A block is one warp. It takes an equal share of the points, which are sorted by element, and walks through
//! it in steps. A step is dealt out to teams of lanes, each of which gets a few points of one element. So the
//! work is even, however the points are spread. [`forward`] and [`transpose`] choose what a team does.

mod forward;
mod tiling;
mod transpose;

use std::fmt;

use serde::Serialize;

use super::{Arch, Header, Knobs, Launch, Plan, Shares, Work};
use crate::spec::{PointEval, PointTables, PointWeights, PointsSpec, Precision};

/// How many points an element has on average. A launch chooses by it; either kernel serves any points.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Density {
    /// A step takes many elements, and moving their nodal values is most of the work.
    Sparse,
    /// A lane takes more points, so that each value that it moves feeds more multiply-adds.
    Dense,
}

/// The constants of `points/steps.cu`, and what else both directions choose.
#[derive(Debug, Clone, Copy, Serialize)]
struct Deal {
    team_lanes: usize,
    team_points: usize,
    step_cells: usize,
    /// Components that one block takes.
    part_comps: usize,
    /// Lanes that move one element's nodal values together.
    crew_lanes: usize,
    min_blocks: usize,
    #[serde(flatten)]
    schedule: Schedule,
    has_shortcut: bool,
}

/// How many blocks there are, as in [`Shares`].
#[derive(Debug, Clone, Copy, Serialize)]
struct Schedule {
    waves: usize,
    long_share: usize,
    wave_steps: usize,
}

impl Schedule {
    const OFFERED: [Self; 7] = [
        Self::new(1, 1, 1),
        Self::new(2, 5, 1),
        Self::new(2, 14, 1),
        Self::new(4, 1, 4),
        Self::new(8, 1, 2),
        Self::new(16, 1, 4),
        Self::new(32, 1, 4),
    ];

    const fn new(waves: usize, long_share: usize, wave_steps: usize) -> Self {
        Self { waves, long_share, wave_steps }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.waves, self.long_share, self.wave_steps)
    }
}

impl Deal {
    fn teams(&self) -> usize {
        32 / self.team_lanes
    }

    fn step_points(&self) -> usize {
        self.teams() * self.team_points
    }

    /// Of a row of `points/rows.cu`, with its gaps.
    fn row_len(&self, spec: &PointsSpec) -> usize {
        self.step_points().div_ceil(32) * (32 + spec.precision.bytes() / 4)
    }
}

/// What `points/weights.cu` prints.
#[derive(Serialize)]
pub(super) struct Functions {
    kind: &'static str,
    num_anchors: usize,
    axis_rows: usize,
    is_negated: bool,
    is_fused: bool,
    is_modal: bool,
    is_monic: bool,
}

impl Functions {
    pub fn new(weights: PointWeights, p: usize, precision: Precision) -> Self {
        let (kind, num_anchors, axis_rows) = match weights {
            PointWeights::Lagrange => ("lagrange", p, 1),
            PointWeights::Tables { q } => ("tables", q, 1),
            PointWeights::Given => ("given", p, p),
            PointWeights::Cell(_) => ("lagrange", p, 1),
        };
        Self {
            kind,
            num_anchors,
            axis_rows,
            is_modal: false,
            is_monic: false,
            is_fused: PointTables::is_fused(precision, num_anchors),
            is_negated: PointTables::is_negated(num_anchors),
        }
    }
}

/// What `lattice/factors.cu` prints, for a non-tensor cell.
#[derive(Serialize)]
struct Lattice {
    simplex_dim: usize,
    layers: usize,
    is_converted: bool,
}

/// One direction's choices `M` and layout of shared memory `S`, with what follows from them.
struct Design<M, S> {
    deal: Deal,
    mapping: M,
    shared: S,
    shared_len: usize,
    /// Parts into which one component of an element is cut.
    slabs: usize,
    scratch_len: usize,
    functions: Functions,
    dense_from: usize,
}

#[derive(Serialize)]
struct PointsPlan<M, S> {
    #[serde(flatten)]
    header: Header,
    title: &'static str,
    spec: PointsSpec,
    deal: Deal,
    mapping: M,
    shared: S,
    functions: Functions,
    lattice: Option<Lattice>,
    zeroes_empty_elems: bool,
    num_nodes: usize,
    has_value: bool,
    has_grad: bool,
    channels: usize,
    position_rows: usize,
    metric_rows: usize,
    row_len: usize,
    tree_fan: usize,
    tree_levels: usize,
}

pub(super) fn plan_forward(
    spec: &PointsSpec,
    density: Density,
    arch: Arch,
    knobs: &mut Knobs,
) -> impl Plan + use<> {
    plan(spec, forward::choose(spec, density, arch, knobs), arch, knobs)
}

pub(super) fn plan_transpose(
    spec: &PointsSpec,
    density: Density,
    arch: Arch,
    knobs: &mut Knobs,
) -> impl Plan + use<> {
    plan(spec, transpose::choose(spec, density, arch, knobs), arch, knobs)
}

fn plan<M, S>(spec: &PointsSpec, design: Design<M, S>, arch: Arch, knobs: &mut Knobs) -> PointsPlan<M, S> {
    let Design { mut deal, mapping, shared, shared_len, slabs, scratch_len, functions, dense_from } = design;
    let most_blocks = arch.blocks_by_size(32, shared_len * spec.precision.bytes());
    let blocks = [8, 12, 16].into_iter().filter(|&blocks| blocks <= most_blocks);
    deal.min_blocks = knobs.pick("min_blocks", deal.min_blocks, blocks);
    deal.has_shortcut = knobs.switch("shortcut", deal.has_shortcut, true);
    deal.schedule = knobs.pick("schedule", deal.schedule, Schedule::OFFERED);
    let Schedule { waves, long_share, wave_steps } = deal.schedule;
    let shares = Shares {
        min_share: deal.step_points(),
        cell_cost: cell_cost(spec, &deal),
        parts: slabs * spec.num_comp.div_ceil(deal.part_comps),
        waves,
        needs_other_forms: functions.is_modal || functions.is_monic,
        wave_steps,
        dense_from,
        long_share,
        scratch_len,
    };
    let launch = Launch::new(32, shared_len * spec.precision.bytes(), Work::Shares(shares));
    let template = spec.direction.order("points/forward.cu", "points/transpose.cu").0;
    PointsPlan {
        header: Header { template, launch },
        title: title(spec.eval),
        spec: *spec,
        deal,
        mapping,
        shared,
        functions,
        lattice: spec.cell().map(|cell| Lattice {
            simplex_dim: cell.simplex_dim(),
            layers: cell.layers(spec.p - 1),
            is_converted: spec.conversion().is_some(),
        }),
        zeroes_empty_elems: spec.zeroes_empty_elems(),
        num_nodes: spec.num_nodes(),
        has_value: spec.eval.has_value(),
        has_grad: spec.eval.has_grad(),
        channels: spec.num_channels(),
        position_rows: position_rows(spec),
        metric_rows: spec.metric_rows(),
        row_len: deal.row_len(spec),
        tree_fan: Shares::TREE_FAN,
        tree_levels: Shares::TREE_LEVELS,
    }
}

fn title(eval: PointEval) -> &'static str {
    match eval {
        PointEval::Interp => "Values",
        PointEval::Grad => "Reference gradients",
        PointEval::InterpGrad => "Values and reference gradients",
        PointEval::PhysicalGrad => "Physical gradients",
        PointEval::InterpPhysicalGrad => "Values and physical gradients",
        PointEval::Source => "Sums against Dirac deltas",
    }
}

/// In points: moving an element's nodal values, or the places in a step that it leaves unused.
fn cell_cost(spec: &PointsSpec, deal: &Deal) -> usize {
    // About what a GPU does in the time that it moves one value.
    const OPERATIONS_PER_VALUE: usize = 32;
    let moved = position_rows(spec) + spec.metric_rows() + deal.part_comps * spec.num_channels();
    let nodal = deal.part_comps * spec.num_nodes();
    let computed = (nodal * kinds(spec) + tabulate_operations(spec)) / OPERATIONS_PER_VALUE;
    nodal.div_ceil(moved.max(computed)).max(deal.step_points() / deal.step_cells / 2)
}

/// Whether another form of the polynomials pays, which has cheaper derivatives but some work for each element.
fn has_costly_derivatives(spec: &PointsSpec) -> bool {
    spec.weights == PointWeights::Lagrange
        && spec.eval.has_grad()
        && spec.dim > 1
        && (36..=81).contains(&spec.num_nodes())
}

fn position_rows(spec: &PointsSpec) -> usize {
    spec.dim * spec.axis_rows()
}

/// Values, and perhaps slopes.
fn kinds(spec: &PointsSpec) -> usize {
    1 + usize::from(spec.eval.has_grad())
}

fn tabulate_operations(spec: &PointsSpec) -> usize {
    let fit = if matches!(spec.weights, PointWeights::Tables { .. }) { spec.p } else { 0 };
    let per_anchor = if spec.weights == PointWeights::Given { 1 } else { 4 + fit };
    spec.dim * kinds(spec) * spec.num_anchors() * per_anchor
}

/// The registers that so many values take.
fn registers(spec: &PointsSpec, values: usize) -> usize {
    values * spec.precision.bytes() / 4
}

/// The values in 16 bytes.
fn vector_len(spec: &PointsSpec) -> usize {
    16 / spec.precision.bytes()
}

/// A stride that keeps items aligned for vectors, and neighbours in different banks.
fn odd_vectors(spec: &PointsSpec, len: usize) -> usize {
    (len.div_ceil(vector_len(spec)) | 1) * vector_len(spec)
}

/// As many components as fit, in parts of about equal size.
fn even_part(num_comp: usize, most: usize) -> usize {
    num_comp.div_ceil(num_comp.div_ceil(most.max(1)))
}

/// The blocks that a multiprocessor should hold. Its four schedulers each get a quarter of the registers.
fn min_blocks(spec: &PointsSpec, arch: Arch, registers: usize, shared_len: usize) -> usize {
    let blocks = arch
        .blocks_by_registers(32, registers.clamp(1, 255))
        .min(arch.blocks_by_size(32, shared_len * spec.precision.bytes()));
    // A spilled register costs more than a fourth block gains, since little of the L1 cache is left.
    (blocks / 4 * 4).clamp(1, if registers > 104 { 12 } else { 16 })
}

impl<M: Serialize, S: Serialize> Plan for PointsPlan<M, S> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn summary(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Summary<'a, M, S> {
            spec: PointsSpec,
            deal: Deal,
            mapping: &'a M,
            shared: &'a S,
        }
        Summary { spec: self.spec, deal: self.deal, mapping: &self.mapping, shared: &self.shared }
    }
}
