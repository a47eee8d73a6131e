//! The fixed list of kernels behind each spec.

use super::dense::Elements;
use super::helpers::Helper;
use super::points::Density;
use super::remap::{ColumnTiles, RemapKernel};
use super::tensor::folds;
use crate::spec::{
    DenseSpec, Direction, KernelSpec, PointEval, PointsSpec, Precision, RemapSpec, TensorSpec, Update,
    WeightsSpec,
};

/// Which of a tensor spec's kernels is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Variant {
    /// It serves any tables.
    General,
    /// It halves the arithmetic of mirror-symmetric tables.
    Folded,
}

/// One kernel, on any architecture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum KernelId {
    Tensor(TensorSpec, Variant),
    Weights(WeightsSpec),
    Dense(DenseSpec, Elements),
    DenseWeights(Precision),
    Points(PointsSpec, Density),
    Remap(RemapSpec, RemapKernel),
    Helper(Helper, Precision),
}

impl KernelId {
    /// Every kernel that using the spec can launch: its own first, then the helpers.
    pub(super) fn all_of(spec: &KernelSpec) -> Vec<Self> {
        let with_helpers = |own: Vec<Self>, more: &[Helper], precision| {
            let helpers = more.iter().chain(&Helper::OF_POINT_SETS);
            own.into_iter().chain(helpers.map(|&helper| Self::Helper(helper, precision))).collect()
        };
        match *spec {
            KernelSpec::Tensor(spec) if folds(&spec) => {
                vec![Self::Tensor(spec, Variant::Folded), Self::Tensor(spec, Variant::General)]
            }
            KernelSpec::Tensor(spec) => vec![Self::Tensor(spec, Variant::General)],
            KernelSpec::Weights(spec) => vec![Self::Weights(spec)],
            KernelSpec::Dense(spec) => vec![Self::Dense(spec.canonical(), Elements::All)],
            KernelSpec::DenseWeights(precision) => vec![Self::DenseWeights(precision)],
            KernelSpec::Points(spec) => {
                let spec = spec.canonical();
                let more = match spec.eval {
                    PointEval::Source => vec![Helper::scales(&spec), Helper::deltas(&spec)],
                    _ if spec.metric_rows() > 0 => vec![Helper::Centre, Helper::Invert { dim: spec.dim }],
                    _ => Vec::new(),
                };
                with_helpers(Self::of_points(&spec), &more, spec.precision)
            }
            KernelSpec::Remap(spec) => with_helpers(Self::of_remap(&spec), &[Helper::Levels], spec.precision),
        }
    }

    /// The two kernels between which an apply chooses, that for crowded elements first. Then any conversion.
    pub fn of_points(spec: &PointsSpec) -> Vec<Self> {
        let own =
            [Density::Dense, Density::Sparse].map(|density| Self::Points(spec.after_conversion(), density));
        let conversion = spec
            .conversion()
            .map(|dense| Self::Dense(dense, Elements::Cells { layers: spec.num_nodes() / dense.p }));
        own.into_iter().chain(conversion).collect()
    }

    /// The kernels among which an apply chooses. The first serves any counts.
    pub fn of_remap(spec: &RemapSpec) -> Vec<Self> {
        let kernels: &[_] = match spec.direction {
            Direction::Forward if ColumnTiles::new(spec).is_some() => {
                &[RemapKernel::Direct, RemapKernel::Tiles]
            }
            Direction::Forward => &[RemapKernel::Direct],
            // Whether it adds is an argument.
            Direction::Transpose => {
                return vec![Self::Remap(RemapSpec { update: Update::Add, ..*spec }, RemapKernel::Transpose)];
            }
        };
        kernels.iter().map(|&kernel| Self::Remap(*spec, kernel)).collect()
    }
}
