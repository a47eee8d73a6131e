//! The fixed list of kernels behind each spec.

use super::dense::Elements;
use super::helpers::Helper;
use super::locate::Stage;
use super::points::Density;
use super::remap::{ColumnTiles, RemapKernel};
use super::tensor::folds;
use crate::spec::{
    DenseSpec, Direction, KernelSpec, LocateSpec, PointEval, PointsSpec, Precision, RemapSpec, TensorSpec,
    Update, WeightsSpec,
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
    Locate(LocateSpec, Stage),
    Helper(Helper, Precision),
}

impl KernelId {
    /// Every kernel that using the spec can launch: its own first, then the helpers.
    pub fn all_of(spec: &KernelSpec) -> Vec<Self> {
        let at_points = |own: Vec<Self>, more: &[Helper], precision| {
            let helpers = more.iter().chain(&Helper::OF_POINT_SETS);
            own.into_iter().chain(helpers.map(|&helper| Self::Helper(helper, precision))).collect()
        };
        let of_geometry = |spec: &PointsSpec| vec![Helper::Centre, Helper::Invert { dim: spec.dim }];
        let of_deltas = |spec: &PointsSpec| vec![Helper::scales(spec), Helper::deltas(spec)];
        match *spec {
            KernelSpec::Tensor(spec) => {
                let variants = folds(&spec).then_some(Variant::Folded).into_iter().chain([Variant::General]);
                variants.map(|variant| Self::Tensor(spec.canonical(), variant)).collect()
            }
            KernelSpec::Weights(spec) => vec![Self::Weights(spec)],
            KernelSpec::Dense(spec) => vec![Self::Dense(spec.canonical(), Elements::All)],
            KernelSpec::DenseWeights(precision) => vec![Self::DenseWeights(precision)],
            KernelSpec::Points(spec) => {
                let more = match spec.eval {
                    PointEval::Source => of_deltas(&spec),
                    _ if spec.metric_rows() > 0 => of_geometry(&spec),
                    _ => Vec::new(),
                };
                at_points(Self::of_points(&spec.canonical()), &more, spec.precision)
            }
            KernelSpec::PointSet(precision) => at_points(Vec::new(), &[], precision),
            KernelSpec::Geometry(spec) => {
                at_points(Self::of_points(&spec.of_geometry()), &of_geometry(&spec), spec.precision)
            }
            KernelSpec::Deltas(spec) => at_points(Vec::new(), &of_deltas(&spec), spec.precision),
            KernelSpec::Remap(spec) => at_points(Self::of_remap(&spec), &[Helper::Levels], spec.precision),
            KernelSpec::Locate(spec) => at_points(
                Stage::ALL.map(|stage| Self::Locate(stage.narrow(spec), stage)).into(),
                &[],
                spec.precision,
            ),
            KernelSpec::Levels(precision) => vec![Self::Helper(Helper::Levels, precision)],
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
