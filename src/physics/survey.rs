//! Holding an element's nodes against the trilinear map through its outermost ones, one coordinate at a time.

use super::{GeometryForm, Number};

/// How far a node may be from a map for that to count as exact.
#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    /// Relative to the coordinate, whose own rounding this is.
    pub of_magnitude: f64,
    /// Relative to the element's extent along it. Near the origin, a coordinate may have the error of a larger one.
    pub of_extent: f64,
}

pub(crate) struct CornerMap<N, const D: usize> {
    /// Of the map from the first corner, by their bits in [`GeometryForm::modes`].
    pub coefficients: [N; 8],
    origin: N,
    bound: N,
}

impl<N: Number, const D: usize> CornerMap<N, D> {
    /// The corners' reference coordinates are ± `half_width`.
    pub fn new(corners: &[N], half_width: N, tolerance: Tolerance) -> Self {
        let (origin, zero, per_width) = (corners[0], N::from(0.0), N::from(0.5) / half_width);
        let (mut coefficients, mut magnitude, mut extent) = ([zero; 8], zero, zero);
        for (coefficient, &corner) in coefficients.iter_mut().zip(corners) {
            *coefficient = corner - origin;
            (magnitude, extent) = (magnitude.max(corner.abs()), extent.max(coefficient.abs()));
        }
        for bit in (0..D).map(|axis| 1 << axis) {
            for mode in (0..1 << D).filter(|mode| mode & bit == 0) {
                let (low, high) = (coefficients[mode], coefficients[mode | bit]);
                (coefficients[mode], coefficients[mode | bit]) =
                    ((low + high) * 0.5, (high - low) * per_width);
            }
        }
        Self {
            coefficients,
            origin,
            bound: magnitude * tolerance.of_magnitude + extent * tolerance.of_extent,
        }
    }

    /// The index in [`GeometryForm::ALL`] of the first form that has this coordinate at this place.
    #[inline(always)]
    pub fn form_for(&self, coordinate: N, place: &[N]) -> N {
        let term = |&mode: &usize| {
            let axes = (0..D).filter(|axis| mode >> axis & 1 == 1);
            axes.fold(self.coefficients[mode], |term, axis| term * place[axis])
        };
        let rest = coordinate - self.origin - self.coefficients[0];
        let fits =
            |form: GeometryForm| (rest - form.modes(D).iter().map(term).sum::<N>()).abs().le(self.bound);
        fits(GeometryForm::Trilinear).select(fits(GeometryForm::Affine).select(0.0, 1.0), 2.0)
    }
}
