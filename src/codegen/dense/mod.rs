//! The plan of a non-tensor basis's kernel: a matrix product whose one side is a small table.
//!
//! A block takes a tile of columns and one chunk of their outputs. [`mapping`] sizes both, and [`table`] orders
//! the table's entries as the warps read them.

mod cut;
mod mapping;
mod table;

use serde::Serialize;

use self::cut::{Cut, Moves};
use self::mapping::Mapping;
pub(crate) use self::table::pack_dense_table;
use super::{Arch, Header, Launch, Plan, Tiles, Work, tag};
use crate::spec::{DenseSpec, Direction, Layout, Update};

/// The elements that a dense kernel takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Elements {
    All,
    /// Those in which a set has points. Each has this many columns, one after the other.
    Cells {
        layers: usize,
    },
}

#[derive(Serialize)]
pub(super) struct DensePlan {
    #[serde(flatten)]
    header: Header,
    spec: DenseSpec,
    mapping: Mapping,
    nodes: Moves,
    points: Moves,
    prefetch: Prefetch,
    /// 0 for all elements.
    cell_layers: usize,
    warp_table_len: usize,
    has_wide_table: bool,
}

/// What a block asks L2 for.
#[derive(Clone, Copy, Serialize)]
struct Prefetch {
    /// The input so many columns on, unless this is 0.
    ahead: usize,
    /// Its own output.
    output: bool,
}

pub(super) fn plan(spec: &DenseSpec, elements: Elements, arch: Arch) -> DensePlan {
    let mapping = Mapping::choose(spec, arch);
    let launch = Launch {
        threads: mapping.threads(),
        shared_bytes: mapping.shared_bytes(spec),
        work: Work::Tiles(Tiles {
            items_per_elem: 1,
            min_tile_len: mapping.warp_cols,
            max_tile_len: mapping.tile_cols(),
            blocks_per_tile: spec.num_comp * mapping.output.chunks(),
        }),
    };
    let cell_layers = if let Elements::Cells { layers } = elements { layers } else { 0 };
    let (input_row, output_row) = mapping.row_lens();
    let (nodes, points) = spec.direction.order((mapping.input, input_row), (mapping.output, output_row));
    let moves = |(cut, row_len): (Cut, usize), stride| {
        cut.moves(stride, row_len, mapping.tile_cols(), mapping.threads())
    };
    DensePlan {
        header: Header { name: name(spec, cell_layers), template: "dense/apply.cu", launch },
        spec: *spec,
        mapping,
        nodes: moves(nodes, if cell_layers > 0 { 0 } else { spec.num_comp * spec.node_stride }),
        points: moves(points, spec.point_stride),
        prefetch: prefetch(spec, &mapping, elements == Elements::All && arch >= Arch::SM_90),
        cell_layers,
        warp_table_len: table::warp_len(spec, &mapping),
        has_wide_table: table::is_wide(spec, &mapping),
    }
}

/// Only whole ranges are worth it. A later chunk of the input would be dropped from L2 before its use.
fn prefetch(spec: &DenseSpec, mapping: &Mapping, is_possible: bool) -> Prefetch {
    const DISTANCE_BYTES: usize = 2_500_000;
    let [input_bytes, output_bytes] =
        <[_; 2]>::from(spec.values_per_elem()).map(|values| values * spec.precision.bytes());
    let has_few_gaps = spec.node_stride <= 2 * spec.p && spec.point_stride <= 2 * spec.q;
    let suits =
        |bytes: usize| is_possible && has_few_gaps && mapping.tile_cols() * bytes <= DISTANCE_BYTES / 4;
    Prefetch {
        ahead: if suits(input_bytes) && mapping.input.chunks() == 1 {
            DISTANCE_BYTES / input_bytes
        } else {
            0
        },
        output: spec.update == Update::Add && suits(output_bytes) && mapping.output.pieces() == 1,
    }
}

fn name(spec: &DenseSpec, cell_layers: usize) -> String {
    let DenseSpec { p, q, q_comp, num_comp, node_stride, point_stride, precision, .. } = *spec;
    let numbered = |wanted: bool, text: String| if wanted { text } else { String::new() };
    format!(
        "dense{}{}_p{p}_q{q}x{q_comp}{}_{precision}{}{}{}",
        tag(spec.direction == Direction::Transpose, "_t"),
        tag(spec.update == Update::Add, "_add"),
        numbered(num_comp > 1, format!("_c{num_comp}")),
        tag(spec.layout == Layout::ElemMajor, "_elem_major"),
        numbered((node_stride, point_stride) != (p, q), format!("_ld{node_stride}_{point_stride}")),
        numbered(cell_layers > 0, format!("_cells{cell_layers}")),
    )
}

impl Plan for DensePlan {
    fn header(&self) -> &Header {
        &self.header
    }

    fn summary(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Summary {
            spec: DenseSpec,
            mapping: Mapping,
            nodes: Moves,
            points: Moves,
            prefetch: Prefetch,
        }
        Summary {
            spec: self.spec,
            mapping: self.mapping,
            nodes: self.nodes,
            points: self.points,
            prefetch: self.prefetch,
        }
    }
}
