//! From points to nodes: a team's lanes hold an element's sums in registers, a tile each.
//!
//! A team of one lane computes its points' weights itself. A larger one reads them from a table in shared
//! memory, so that they are computed once.

use serde::Serialize;

use super::{
    Choices, Deal, even_part, kinds, min_blocks, odd_vectors, position_rows, registers, tabulate_operations,
    vector_len,
};
use crate::codegen::Arch;
use crate::spec::PointsSpec;

const MAX_SUM_REGISTERS: usize = 128;
const MAX_TILE_REGISTERS: usize = 200;
const OTHER_REGISTERS: usize = 56;
/// Values of one point that a block stages.
const MAX_VALUE_ROWS: usize = 16;

/// A tile always has whole x lines.
#[derive(Debug, Clone, Copy, Serialize)]
struct Extents {
    y: usize,
    z: usize,
    comps: usize,
}

impl Extents {
    fn product(&self) -> usize {
        self.y * self.z * self.comps
    }
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Mapping {
    tile: Extents,
    /// The tiles of one team.
    splits: Extents,
    prefetches: bool,
    unroll: usize,
    sum_batch: usize,
    overlays: bool,
    pub is_modal: bool,
}

#[derive(Serialize)]
pub(super) struct Shared {
    part_nodes: usize,
    run_stride: usize,
    team_stride: usize,
    axis_len: usize,
    entry_used: usize,
    entry_len: usize,
    rows_at: usize,
}

pub(super) fn choose(spec: &PointsSpec, arch: Arch) -> Choices<Mapping, Shared> {
    let mut mapping = candidates(spec)
        .min_by(|a, b| cycles_per_point(spec, a).total_cmp(&cycles_per_point(spec, b)))
        .expect("a tile of one line always fits");
    let mut deal = deal(spec, &mapping);
    let (shared, shared_len) = layout(spec, &deal, &mapping, padding(spec, &deal, &mapping));
    deal.min_blocks =
        min_blocks(spec, arch, tile_registers(spec, &mapping.tile) + OTHER_REGISTERS, shared_len);
    let scratch_len = 2 * shared.team_stride;
    Choices {
        deal,
        mapping,
        shared,
        shared_len,
        slabs: slabs(spec, &mapping),
        scratch_len,
        is_modal: mapping.is_modal,
        suffix: "",
    }
}

/// An element's extents along y and z.
fn extents(spec: &PointsSpec) -> (usize, usize) {
    (if spec.dim > 1 { spec.p } else { 1 }, if spec.dim > 2 { spec.p } else { 1 })
}

fn slabs(spec: &PointsSpec, mapping: &Mapping) -> usize {
    extents(spec).1.div_ceil(mapping.tile.z * mapping.splits.z)
}

fn part_nodes(spec: &PointsSpec, mapping: &Mapping) -> usize {
    spec.p * extents(spec).0 * mapping.tile.z * mapping.splits.z
}

/// What a lane reads for each point.
fn factors(spec: &PointsSpec, tile: &Extents) -> usize {
    kinds(spec) * [spec.p, tile.y, tile.z][..spec.dim].iter().sum::<usize>()
        + tile.comps * spec.num_channels()
}

fn tile_registers(spec: &PointsSpec, tile: &Extents) -> usize {
    registers(spec, spec.p * tile.product() + factors(spec, tile))
}

fn candidates(spec: &PointsSpec) -> impl Iterator<Item = Mapping> {
    let (extent_y, extent_z) = extents(spec);
    let most_comps = even_part(spec.num_comp, MAX_VALUE_ROWS / spec.num_channels());
    let boxes = move |y: usize, z: usize, comps: usize| {
        (1..=y).flat_map(move |y| {
            (1..=z).flat_map(move |z| (1..=comps).map(move |comps| Extents { y, z, comps }))
        })
    };
    let fits = |tile: &Extents| {
        let sums = spec.p * tile.product();
        let is_small = registers(spec, sums) <= MAX_SUM_REGISTERS && sums <= 81;
        tile.product() == 1 || (is_small && tile_registers(spec, tile) <= MAX_TILE_REGISTERS)
    };
    boxes(extent_y, extent_z, most_comps).filter(fits).flat_map(move |tile| {
        let splits = boxes(1, extent_z.div_ceil(tile.z), most_comps / tile.comps)
            .map(move |splits| Extents { y: extent_y.div_ceil(tile.y), ..splits });
        splits
            .filter(move |splits| splits.product() <= 32 && (splits.product() > 1 || tile.z == extent_z))
            .map(move |splits| Mapping {
                tile,
                splits,
                prefetches: false,
                unroll: 1,
                sum_batch: 4,
                overlays: false,
                is_modal: false,
            })
    })
}

fn deal(spec: &PointsSpec, mapping: &Mapping) -> Deal {
    let (team_lanes, part_comps) = (mapping.splits.product(), mapping.tile.comps * mapping.splits.comps);
    let part_nodes = part_nodes(spec, mapping);
    let mut deal = Deal {
        team_lanes,
        // More points make adding up the teams' sums rarer, but leave more lanes idle on ragged elements.
        team_points: if team_lanes > 1 {
            64
        } else if spec.p * mapping.tile.product() > 32 {
            8
        } else {
            4
        },
        step_cells: 32 / team_lanes,
        part_comps,
        crew_lanes: (part_comps * part_nodes)
            .div_ceil(16)
            .next_power_of_two()
            .clamp(8, 32)
            .min(part_nodes.next_power_of_two()),
        min_blocks: 0,
        waves: 1,
        long_share: 1,
        has_shortcut: true,
    };
    let is_too_large = |deal: &Deal| {
        layout(spec, deal, mapping, [0, 1]).1 * spec.precision.bytes() > 28 << 10
            || (team_lanes > 1 && deal.step_points() > 128)
    };
    while deal.step_points() >= 60 && is_too_large(&deal) {
        deal.team_points /= 2;
    }
    deal
}

/// A multiprocessor's cycles for arithmetic, plus a share of those for shared memory, which overlap in part.
fn cycles_per_point(spec: &PointsSpec, mapping: &Mapping) -> f64 {
    let (tile, deal) = (mapping.tile, deal(spec, mapping));
    let (teams, words) = (deal.teams() as f64, registers(spec, 1) as f64);
    let (sums, lines) = (spec.p * tile.product(), tile.product() + tile.z * tile.comps);
    let operations = (kinds(spec) * sums + (2 * kinds(spec) - 1) * lines) as f64 / teams
        + tabulate_operations(spec) as f64 / 32.0;
    let mut shared = 3.0 * sums as f64 / deal.step_points() as f64 + rows(spec, &deal) as f64 / 8.0;
    if deal.team_lanes > 1 {
        // Reads take twice as long unless neighbouring lanes want the same value.
        let passes = if deal.team_lanes.is_multiple_of(2) { 0.5 } else { 1.0 };
        shared += passes * factors(spec, &tile) as f64 / teams
            + layout(spec, &deal, mapping, [0, 1]).0.entry_used as f64 / 32.0;
    }
    let parts = slabs(spec, mapping) * spec.num_comp.div_ceil(deal.part_comps);
    parts as f64 * words * (operations / 4.0 + shared / 2.0)
}

fn rows(spec: &PointsSpec, deal: &Deal) -> usize {
    position_rows(spec) + spec.metric_rows() + deal.part_comps * spec.num_channels()
}

/// After a run and after a team's sums: the least with which a warp's stores meet in the fewest banks.
fn padding(spec: &PointsSpec, deal: &Deal, mapping: &Mapping) -> [usize; 2] {
    let (Mapping { tile, splits, .. }, banks) = (mapping, 128 / spec.precision.bytes());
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
    (0..if let Some(v) = crate::lab::get("pads") { v } else { 4 })
        .flat_map(|run| (0..banks).map(move |team| [run, team]))
        .min_by_key(conflicts)
        .unwrap_or_default()
}

/// The second result is the length of all shared memory.
fn layout(
    spec: &PointsSpec,
    deal: &Deal,
    mapping: &Mapping,
    [run_padding, team_padding]: [usize; 2],
) -> (Shared, usize) {
    let Mapping { tile, splits, .. } = mapping;
    let part_nodes = part_nodes(spec, mapping);
    let run_stride = tile.y * spec.p + run_padding;
    let team_stride = deal.team_lanes * tile.z * tile.comps * run_stride + team_padding;
    // Tiles that overhang read past an axis's weights.
    let reach = spec.p.max(tile.y * splits.y).max(slabs(spec, mapping) * tile.z * splits.z);
    let axis_len = reach.next_multiple_of(vector_len(spec));
    let entry_used = spec.dim * kinds(spec) * axis_len + deal.part_comps * spec.num_channels();
    let entry_len =
        odd_vectors(spec, entry_used - usize::from(!spec.eval.has_grad() && deal.part_comps == 1));
    let table_len = if deal.team_lanes > 1 { deal.teams() * (deal.team_points | 1) * entry_len } else { 0 };
    let rows_at = table_len.max(deal.teams() * team_stride);
    let (sums_len, rows_at) = (rows_at, if mapping.overlays { 0 } else { rows_at });
    let len =
        (rows_at + rows(spec, deal) * deal.row_len(spec)).max(sums_len).next_multiple_of(vector_len(spec));
    (Shared { part_nodes, run_stride, team_stride, axis_len, entry_used, entry_len, rows_at }, len)
}
