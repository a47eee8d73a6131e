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
pub(crate) use self::table::TableOrder;
use super::{Arch, Header, Knobs, Launch, Plan, Tiles, Work};
use crate::spec::{DenseSpec, Update};

/// The elements that a dense kernel takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Elements {
    All,
    /// Those in which a set has points. Each has this many columns, one after the other.
    Cells {
        layers: usize,
    },
}

impl Elements {
    /// 0 for all elements.
    pub(super) fn cell_layers(self) -> usize {
        if let Self::Cells { layers } = self { layers } else { 0 }
    }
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

pub(super) fn plan(spec: &DenseSpec, elements: Elements, arch: Arch, knobs: &mut Knobs) -> DensePlan {
    let mapping = Mapping::choose(spec, arch, knobs);
    let table = TableOrder::new(spec, &mapping);
    let work = Work::Tiles(Tiles {
        items_per_elem: 1,
        min_tile_len: mapping.warp_cols,
        max_tile_len: mapping.tile_cols(),
        blocks_per_tile: spec.num_comp * mapping.output.chunks(),
    });
    let launch =
        Launch { table: Some(table), ..Launch::new(mapping.threads(), mapping.shared_bytes(spec), work) };
    let cell_layers = elements.cell_layers();
    let (input_row, output_row) = mapping.row_lens();
    let (nodes, points) = spec.direction.order((mapping.input, input_row), (mapping.output, output_row));
    let moves = |(cut, row_len): (Cut, usize), stride| {
        cut.moves(stride, row_len, mapping.tile_cols(), mapping.threads())
    };
    DensePlan {
        header: Header { template: "dense/apply.cu", launch },
        spec: *spec,
        mapping,
        nodes: moves(nodes, if cell_layers > 0 { 0 } else { spec.num_comp * spec.node_stride }),
        points: moves(points, spec.point_stride),
        prefetch: prefetch(spec, &mapping, elements == Elements::All && arch >= Arch::SM_90, knobs),
        cell_layers,
        warp_table_len: table.warp_len(),
        has_wide_table: table.is_wide,
    }
}

/// Only whole ranges are worth it. A later chunk of the input would be dropped from L2 before its use.
fn prefetch(spec: &DenseSpec, mapping: &Mapping, is_possible: bool, knobs: &mut Knobs) -> Prefetch {
    const DISTANCE_BYTES: usize = 2_500_000;
    let [input_bytes, output_bytes] =
        <[_; 2]>::from(spec.values_per_elem()).map(|values| values * spec.precision.bytes());
    let has_few_gaps = spec.node_stride <= 2 * spec.p && spec.point_stride <= 2 * spec.q;
    let suits =
        |bytes: usize| is_possible && has_few_gaps && mapping.tile_cols() * bytes <= DISTANCE_BYTES / 4;
    let distance = if suits(input_bytes) && mapping.input.chunks() == 1 {
        knobs.pick("prefetch_bytes", DISTANCE_BYTES, [0, DISTANCE_BYTES / 2, 2 * DISTANCE_BYTES])
    } else {
        0
    };
    let suits_output = spec.update == Update::Add && suits(output_bytes) && mapping.output.pieces() == 1;
    Prefetch {
        ahead: distance / input_bytes,
        output: knobs.switch("prefetch_output", suits_output, suits_output),
    }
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
