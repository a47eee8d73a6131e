//! Weak forms, written so that the oracle can evaluate them in plain `f64`.

use basisjit::{AtPoint, BuiltIn, Number, Physics};

/// For each component, its value and then three derivatives, of which those past DIM are 0.
pub type Jets<N> = Vec<[N; 4]>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    /// The operator gets the crate's own, and the oracle the formula below.
    BuiltIn(BuiltIn),
    /// Linear, with every slot of every component coupled to every other.
    Coupled,
    /// From gradients to values.
    Advection,
    /// From values to gradients.
    Conservation,
    /// The same with a wind of 0.
    Calm,
    /// It does not read the field.
    Load,
    /// Isotropic, though not linear.
    Reaction,
    /// The flux is along the gradient, but depends on its length.
    MinimalSurface,
    /// It calls all that [`Number`] has.
    Functions,
}

impl Form {
    pub fn all() -> Vec<Self> {
        use Form::{Advection, Calm, Conservation, Coupled, Functions, Load, MinimalSurface, Reaction};
        let own = [Coupled, Advection, Conservation, Calm, Load, Reaction, MinimalSurface, Functions];
        BuiltIn::ALL.iter().copied().map(Self::BuiltIn).chain(own).collect()
    }

    /// Of data, and of parameters.
    pub fn counts(self, dim: usize) -> (usize, usize) {
        match self {
            Self::BuiltIn(BuiltIn::VariableDiffusion) | Self::Load => (1, 0),
            Self::BuiltIn(BuiltIn::Helmholtz | BuiltIn::Elasticity) => (0, 2),
            Self::Coupled | Self::Reaction => (1, 1),
            Self::Advection | Self::Conservation => (dim, 0),
            _ => (0, 0),
        }
    }

    pub fn is_linear(self) -> bool {
        matches!(self, Self::BuiltIn(_) | Self::Coupled | Self::Advection | Self::Conservation | Self::Calm)
    }

    /// What multiplies one slot of one component of the test function.
    pub fn term<N: Number>(
        self,
        dim: usize,
        [comp, slot]: [usize; 2],
        u: &[[N; 4]],
        [data, params]: [&[N]; 2],
    ) -> N {
        let (own, along) = (u[comp], || 1..=dim);
        match (self, slot) {
            (Self::BuiltIn(BuiltIn::Mass), 0) | (Self::BuiltIn(BuiltIn::Diffusion), 1..) => own[slot],
            (Self::BuiltIn(BuiltIn::VariableDiffusion), 1..) => data[0] * own[slot],
            (Self::BuiltIn(BuiltIn::Helmholtz), _) => params[usize::from(slot == 0)] * own[slot],
            (Self::BuiltIn(BuiltIn::Elasticity), 1..) => {
                let divergence: N = along().map(|dir| u[dir - 1][dir]).sum();
                params[1] * (own[slot] + u[slot - 1][comp + 1])
                    + params[0] * divergence * f64::from(slot == comp + 1)
            }
            (Self::Coupled, _) => {
                let weight =
                    |other: usize, from: usize| ((1 + comp + 3 * slot + 7 * other + 11 * from) as f64).sin();
                let pairs = (0..u.len()).flat_map(|other| (0..=dim).map(move |from| (other, from)));
                (data[0] + params[0])
                    * pairs.map(|(other, from)| u[other][from] * weight(other, from)).sum::<N>()
            }
            (Self::Advection, 0) => {
                along().map(|dir| data[dir - 1] * own[dir]).sum::<N>() * (comp + 1) as f64
            }
            (Self::Conservation, 1..) => -data[slot - 1] * own[0],
            (Self::Calm, 1..) => own[0] * 0.0,
            (Self::Load, 0) => data[0] * (comp + 1) as f64,
            (Self::Reaction, 0) => params[0] * own[0].sin(),
            (Self::Reaction, 1..) => (data[0] + u[0][0] * u[0][0]) * own[slot],
            (Self::MinimalSurface, 1..) => {
                own[slot] / (along().map(|dir| own[dir] * own[dir]).sum::<N>() + 1.0).sqrt()
            }
            (Self::Functions, 0) => functions(own[0].tanh() * 0.9),
            _ => N::from(0.0),
        }
    }
}

/// It is continuous between −1 and 1, so rounding cannot flip a branch to another value.
fn functions<N: Number>(x: N) -> N {
    let is_inside = x.gt(-0.5) & x.lt(0.5);
    let terms = [
        x.abs() + x.min(0.25) * 2.0 + x.max(-x * x) * 3.0 + (x + 7.0).max(9.5).floor(),
        (x + 2.0).sqrt() + (x + 3.0).cbrt() + (x + 2.0).powf(x) + (x + 2.0).powi(-3) + (x - 4.0).recip(),
        x.exp() + (x * 0.5).exp_m1() + (x + 2.0).ln() + (x * 0.5).ln_1p(),
        x.sin()
            + (x * 2.0).cos()
            + (x * 0.7).tan()
            + x.asin()
            + (x * 0.5).acos()
            + (x * 3.0).atan()
            + x.atan2(x + 2.0),
        x.sinh() + (x * 2.0).cosh(),
        is_inside.select(x * x, 0.25)
            + (x.le(-0.5) | x.ge(0.5)).select(x.abs(), 0.5)
            + (!x.lt(0.0)).select(x * x.sqrt(), x),
        x.min(f64::INFINITY) + x.max(f64::NAN),
    ];
    terms.into_iter().sum()
}

impl Physics for Form {
    fn integrand<N: Number, const DIM: usize>(&self, at: &mut AtPoint<N, DIM>) {
        let jet = |comp| {
            let mut jet = [at.value(comp); 4];
            jet[1..=DIM].copy_from_slice(&at.grad(comp));
            jet
        };
        let (u, (num_data, num_params)) =
            ((0..at.num_comp()).map(jet).collect::<Jets<N>>(), self.counts(DIM));
        let data: Vec<_> = (0..num_data).map(|index| at.data(index)).collect();
        let params: Vec<_> = (0..num_params).map(|index| at.param(index)).collect();
        for comp in 0..u.len() {
            let term = |slot| self.term(DIM, [comp, slot], &u, [&data, &params]);
            at.test_value(comp, term(0));
            at.test_grad(comp, std::array::from_fn(|dir| term(1 + dir)));
        }
    }
}
