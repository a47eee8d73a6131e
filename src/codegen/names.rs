//! Kernels' names: C identifiers that tell each from all others for its architecture. Tuning tables store them.

use super::dense::Elements;
use super::helpers::Helper;
use super::points::Density;
use super::remap::RemapKernel;
use super::{KernelId, Variant};
use crate::spec::{
    Components, DenseSpec, Direction, Layout, LocateSpec, PointWeights, Shape, Update, WeightsSpec,
};

impl KernelId {
    pub fn name(&self) -> String {
        match *self {
            Self::Tensor(spec, variant) => {
                let Shape { dim, p, q, num_comp } = spec.shape;
                format!(
                    "tensor_{}{}_{dim}d_p{p}_q{q}_c{num_comp}_{}{}{}",
                    spec.eval.name(),
                    mode(spec.direction, spec.update),
                    spec.precision,
                    layout(spec.layout),
                    tag(variant == Variant::Folded, "_folded"),
                )
            }
            Self::Weights(WeightsSpec { dim, q, precision }) => {
                format!("tensor_weights_{dim}d_q{q}_{precision}")
            }
            Self::Dense(spec, elements) => {
                let DenseSpec { p, q, q_comp, num_comp, node_stride, point_stride, precision, .. } = spec;
                let layers = elements.cell_layers();
                format!(
                    "dense{}_p{p}_q{q}x{q_comp}{}_{precision}{}{}{}",
                    mode(spec.direction, spec.update),
                    tag(num_comp > 1, format!("_c{num_comp}")),
                    layout(spec.layout),
                    tag((node_stride, point_stride) != (p, q), format!("_ld{node_stride}_{point_stride}")),
                    tag(elements != Elements::All, format!("_cells{layers}")),
                )
            }
            Self::DenseWeights(precision) => format!("dense_weights_{precision}"),
            Self::Points(spec, density) => format!(
                "points_{}{}_{}_p{}{}_c{}_{}{}_{}",
                spec.eval.name(),
                mode(spec.direction, spec.update),
                spec.cell().map_or(format!("{}d", spec.dim), |cell| cell.name().to_owned()),
                spec.p,
                weights(spec.weights),
                spec.num_comp,
                spec.precision,
                layout(spec.layout),
                if density == Density::Dense { "dense" } else { "sparse" },
            ),
            Self::Remap(spec, kernel) => {
                let (update, suffix) = match kernel {
                    RemapKernel::Direct => (spec.update, "_direct"),
                    RemapKernel::Tiles => (spec.update, "_tiles"),
                    // It serves both updates.
                    RemapKernel::Transpose => (Update::Overwrite, ""),
                };
                format!(
                    "remap_interp{}_{}d_p{}_{}{suffix}",
                    mode(spec.direction, update),
                    spec.dim,
                    spec.p,
                    spec.precision
                )
            }
            Self::Locate(LocateSpec { dim, p, precision }, stage) => {
                format!("{}_{dim}d{}_{precision}", stem(stage.template()), tag(p > 0, format!("_p{p}")))
            }
            Self::Helper(ref helper, precision) => {
                let sizes = match *helper {
                    Helper::Invert { dim } | Helper::Survey { dim } => format!("_{dim}d"),
                    Helper::Scales { dim, p, weights: source }
                    | Helper::Deltas { dim, p, weights: source } => {
                        format!("_{dim}d_p{p}{}", weights(source))
                    }
                    Helper::Factors { dim, factors } => format!("_{}_{dim}d", factors.name()),
                    Helper::Diagonal(ref physics, form) => {
                        let (dim, num_comp) = (physics.dim(), physics.num_comp());
                        format!("_{}_{dim}d_c{num_comp}_{}", physics.label(), form.name())
                    }
                    _ => String::new(),
                };
                format!("{}{sizes}_{precision}", stem(helper.template()))
            }
            Self::Operator(ref spec, form, kind) => {
                let Shape { dim, p, q, num_comp } = spec.shape();
                format!(
                    "operator_{}_{dim}d_p{p}_q{q}_c{num_comp}_{}{}_{}{}{}",
                    spec.expression.label(),
                    spec.precision,
                    tag(spec.components == Components::Interleaved, "_interleaved"),
                    form.name(),
                    tag(kind.is_collocated, "_collocated"),
                    tag(kind.is_folded, "_folded"),
                )
            }
        }
    }
}

fn stem(template: &str) -> String {
    template.trim_end_matches(".cu").replace('/', "_")
}

fn mode(direction: Direction, update: Update) -> String {
    tag(direction == Direction::Transpose, "_t") + &tag(update == Update::Add, "_add")
}

fn layout(layout: Layout) -> String {
    tag(layout == Layout::ElemMajor, "_elem_major")
}

fn weights(weights: PointWeights) -> String {
    match weights {
        PointWeights::Tables { q } => format!("_q{q}"),
        _ => tag(weights == PointWeights::Given, "_given"),
    }
}

fn tag(wanted: bool, text: impl Into<String>) -> String {
    if wanted { text.into() } else { String::new() }
}
