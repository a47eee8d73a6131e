//! The kernel families, and the operations that each has.

use itertools::iproduct;

use super::values::SPACES;
use crate::element::Space;
use crate::physics::BuiltIn;
use crate::spec::{Direction, Eval, PointEval};

const POINT_EVALS: [PointEval; 5] = [
    PointEval::Interp,
    PointEval::Grad,
    PointEval::InterpGrad,
    PointEval::PhysicalGrad,
    PointEval::InterpPhysicalGrad,
];
const LOCATOR_CALLS: [&str; 5] = ["setup", "update", "find", "find_into", "find_again"];
const DIRECTIONS: [Direction; 2] = [Direction::Forward, Direction::Transpose];

/// A kernel family.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Tensor-product bases.
    Tensor,
    /// Non-tensor bases.
    Dense,
    /// Arbitrary points.
    Points,
    /// Dirac sources.
    Sources,
    /// Remapping to points and levels.
    Remap,
    /// Locating physical points.
    Locate,
    /// Fused operators, restrictions and vector operations.
    Operator,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Tensor(Eval, Direction),
    Weights,
    /// The values, or the derivative of a space.
    Dense(Option<Space>, Direction),
    DenseWeights,
    Points(PointEval, Direction),
    /// Sorting moved points.
    Update,
    Geometry,
    Deltas,
    Remap(Direction),
    Levels,
    /// One of a locator's calls, which all have the same kernels.
    Locate(&'static str),
    /// Interpolating at located points.
    Sample,
    /// Without built-in physics, it has the selection's expression.
    Operator(Option<BuiltIn>),
    Restriction(Direction),
    Vectors,
}

impl Op {
    /// The only space that has it.
    pub fn space(self) -> Option<Space> {
        if let Self::Dense(derivative, _) = self { derivative } else { None }
    }

    pub fn needs_coordinates(self) -> bool {
        self == Self::Geometry || matches!(self, Self::Points(eval, _) if eval.has_grad())
    }

    /// Whether every basis has the same kernels for it.
    pub fn ignores_basis(self) -> bool {
        matches!(
            self,
            Self::DenseWeights | Self::Update | Self::Levels | Self::Restriction(_) | Self::Vectors
        )
    }

    pub fn name(self) -> String {
        let directed = |name: &str, direction| {
            format!("{name}{}", if direction == Direction::Transpose { "_t" } else { "" })
        };
        match self {
            Self::Tensor(eval, direction) => directed(eval.name(), direction),
            Self::Weights | Self::DenseWeights => "weights".to_owned(),
            Self::Dense(derivative, direction) => {
                directed(derivative.map_or("interp", Space::derivative_name), direction)
            }
            // A sum of sources goes to the nodes.
            Self::Points(PointEval::Source, direction) => direction.order("sum_t", "sum").0.to_owned(),
            Self::Points(eval, direction) => directed(eval.name(), direction),
            Self::Update => "update".to_owned(),
            Self::Geometry => "geometry".to_owned(),
            Self::Deltas => "deltas".to_owned(),
            Self::Remap(direction) => directed("interp", direction),
            Self::Levels => "levels".to_owned(),
            Self::Locate(call) => call.to_owned(),
            Self::Sample => "sample".to_owned(),
            Self::Operator(physics) => physics.map_or("custom", BuiltIn::name).to_owned(),
            Self::Restriction(direction) => directed("gather", direction),
            Self::Vectors => "vectors".to_owned(),
        }
    }
}

impl Family {
    /// Every family.
    pub const ALL: &[Self] =
        &[Self::Tensor, Self::Dense, Self::Points, Self::Sources, Self::Remap, Self::Locate, Self::Operator];

    /// The name in manifests and on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Tensor => "tensor",
            Self::Dense => "dense",
            Self::Points => "points",
            Self::Sources => "sources",
            Self::Remap => "remap",
            Self::Locate => "locate",
            Self::Operator => "operator",
        }
    }

    /// The values that its `op` takes.
    pub fn op_names(self) -> Vec<String> {
        self.ops().into_iter().map(Op::name).collect()
    }

    pub(super) fn ops(self) -> Vec<Op> {
        match self {
            Self::Tensor => iproduct!(DIRECTIONS, [Eval::Interp, Eval::Grad])
                .map(|(direction, eval)| Op::Tensor(eval, direction))
                .chain([Op::Weights])
                .collect(),
            Self::Dense => iproduct!([None].into_iter().chain(SPACES.map(Some)), DIRECTIONS)
                .map(|(derivative, direction)| Op::Dense(derivative, direction))
                .chain([Op::DenseWeights])
                .collect(),
            Self::Points => iproduct!(POINT_EVALS, DIRECTIONS)
                .map(|(eval, direction)| Op::Points(eval, direction))
                .chain([Op::Update, Op::Geometry])
                .collect(),
            Self::Sources => {
                let sums =
                    DIRECTIONS.into_iter().rev().map(|direction| Op::Points(PointEval::Source, direction));
                sums.chain([Op::Deltas]).collect()
            }
            Self::Remap => DIRECTIONS.into_iter().map(Op::Remap).chain([Op::Levels]).collect(),
            Self::Locate => LOCATOR_CALLS.into_iter().map(Op::Locate).chain([Op::Sample]).collect(),
            Self::Operator => (BuiltIn::ALL.iter().copied().map(Some).chain([None]).map(Op::Operator))
                .chain(DIRECTIONS.map(Op::Restriction))
                .chain([Op::Vectors])
                .collect(),
        }
    }
}
