//! The choices that every kernel family shares.

use serde::Serialize;

/// What is evaluated at the points.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Eval {
    /// The field's values.
    Interp,
    /// Its derivatives along each reference direction.
    Grad,
}

impl Eval {
    /// The name in kernels' names and in manifests.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Interp => "interp",
            Self::Grad => "grad",
        }
    }
}

/// Which way a map goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// From nodes to points.
    Forward,
    /// From points to nodes.
    Transpose,
}

impl Direction {
    /// Orders something of the nodes and the same thing of the points as (input, output).
    pub(crate) fn order<T>(self, nodal: T, at_points: T) -> (T, T) {
        match self {
            Self::Forward => (nodal, at_points),
            Self::Transpose => (at_points, nodal),
        }
    }
}

/// What becomes of the values that the output held.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Update {
    /// They are replaced, and never read.
    Overwrite,
    /// The result is added to them.
    Add,
}

impl Update {
    /// The name in manifests and on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Overwrite => "overwrite",
            Self::Add => "add",
        }
    }
}

/// The floating-point type of the arrays, the tables and the arithmetic.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// `f64`.
    F64,
    /// `f32`.
    F32,
}

impl Precision {
    /// The size of one value.
    pub fn bytes(self) -> usize {
        match self {
            Self::F64 => 8,
            Self::F32 => 4,
        }
    }

    /// A sum that is smaller than this, relative to its terms, is zero to rounding.
    pub(crate) fn rounding(self) -> f64 {
        16.0 * match self {
            Self::F64 => f64::EPSILON,
            Self::F32 => f32::EPSILON.into(),
        }
    }
}

impl std::fmt::Display for Precision {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "f{}", 8 * self.bytes())
    }
}

/// The order of nodal values in memory. Values at points are always `[dir][comp][elem][point]`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Layout {
    /// `[comp][elem][node]`.
    #[default]
    CompMajor,
    /// `[elem][comp][node]`.
    ElemMajor,
}

impl Layout {
    /// From one element to the next and from one component to the next, in units of one element's nodes.
    pub(crate) fn strides(self, num_elem: usize, num_comp: usize) -> [usize; 2] {
        match self {
            Self::CompMajor => [1, num_elem],
            Self::ElemMajor => [num_comp, 1],
        }
    }

    /// The name in manifests and on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::CompMajor => "comp-major",
            Self::ElemMajor => "elem-major",
        }
    }
}
