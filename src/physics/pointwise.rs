//! All that happens at a quadrature point: from reference derivatives to what is integrated against them.

use super::geometry::Frame;
use super::{Expression, GeometryForm, Inputs, Jet, Number};
use crate::math::algebra::each;

/// Adds the physics' terms for these inputs.
type Integrand<'a, N> = &'a dyn Fn(Inputs<N>, &mut [N]);

/// What is known at a point besides the field.
pub(crate) struct Site<'a, N> {
    /// The values of the geometry's form.
    pub geometry: &'a [N],
    /// The reference coordinates from the middle of the element, and then the quadrature weight.
    pub place: &'a [N],
    pub data: &'a [N],
    pub params: &'a [N],
}

pub(crate) struct Pointwise<'a, N> {
    pub expression: &'a Expression,
    pub form: GeometryForm,
    pub integrand: Integrand<'a, N>,
}

/// Some of the products of two basis functions that a diagonal sums. In each, the tables B of values and G of
/// derivatives are multiplied entry by entry, which makes the sum a transposed interpolation or gradient.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DiagonalTerm {
    /// Two values: B∘B along every axis.
    Values,
    /// A value and a derivative: B∘G along its direction, else B∘B.
    Mixed,
    /// A derivative twice: G∘G along its direction, else B∘B.
    Squares,
    /// Two different derivatives: B∘G along both. In 3D they are numbered by the third direction, which has B∘B.
    Crossed,
}

impl DiagonalTerm {
    /// Those that the physics has.
    pub fn of(expression: &Expression) -> Vec<Self> {
        let (reads, writes) = (expression.traits().reads, expression.traits().writes);
        let joins = |trial: fn(Jet) -> bool, test: fn(Jet) -> bool| trial(reads) && test(writes);
        let is_isotropic = expression.traits().factors != super::Factors::InverseAndVolume;
        let is_mixed =
            joins(Jet::has_values, Jet::has_gradients) || joins(Jet::has_gradients, Jet::has_values);
        let has_gradients = joins(Jet::has_gradients, Jet::has_gradients);
        let all = [
            (Self::Values, joins(Jet::has_values, Jet::has_values)),
            (Self::Mixed, is_mixed && !is_isotropic),
            (Self::Squares, has_gradients),
            (Self::Crossed, has_gradients && expression.dim() > 1),
        ];
        all.into_iter().filter_map(|(term, is_there)| is_there.then_some(term)).collect()
    }

    /// Whether its sum is a transposed gradient, and not a transposed interpolation.
    pub fn is_gradient(self, dim: usize) -> bool {
        self != Self::Values && (self, dim) != (Self::Crossed, 2)
    }

    /// The components whose diagonals come from one pass over the points.
    pub fn comps_at_once(expression: &Expression) -> usize {
        if expression.traits().is_coupled { 1 } else { expression.num_comp() }
    }

    /// The pairs of all that the physics has.
    pub fn all_pairs(expression: &Expression) -> Vec<[usize; 2]> {
        Self::of(expression).into_iter().flat_map(|term| term.pairs(expression.dim())).copied().collect()
    }

    /// For each of its arrays at the points, the two slots of the field that it joins.
    pub fn pairs(self, dim: usize) -> &'static [[usize; 2]] {
        match self {
            Self::Values => &[[0, 0]],
            Self::Mixed => &[[0, 1], [0, 2], [0, 3]][..dim],
            Self::Squares => &[[1, 1], [2, 2], [3, 3]][..dim],
            Self::Crossed if dim == 2 => &[[1, 2]],
            Self::Crossed => &[[2, 3], [1, 3], [1, 2]],
        }
    }
}

impl<N: Number> Pointwise<'_, N> {
    /// The field and the terms have a value and D derivatives for each component. The field is used up.
    #[inline(always)]
    pub fn apply<const D: usize>(&self, site: &Site<N>, field: &mut [N], terms: &mut [N]) {
        let traits = self.expression.traits();
        let place = each!(|axis| site.place[axis]);
        let frame = Frame::<N, D>::new(self.form, traits.factors, site.geometry, place, site.place[D]);
        if traits.reads.has_gradients() {
            for comp in field.chunks_exact_mut(1 + D) {
                let gradient = frame.inward(each!(|dir| comp[1 + dir]));
                comp[1..].copy_from_slice(&gradient);
            }
        }
        terms.fill(N::from(0.0));
        (self.integrand)(Inputs { field, data: site.data, params: site.params }, terms);
        for comp in terms.chunks_exact_mut(1 + D) {
            if traits.writes.has_values() {
                comp[0] *= frame.volume;
            }
            if traits.writes.has_gradients() {
                let flux = frame.outward(each!(|dir| comp[1 + dir]));
                comp[1..].copy_from_slice(&flux);
            }
        }
    }

    /// The coefficients of these pairs of slots, as `[comp][pair]`, for the components at which `selector` is 1 and not 0:
    /// one or all. The physics is linear, so they are its answers to unit fields. `scratch` has room for a field and its terms.
    pub fn diagonal<const D: usize>(
        &self,
        site: &Site<N>,
        selector: &[N],
        pairs: &[[usize; 2]],
        scratch: &mut [N],
        coefficients: &mut [N],
    ) {
        let (zero, (field, terms)) = (N::from(0.0), scratch.split_at_mut(selector.len() * (1 + D)));
        coefficients.fill(zero);
        for trial in (0..=D).filter(|slot| pairs.as_flattened().contains(slot)) {
            field.fill(zero);
            field.chunks_exact_mut(1 + D).zip(selector).for_each(|(comp, &unit)| comp[trial] = unit);
            self.apply::<D>(site, field, terms);
            for (comp, (terms, &unit)) in terms.chunks_exact(1 + D).zip(selector).enumerate() {
                let first = comp * pairs.len() % coefficients.len();
                for (coefficient, pair) in coefficients[first..].iter_mut().zip(pairs) {
                    if pair.contains(&trial) {
                        *coefficient += terms[pair[0] + pair[1] - trial] * unit;
                    }
                }
            }
        }
    }
}
