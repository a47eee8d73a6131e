//! The reference cells of the built-in non-tensor elements.

use serde::Serialize;

use crate::error::{Result, require};

pub(crate) const MAX_LAGRANGE_DEGREE: usize = 10;

/// A reference cell. Its vertices are numbered in the order given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cell {
    /// (0, 0), (1, 0) and (0, 1).
    Triangle,
    /// (0, 0, 0), (1, 0, 0), (0, 1, 0) and (0, 0, 1).
    Tetrahedron,
    /// The triangle at z = 0, and again at z = 1.
    Prism,
}

impl Cell {
    /// 2 or 3.
    pub fn dim(self) -> usize {
        if self == Self::Triangle { 2 } else { 3 }
    }

    /// The name in kernels' names and on the command line, such as `triangle`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Triangle => "triangle",
            Self::Tetrahedron => "tetrahedron",
            Self::Prism => "prism",
        }
    }

    /// A cell is one simplex, or layers of them.
    pub(crate) fn simplex_dim(self) -> usize {
        if self == Self::Tetrahedron { 3 } else { 2 }
    }

    /// Of the Lagrange element's nodes.
    pub(crate) fn layers(self, degree: usize) -> usize {
        if self == Self::Prism { degree + 1 } else { 1 }
    }

    pub(crate) fn layer_nodes(self, degree: usize) -> usize {
        (1..=self.simplex_dim())
            .fold(1, |count: usize, dim| count.saturating_mul(degree.saturating_add(dim)) / dim)
    }
}

pub(crate) fn check_lagrange_degree(degree: usize) -> Result<()> {
    require!(
        degree <= MAX_LAGRANGE_DEGREE,
        "the degree is {degree}; Lagrange elements have degrees 0 to {MAX_LAGRANGE_DEGREE}"
    );
    Ok(())
}
