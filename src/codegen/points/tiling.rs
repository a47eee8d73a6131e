//! Cutting an element's sums into tiles, one for each lane of a team.

use serde::Serialize;

use super::{even_part, kinds, registers, tabulate_operations};
use crate::spec::PointsSpec;

const MAX_SUM_REGISTERS: usize = 164;
const MAX_TILE_REGISTERS: usize = 200;
const MAX_SUMS: usize = 81;
const MAX_LATTICE_SUMS: usize = 60;
const MAX_FRAGMENT_SUMS: usize = 48;
/// Values of one point that a block stages.
const MAX_VALUE_ROWS: usize = 16;

/// The nodes along x. A non-tensor cell counts as a stack of such lines, each with whole layers or, in a tetrahedron, a
/// stretch of the nodes. A team is then always one lane.
pub(super) fn line_len(spec: &PointsSpec) -> usize {
    let Some(cell) = spec.cell() else { return spec.p };
    let unit = if cell.simplex_dim() == 3 { 1 } else { cell.layer_nodes(spec.p - 1) };
    unit * even_part(spec.num_nodes() / unit, MAX_LATTICE_SUMS / unit)
}

/// Along x there is always the whole line.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Extents {
    pub y: usize,
    pub z: usize,
    pub comps: usize,
}

impl Extents {
    /// One component of an element.
    pub fn of(spec: &PointsSpec) -> Self {
        if spec.cell().is_some() {
            return Self { y: 1, z: spec.num_nodes().div_ceil(line_len(spec)), comps: 1 };
        }
        Self { y: if spec.dim > 1 { spec.p } else { 1 }, z: if spec.dim > 2 { spec.p } else { 1 }, comps: 1 }
    }

    pub fn product(&self) -> usize {
        self.y * self.z * self.comps
    }

    fn all_within(self) -> impl Iterator<Item = Self> {
        let planes = (1..=self.y).flat_map(move |y| (1..=self.z).map(move |z| (y, z)));
        planes.flat_map(move |(y, z)| (1..=self.comps).map(move |comps| Self { y, z, comps }))
    }
}

#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Tiling {
    pub tile: Extents,
    /// The tiles of one team. Together they are a *part*, which has whole z planes.
    pub splits: Extents,
    pub part_planes: usize,
}

impl Tiling {
    pub fn choose(spec: &PointsSpec) -> Self {
        let most = Extents {
            comps: even_part(spec.num_comp, MAX_VALUE_ROWS / spec.num_channels()),
            ..Extents::of(spec)
        };
        if spec.cell().is_some() {
            let comps = even_part(spec.num_comp, most.comps.min(MAX_LATTICE_SUMS / line_len(spec)));
            let one = Extents { y: 1, z: 1, comps: 1 };
            return Self { tile: Extents { comps, ..one }, splits: one, part_planes: 1 };
        }
        let candidates = most.all_within().flat_map(|tile| {
            let splits =
                Extents { y: 1, z: most.z.div_ceil(tile.z), comps: most.comps / tile.comps }.all_within();
            splits.map(move |splits| Self {
                tile,
                splits: Extents { y: most.y.div_ceil(tile.y), ..splits },
                part_planes: tile.z * splits.z,
            })
        });
        let fits = |tiling: &Self| {
            let (sums, lanes) = (tiling.sums(spec), tiling.splits.product());
            let is_small = sums <= MAX_SUMS
                && registers(spec, sums) <= MAX_SUM_REGISTERS
                && tiling.registers(spec) <= MAX_TILE_REGISTERS;
            // A single lane has no table in which to find another slab's weights.
            (is_small || tiling.tile.product() == 1) && lanes <= 32 && (lanes > 1 || tiling.slabs(spec) == 1)
        };
        // Single lanes beat teams even where each component then needs a pass of its own.
        let cost =
            |tiling: &Self| (tiling.splits.product() > 1, (1e3 * tiling.cycles_per_point(spec)) as usize);
        candidates.filter(fits).min_by_key(cost).expect("a tile of one line always fits")
    }

    /// For `points/fragments.cu`, where eight groups of lanes share the lines.
    pub fn for_fragments(spec: &PointsSpec) -> Self {
        // The components of a gradient have different rows.
        let most = Extents {
            comps: if spec.eval.has_grad() { 1 } else { even_part(spec.num_comp, 4) },
            ..Extents::of(spec)
        };
        let candidates = [8, 4, 2, 1].into_iter().flat_map(|y| {
            let splits = Extents { y, z: 8 / y, comps: 1 };
            let tiles = Extents { y: 1, z: most.z.div_ceil(splits.z), comps: most.comps }.all_within();
            tiles.map(move |tile| Self {
                tile: Extents { y: most.y.div_ceil(y), ..tile },
                splits,
                part_planes: most.z.min(tile.z * splits.z),
            })
        });
        // A multiprocessor's cycles for four points: products, other arithmetic, and shared memory.
        let cost = |tiling: &Self| {
            let Extents { y, z, comps } = tiling.tile;
            let reads = 2 * kinds(spec) * (spec.p.div_ceil(8) + y + z) + 2 * (comps - 1);
            let table = tabulate_operations(spec) / 8 + spec.dim * kinds(spec) * spec.p / 4;
            tiling.parts(spec) * (kinds(spec) * (tiling.fragment_sums(spec) + y * z) + reads + table)
        };
        candidates
            .filter(|tiling| tiling.fragment_sums(spec) <= MAX_FRAGMENT_SUMS)
            .min_by_key(cost)
            .expect("one plane always fits")
    }

    /// Of one lane, in [`for_fragments`](Self::for_fragments).
    pub fn fragment_sums(&self, spec: &PointsSpec) -> usize {
        2 * (self.tile.y * self.tile.z).next_multiple_of(2) * self.tile.comps * spec.p.div_ceil(8)
    }

    fn parts(&self, spec: &PointsSpec) -> usize {
        self.slabs(spec) * spec.num_comp.div_ceil(self.part_comps())
    }

    pub fn part_comps(&self) -> usize {
        self.tile.comps * self.splits.comps
    }

    pub fn part_nodes(&self, spec: &PointsSpec) -> usize {
        line_len(spec) * Extents::of(spec).y * self.part_planes
    }

    /// The parts of one component.
    pub fn slabs(&self, spec: &PointsSpec) -> usize {
        Extents::of(spec).z.div_ceil(self.part_planes)
    }

    /// Of one tile.
    pub fn sums(&self, spec: &PointsSpec) -> usize {
        line_len(spec) * self.tile.product()
    }

    /// For a lane's sums, and its factors of one point.
    pub fn registers(&self, spec: &PointsSpec) -> usize {
        registers(spec, self.sums(spec) + self.factors(spec))
    }

    fn factors(&self, spec: &PointsSpec) -> usize {
        let weights: usize = [spec.p, self.tile.y, self.tile.z][..spec.dim].iter().sum();
        kinds(spec) * weights + self.tile.comps * spec.num_channels()
    }

    /// In proportion to a multiprocessor's time for arithmetic, shared memory and the steps themselves.
    fn cycles_per_point(&self, spec: &PointsSpec) -> f64 {
        let (lanes, sums) = (self.splits.product(), self.sums(spec));
        let (teams, lines) = ((32 / lanes) as f64, self.tile.product() + self.tile.z * self.tile.comps);
        let operations = (kinds(spec) * sums + (2 * kinds(spec) - 1) * lines) as f64 / teams
            + tabulate_operations(spec) as f64 / 32.0;
        let step_points = if lanes > 1 { 96.0 } else { 256.0 };
        let mut shared = (3 * sums + 100) as f64 / step_points;
        if lanes > 1 {
            // Reads take twice as long unless neighbouring lanes want the same value.
            let passes = if lanes.is_multiple_of(2) { 0.5 } else { 1.0 };
            shared +=
                passes * self.factors(spec) as f64 / teams + (spec.dim * kinds(spec) * spec.p) as f64 / 32.0;
        }
        self.parts(spec) as f64 * (operations / 2.0 + shared)
    }
}
