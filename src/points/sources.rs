//! Dirac deltas at points.

use std::fmt;
use std::sync::Arc;

use super::BasisAtPoints;
use super::maps::PointEvaluator;
use crate::device::{Arrays, MetricSource, View, ViewMut};
use crate::error::{Result, require};
use crate::map::LinearMap;
use crate::spec::{PointEval, PointsSpec, Scalar, fits};

/// A Dirac delta at each of some [`Points`](crate::Points), as SELF defines it.
///
/// At node (i, j, k) of the point's element it is lᵢ lⱼ lₖ / (wᵢ wⱼ wₖ J), where l are the basis's functions at
/// the point, and J is the interpolant there of the nodal Jacobian determinants. Elsewhere it is 0. It keeps a
/// copy of the determinants, and follows the points' updates.
pub struct Sources<T> {
    evaluator: Arc<PointEvaluator<T>>,
}

impl<T: Scalar> BasisAtPoints<'_, T> {
    /// `jacobian` has the determinants as `[elem][node]`, on the device or the host. `weights` are the P
    /// quadrature weights of the nodes along one direction. A J that vanishes at a point is an error.
    pub fn sources<'a>(&self, jacobian: impl Into<View<'a, T>>, weights: &[f64]) -> Result<Sources<T>> {
        let (spec, mut tables) = self.spec(PointEval::Source)?;
        require!(weights.len() == spec.p, "weights has {} values; P is {}", weights.len(), spec.p);
        for (index, weight) in weights.iter().enumerate() {
            let is_usable = weight.is_finite() && fits::<T>(1.0 / weight);
            require!(is_usable, "weights[{index}] is {weight}; it must be finite and not zero");
        }
        Arc::make_mut(&mut tables).node_factors = weights.iter().map(|weight| 1.0 / weight).collect();
        let metric =
            Arc::new(MetricSource { spec: PointsSpec { num_comp: 1, ..spec }, tables: Arc::clone(&tables) });
        self.points.set.add_metric(&self.points.device, &metric, jacobian.into())?;
        Ok(Sources { evaluator: self.evaluator(spec, tables, Some(metric)) })
    }
}

impl<T: Scalar> Sources<T> {
    /// The map from amplitudes, `[comp][point]`, to the nodal values of the sum of amplitude × delta.
    /// [`apply_add`](LinearMap::apply_add) touches only the elements that have points.
    pub fn sum(&self) -> LinearMap<T> {
        LinearMap::new(&self.evaluator.device, self.evaluator.clone()).transpose()
    }

    /// Fills `output`, which is `[point][elem][node]`, with a whole field for each point's delta.
    pub fn deltas<'a>(&self, output: impl Into<ViewMut<'a, T>>) -> Result<()> {
        self.evaluator.kernels.write_deltas(Arrays::without_input(&self.evaluator.device, output.into())?)
    }

    /// For a mesh that moves. Errors come as those of [`Points::update`](crate::Points::update) do.
    pub fn update<'a>(&mut self, jacobian: impl Into<View<'a, T>>) -> Result<()> {
        self.evaluator.kernels.update_metric(&self.evaluator.device, jacobian.into())
    }
}

impl<T> fmt::Debug for Sources<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sources({:?})", self.evaluator)
    }
}
