//! What a basis provides to be evaluated at arbitrary points.

use std::fmt::Debug;
use std::sync::Arc;

use crate::device::Device;
use crate::error::Result;
use crate::spec::{Layout, PointTables, PointWeights, PointsSpec};

/// The basis's share of a [`PointsSpec`].
pub(crate) struct Functions {
    pub dim: usize,
    pub p: usize,
    pub num_comp: usize,
    pub layout: Layout,
    pub weights: PointWeights,
}

pub(crate) trait Anywhere: Debug + Sync {
    fn device(&self) -> &Device;
    /// An error if it has none between its quadrature points.
    fn functions(&self) -> Result<Functions>;
    /// For a valid spec with its functions.
    fn point_tables(&self, spec: &PointsSpec) -> Result<Arc<PointTables>>;
}
