//! The specs of the tensor family.

use serde::Serialize;

use super::{Direction, Eval, Layout, Precision, Shape, Update};
use crate::error::Result;

/// A tensor basis's interpolation or gradient, or a transpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct TensorSpec {
    /// The basis's sizes.
    pub shape: Shape,
    /// Values or derivatives.
    pub eval: Eval,
    /// To the points, or back.
    pub direction: Direction,
    /// Overwriting or adding.
    pub update: Update,
    /// The scalar type.
    pub precision: Precision,
    /// The order of the nodal values.
    pub layout: Layout,
}

impl TensorSpec {
    /// The values that one element has in the input and in the output.
    pub fn values_per_elem(&self) -> (usize, usize) {
        let Shape { num_comp, .. } = self.shape;
        let at_points = self.num_dirs().saturating_mul(num_comp).saturating_mul(self.shape.num_points());
        self.direction.order(num_comp.saturating_mul(self.shape.num_nodes()), at_points)
    }

    /// One component has only one layout, and so only one kernel.
    pub(crate) fn canonical(self) -> Self {
        Self { layout: if self.interleaves_comps() { self.layout } else { Layout::CompMajor }, ..self }
    }

    /// The extent of `dir` in the array at the points.
    pub(crate) fn num_dirs(&self) -> usize {
        match self.eval {
            Eval::Interp => 1,
            Eval::Grad => self.shape.dim,
        }
    }

    /// The length of a line before and after its contraction.
    pub(crate) fn line_lens(&self) -> (usize, usize) {
        self.direction.order(self.shape.p, self.shape.q)
    }

    /// How many components of an element lie together among the nodal values.
    pub(crate) fn adjacent_comps(&self) -> usize {
        if self.layout == Layout::ElemMajor { self.shape.num_comp } else { 1 }
    }

    /// Whether nodal values and point values order their components differently.
    pub(crate) fn interleaves_comps(&self) -> bool {
        self.adjacent_comps() > 1
    }
}

/// A tensor basis's quadrature weights, repeated for each element.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct WeightsSpec {
    /// The dimension of the reference cell.
    pub dim: usize,
    /// Quadrature points along each direction.
    pub q: usize,
    /// The scalar type.
    pub precision: Precision,
}

impl WeightsSpec {
    pub(crate) fn num_points(&self) -> usize {
        self.shape().num_points()
    }

    pub(super) fn validate(&self) -> Result<()> {
        self.shape().validate()
    }

    fn shape(&self) -> Shape {
        Shape { dim: self.dim, p: 1, q: self.q, num_comp: 1 }
    }
}
