//! The plan of a fused operator's kernel.
//!
//! It is a tensor basis's sweeps and those of its transpose, back to back. The first sweep gathers its lines from the
//! global vector, and the last scatters them. The two in the middle hold the same lines, so a thread applies the
//! physics between them without leaving its registers.

mod code;
mod mapping;
mod schedule;
mod tables;

pub(super) use code::Code;
pub(crate) use tables::TableKind;

use serde::Serialize;

use self::mapping::{Home, Mapping};
use self::schedule::{Schedule, Stage};
use super::tensor::padding::SharedLayout;
use super::tensor::tables::TableParameter;
use super::{Arch, Header, Knobs, Launch, Plan, Tiles, Work};
use crate::physics::{Factors, GeometryForm, Jet};
use crate::spec::{Components, MAX_POINTS_1D, OperatorSpec, Precision, Shape, Storage};

#[derive(Serialize)]
pub(super) struct OperatorPlan {
    #[serde(flatten)]
    header: Header,
    spec: Facts,
    mapping: Mapping,
    shared: SharedLayout,
    storage: Storage,
    folded: bool,
    has_transposes: bool,
    num_nodes: usize,
    max_points_1d: usize,
    tables: Vec<TableParameter>,
    stages: Vec<Stage>,
    code: Code,
}

#[derive(Serialize)]
struct Facts {
    physics: String,
    shape: Shape,
    precision: Precision,
    components: Components,
    form: GeometryForm,
    factors: Factors,
    reads: Jet,
    writes: Jet,
    num_geometry: usize,
    num_data: usize,
    num_params: usize,
    #[serde(flatten)]
    tables: TableKind,
}

pub(super) fn plan(
    spec: &OperatorSpec,
    form: GeometryForm,
    kind: TableKind,
    arch: Arch,
    knobs: &mut Knobs,
) -> OperatorPlan {
    let (expression, shape, traits) = (&spec.expression, spec.shape(), spec.expression.traits());
    let mapping = Mapping::choose(spec, form, kind, arch, knobs);
    let schedule = Schedule::new(spec, kind, &mapping);
    let shared = match mapping.home {
        Home::Shared => {
            SharedLayout::choose(&schedule.phases(), mapping.tile_order(), spec.precision, arch).0
        }
        _ => SharedLayout::unpadded(&schedule.phases(), spec.precision),
    };
    let storage = mapping.storage(shape);
    let bytes_in = |home| if mapping.home == home { shared.bytes } else { 0 };
    let tiles = Tiles {
        items_per_elem: 1,
        min_tile_len: mapping.elems_per_warp(shape),
        max_tile_len: mapping.block_elems,
        blocks_per_tile: 1,
    };
    let staged_bytes =
        usize::from(mapping.stages_offsets) * mapping.threads * shape.num_nodes() * size_of::<i32>();
    let launch = Launch {
        storage: Some(storage),
        scratch_bytes: bytes_in(Home::Scratch),
        ..Launch::new(mapping.threads, bytes_in(Home::Shared) + staged_bytes, Work::Tiles(tiles))
    };
    OperatorPlan {
        header: Header { template: "operator/apply.cu", launch },
        spec: Facts {
            physics: expression.label(),
            shape,
            precision: spec.precision,
            components: spec.components,
            form,
            factors: traits.factors,
            reads: traits.reads,
            writes: traits.writes,
            num_geometry: form.len(traits.factors, shape.dim),
            num_data: expression.num_data(),
            num_params: expression.num_params(),
            tables: kind,
        },
        storage,
        folded: kind.is_folded,
        has_transposes: true,
        num_nodes: shape.num_nodes(),
        max_points_1d: MAX_POINTS_1D,
        tables: kind.set(spec).parameters(),
        stages: schedule.stages(&shared, &mapping),
        code: Code::of_apply(expression, form),
        mapping,
        shared,
    }
}

impl Plan for OperatorPlan {
    fn header(&self) -> &Header {
        &self.header
    }

    fn summary(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Summary<'a> {
            spec: &'a Facts,
            mapping: &'a Mapping,
            shared: &'a SharedLayout,
            storage: Storage,
        }
        Summary { spec: &self.spec, mapping: &self.mapping, shared: &self.shared, storage: self.storage }
    }
}
