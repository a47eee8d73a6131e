//! The plan of a tensor basis's kernel.
//!
//! A block takes a tile of elements through the sweeps of a sum factorization. In a sweep, a thread pulls
//! a whole line into registers, contracts it and puts the result in the line's own place in shared memory,
//! so a value crosses shared memory once for each axis. [`mapping`] makes the choices, [`phases`] spells
//! them out, [`padding`] lays out shared memory, and [`steps`] turns all that into what the template prints.

mod mapping;
pub(super) mod padding;
pub(super) mod phases;
pub(super) mod steps;
pub(super) mod tables;

pub(crate) use tables::{folds, pack_tables};

use serde::Serialize;

use self::mapping::Mapping;
use self::padding::SharedLayout;
use self::steps::{Crew, Step};
use self::tables::{TableParameter, TableSet};
use super::{Arch, Header, Knobs, Launch, Plan, Tiles, Variant, Work};
use crate::spec::TensorSpec;

#[derive(Serialize)]
pub(super) struct TensorPlan {
    #[serde(flatten)]
    header: Header,
    spec: TensorSpec,
    mapping: Mapping,
    shared: SharedLayout,
    folded: bool,
    interleaved: bool,
    num_nodes: usize,
    num_points: usize,
    num_dirs: usize,
    tables: Vec<TableParameter>,
    steps: Vec<Step>,
}

pub(super) fn plan(spec: &TensorSpec, variant: Variant, arch: Arch, knobs: &mut Knobs) -> TensorPlan {
    let mapping = Mapping::choose(spec, arch, knobs);
    let phases = phases::list(spec, &mapping);
    let (shared, _) = SharedLayout::choose(&phases, phases::TILE_ORDER, spec.precision, arch);
    let crew = Crew {
        threads: mapping.threads,
        store_alignment: mapping.store_alignment.map(|bytes| bytes / spec.precision.bytes()),
        adjacent_comps: spec.adjacent_comps(),
    };
    let launch = Launch::new(
        mapping.threads,
        shared.bytes,
        Work::Tiles(Tiles {
            // Unless they are interleaved, components are simply more elements.
            items_per_elem: spec.shape.num_comp / spec.adjacent_comps(),
            min_tile_len: mapping.elems_per_warp(spec),
            max_tile_len: mapping.tile_elems,
            blocks_per_tile: spec.adjacent_comps() / mapping.tile_comps,
        }),
    );
    TensorPlan {
        header: Header { template: "tensor/apply.cu", launch },
        spec: *spec,
        folded: variant == Variant::Folded,
        interleaved: spec.interleaves_comps(),
        num_nodes: spec.shape.num_nodes(),
        num_points: spec.shape.num_points(),
        num_dirs: spec.num_dirs(),
        tables: TableSet::of_tensor(spec, variant).parameters(),
        steps: phases.iter().map(|phase| Step::new(phase, &shared, crew)).collect(),
        mapping,
        shared,
    }
}

impl Plan for TensorPlan {
    fn header(&self) -> &Header {
        &self.header
    }

    fn summary(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Summary<'a> {
            folded: bool,
            spec: &'a TensorSpec,
            mapping: &'a Mapping,
            shared: &'a SharedLayout,
        }
        Summary { folded: self.folded, spec: &self.spec, mapping: &self.mapping, shared: &self.shared }
    }
}
