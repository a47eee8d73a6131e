//! The trait that users implement, and what it is given.

use std::cell::Cell;

use super::Number;
use crate::math::algebra::{each, with_dim};

pub(crate) const MAX_COMPS: usize = 64;

/// The integrand of a weak form. An [`Operator`](crate::Operator) takes a field u to
///
/// ∫ v · f₀(u, ∇u) + ∇v : f₁(u, ∇u) dx
///
/// for each basis function v. Gradients are physical, and the operator adds the weights and the Jacobian.
///
/// ```
/// use basisjit::{AtPoint, Number, Physics};
///
/// /// −∇·((1 + u²) ∇u) + λ eᵘ.
/// struct Reaction;
///
/// impl Physics for Reaction {
///     fn integrand<N: Number, const DIM: usize>(&self, at: &mut AtPoint<N, DIM>) {
///         let (u, lambda) = (at.value(0), at.param(0));
///         at.test_value(0, lambda * u.exp());
///         at.test_grad(0, at.grad(0).map(|slope| (u * u + 1.0) * slope));
///     }
/// }
/// ```
pub trait Physics: Send + Sync + 'static {
    /// Adds the terms at one quadrature point. It must do the same on every call, since a GPU runs a record of one.
    ///
    /// What it reads from `self` becomes a constant in the kernel. A number that changes should be a parameter.
    fn integrand<N: Number, const DIM: usize>(&self, at: &mut AtPoint<N, DIM>);
}

/// A quadrature point, as [`Physics`] sees it. An index past what the operator has is an error when that is built.
pub struct AtPoint<'a, N, const DIM: usize> {
    inputs: Inputs<'a, N>,
    terms: &'a mut [N],
    reach: Cell<Counts>,
}

#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a, N> {
    /// For each component, its value and then its derivatives. The terms are laid out likewise.
    pub field: &'a [N],
    pub data: &'a [N],
    pub params: &'a [N],
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Counts {
    pub comps: usize,
    pub data: usize,
    pub params: usize,
}

/// Adds to the terms, and tells how many of each input the physics has asked for.
#[inline(always)]
pub(crate) fn integrate<N: Number>(
    physics: &impl Physics,
    dim: usize,
    inputs: Inputs<N>,
    terms: &mut [N],
) -> Counts {
    with_dim!(dim, D => integrate_in::<N, D>(physics, inputs, terms))
}

#[inline(always)]
pub(crate) fn integrate_in<N: Number, const D: usize>(
    physics: &impl Physics,
    inputs: Inputs<N>,
    terms: &mut [N],
) -> Counts {
    let mut at = AtPoint::<N, D> { inputs, terms, reach: Cell::default() };
    physics.integrand(&mut at);
    at.reach.get()
}

impl<N: Number, const D: usize> AtPoint<'_, N, D> {
    /// The components of the field.
    #[inline(always)]
    pub fn num_comp(&self) -> usize {
        self.terms.len() / (1 + D)
    }

    /// The value of a component.
    #[inline(always)]
    pub fn value(&self, comp: usize) -> N {
        entry(self.inputs.field, self.start_of(comp))
    }

    /// Its derivatives along the physical coordinates.
    #[inline(always)]
    pub fn grad(&self, comp: usize) -> [N; D] {
        let start = self.start_of(comp);
        each!(|dir| entry(self.inputs.field, start + 1 + dir))
    }

    /// The value here of one of the fields that are stored at the quadrature points.
    #[inline(always)]
    pub fn data(&self, index: usize) -> N {
        self.note(index, |reach| &mut reach.data);
        entry(self.inputs.data, index)
    }

    /// A parameter, which is the same at all points.
    #[inline(always)]
    pub fn param(&self, index: usize) -> N {
        self.note(index, |reach| &mut reach.params);
        entry(self.inputs.params, index)
    }

    /// Adds a term to f₀: it is multiplied by this component of the test function.
    #[inline(always)]
    pub fn test_value(&mut self, comp: usize, term: N) {
        self.add(self.start_of(comp), term);
    }

    /// Adds a flux to f₁: it is multiplied by the gradient of this component of the test function.
    #[inline(always)]
    pub fn test_grad(&mut self, comp: usize, flux: [N; D]) {
        let start = self.start_of(comp);
        for (dir, term) in flux.into_iter().enumerate() {
            self.add(start + 1 + dir, term);
        }
    }

    #[inline(always)]
    fn add(&mut self, index: usize, term: N) {
        if let Some(sum) = self.terms.get_mut(index) {
            *sum += term;
        }
    }

    #[inline(always)]
    fn start_of(&self, comp: usize) -> usize {
        self.note(comp, |reach| &mut reach.comps);
        comp.min(MAX_COMPS) * (1 + D)
    }

    #[inline(always)]
    fn note(&self, index: usize, count: impl Fn(&mut Counts) -> &mut usize) {
        let mut reach = self.reach.get();
        *count(&mut reach) = index.saturating_add(1).max(*count(&mut reach));
        self.reach.set(reach);
    }
}

/// Once an operator is built, only a read that no term depends on can be past the end.
#[inline(always)]
fn entry<N: Number>(values: &[N], index: usize) -> N {
    values.get(index).copied().unwrap_or(N::from(f64::NAN))
}
