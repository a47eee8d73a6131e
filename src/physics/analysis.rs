//! What an expression's form tells about the work that its operator needs.

use itertools::Itertools;
use serde::Serialize;

use super::{Array, Op, Operate, Program, Symbol};

/// Which parts of a field are wanted at the points.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Jet {
    Values,
    Gradients,
    Both,
}

/// What the geometry must supply at a point. With w the weight:
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Factors {
    /// w det J.
    Volume,
    /// The symmetric w det J · J⁻¹ J⁻ᵀ. It serves physics that is isotropic: the flux is a multiple of the gradients, so
    /// the two transformations can both come before it.
    Metric,
    MetricAndVolume,
    InverseAndVolume,
}

pub(crate) struct Traits {
    pub reads: Jet,
    pub writes: Jet,
    pub factors: Factors,
    pub is_linear: bool,
    /// Whether any component's terms depend on another component.
    pub is_coupled: bool,
    /// Whether its terms are just the parts of the field that it reads, as those of mass and diffusion are.
    pub is_identity: bool,
}

/// How a value depends on some of the inputs.
#[derive(Clone, Copy, PartialEq)]
enum Degree {
    Zero,
    Constant,
    Linear,
    Other,
}

impl Jet {
    pub fn has_values(self) -> bool {
        self != Self::Gradients
    }

    pub fn has_gradients(self) -> bool {
        self != Self::Values
    }

    /// Slot 0 is the value, and the derivatives follow.
    #[inline(always)]
    pub fn has(self, slot: usize) -> bool {
        self != if slot == 0 { Self::Gradients } else { Self::Values }
    }

    /// Arrays at the points, for each component.
    pub fn len(self, dim: usize) -> usize {
        usize::from(self.has_values()) + dim * usize::from(self.has_gradients())
    }

    /// Without any, the cheapest will do.
    fn of(slots: impl Iterator<Item = usize>) -> Self {
        match slots.minmax().into_option() {
            None | Some((_, 0)) => Self::Values,
            Some((0, _)) => Self::Both,
            Some(_) => Self::Gradients,
        }
    }
}

impl Factors {
    pub const ALL: [Self; 4] = [Self::Volume, Self::Metric, Self::MetricAndVolume, Self::InverseAndVolume];

    #[inline(always)]
    pub fn len(self, dim: usize) -> usize {
        match self {
            Self::Volume => 1,
            Self::Metric => dim * (dim + 1) / 2,
            Self::MetricAndVolume => dim * (dim + 1) / 2 + 1,
            Self::InverseAndVolume => dim * dim + 1,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Volume => "volume",
            Self::Metric => "metric",
            Self::MetricAndVolume => "metric_volume",
            Self::InverseAndVolume => "inverse_volume",
        }
    }
}

impl Traits {
    pub fn has_gradients(&self) -> bool {
        self.reads.has_gradients() || self.writes.has_gradients()
    }

    pub(super) fn of(program: &Program, dim: usize) -> Self {
        let slot = |index: usize| index % (1 + dim);
        let reads = Jet::of(program.reads(Array::Field).map(slot));
        let writes = Jet::of(program.outputs.iter().positions(|&term| term != Symbol::ZERO).map(slot));
        let factors = match writes {
            Jet::Values if reads == Jet::Values => Factors::Volume,
            _ if reads == Jet::Values => Factors::InverseAndVolume,
            Jet::Gradients if is_isotropic(program, dim) => Factors::Metric,
            Jet::Both if is_isotropic(program, dim) => Factors::MetricAndVolume,
            _ => Factors::InverseAndVolume,
        };
        let is_linear = degrees(program, |_| true).into_iter().all(|term| term.is(Degree::Linear));
        let is_felt_elsewhere = |comp: usize| {
            let mut terms = degrees(program, |index| index / (1 + dim) == comp).into_iter().enumerate();
            terms.any(|(index, term)| index / (1 + dim) != comp && !term.is(Degree::Constant))
        };
        let is_coupled = (0..program.outputs.len() / (1 + dim)).any(is_felt_elsewhere);
        let passed_on =
            |index| if reads.has(slot(index)) { Symbol::Input(Array::Field, index) } else { Symbol::ZERO };
        let is_identity = program.outputs.iter().enumerate().all(|(index, &term)| term == passed_on(index));
        Self { reads, writes, factors, is_linear, is_coupled, is_identity }
    }
}

/// Whether each direction's fluxes are linear in that direction's derivatives, by the same formula, and no other term
/// depends on those.
fn is_isotropic(program: &Program, dim: usize) -> bool {
    let slot = |index: usize| index % (1 + dim);
    let keeps_to = |dir: usize| {
        let mut terms = degrees(program, |index| slot(index) == dir).into_iter().enumerate();
        terms.all(|(index, term)| term.is(if slot(index) == dir { Degree::Linear } else { Degree::Constant }))
    };
    let all_along_x = Program::trace(|| {
        program.evaluate(|array, index| {
            Symbol::Input(
                array,
                if array == Array::Field { index - slot(index) + slot(index).min(1) } else { index },
            )
        })
    });
    (1..=dim).all(keeps_to) && all_along_x.outputs.chunks(1 + dim).all(|terms| terms[1..].iter().all_equal())
}

/// Of the terms, in those entries of the field that vary.
fn degrees(program: &Program, varies: impl Fn(usize) -> bool) -> Vec<Degree> {
    program.evaluate(
        |array, index| if array == Array::Field && varies(index) { Degree::Linear } else { Degree::Constant },
    )
}

impl Degree {
    /// Zero has every degree.
    fn is(self, other: Self) -> bool {
        self == other || self == Self::Zero
    }

    fn of_sum(self, other: Self) -> Self {
        if other.is(self) {
            self
        } else if self == Self::Zero {
            other
        } else {
            Self::Other
        }
    }
}

impl From<f64> for Degree {
    fn from(value: f64) -> Self {
        if value == 0.0 { Self::Zero } else { Self::Constant }
    }
}

impl Operate for Degree {
    fn operate(op: Op, args: [Self; 3]) -> Self {
        use Degree::{Constant, Other, Zero};
        match (op, args) {
            (Op::Add | Op::Sub, [a, b, _]) | (Op::Select, [Zero | Constant, a, b]) => a.of_sum(b),
            (Op::Mul, [Zero, ..] | [_, Zero, _]) => Zero,
            (Op::Neg, [a, ..]) | (Op::Mul | Op::Div, [a, Constant, _]) | (Op::Mul, [Constant, a, _]) => a,
            _ if args.iter().all(|arg| arg.is(Constant)) => Constant,
            _ => Other,
        }
    }
}
