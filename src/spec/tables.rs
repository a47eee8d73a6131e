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
        self.interp == Matrix::identity(self.interp.cols())
    }

    /// The tables of a basis whose nodes are these points, if it differentiates their interpolants about as accurately.
    pub fn between_points(&self) -> Option<Self> {
        /// By which the sizes of the terms, and so their rounding errors, may grow.
        const MAX_GROWTH: f64 = 8.0;
        let (Self { interp, grad }, p) = (self, self.interp.cols());
        let q = interp.rows();
        if q < p || q > p + p / 4 + 1 || self.are_collocated() {
            return None;
        }
        let solved = grad.times(&interp.left_inverse()?);
        let mirrored =
            |row: usize, col: usize| solved.at(row, col).midpoint(-solved.at(q - 1 - row, q - 1 - col));
        let derivative = if self.are_symmetric() { Matrix::from_fn(q, q, mirrored) } else { solved.clone() };
        let is_accurate = |row: usize| {
            let terms =
                |col| (0..q).map(move |k| (k, col)).map(|(k, col)| derivative.at(row, k) * interp.at(k, col));
            let size: f64 = (0..p).map(|col| grad.at(row, col).abs()).sum();
            let error: f64 = (0..p).map(|col| (terms(col).sum::<f64>() - grad.at(row, col)).abs()).sum();
            error <= 1e-14 * size && (0..p).flat_map(terms).map(f64::abs).sum::<f64>() <= MAX_GROWTH * size
        };
        (0..q).all(is_accurate).then(|| Self { interp: Matrix::identity(q), grad: derivative.clone() })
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
