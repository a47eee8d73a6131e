//! The physics that comes with the crate.

use super::{AtPoint, Number, Physics};
use crate::math::algebra::each;

/// Common operators. All but elasticity act on each component by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BuiltIn {
    /// ∫ v u.
    Mass,
    /// ∫ ∇v · ∇u.
    Diffusion,
    /// ∫ κ ∇v · ∇u, where κ is one field of data.
    VariableDiffusion,
    /// ∫ a ∇v · ∇u + b v u, with the parameters `[a, b]`. A wave number k gives `[1, -k²]`.
    Helmholtz,
    /// ∫ λ (∇·v)(∇·u) + 2μ ε(v) : ε(u), with the parameters `[λ, μ]` and DIM components. In 2D it is plane strain.
    Elasticity,
}

impl BuiltIn {
    /// Every one.
    pub const ALL: &[Self] =
        &[Self::Mass, Self::Diffusion, Self::VariableDiffusion, Self::Helmholtz, Self::Elasticity];

    /// The name in manifests and on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Mass => "mass",
            Self::Diffusion => "diffusion",
            Self::VariableDiffusion => "variable_diffusion",
            Self::Helmholtz => "helmholtz",
            Self::Elasticity => "elasticity",
        }
    }
}

impl Physics for BuiltIn {
    #[inline(always)]
    fn integrand<N: Number, const D: usize>(&self, at: &mut AtPoint<N, D>) {
        let (conductivity, density) = match self {
            Self::Mass => (None, Some(N::from(1.0))),
            Self::Diffusion => (Some(N::from(1.0)), None),
            Self::VariableDiffusion => (Some(at.data(0)), None),
            Self::Helmholtz => (Some(at.param(0)), Some(at.param(1))),
            Self::Elasticity => return elasticity(at),
        };
        for comp in 0..at.num_comp() {
            if let Some(conductivity) = conductivity {
                let grad = at.grad(comp);
                at.test_grad(comp, each!(|dir| conductivity * grad[dir]));
            }
            if let Some(density) = density {
                at.test_value(comp, density * at.value(comp));
            }
        }
    }
}

#[inline(always)]
fn elasticity<N: Number, const D: usize>(at: &mut AtPoint<N, D>) {
    let (lambda, mu, grad) = (at.param(0), at.param(1), each!(|comp| at.grad(comp)));
    let pressure = lambda * (0..D).map(|dir| grad[dir][dir]).sum::<N>();
    for comp in 0..D {
        // With the indices in order, both halves of the stress are the same expression.
        let mut stress =
            each!(|dir| mu * (grad[comp.min(dir)][comp.max(dir)] + grad[comp.max(dir)][comp.min(dir)]));
        stress[comp] += pressure;
        at.test_grad(comp, stress);
    }
}
