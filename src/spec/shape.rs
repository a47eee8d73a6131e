//! The sizes of a tensor-product basis, and their limits.

use serde::Serialize;

use crate::error::{Result, require};

const MAX_DIM: usize = 3;
pub(crate) const MAX_POINTS_1D: usize = 32;
/// One 20 × 20 × 20 element in `f64` just fits the smallest shared memory, the 64 KB of sm_75.
const MAX_POINTS_1D_IN_3D: usize = 20;
const MAX_NUM_COMP: usize = 1024;
const MAX_NUM_ELEM: usize = i32::MAX as usize;

/// The sizes of a tensor-product basis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct Shape {
    /// The dimension of the reference cell: 1 to 3.
    pub dim: usize,
    /// Nodes along each direction, which is the degree plus one: 1 to 32, in 3D to 20.
    pub p: usize,
    /// Quadrature points along each direction: 1 to 32, in 3D to 20. It may be less than `p`.
    pub q: usize,
    /// Components of the field: 1 to 1024.
    pub num_comp: usize,
}

impl Shape {
    /// Checks the shape against the limits.
    pub fn validate(&self) -> Result<()> {
        let Self { dim, p, q, num_comp } = *self;
        check_dim(dim)?;
        check_points_1d("P", p, dim)?;
        check_points_1d("Q", q, dim)?;
        check_num_comp(num_comp)
    }

    /// Nodes in one element: `p` to the power `dim`.
    pub fn num_nodes(&self) -> usize {
        self.p.saturating_pow(self.dim as u32)
    }

    /// Quadrature points in one element: `q` to the power `dim`.
    pub fn num_points(&self) -> usize {
        self.q.saturating_pow(self.dim as u32)
    }
}

pub(crate) fn check_dim(dim: usize) -> Result<()> {
    require!((1..=MAX_DIM).contains(&dim), "DIM is {dim}; it must be from 1 to {MAX_DIM}");
    Ok(())
}

pub(crate) fn check_num_comp(num_comp: usize) -> Result<()> {
    require!(
        (1..=MAX_NUM_COMP).contains(&num_comp),
        "NUM_COMP is {num_comp}; it must be from 1 to {MAX_NUM_COMP}"
    );
    Ok(())
}

/// Of a basis that interpolates the nodes' coordinates.
pub(crate) fn check_geometry_comps(dim: usize, num_comp: usize) -> Result<()> {
    require!(
        num_comp == dim,
        "the basis has {num_comp} components; that of a {dim}D geometry needs one for each coordinate"
    );
    Ok(())
}

pub(crate) fn check_points_1d(name: &str, count: usize, dim: usize) -> Result<()> {
    let (max, scope) = if dim == 3 { (MAX_POINTS_1D_IN_3D, "in 3D ") } else { (MAX_POINTS_1D, "") };
    require!((1..=max).contains(&count), "{name} is {count}; {scope}it must be from 1 to {max}");
    Ok(())
}

pub(crate) fn check_num_elem(num_elem: usize) -> Result<()> {
    require!(num_elem <= MAX_NUM_ELEM, "the arrays hold {num_elem} elements; the limit is {MAX_NUM_ELEM}");
    Ok(())
}
