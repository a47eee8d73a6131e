//! The 1D tables that a tensor kernel takes as an argument.

use super::{Direction, Eval};
use crate::math::{Matrix, Parity};

/// Both tables, Q × P.
#[derive(Debug, Clone)]
pub(crate) struct TensorTables {
    pub interp: Matrix,
    pub grad: Matrix,
}

impl TensorTables {
    /// The table as it multiplies a line of the input.
    pub fn oriented(&self, table: Eval, direction: Direction) -> Matrix {
        let matrix = match table {
            Eval::Interp => &self.interp,
            Eval::Grad => &self.grad,
        };
        match direction {
            Direction::Forward => matrix.clone(),
            Direction::Transpose => matrix.transposed(),
        }
    }

    /// Whether the points are the nodes, so that interpolation does nothing.
    pub fn are_collocated(&self) -> bool {
        let len = self.interp.cols();
        self.interp == Matrix::from_fn(len, len, |row, col| f64::from(u8::from(row == col)))
    }

    /// Whether the tables look like those of nodes and points that are symmetric about their middle.
    pub fn are_symmetric(&self) -> bool {
        self.interp.has_parity(Eval::Interp.parity()) && self.grad.has_parity(Eval::Grad.parity())
    }
}

impl Eval {
    /// The symmetry of this table for symmetric nodes and points.
    pub(crate) fn parity(self) -> Parity {
        match self {
            Self::Interp => Parity::Even,
            Self::Grad => Parity::Odd,
        }
    }
}
