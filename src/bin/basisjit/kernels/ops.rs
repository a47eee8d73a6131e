//! The kernel families, and the operations that each has.

use basisjit::{Direction, Eval, PointEval, Space};
use itertools::{Itertools, iproduct};

pub type Map = (Eval, Direction);

pub const MAPS: [(&str, Map); 4] = [
    ("interp", (Eval::Interp, Direction::Forward)),
    ("grad", (Eval::Grad, Direction::Forward)),
    ("interp_t", (Eval::Interp, Direction::Transpose)),
    ("grad_t", (Eval::Grad, Direction::Transpose)),
];
const POINT_EVALS: [PointEval; 5] = [
    PointEval::Interp,
    PointEval::Grad,
    PointEval::InterpGrad,
    PointEval::PhysicalGrad,
    PointEval::InterpPhysicalGrad,
];
const DIRECTIONS: [Direction; 2] = [Direction::Forward, Direction::Transpose];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Family {
    /// Tensor-product bases: interp, grad, their transposes, and weights
    Tensor,
    /// Non-tensor bases: interp, grad, div, curl, their transposes, and weights
    Dense,
    /// Arbitrary points: interp, grad, interp_grad, physical_grad, interp_physical_grad, their transposes, and update
    Points,
    /// Dirac sources: sum and deltas
    Sources,
    /// Remapping to points and levels: interp and its transpose
    Remap,
}

#[derive(Clone, Copy)]
pub enum Op {
    Tensor(Map),
    Weights,
    /// The values, or the derivative of a space.
    Dense(Option<Space>, Direction),
    DenseWeights,
    Points(PointEval, Direction),
    /// Sorting moved points.
    Update,
    Deltas,
    Remap(Direction),
}

impl Op {
    /// The only space that has it.
    pub fn space(self) -> Option<Space> {
        if let Self::Dense(derivative, _) = self { derivative } else { None }
    }

    pub fn name(self) -> String {
        let directed = |name: &str, direction| {
            format!("{name}{}", if direction == Direction::Transpose { "_t" } else { "" })
        };
        match self {
            Self::Tensor(map) => super::name_of(&MAPS, map).to_owned(),
            Self::Weights | Self::DenseWeights => "weights".to_owned(),
            Self::Dense(derivative, direction) => {
                directed(derivative.map_or("interp", Space::derivative_name), direction)
            }
            Self::Points(PointEval::Source, _) => "sum".to_owned(),
            Self::Points(eval, direction) => directed(eval.name(), direction),
            Self::Update => "update".to_owned(),
            Self::Deltas => "deltas".to_owned(),
            Self::Remap(direction) => directed("interp", direction),
        }
    }
}

impl Family {
    pub fn ops(self) -> Vec<Op> {
        match self {
            Self::Tensor => MAPS.into_iter().map(|(_, map)| Op::Tensor(map)).chain([Op::Weights]).collect(),
            Self::Dense => {
                iproduct!([None].into_iter().chain(super::SPACES.map(|(_, space)| Some(space))), DIRECTIONS)
                    .map(|(derivative, direction)| Op::Dense(derivative, direction))
                    .chain([Op::DenseWeights])
                    .collect()
            }
            Self::Points => iproduct!(POINT_EVALS, DIRECTIONS)
                .map(|(eval, direction)| Op::Points(eval, direction))
                .chain([Op::Update])
                .collect(),
            Self::Sources => vec![Op::Points(PointEval::Source, Direction::Transpose), Op::Deltas],
            Self::Remap => DIRECTIONS.map(Op::Remap).into(),
        }
    }

    pub fn op(self, name: &str) -> Result<Op, String> {
        let found = self.ops().into_iter().find(|op| op.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            format!("--op is {name:?}; this family has {}", self.ops().into_iter().map(Op::name).join(", "))
        })
    }
}
