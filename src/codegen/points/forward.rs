//! From nodes to points: a lane keeps its points' weights in registers, and reads the nodal values from shared
//! memory.

use serde::Serialize;

use super::{Choices, Deal, even_part, kinds, min_blocks, odd_vectors, position_rows, registers, vector_len};
use crate::codegen::Arch;
use crate::spec::PointsSpec;

const MAX_WEIGHT_REGISTERS: usize = 128;
const OTHER_REGISTERS: usize = 100;

/// How many points an element has on average. A launch chooses by it; either kernel serves any points.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Density {
    /// A lane takes one point, and a step many elements.
    Sparse,
    /// A lane takes several points, so that each value that it reads feeds several multiply-adds.
    Dense,
}

#[derive(Serialize)]
pub(super) struct Mapping {
    lane_points: usize,
    /// Whether the loop over the last axis stays a loop, which spares registers and code.
    rolled: bool,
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

/// The points for each element from which [`Density::Dense`] is faster.
pub(crate) fn dense_from(spec: &PointsSpec, arch: Arch) -> usize {
    let deal = choose(spec, Density::Dense, arch).deal;
    (deal.step_points() / deal.step_cells / 2).max(deal.team_points)
}

pub(super) fn choose(spec: &PointsSpec, density: Density, arch: Arch) -> Choices<Mapping, Shared> {
    let bytes = spec.precision.bytes();
    let rolled = spec.dim > 1 && spec.num_nodes() > 100;
    let point_registers =
        |rolled: bool| registers(spec, (spec.dim - usize::from(rolled)) * spec.p * kinds(spec));
    let lane_points = match density {
        Density::Sparse => 1,
        Density::Dense => {
            let fits = |&points: &usize| {
                points * point_registers(rolled) <= MAX_WEIGHT_REGISTERS
                    && points * 32 * position_rows(spec) * bytes <= 8 << 10
            };
            [4, 2].into_iter().find(fits).unwrap_or(1)
        }
    };
    let nodal_bytes = if density == Density::Dense { 8 << 10 } else { 16 << 10 };
    let elem_bytes = spec.num_nodes() * bytes;
    let part_comps = even_part(spec.num_comp, (nodal_bytes / 2 / elem_bytes).min(8));
    // Shared memory serves a warp in half the time if neighbouring lanes read the same value.
    let team_lanes = if density == Density::Dense { 2 } else { 1 };
    let mut deal = Deal {
        team_lanes,
        team_points: 0,
        step_cells: (nodal_bytes / (part_comps * elem_bytes)).clamp(1, 32 / team_lanes),
        part_comps,
        crew_lanes: spec.num_nodes().next_power_of_two().min(32),
        min_blocks: 0,
        waves: 1,
        long_share: 1,
        has_shortcut: true,
    };
    let mut mapping = Mapping { lane_points, rolled, unroll: 1, buffers: 2, stages_nodes: true };
    deal.team_points = deal.team_lanes * mapping.lane_points;

    if layout(spec, &deal, &mapping).1 * bytes > arch.shared_bytes_per_block() {
        mapping.stages_nodes = false;
    }
    let (shared, shared_len) = layout(spec, &deal, &mapping);
    deal.min_blocks = min_blocks(
        spec,
        arch,
        mapping.lane_points * point_registers(mapping.rolled) + OTHER_REGISTERS,
        shared_len,
    );
    let suffix = if density == Density::Dense { "_dense" } else { "_sparse" };
    Choices { deal, mapping, shared, shared_len, slabs: 1, scratch_len: 0, is_modal: false, suffix }
}

/// The second result is the length of all shared memory.
fn layout(spec: &PointsSpec, deal: &Deal, mapping: &Mapping) -> (Shared, usize) {
    let rows = spec.metric_rows() + position_rows(spec).max(spec.num_channels());
    let nodes_at = (rows * deal.row_len(spec)).next_multiple_of(vector_len(spec));
    let comp_stride = spec.num_nodes().next_multiple_of(vector_len(spec));
    let cell_stride = odd_vectors(spec, deal.part_comps * comp_stride);
    let buffer_len = nodes_at + usize::from(mapping.stages_nodes) * deal.step_cells * cell_stride;
    let parked = usize::from(mapping.rolled) * spec.p * kinds(spec) * 32 * mapping.lane_points;
    (Shared { buffer_len, nodes_at, cell_stride, comp_stride }, mapping.buffers * buffer_len + parked)
}
