//! The plans of the kernels around an operator's own. Each thread strides through some items.

use serde::Serialize;

use super::code::Code;
use crate::codegen::{Header, Launch, Plan, Shares, Work};
use crate::physics::{Expression, Factors, GeometryForm};
use crate::spec::{FaultKind, MAX_POINTS_1D, Precision};

const THREADS: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Routine {
    Survey { dim: usize },
    Factors { dim: usize, factors: Factors },
    Arrange,
    Diagonal(Expression, GeometryForm),
    Clear,
    Constrain,
    Check,
    Gather,
    Sum,
    Combine,
    Dot,
}

#[derive(Serialize)]
struct RoutinePlan {
    #[serde(flatten)]
    header: Header,
    spec: Sizes,
    code: Code,
    max_points_1d: usize,
    faults: [FaultKind; FaultKind::ALL.len()],
}

/// A size that does not apply is 0.
#[derive(Clone, Copy, Serialize)]
struct Sizes {
    dim: usize,
    num_comp: usize,
    num_geometry: usize,
    num_data: usize,
    num_params: usize,
    form: GeometryForm,
    precision: Precision,
}

impl Routine {
    pub const OF_RESTRICTIONS: [Self; 3] = [Self::Check, Self::Gather, Self::Sum];
    pub const OF_VECTORS: [Self; 2] = [Self::Combine, Self::Dot];

    pub fn factors(expression: &Expression) -> Self {
        Self::Factors { dim: expression.dim(), factors: expression.traits().factors }
    }

    pub(in crate::codegen) fn template(&self) -> &'static str {
        match self {
            Self::Survey { .. } => "operator/survey.cu",
            Self::Factors { .. } => "operator/factors.cu",
            Self::Arrange => "operator/arrange.cu",
            Self::Diagonal(..) => "operator/diagonal.cu",
            Self::Clear => "operator/clear.cu",
            Self::Constrain => "operator/constrain.cu",
            Self::Check => "restriction/check.cu",
            Self::Gather => "restriction/gather.cu",
            Self::Sum => "restriction/sum.cu",
            Self::Combine => "vectors/combine.cu",
            Self::Dot => "vectors/dot.cu",
        }
    }

    pub(in crate::codegen) fn plan(&self, precision: Precision) -> impl Plan + use<> {
        let form = GeometryForm::Stored;
        let none =
            Sizes { dim: 0, num_comp: 0, num_geometry: 0, num_data: 0, num_params: 0, form, precision };
        let (spec, code) = match *self {
            Self::Survey { dim } => (Sizes { dim, ..none }, Code::of_survey(dim, precision)),
            Self::Factors { dim, factors } => {
                (Sizes { dim, num_geometry: factors.len(dim), ..none }, Code::of_factors(dim, factors))
            }
            Self::Diagonal(ref physics, form) => {
                let (dim, num_comp) = (physics.dim(), physics.num_comp());
                let (num_data, num_params) = (physics.num_data(), physics.num_params());
                let num_geometry = form.len(physics.traits().factors, dim);
                let sizes = Sizes { dim, num_comp, num_geometry, num_data, num_params, form, precision };
                (sizes, Code::of_diagonal(physics, form))
            }
            _ => (none, Code::default()),
        };
        let shared_bytes = if *self == Self::Dot { THREADS * size_of::<f64>() } else { 0 };
        let launch = Launch::new(THREADS, shared_bytes, Work::Shares(Shares::of_at_least(THREADS)));
        let header = Header { template: self.template(), launch };
        RoutinePlan { header, spec, code, max_points_1d: MAX_POINTS_1D, faults: FaultKind::ALL }
    }
}

impl Plan for RoutinePlan {
    fn header(&self) -> &Header {
        &self.header
    }

    fn summary(&self) -> impl Serialize {
        self.spec
    }
}
