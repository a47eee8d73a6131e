//! From points to nodes: a team holds an element's sums in registers, and adds its points to them.

use serde::Serialize;

use super::tiling::{Tiling, line_len};
use super::{
    Deal, Density, Design, Functions, Schedule, has_costly_derivatives, kinds, min_blocks, odd_vectors,
    position_rows, registers, vector_len,
};
use crate::codegen::{Arch, Knobs};
use crate::spec::{PointsSpec, Precision};

const OTHER_REGISTERS: usize = 72;
/// On sm_90, that is two and three blocks for each scheduler.
const SHARED_BYTES_FOR_8_BLOCKS: usize = 27 << 10;
const SHARED_BYTES_FOR_12_BLOCKS: usize = 18 << 10;
const MAX_TUNED_SHARED_BYTES: usize = 40 << 10;

/// How a team adds a point. Each is a template.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Engine {
    /// A lane has the whole part, and computes its points' weights itself.
    Lanes,
    /// Several lanes have a tile each, and read the weights from a table in shared memory.
    Teams,
    /// The warp multiplies that table out on tensor cores.
    Fragments,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Mapping {
    engine: Engine,
    #[serde(flatten)]
    tiling: Tiling,
    /// Whether the teams' sums take the place of the staged points, so that more blocks fit.
    overlays: bool,
    sum_batch: usize,
}

#[derive(Serialize)]
pub(super) struct Shared {
    part_nodes: usize,
    run_stride: usize,
    team_stride: usize,
    axis_len: usize,
    entry_len: usize,
    is_premultiplied: bool,
    rows_at: usize,
}

pub(super) fn choose(
    spec: &PointsSpec,
    density: Density,
    arch: Arch,
    knobs: &mut Knobs,
) -> Design<Mapping, Shared> {
    let is_dense = density == Density::Dense;
    let has_tensor_cores = spec.precision == Precision::F64 && arch.has_f64_tensor_cores();
    let (engine, tiling) = match Tiling::choose(spec) {
        tiling if tiling.splits.product() == 1 => (Engine::Lanes, tiling),
        _ if knobs.switch("tensor_cores", is_dense && has_tensor_cores, has_tensor_cores) => {
            (Engine::Fragments, Tiling::for_fragments(spec))
        }
        tiling => (Engine::Teams, tiling),
    };
    let mut mapping = Mapping { engine, tiling, overlays: false, sum_batch: 1 };
    let mut deal = deal(spec, &mapping, is_dense);
    let bytes =
        |deal: &Deal, mapping: &Mapping| layout(spec, deal, mapping, [0, 1]).1 * spec.precision.bytes();
    mapping.overlays = engine == Engine::Lanes && bytes(&deal, &mapping) > 16 << 10;
    let most_bytes =
        if engine == Engine::Fragments { SHARED_BYTES_FOR_12_BLOCKS } else { SHARED_BYTES_FOR_8_BLOCKS };
    while deal.step_points() >= 60 && bytes(&deal, &mapping) > most_bytes {
        deal.team_points /= 2;
    }
    let fits = |&team_points: &usize| {
        let deal = Deal { team_points, ..deal };
        // `points/table.cu` packs a team's count into a byte.
        team_points < 256 && deal.step_points() >= 30 && bytes(&deal, &mapping) <= MAX_TUNED_SHARED_BYTES
    };
    let others = [deal.team_points / 2, 2 * deal.team_points].into_iter().filter(fits);
    deal.team_points = knobs.pick("team_points", deal.team_points, others.collect::<Vec<_>>());
    if engine == Engine::Lanes {
        let crews =
            [4, 8, 16, 32].into_iter().filter(|&lanes| lanes <= tiling.part_nodes(spec).next_power_of_two());
        deal.crew_lanes = knobs.pick("crew_lanes", deal.crew_lanes, crews);
    }
    if is_dense {
        let part_is_small = tiling.part_nodes(spec) <= 32;
        mapping.sum_batch = (deal.teams() - 1).clamp(1, if part_is_small { 3 } else { 4 });
    }

    let (shared, shared_len) = layout(spec, &deal, &mapping, padding(spec, &deal, &mapping));
    let needed = match engine {
        Engine::Fragments => {
            registers(spec, tiling.fragment_sums(spec) + 2 * kinds(spec) * tiling.tile.y * tiling.tile.z)
        }
        _ => tiling.registers(spec),
    };
    // These few sums fit the registers of 16 blocks without a spill. For values the compiler finds that by itself.
    let is_light =
        engine == Engine::Fragments && spec.p <= 6 && deal.part_comps == 1 && spec.metric_rows() == 0;
    deal.min_blocks = match is_light {
        true if spec.eval.has_grad() => min_blocks(spec, arch, 0, shared_len),
        true => 0,
        false => min_blocks(spec, arch, needed + OTHER_REGISTERS, shared_len),
    };
    let is_modal = is_dense && engine == Engine::Lanes && has_costly_derivatives(spec);
    let functions = Functions { is_modal, ..Functions::new(spec.weights, spec.p, spec.precision) };
    let dense_from = match engine {
        Engine::Fragments if spec.p > 8 && spec.dim == 3 => 0,
        Engine::Fragments => 10,
        _ => 16,
    };
    Design {
        deal,
        mapping,
        scratch_len: 2 * shared.team_stride,
        shared,
        shared_len,
        slabs: tiling.slabs(spec),
        functions,
        dense_from,
    }
}

fn deal(spec: &PointsSpec, Mapping { engine, tiling, .. }: &Mapping, is_dense: bool) -> Deal {
    let (part_comps, part_nodes) = (tiling.part_comps(), tiling.part_nodes(spec));
    let team_lanes = if *engine == Engine::Fragments { 32 } else { tiling.splits.product() };
    // More points make adding up the teams' sums rarer, but leave more lanes idle on ragged elements.
    let team_points = match engine {
        Engine::Lanes => {
            let point_bytes = rows(spec, part_comps) * spec.precision.bytes();
            match (is_dense, tiling.sums(spec)) {
                (true, 49..) if spec.dim == 2 => 16,
                (true, 25..) => 8,
                _ => [8, 4].into_iter().find(|points| points * point_bytes <= 256).unwrap_or(2),
            }
        }
        Engine::Teams => (2 * team_lanes.next_power_of_two()) << usize::from(is_dense),
        Engine::Fragments => 64,
    };
    let schedule = match engine {
        // With two blocks for each scheduler, nothing hides the start of a new one.
        Engine::Lanes if part_nodes > 32 => Schedule::new(2, 14, 1),
        Engine::Lanes if spec.num_comp > 1 => Schedule::new(16, 1, 4),
        Engine::Fragments => Schedule::new(2, 5, 4),
        _ => Schedule::new(4, 1, 4),
    };
    // A cell with as many points as nodes gets about as many lanes as it has teams.
    let crew_lanes =
        if *engine == Engine::Lanes { part_nodes.div_ceil(team_points.max(8)).max(4) } else { 32 };
    Deal {
        team_lanes,
        team_points,
        step_cells: 32 / team_lanes,
        part_comps,
        crew_lanes: crew_lanes.min(part_nodes).next_power_of_two(),
        min_blocks: 0,
        schedule,
        has_shortcut: *engine != Engine::Lanes && is_dense,
    }
}

fn rows(spec: &PointsSpec, part_comps: usize) -> usize {
    spec.metric_rows() + position_rows(spec) + part_comps * spec.num_channels()
}

/// After a run and after a team's sums: the least with which a warp's stores meet in the fewest banks.
fn padding(spec: &PointsSpec, deal: &Deal, mapping: &Mapping) -> [usize; 2] {
    let (Tiling { tile, splits, .. }, banks) = (mapping.tiling, 128 / spec.precision.bytes());
    let conflicts = |&padding: &[usize; 2]| {
        let Shared { run_stride, team_stride, .. } = layout(spec, deal, mapping, padding).0;
        let bank = |lane: usize| {
            let member = lane % deal.team_lanes;
            let plane = member / splits.y % splits.z + member / (splits.y * splits.z) * tile.comps * splits.z;
            (lane / deal.team_lanes * team_stride
                + (plane * tile.z * splits.y + member % splits.y) * run_stride)
                % banks
        };
        let lanes: Vec<_> = (0..deal.teams() * deal.team_lanes).map(bank).collect();
        let passes = |lanes: &[usize]| {
            (0..banks).map(|bank| lanes.iter().filter(|&&other| other == bank).count()).max()
        };
        lanes.chunks(banks).filter_map(passes).sum::<usize>()
    };
    let runs = if mapping.engine == Engine::Teams { 0..4 } else { 0..1 };
    runs.flat_map(|run| (0..banks).map(move |team| [run, team])).min_by_key(conflicts).unwrap_or_default()
}

/// The second result is the length of all shared memory.
fn layout(
    spec: &PointsSpec,
    deal: &Deal,
    mapping: &Mapping,
    [run_padding, team_padding]: [usize; 2],
) -> (Shared, usize) {
    let Mapping { engine, tiling: tiling @ Tiling { tile, splits, .. }, .. } = mapping;
    let run_stride = tile.y * line_len(spec) + run_padding;
    let team_stride = match engine {
        Engine::Fragments => deal.part_comps * tiling.part_nodes(spec),
        _ => splits.product() * tile.z * tile.comps * run_stride + team_padding,
    };
    // Tiles that overhang read past an axis's weights. Fragments read on into the spare entry.
    let reach = if *engine == Engine::Teams {
        (tile.y * splits.y).max(tiling.slabs(spec) * tiling.part_planes)
    } else {
        spec.p
    };
    let axis_len = reach.next_multiple_of(vector_len(spec));
    let values = deal.part_comps * spec.num_channels();
    let is_premultiplied = deal.part_comps == 1 && (*engine == Engine::Fragments || !spec.eval.has_grad());
    let entry_len =
        odd_vectors(spec, spec.dim * kinds(spec) * axis_len + if is_premultiplied { 0 } else { values });
    let table_len =
        if *engine == Engine::Lanes { 0 } else { deal.teams() * (deal.team_points | 1) * entry_len };

    let front_len = table_len.max(deal.teams() * team_stride);
    let rows_at = if mapping.overlays { 0 } else { front_len };
    let rows_len = rows(spec, deal.part_comps) * deal.row_len(spec);
    let shared = Shared {
        part_nodes: tiling.part_nodes(spec),
        run_stride,
        team_stride,
        axis_len,
        entry_len,
        is_premultiplied,
        rows_at,
    };
    (shared, front_len.max(rows_at + rows_len).next_multiple_of(vector_len(spec)))
}
