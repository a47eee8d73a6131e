//! The spec of the dense family, which serves non-tensor bases.

use serde::Serialize;

use super::shape::{check_dim, check_num_comp};
use super::{Direction, Layout, Precision, Update};
use crate::error::{Result, require};

pub(crate) const MAX_DENSE_LEN: usize = 2048;
const MAX_STRIDE: usize = 1 << 20;

/// The sizes of a non-tensor basis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct DenseShape {
    /// The dimension of the reference cell: 1 to 3.
    pub dim: usize,
    /// All of an element's unknowns, for one component: 1 to 2048.
    pub p: usize,
    /// All of its quadrature points: 1 to 2048.
    pub q: usize,
    /// Fields that share the basis: 1 to 1024. One vector field in H(div) or H(curl) counts as 1.
    pub num_comp: usize,
}

impl DenseShape {
    /// Checks the shape against the limits.
    pub fn validate(&self) -> Result<()> {
        check_dim(self.dim)?;
        check_dense_len("P", self.p)?;
        check_dense_len("Q", self.q)?;
        check_num_comp(self.num_comp)
    }
}

/// A non-tensor basis's table times a column for each element and component, or the transpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct DenseSpec {
    /// An element's unknowns.
    pub p: usize,
    /// Its points.
    pub q: usize,
    /// The values that one function has at one point: 1 to 3.
    pub q_comp: usize,
    /// Components of the field.
    pub num_comp: usize,
    /// The places that a column has among the nodal values: at least `p`.
    pub node_stride: usize,
    /// Those among the values at the points: at least `q`.
    pub point_stride: usize,
    /// To the points, or back.
    pub direction: Direction,
    /// Overwriting or adding.
    pub update: Update,
    /// The scalar type.
    pub precision: Precision,
    /// The order of the nodal values.
    pub layout: Layout,
}

impl DenseSpec {
    /// The places that one element has in the input and in the output.
    pub fn values_per_elem(&self) -> (usize, usize) {
        let at_points = self.q_comp.saturating_mul(self.point_stride);
        let (input, output) = self.direction.order(self.node_stride, at_points);
        (input.saturating_mul(self.num_comp), output.saturating_mul(self.num_comp))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let Self { p, q, q_comp, num_comp, .. } = *self;
        DenseShape { dim: 1, p, q, num_comp }.validate()?;
        require!((1..=3).contains(&q_comp), "Q_COMP is {q_comp}; it must be from 1 to 3");
        check_stride("the nodal values", self.node_stride, "P", p)?;
        check_stride("the values at the points", self.point_stride, "Q", q)
    }

    /// Components that do not interleave are just further elements, so one kernel serves any number of them.
    pub(crate) fn canonical(self) -> Self {
        if self.layout == Layout::ElemMajor && self.num_comp > 1 {
            return self;
        }
        Self { num_comp: 1, layout: Layout::CompMajor, ..self }
    }

    /// The values of a column in the input and in the output.
    pub(crate) fn column_lens(&self) -> (usize, usize) {
        self.direction.order(self.p, self.q_comp * self.q)
    }
}

pub(crate) fn check_dense_len(name: &str, len: usize) -> Result<()> {
    require!(
        (1..=MAX_DENSE_LEN).contains(&len),
        "{name} is {len}; for a non-tensor basis it must be from 1 to {MAX_DENSE_LEN}"
    );
    Ok(())
}

pub(crate) fn check_stride(array: &str, stride: usize, len_name: &str, len: usize) -> Result<()> {
    require!(
        (len..=MAX_STRIDE).contains(&stride),
        "the leading dimension of {array} is {stride}; it must be from {len_name} = {len} to {MAX_STRIDE}"
    );
    Ok(())
}
