//! What a kernel needs to evaluate a 1D basis anywhere.
//!
//! Each of some *anchors* xⱼ has a linear factor fⱼ(x) = rateⱼ (x − xⱼ). The rates are such that the Lagrange
//! polynomial of anchor k is ±∏ⱼ fⱼ over j ≠ k, with no further scale. They also keep these products near 1, so
//! `f32` holds at any order. The anchors are the basis's nodes, or else the points of its table, whose columns then
//! combine the polynomials.

use std::sync::Arc;

use super::shape::MAX_POINTS_1D;
use super::{Precision, Scalar};
use crate::error::{Result, require};
use crate::math::algebra::Arithmetic;
use crate::math::{Matrix, chebyshev_expansion};
use crate::physics::Number;

#[derive(Debug, Clone)]
pub(crate) struct PointTables {
    /// Rounded to the scalar type, as coordinates are.
    anchors: Vec<f64>,
    rates: Vec<f64>,
    centre: f64,
    /// What a source multiplies each function by.
    pub node_factors: Vec<f64>,
    /// `[anchor][function]`, unless the anchors are the nodes.
    fit: Option<Vec<f64>>,
    /// Of a Lagrange basis whose nodes are spread well enough, in t = stretch × (x − centre): the stretch; the shifts
    /// and scales with which a polynomial is scale × ∏ (t + shift); and its [`chebyshev_expansion`].
    other_forms: Option<Vec<f64>>,
    /// The table of [`PointsSpec::conversion`](super::PointsSpec::conversion). The anchors are then a prism's layers.
    pub to_lattice: Option<Arc<Matrix>>,
}

impl PointTables {
    /// `fit` has a row of `p` values for each anchor.
    pub fn new<T: Scalar>(anchors: &[f64], fit: Option<&[f64]>, p: usize) -> Result<Self> {
        let round = |value: f64| -> f64 { T::from_f64(value).into() };
        let (anchors, count): (Vec<_>, _) = (anchors.iter().copied().map(round).collect(), anchors.len());
        let extreme = |pick: fn(f64, f64) -> f64| anchors.iter().copied().reduce(pick).unwrap_or(0.0);
        let (lowest, highest) = (extreme(f64::min), extreme(f64::max));
        // In this unit the products of gaps cannot overflow.
        let (centre, unit) =
            (round(lowest.midpoint(highest)), if count > 1 { (highest - lowest) / 4.0 } else { 1.0 });
        let gap_product =
            |k: usize| (0..count).filter(|&j| j != k).map(|j| (anchors[k] - anchors[j]) / unit).product();
        let gaps: Vec<f64> = (0..count).map(gap_product).collect();
        // With rateⱼ = gapsⱼ / root, every product is root^(1 − count) × ∏ gaps at its own anchor.
        let exponent = 1.0 / (count - 1).max(1) as f64;
        let sign = if count.is_multiple_of(2) { gaps.iter().map(|gap| gap.signum()).product() } else { 1.0 };
        let guess = sign * gaps.iter().map(|gap| gap.abs().powf(exponent)).product::<f64>();
        let root = guess * (guess * gaps.iter().map(|gap| gap / guess).product::<f64>()).abs().powf(exponent);
        let rates: Vec<_> = gaps.iter().map(|gap| gap / root / unit).collect();
        require!(
            rates.iter().all(|&rate| round(rate).is_finite() && round(rate) != 0.0),
            "the basis's {} are too close together to evaluate it between them in {}",
            if fit.is_some() { "points" } else { "nodes" },
            T::PRECISION
        );

        // The other forms have errors in proportion to the polynomials' size anywhere, not only at the point.
        const MAX_COEFFICIENT: f64 = 4.0;
        let expansion = fit.is_none().then(|| chebyshev_expansion(&anchors, centre, unit));
        let other_forms = expansion
            .filter(|expansion| expansion.iter().all(|entry| entry.abs() <= MAX_COEFFICIENT))
            .map(|expansion| {
                let monic = anchors
                    .iter()
                    .map(|anchor| (centre - anchor) / unit)
                    .chain(gaps.iter().map(|gap| 1.0 / gap));
                [1.0 / unit].into_iter().chain(monic).chain(expansion).collect()
            });
        Ok(Self {
            anchors,
            rates,
            centre,
            node_factors: vec![1.0; p],
            fit: fit.map(Vec::from),
            other_forms,
            to_lattice: None,
        })
    }

    /// For points that bring their own weights.
    pub fn unused(p: usize) -> Self {
        Self {
            anchors: vec![0.0; p],
            rates: vec![0.0; p],
            centre: 0.0,
            node_factors: vec![1.0; p],
            fit: None,
            other_forms: None,
            to_lattice: None,
        }
    }

    /// Whether the products need a minus sign, which no real rates can supply for this many anchors.
    pub fn is_negated(num_anchors: usize) -> bool {
        num_anchors % 4 == 3
    }

    /// Whether a kernel takes a factor as one multiply-add, rate × (x − centre) + shift. That cancels near the
    /// anchor, which only few anchors in `f64` can afford.
    pub fn is_fused(precision: Precision, num_anchors: usize) -> bool {
        precision == Precision::F64 && num_anchors <= 10
    }

    pub fn has_other_forms(&self) -> bool {
        self.other_forms.is_some()
    }

    /// The `Tables` of `points/weights.cu`. A kernel that needs no other form takes only what comes before them.
    pub fn packed<T: Scalar>(&self) -> Vec<T> {
        let is_fused = Self::is_fused(T::PRECISION, self.anchors.len());
        let shift =
            |(rate, anchor): (&f64, &f64)| if is_fused { rate * (self.centre - anchor) } else { -anchor };
        let shifts: Vec<_> = self.rates.iter().zip(&self.anchors).map(shift).collect();
        let rest = self.fit.as_deref().or(self.other_forms.as_deref()).unwrap_or_default();
        let parts = [&[self.centre][..], &self.rates, &shifts, &self.node_factors, rest];
        parts.into_iter().flatten().copied().map(T::from_f64).collect()
    }

    /// The basis's functions at a coordinate, and perhaps their derivatives.
    #[inline(always)]
    pub fn tabulate<N: Number, const SLOPES: bool>(&self, x: N, values: &mut [N], slopes: &mut [N]) {
        let Some(fit) = &self.fit else { return self.lagrange::<N, SLOPES>(x, values, slopes) };
        let (mut anchored, p) = ([[N::from(0.0); MAX_POINTS_1D]; 2], self.node_factors.len());
        let [anchored_values, anchored_slopes] = &mut anchored;
        self.lagrange::<N, SLOPES>(x, &mut anchored_values[..self.rates.len()], anchored_slopes);
        for (results, anchored) in [values, slopes].into_iter().zip(&anchored) {
            for (i, result) in results.iter_mut().enumerate() {
                *result = N::from(0.0);
                for (row, &polynomial) in fit.chunks_exact(p).zip(anchored) {
                    *result = result.plus_product(N::from(row[i]), polynomial);
                }
            }
        }
    }

    /// Whether the basis's functions are those of [`lagrange`](Self::lagrange).
    #[inline]
    pub fn are_anchored(&self) -> bool {
        self.fit.is_none()
    }

    /// There is a value for each anchor. Its polynomial is the product of the factors before it, times that of those after it.
    #[inline(always)]
    pub fn lagrange<N: Number, const SLOPES: bool>(&self, x: N, values: &mut [N], slopes: &mut [N]) {
        let (count, zero) = (values.len(), N::from(0.0));
        let slopes = &mut slopes[..if SLOPES { count } else { 0 }];
        let (mut before, mut after) =
            ([N::from(1.0), zero], [N::from(if Self::is_negated(count) { -1.0 } else { 1.0 }), zero]);
        let (rates, anchors) = (&self.rates[..count], &self.anchors[..count]);
        for k in 0..count {
            values[k] = before[0];
            if SLOPES {
                slopes[k] = before[1];
            }
            before = times_factor(before, rates[k], x - anchors[k]);
        }
        for k in (0..count).rev() {
            if SLOPES {
                slopes[k] = (slopes[k] * after[0]).plus_product(values[k], after[1]);
            }
            values[k] *= after[0];
            after = times_factor(after, rates[k], x - anchors[k]);
        }
    }
}

/// A product and its slope, times rate × gap.
#[inline(always)]
fn times_factor<N: Number>([product, slope]: [N; 2], rate: f64, gap: N) -> [N; 2] {
    let factor = gap * rate;
    [product * factor, (product * rate).plus_product(slope, factor)]
}
