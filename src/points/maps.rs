//! A basis's maps to arbitrary points.

use std::fmt;
use std::sync::Arc;

use super::{Geometry, Points};
use crate::basis::{Anywhere, DenseBasis, Functions, TensorBasis};
use crate::device::{Arrays, Device, MetricSource, PointKernels};
use crate::error::{Result, require};
use crate::map::{Evaluator, LinearMap};
use crate::spec::{Direction, KernelSpec, PointEval, PointTables, PointWeights, PointsSpec, Scalar, Update};

/// A basis together with [`Points`]. It makes the maps between them, which run on the points' stream.
///
/// | Array | Layout |
/// |---|---|
/// | nodal values | as the basis has them, for all of the points' elements |
/// | values | `[comp][point]` |
/// | derivatives | `[dir][comp][point]` |
/// | both | the values, then the derivatives |
#[derive(Debug, Clone, Copy)]
pub struct BasisAtPoints<'a, T: Scalar> {
    basis: &'a dyn Anywhere,
    pub(super) points: &'a Points<T>,
}

impl<T: Scalar> TensorBasis<T> {
    /// The basis at arbitrary points. Its quadrature plays no part, unless it was given only as tables.
    pub fn at<'a>(&'a self, points: &'a Points<T>) -> BasisAtPoints<'a, T> {
        BasisAtPoints { basis: self, points }
    }
}

impl<T: Scalar> DenseBasis<T> {
    /// The basis at arbitrary points, whose coordinates are on its cell. It must be of a built-in Lagrange
    /// [`Element`](crate::Element). Its quadrature plays no part.
    pub fn at<'a>(&'a self, points: &'a Points<T>) -> BasisAtPoints<'a, T> {
        BasisAtPoints { basis: self, points }
    }
}

impl<T: Scalar> BasisAtPoints<'_, T> {
    /// The map from nodal values to values at the points.
    pub fn interp(&self) -> Result<LinearMap<T>> {
        self.map(PointEval::Interp, None)
    }

    /// The map to derivatives along the reference directions.
    pub fn grad(&self) -> Result<LinearMap<T>> {
        self.map(PointEval::Grad, None)
    }

    /// [`interp`](Self::interp) and [`grad`](Self::grad) in one pass.
    pub fn interp_grad(&self) -> Result<LinearMap<T>> {
        self.map(PointEval::InterpGrad, None)
    }

    /// The map to derivatives along the physical directions.
    pub fn physical_grad(&self, geometry: &Geometry<T>) -> Result<LinearMap<T>> {
        self.map(PointEval::PhysicalGrad, Some(geometry))
    }

    /// [`interp`](Self::interp) and [`physical_grad`](Self::physical_grad) in one pass.
    pub fn interp_physical_grad(&self, geometry: &Geometry<T>) -> Result<LinearMap<T>> {
        self.map(PointEval::InterpPhysicalGrad, Some(geometry))
    }

    /// Checks that the basis and the points fit together.
    pub(crate) fn spec(&self, eval: PointEval) -> Result<(PointsSpec, Arc<PointTables>)> {
        let (Functions { dim, p, num_comp, layout, weights }, form) =
            (self.basis.functions()?, self.points.set.form);
        self.basis.device().check_same_processor(&self.points.device)?;
        require!(dim == form.dim, "the basis has DIM = {dim}, but the points have {}", form.dim);
        if let Some(given) = form.num_weights {
            require!(
                !matches!(weights, PointWeights::Cell(_)),
                "the points have weights along each axis, which only a tensor basis can use"
            );
            require!(
                given == p,
                "the basis has P = {p}, but the points have {given} weights along each axis"
            );
        }
        let weights = form.num_weights.map_or(weights, |_| PointWeights::Given);
        let (direction, update, precision) = (Direction::Forward, Update::Overwrite, T::PRECISION);
        let spec =
            PointsSpec { dim, p, num_comp, eval, weights, direction, update, precision, layout }.canonical();
        spec.validate()?;
        let is_given = weights == PointWeights::Given;
        Ok((spec, if is_given { Arc::new(PointTables::unused(p)) } else { self.basis.point_tables(&spec)? }))
    }

    pub(super) fn evaluator(
        &self,
        spec: PointsSpec,
        tables: Arc<PointTables>,
        metric: Option<Arc<MetricSource>>,
    ) -> Arc<PointEvaluator<T>> {
        let kernels = PointKernels::new(spec, tables, Arc::clone(&self.points.set), metric);
        Arc::new(PointEvaluator { device: self.points.device.clone(), kernels })
    }

    fn map(&self, eval: PointEval, geometry: Option<&Geometry<T>>) -> Result<LinearMap<T>> {
        let (spec, tables) = self.spec(eval)?;
        let metric = geometry.map(|geometry| geometry.metric_at(self.points)).transpose()?;
        Ok(LinearMap::new(&self.points.device, self.evaluator(spec, tables, metric)))
    }
}

pub(super) struct PointEvaluator<T> {
    pub device: Device,
    pub kernels: PointKernels<T>,
}

impl<T: Scalar> Evaluator<T> for PointEvaluator<T> {
    fn spec(&self, direction: Direction, update: Update) -> KernelSpec {
        KernelSpec::Points(PointsSpec { direction, update, ..self.kernels.spec })
    }

    fn prepare(&self, device: &Device, direction: Direction, update: Update) -> Result<()> {
        self.kernels.prepare(device, direction, update)
    }

    fn check_runs_on(&self, device: &Device) -> Result<()> {
        device.check_same_stream("the points", &self.device)
    }

    #[cfg(feature = "mpi")]
    fn rows_at(&self, points: &crate::device::PointSet<T>) -> Option<usize> {
        let spec = &self.kernels.spec;
        std::ptr::eq(points, &*self.kernels.points).then(|| spec.num_channels() * spec.num_comp)
    }

    fn output_len(&self, direction: Direction, input_len: usize) -> Result<usize> {
        self.kernels.output_len(direction, input_len)
    }

    fn apply(&self, direction: Direction, update: Update, arrays: Arrays<'_, T>) -> Result<()> {
        self.kernels.apply(direction, update, arrays)
    }
}

impl<T> fmt::Debug for PointEvaluator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kernels.spec.fmt(f)
    }
}
