//! The plans of the small kernels around the families' own. Their threads stride through some items.

use serde::Serialize;

use super::operator::Code;
use super::points::Functions;
use super::{Header, Launch, Plan, Shares, Work};
use crate::physics::{Expression, Factors, GeometryForm};
use crate::spec::{FaultKind, MAX_POINTS_1D, PointWeights, PointsSpec, Precision};

/// The most bits of an element's number that one pass of the radix sort takes.
pub(crate) const MAX_DIGIT_BITS: u32 = 8;
const DIGITS: usize = 1 << MAX_DIGIT_BITS;
/// Items of the sort that a thread loads at once.
const BATCH: usize = 8;
const THREADS: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Helper {
    Keys,
    Count,
    Scan,
    Scatter,
    Cells,
    Gather,
    Restore,
    Centre,
    Invert { dim: usize },
    Scales { dim: usize, p: usize, weights: PointWeights },
    Deltas { dim: usize, p: usize, weights: PointWeights },
    Levels,
    Survey { dim: usize },
    Factors { dim: usize, factors: Factors },
    Arrange,
    Diagonal(Expression, GeometryForm),
    Clear,
    Constrain,
    CheckOffsets,
    GatherUnknowns,
    SumUnknowns,
    Combine,
    Dot,
}

impl Helper {
    pub const OF_POINT_SETS: [Self; 7] =
        [Self::Keys, Self::Count, Self::Scan, Self::Scatter, Self::Cells, Self::Gather, Self::Restore];
    pub const OF_RESTRICTIONS: [Self; 3] = [Self::CheckOffsets, Self::GatherUnknowns, Self::SumUnknowns];
    pub const OF_VECTORS: [Self; 2] = [Self::Combine, Self::Dot];

    pub fn scales(&PointsSpec { dim, p, weights, .. }: &PointsSpec) -> Self {
        Self::Scales { dim, p, weights }
    }

    pub fn deltas(&PointsSpec { dim, p, weights, .. }: &PointsSpec) -> Self {
        Self::Deltas { dim, p, weights }
    }

    pub fn factors(expression: &Expression) -> Self {
        Self::Factors { dim: expression.dim(), factors: expression.traits().factors }
    }

    pub(super) fn template(&self) -> &'static str {
        match self {
            Self::Keys => "grouping/keys.cu",
            Self::Count => "grouping/count.cu",
            Self::Scan => "grouping/scan.cu",
            Self::Scatter => "grouping/scatter.cu",
            Self::Cells => "grouping/cells.cu",
            Self::Gather => "grouping/gather.cu",
            Self::Restore => "grouping/restore.cu",
            Self::Centre => "points/centre.cu",
            Self::Invert { .. } => "points/invert.cu",
            Self::Scales { .. } => "sources/scales.cu",
            Self::Deltas { .. } => "sources/deltas.cu",
            Self::Levels => "remap/levels.cu",
            Self::Survey { .. } => "operator/survey.cu",
            Self::Factors { .. } => "operator/factors.cu",
            Self::Arrange => "operator/arrange.cu",
            Self::Diagonal(..) => "operator/diagonal.cu",
            Self::Clear => "operator/clear.cu",
            Self::Constrain => "operator/constrain.cu",
            Self::CheckOffsets => "restriction/check.cu",
            Self::GatherUnknowns => "restriction/gather.cu",
            Self::SumUnknowns => "restriction/sum.cu",
            Self::Combine => "vectors/combine.cu",
            Self::Dot => "vectors/dot.cu",
        }
    }

    fn launch(&self, precision: Precision) -> Launch {
        let (threads, shared_bytes, min_share) = match *self {
            // It has a thread for each value of a digit, and in shared memory a tile of pairs and a few counts for each.
            Self::Scatter => {
                (DIGITS, (2 * BATCH + DIGITS / 32 + 2) * DIGITS * size_of::<i32>(), BATCH * DIGITS)
            }
            Self::Count | Self::Scan => (DIGITS, DIGITS * size_of::<i32>(), BATCH * DIGITS),
            Self::Cells => (32, 0, BATCH * 32),
            Self::Deltas { dim, p, .. } => (64, dim * p * precision.bytes(), 1),
            Self::Scales { .. } => (128, 0, 128),
            Self::Dot => (THREADS, THREADS * size_of::<f64>(), THREADS),
            _ => (THREADS, 0, THREADS),
        };
        Launch::new(threads, shared_bytes, Work::Shares(Shares::of_at_least(min_share)))
    }
}

#[derive(Serialize)]
pub(super) struct HelperPlan {
    #[serde(flatten)]
    header: Header,
    spec: Sizes,
    num_nodes: usize,
    functions: Functions,
    code: Code,
    faults: [FaultKind; FaultKind::ALL.len()],
    rounding: String,
    batch: usize,
    max_points_1d: usize,
}

/// A size that does not apply is 0.
#[derive(Default, Clone, Copy, Serialize)]
struct Sizes {
    dim: usize,
    p: usize,
    num_comp: usize,
    num_geometry: usize,
    num_data: usize,
    num_params: usize,
    form: Option<GeometryForm>,
    precision: Option<Precision>,
}

pub(super) fn plan(helper: &Helper, precision: Precision) -> HelperPlan {
    let mut spec = Sizes { precision: Some(precision), ..Sizes::default() };
    let (mut source, mut code) = (PointWeights::Lagrange, Code::default());
    match *helper {
        Helper::Scales { dim, p, weights } | Helper::Deltas { dim, p, weights } => {
            (spec.dim, spec.p, source) = (dim, p, weights);
        }
        Helper::Invert { dim } => spec.dim = dim,
        Helper::Survey { dim } => (spec.dim, code) = (dim, Code::of_survey(dim, precision)),
        Helper::Factors { dim, factors } => {
            (spec.dim, spec.num_geometry, code) = (dim, factors.len(dim), Code::of_factors(dim, factors));
        }
        Helper::Diagonal(ref physics, form) => {
            (spec.dim, spec.num_comp, spec.form) = (physics.dim(), physics.num_comp(), Some(form));
            (spec.num_data, spec.num_params) = (physics.num_data(), physics.num_params());
            spec.num_geometry = form.len(physics.traits().factors, spec.dim);
            code = Code::of_diagonal(physics, form);
        }
        _ => {}
    }
    HelperPlan {
        header: Header { template: helper.template(), launch: helper.launch(precision) },
        spec,
        num_nodes: spec.p.pow(spec.dim as u32),
        functions: Functions::new(source, spec.p, precision),
        code,
        faults: FaultKind::ALL,
        rounding: format!("{:e}", precision.rounding()),
        batch: BATCH,
        max_points_1d: MAX_POINTS_1D,
    }
}

impl Plan for HelperPlan {
    fn header(&self) -> &Header {
        &self.header
    }

    fn summary(&self) -> impl Serialize {
        self.spec
    }
}
