//! The shape of the elements, for physical gradients: ∇u = J⁻ᵀ ∇_ξ u, where J = ∂x / ∂ξ.

use std::fmt;
use std::sync::Arc;

use super::{BasisAtPoints, Points};
use crate::device::{MetricSource, Reporting, View};
use crate::error::{Result, require};
use crate::spec::{PointEval, Scalar, check_geometry_comps};

/// A mesh's inverse Jacobians at some [`Points`]. It keeps a copy of the mesh, and follows the points' updates.
pub struct Geometry<T> {
    points: Points<T>,
    metric: Arc<MetricSource>,
}

impl<T: Scalar> BasisAtPoints<'_, T> {
    /// The geometry that this basis interpolates from the nodes' coordinates, which are its DIM components. They
    /// may be on the device or the host. A Jacobian that is singular at a point is an error.
    pub fn geometry<'a>(&self, node_coords: impl Into<View<'a, T>>) -> Result<Geometry<T>> {
        let (spec, tables) = self.spec(PointEval::Grad)?;
        check_geometry_comps(spec.dim, spec.num_comp)?;
        let (Points { device, set }, metric) = (self.points, Arc::new(MetricSource { spec, tables }));
        set.add_metric(device, &metric, node_coords.into())?;
        Ok(Geometry { points: Points { device: device.clone(), set: Arc::clone(set) }, metric })
    }
}

impl<T: Scalar> Geometry<T> {
    /// Moves the mesh. Errors come as those of [`Points::update`] do.
    pub fn update<'a>(&mut self, node_coords: impl Into<View<'a, T>>) -> Result<()> {
        self.points.set.update_metric(
            &self.points.device,
            &self.metric,
            Some(node_coords.into()),
            Reporting::Later,
        )
    }

    pub(super) fn metric_at(&self, points: &Points<T>) -> Result<Arc<MetricSource>> {
        require!(Arc::ptr_eq(&self.points.set, &points.set), "the geometry was made at other points");
        Ok(Arc::clone(&self.metric))
    }
}

impl<T: Scalar> fmt::Debug for Geometry<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Geometry(P = {}, {:?})", self.metric.spec.p, self.points)
    }
}
