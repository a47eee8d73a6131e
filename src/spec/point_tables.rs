//! What a kernel needs to evaluate a 1D basis anywhere.
//!
//! Each of some *anchors* xⱼ has a linear factor fⱼ(x) = rateⱼ (x − xⱼ). The rates are such that the Lagrange
//! polynomial of anchor k is ±∏ⱼ fⱼ over j ≠ k, with no further scale. They also keep these products near 1, so
//! `f32` holds at any order. The anchors are the basis's nodes, or else the points of its table, whose columns then
//! combine the polynomials.

use super::Scalar;
use super::shape::MAX_POINTS_1D;
use crate::error::{Result, require};
use crate::math::chebyshev_expansion;

/// The basis's functions at one coordinate, and their derivatives. The first P entries count.
#[derive(Clone, Copy)]
pub(crate) struct Weights {
    pub value: [f64; MAX_POINTS_1D],
    pub slope: [f64; MAX_POINTS_1D],
}

impl Weights {
    pub const ZERO: Self = Self { value: [0.0; MAX_POINTS_1D], slope: [0.0; MAX_POINTS_1D] };
}

#[derive(Debug, Clone)]
pub(crate) struct PointTables {
    /// A factor is rate × (x − centre) + shift.
    centre: f64,
    rates: Vec<f64>,
    shifts: Vec<f64>,
    /// What a source multiplies each function by.
    pub node_factors: Vec<f64>,
    /// `[anchor][function]`, unless the anchors are the nodes.
    fit: Option<Vec<f64>>,
    /// Of a Lagrange basis: the rate of [`chebyshev_expansion`]'s variable, and then its table.
    modes: Vec<f64>,
}

impl PointTables {
    /// `fit` has a row of `p` values for each anchor.
    pub fn new<T: Scalar>(anchors: &[f64], fit: Option<&[f64]>, p: usize) -> Result<Self> {
        let count = anchors.len();
        let extreme = |pick: fn(f64, f64) -> f64| anchors.iter().copied().reduce(pick).unwrap_or(0.0);
        let (lowest, highest) = (extreme(f64::min), extreme(f64::max));
        // In this unit the products of gaps cannot overflow.
        let unit = if count > 1 { (highest - lowest) / 4.0 } else { 1.0 };
        let gap_product =
            |k: usize| (0..count).filter(|&j| j != k).map(|j| (anchors[k] - anchors[j]) / unit).product();
        let gaps: Vec<f64> = (0..count).map(gap_product).collect();
        // With rateⱼ = gapsⱼ / root, every product is root^(1 − count) × ∏ gaps at its own anchor.
        let exponent = 1.0 / (count - 1).max(1) as f64;
        let sign = if count.is_multiple_of(2) { gaps.iter().map(|gap| gap.signum()).product() } else { 1.0 };
        let guess = sign * gaps.iter().map(|gap| gap.abs().powf(exponent)).product::<f64>();
        let root = guess * (guess * gaps.iter().map(|gap| gap / guess).product::<f64>()).abs().powf(exponent);

        let centre: f64 = T::from_f64(lowest.midpoint(highest)).into();
        let rates: Vec<f64> = gaps.iter().map(|gap| T::from_f64(gap / root / unit).into()).collect();
        let shifts = rates.iter().zip(anchors).map(|(rate, anchor)| rate * (centre - anchor)).collect();
        let modes = match fit {
            None => [vec![1.0 / unit], chebyshev_expansion(anchors, centre, unit)].concat(),
            Some(_) => Vec::new(),
        };
        let tables =
            Self { centre, modes, rates, shifts, node_factors: vec![1.0; p], fit: fit.map(Vec::from) };
        require!(
            tables.packed::<T>().iter().all(|&entry| entry.into().is_finite()),
            "the basis's {} are too close together to evaluate it between them in {}",
            if fit.is_some() { "points" } else { "nodes" },
            T::PRECISION
        );
        Ok(tables)
    }

    /// Whether the products need a minus sign, which no real rates can supply for this many anchors.
    pub fn is_negated(num_anchors: usize) -> bool {
        num_anchors % 4 == 3
    }

    /// For points that bring their own weights.
    pub fn unused(p: usize) -> Self {
        Self {
            centre: 0.0,
            rates: vec![0.0; p],
            shifts: vec![0.0; p],
            node_factors: vec![1.0; p],
            fit: None,
            modes: Vec::new(),
        }
    }

    /// The `Tables` of `points/weights.cu`. A kernel that needs no modes takes only what comes before them.
    pub fn packed<T: Scalar>(&self) -> Vec<T> {
        let fit = self.fit.as_deref().unwrap_or_default();
        let parts = [&[self.centre][..], &self.rates, &self.shifts, &self.node_factors, fit, &self.modes];
        parts.into_iter().flatten().copied().map(T::from_f64).collect()
    }

    pub fn tabulate(&self, x: f64, weights: &mut Weights) {
        let Some(fit) = &self.fit else { return self.lagrange(x, weights) };
        let (mut anchored, p) = (Weights::ZERO, self.node_factors.len());
        self.lagrange(x, &mut anchored);
        for i in 0..p {
            let column = || fit.iter().skip(i).step_by(p);
            weights.value[i] = column().zip(anchored.value).map(|(entry, value)| entry * value).sum();
            weights.slope[i] = column().zip(anchored.slope).map(|(entry, slope)| entry * slope).sum();
        }
    }

    fn lagrange(&self, x: f64, weights: &mut Weights) {
        let multiply = |(product, slope): (f64, f64), k: usize| {
            let factor = self.rates[k] * (x - self.centre) + self.shifts[k];
            (product * factor, slope * factor + product * self.rates[k])
        };
        let count = self.rates.len();
        let (mut before, mut after) = ((1.0, 0.0), (if Self::is_negated(count) { -1.0 } else { 1.0 }, 0.0));
        for k in 0..count {
            (weights.value[k], weights.slope[k]) = before;
            before = multiply(before, k);
        }
        for k in (0..count).rev() {
            weights.slope[k] = weights.slope[k] * after.0 + weights.value[k] * after.1;
            weights.value[k] *= after.0;
            after = multiply(after, k);
        }
    }
}
