//! What a kernel needs to evaluate a 1D basis anywhere.
//!
//! The Lagrange polynomials of some *anchors* are lₖ(x) = scaleₖ × ∏ⱼ (x − anchorⱼ) over j ≠ k. The anchors are
//! the basis's nodes, or else the points of its table, whose columns then combine the lₖ.

use super::Scalar;
use super::shape::MAX_POINTS_1D;
use crate::error::{Result, require};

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
    /// A power of two that makes the anchors span about 4, where products of gaps stay near 1 even in `f32`.
    stretch: f64,
    /// Stretched.
    anchors: Vec<f64>,
    scales: Vec<f64>,
    /// What a source multiplies each function by.
    pub node_factors: Vec<f64>,
    /// `[anchor][function]`, unless the anchors are the nodes.
    fit: Option<Vec<f64>>,
}

impl PointTables {
    /// `fit` has a row of `p` values for each anchor.
    pub fn new<T: Scalar>(anchors: &[f64], fit: Option<&[f64]>, p: usize) -> Result<Self> {
        let extreme = |pick: fn(f64, f64) -> f64| anchors.iter().copied().reduce(pick).unwrap_or(0.0);
        let span = extreme(f64::max) - extreme(f64::min);
        let stretch = if span > 0.0 { (4.0 / span).log2().round().exp2() } else { 1.0 };
        // The scales go with the anchors as the kernel sees them, so that the polynomials still sum to 1.
        let anchors: Vec<f64> = anchors.iter().map(|&anchor| T::from_f64(stretch * anchor).into()).collect();
        let scale = |k: usize| {
            let others = anchors.iter().enumerate().filter(|&(j, _)| j != k);
            1.0 / others.map(|(_, other)| anchors[k] - other).product::<f64>()
        };
        let scales = (0..anchors.len()).map(scale).collect();
        let tables = Self { stretch, anchors, scales, node_factors: vec![1.0; p], fit: fit.map(Vec::from) };
        require!(
            tables.packed::<T>().iter().all(|&entry| entry.into().is_finite()),
            "the basis's {} are too close together to evaluate it between them in {}",
            if fit.is_some() { "points" } else { "nodes" },
            T::PRECISION
        );
        Ok(tables)
    }

    /// For points that bring their own weights.
    pub fn unused(p: usize) -> Self {
        Self {
            stretch: 1.0,
            anchors: vec![0.0; p],
            scales: vec![0.0; p],
            node_factors: vec![1.0; p],
            fit: None,
        }
    }

    /// The `Tables` of `points/weights.cu`.
    pub fn packed<T: Scalar>(&self) -> Vec<T> {
        let slope_scales: Vec<_> = self.scales.iter().map(|scale| scale * self.stretch).collect();
        let fit = self.fit.as_deref().unwrap_or_default();
        let parts =
            [&[self.stretch][..], &self.anchors, &self.scales, &slope_scales, &self.node_factors, fit];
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
        let times_gap = |(product, slope): (f64, f64), k: usize| {
            let gap = self.stretch * x - self.anchors[k];
            (product * gap, slope * gap + product * self.stretch)
        };
        let (mut before, mut after) = ((1.0, 0.0), (1.0, 0.0));
        for k in 0..self.anchors.len() {
            (weights.value[k], weights.slope[k]) = before;
            before = times_gap(before, k);
        }
        for (k, scale) in self.scales.iter().enumerate().rev() {
            weights.slope[k] = scale * (weights.slope[k] * after.0 + weights.value[k] * after.1);
            weights.value[k] *= scale * after.0;
            after = times_gap(after, k);
        }
    }
}
