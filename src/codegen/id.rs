//! The fixed list of kernels behind each spec.

use itertools::Itertools;

use super::dense::Elements;
use super::helpers::Helper;
use super::locate::Stage;
use super::operator::TableKind;
use super::points::Density;
use super::remap::{ColumnTiles, RemapKernel};
use super::tensor::folds;
use crate::physics::{DiagonalTerm, GeometryForm};
use crate::spec::{
    DenseSpec, Direction, KernelSpec, LocateSpec, OperatorSpec, PointEval, PointsSpec, Precision, RemapSpec,
    TensorSpec, Update, WeightsSpec,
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
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum KernelId {
    Tensor(TensorSpec, Variant),
    Weights(WeightsSpec),
    Dense(DenseSpec, Elements),
    DenseWeights(Precision),
    Points(PointsSpec, Density),
    Remap(RemapSpec, RemapKernel),
    Locate(LocateSpec, Stage),
    Helper(Helper, Precision),
    Operator(OperatorSpec, GeometryForm, TableKind),
}

impl KernelId {
    /// Every kernel that using the spec can launch: its own first, then the helpers.
    pub fn all_of(spec: &KernelSpec) -> Vec<Self> {
        let at_points = |own: Vec<Self>, more: &[Helper], precision| {
            [own, Self::of_helpers([more, &Helper::OF_POINT_SETS].concat(), precision)].concat()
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
            KernelSpec::Operator(ref spec) => Self::of_operator(&spec.clone().canonical()),
            KernelSpec::Restriction(precision) => Self::of_helpers(Helper::OF_RESTRICTIONS, precision),
            KernelSpec::Vectors(precision) => Self::of_helpers(Helper::OF_VECTORS, precision),
        }
    }

    pub fn of_helpers(helpers: impl IntoIterator<Item = Helper>, precision: Precision) -> Vec<Self> {
        helpers.into_iter().map(|helper| Self::Helper(helper, precision)).collect()
    }

    fn of_operator(spec: &OperatorSpec) -> Vec<Self> {
        let (OperatorSpec { expression, precision, .. }, dim) = (spec, spec.expression.dim());
        // On a line, a trilinear map is affine.
        let forms = GeometryForm::ALL.into_iter().filter(|&form| dim > 1 || form != GeometryForm::Trilinear);
        let own = itertools::iproduct!(TableKind::all_of(spec), forms.clone());
        let mut ids: Vec<_> = own.map(|(kind, form)| Self::Operator(spec.clone(), form, kind)).collect();

        let mut helpers =
            vec![Helper::Survey { dim }, Helper::factors(expression), Helper::Clear, Helper::Constrain];
        helpers.extend((expression.num_data() > 0).then_some(Helper::Arrange));
        helpers.extend(Helper::OF_RESTRICTIONS);
        if expression.is_linear() {
            helpers.extend(forms.map(|form| Helper::Diagonal(expression.clone(), form)));
            let sums = DiagonalTerm::of(expression).into_iter().map(|term| spec.diagonal_sum(term)).unique();
            ids.extend(sums.flat_map(|sum| Self::all_of(&KernelSpec::Tensor(sum))));
        }
        [ids, Self::of_helpers(helpers, *precision)].concat()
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
