//! From nodes to points: a lane keeps its points' weights in registers, and reads the nodal values from shared
//! memory.

use serde::Serialize;

use super::{
    Deal, Density, Design, Functions, Schedule, even_part, has_costly_derivatives, kinds, min_blocks,
    odd_vectors, position_rows, registers, vector_len,
};
use crate::codegen::{Arch, Knobs};
use crate::spec::{Cell, PointEval, PointWeights, PointsSpec};

const MAX_WEIGHT_REGISTERS: usize = 128;
/// A tetrahedron has no loop to leave rolled, and more than this takes over a second to compile.
const MAX_UNROLLED_NODES: usize = 340;
const OTHER_REGISTERS: usize = 72;

/// Where the weights along the last axis are.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum LastAxis {
    /// In registers, like the others.
    Held,
    /// In shared memory, so that the loop over them need not be unrolled.
    Parked,
    /// Nowhere: the loop multiplies the Lagrange polynomials' factors in as it goes.
    Nested,
    /// Nowhere, like the others, since the cell is no tensor product.
    Lattice,
}

#[derive(Serialize)]
pub(super) struct Mapping {
    lane_points: usize,
    last_axis: LastAxis,
    /// Of the loop over the last axis.
    unroll: usize,
    /// With two, a step's loads run during the step before.
    buffers: usize,
    /// False only if an element does not fit shared memory.
    stages_nodes: bool,
}

#[derive(Serialize)]
pub(super) struct Shared {
    buffer_len: usize,
    nodes_at: usize,
    cell_stride: usize,
    comp_stride: usize,
}

pub(super) fn choose(
    spec: &PointsSpec,
    density: Density,
    arch: Arch,
    knobs: &mut Knobs,
) -> Design<Mapping, Shared> {
    let (bytes, is_dense) = (spec.precision.bytes(), density == Density::Dense);
    let (lane_points, last_axis) = lane_work(spec, is_dense, knobs);
    let mut deal = deal(spec, is_dense, lane_points, knobs);
    let is_small = deal.part_comps * spec.num_nodes() * bytes <= 4 << 10;
    let pays = is_dense && (!has_many_arrays(spec, deal.part_comps) || spec.eval.has_grad());
    let buffers = 1 + usize::from(knobs.switch("double_buffers", is_small && pays, is_small));
    let mut mapping =
        Mapping { lane_points, last_axis, unroll: unroll(spec, lane_points), buffers, stages_nodes: true };
    if is_large(spec) && spec.cell().is_none() {
        mapping.unroll = knobs.pick("unroll", mapping.unroll, [1, 2, 4]);
    }
    mapping.stages_nodes = layout(spec, &deal, &mapping).1 * bytes <= arch.shared_bytes_per_block();

    let (shared, shared_len) = layout(spec, &deal, &mapping);
    let needed = lane_points * point_registers(spec, last_axis)
        + OTHER_REGISTERS
        + 8 * (lane_points * kinds(spec)).saturating_sub(4)
        + if is_large(spec) { 24 } else { 0 };
    deal.min_blocks = min_blocks(spec, arch, needed, shared_len);
    let mut functions = Functions::new(spec.weights, spec.p, spec.precision);
    functions.is_monic =
        is_dense && has_costly_derivatives(spec) && deal.part_comps == 1 && spec.num_nodes() >= 64;
    functions.is_negated &= !functions.is_monic;
    let shared_len = shared_len + usize::from(functions.is_monic) * spec.num_nodes();
    let dense_from = (deal.step_points() / deal.step_cells * 5 / 8).max(deal.team_points);
    Design { deal, mapping, shared, shared_len, slabs: 1, scratch_len: 0, functions, dense_from }
}

/// The points of a lane, and where their last axis's weights are.
fn lane_work(spec: &PointsSpec, is_dense: bool, knobs: &mut Knobs) -> (usize, LastAxis) {
    let can_nest = spec.dim > 1 && spec.weights == PointWeights::Lagrange && spec.eval != PointEval::Source;
    let spare_axis = if spec.cell().is_some() {
        LastAxis::Lattice
    } else if can_nest && (is_dense || !is_large(spec) || spec.dim == 2) {
        LastAxis::Nested
    } else if is_large(spec) {
        LastAxis::Parked
    } else {
        LastAxis::Held
    };
    // Derivatives take more registers besides, and already use each value twice.
    let most_registers = |points: usize| {
        if points * kinds(spec) > 4 { MAX_WEIGHT_REGISTERS * 3 / 4 } else { MAX_WEIGHT_REGISTERS }
    };
    let fits = |&points: &usize| {
        points * point_registers(spec, spare_axis) <= most_registers(points)
            && (spec.cell() != Some(Cell::Tetrahedron) || points * spec.num_nodes() <= MAX_UNROLLED_NODES)
            && points * 32 * position_rows(spec) * spec.precision.bytes() <= 8 << 10
    };
    let points = [4, 2].into_iter().find(fits).filter(|_| is_dense).unwrap_or(1);
    let points = knobs.pick("lane_points", points, [1].into_iter().chain([2, 4].into_iter().filter(fits)));
    // Nesting takes a little more arithmetic, so it is for when registers are short.
    let holds_all =
        spec.cell().is_none() && !is_large(spec) && points * point_registers(spec, LastAxis::Held) <= 96;
    (points, if holds_all { LastAxis::Held } else { spare_axis })
}

fn deal(spec: &PointsSpec, is_dense: bool, lane_points: usize, knobs: &mut Knobs) -> Deal {
    let elem_bytes = spec.num_nodes() * spec.precision.bytes();
    let nodal_bytes = knobs.pick("nodal_kilobytes", if is_dense { 3 } else { 16 }, [3, 8, 16]) << 10;
    let part_comps = even_part(spec.num_comp, (nodal_bytes / elem_bytes).min(8));
    let cell_bytes = part_comps * elem_bytes;
    // Shared memory serves a warp in half the time if neighbouring lanes read the same value.
    let team_lanes = if cell_bytes >= if is_dense { 512 } else { 1024 } { 2 } else { 1 };
    let team_lanes = knobs.pick("team_lanes", team_lanes, [1, 2, 4]);
    let schedule = if !is_dense {
        Schedule::new(2, 14, 1)
    } else if has_many_arrays(spec, part_comps) {
        // Each array gets only a short piece from a step. Short shares keep neighbouring pieces close in time.
        Schedule::new(32, 1, 4)
    } else {
        Schedule::new(2, 5, 1)
    };
    // A step that ends with its element leaves lanes idle, so it takes a few while they fit.
    let least_cells = ((8 << 10) / cell_bytes).clamp(if cell_bytes <= 8 << 10 { 2 } else { 1 }, 3);
    Deal {
        team_lanes,
        team_points: team_lanes * lane_points,
        step_cells: (nodal_bytes / cell_bytes).clamp(least_cells, 32 / team_lanes),
        part_comps,
        crew_lanes: spec.num_nodes().next_power_of_two().min(32),
        min_blocks: 0,
        schedule,
        has_shortcut: is_dense && spec.num_nodes() >= 32 && lane_points <= 2,
    }
}

fn unroll(spec: &PointsSpec, lane_points: usize) -> usize {
    let plane_operations = lane_points * kinds(spec) * spec.num_nodes() / spec.p;
    if !is_large(spec) || plane_operations * spec.p <= 900 {
        spec.p
    } else if spec.cell().is_some() {
        1
    } else if spec.dim == 2 {
        4
    } else if plane_operations <= 256 {
        2
    } else {
        1
    }
}

fn is_large(spec: &PointsSpec) -> bool {
    spec.dim > 1 && spec.num_nodes() > 100
}

fn has_many_arrays(spec: &PointsSpec, part_comps: usize) -> bool {
    part_comps * (1 + spec.num_channels()) >= 6
}

/// For one point's weights.
fn point_registers(spec: &PointsSpec, last_axis: LastAxis) -> usize {
    if last_axis == LastAxis::Lattice {
        // One axis's weights, the others' factors, and the sums so far along each.
        return registers(spec, spec.p * (kinds(spec) + 1) + spec.dim * spec.num_channels());
    }
    (spec.dim - usize::from(last_axis != LastAxis::Held)) * registers(spec, spec.p * kinds(spec))
}

/// The second result is the length of all shared memory.
fn layout(spec: &PointsSpec, deal: &Deal, mapping: &Mapping) -> (Shared, usize) {
    let rows = spec.metric_rows() + position_rows(spec).max(spec.num_channels());
    let nodes_at = (rows * deal.row_len(spec)).next_multiple_of(vector_len(spec));
    let comp_stride = spec.num_nodes().next_multiple_of(vector_len(spec));
    let cell_stride = odd_vectors(spec, deal.part_comps * comp_stride);
    let buffer_len = nodes_at + usize::from(mapping.stages_nodes) * deal.step_cells * cell_stride;
    let parked =
        usize::from(mapping.last_axis == LastAxis::Parked) * spec.p * kinds(spec) * 32 * mapping.lane_points;
    (Shared { buffer_len, nodes_at, cell_stride, comp_stride }, mapping.buffers * buffer_len + parked)
}
