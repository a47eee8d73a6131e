//! A basis's 1D tables, as users give and read them.

use super::rules::{Nodes, Quadrature};
use crate::error::{Error, Result, require};
use crate::math::{Matrix, lagrange_tables};
use crate::spec::{Precision, Scalar, Shape, TensorTables, check_entries, check_list, fits};

/// Past this, the conditioning of uniform nodes leaves `f32` too few digits.
const MAX_UNIFORM_P_IN_F32: usize = 12;

/// The 1D tables of a tensor basis. They need no symmetry, and may be on any interval.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Tables {
    /// Q × P, row-major: `interp[j * p + i]` is function `i` at point `j`.
    pub interp: Vec<f64>,
    /// The derivatives, likewise.
    pub grad: Option<Vec<f64>>,
    /// The Q quadrature weights.
    pub weights: Option<Vec<f64>>,
    /// The Q points, which are needed only to evaluate the basis elsewhere.
    pub points: Option<Vec<f64>>,
}

impl Tables {
    /// Tables for interpolation alone.
    pub fn new(interp: impl Into<Vec<f64>>) -> Self {
        Self { interp: interp.into(), grad: None, weights: None, points: None }
    }

    /// Adds the table of derivatives.
    pub fn with_grad(self, grad: impl Into<Vec<f64>>) -> Self {
        Self { grad: Some(grad.into()), ..self }
    }

    /// Adds the quadrature weights.
    pub fn with_weights(self, weights: impl Into<Vec<f64>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// Adds the points that the rows belong to. With Q ≥ P, the basis can then be evaluated
    /// [`at`](crate::TensorBasis::at) any others, by the polynomials through its table's columns.
    pub fn with_points(self, points: impl Into<Vec<f64>>) -> Self {
        Self { points: Some(points.into()), ..self }
    }

    pub(super) fn lagrange<T: Scalar>(shape: Shape, nodes: &Nodes, quadrature: &Quadrature) -> Result<Self> {
        require!(
            !(*nodes == Nodes::Uniform && T::PRECISION == Precision::F32 && shape.p > MAX_UNIFORM_P_IN_F32),
            "P is {}; uniform nodes in f32 stop at {MAX_UNIFORM_P_IN_F32}, past which they are too ill-conditioned",
            shape.p
        );
        let (points, weights) = quadrature.points_and_weights(shape.q)?;
        let (interp, grad) = lagrange_tables(&nodes.points(shape.p)?, &points);
        require!(
            interp.values().iter().chain(grad.values()).all(|&value| fits::<T>(value)),
            "the Lagrange polynomials overflow {}: nodes are too close together, or points too far from them",
            T::PRECISION
        );
        Ok(Self::new(interp.values()).with_grad(grad.values()).with_weights(weights).with_points(points))
    }

    pub(super) fn validate<T: Scalar>(&self, shape: Shape) -> Result<()> {
        let entries = ("Q × P", shape.q * shape.p);
        let tables = [
            ("interp", Some(&self.interp), entries),
            ("grad", self.grad.as_ref(), entries),
            ("weights", self.weights.as_ref(), ("Q", shape.q)),
        ];
        for (name, table, (len_name, len)) in tables {
            let Some(table) = table else { continue };
            check_list(name, table, len_name, len)?;
            check_entries::<T>(name, table.iter().copied().enumerate())?;
        }
        Ok(())
    }

    /// A missing table of derivatives becomes zeros, which no kernel reads.
    pub(crate) fn matrices(&self, shape: Shape) -> TensorTables {
        let matrix = |table: Option<&Vec<f64>>| {
            Matrix::from_fn(shape.q, shape.p, |row, col| {
                table.map_or(0.0, |table| table[row * shape.p + col])
            })
        };
        TensorTables { interp: matrix(Some(&self.interp)), grad: matrix(self.grad.as_ref()) }
    }
}

pub(crate) fn missing(table: &str, method: &str) -> Error {
    Error::InvalidArgument(format!("the basis has no `{table}` table; give one with `{method}`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Otherwise results would be right, but from a slower kernel.
    #[test]
    fn built_in_tables_count_as_symmetric() {
        use Nodes::{ChebyshevGauss, ChebyshevLobatto, Gauss, Lobatto, Uniform};
        for nodes in [Lobatto, Gauss, ChebyshevGauss, ChebyshevLobatto, Uniform] {
            for quadrature in [Quadrature::Gauss, Quadrature::Lobatto] {
                for (p, q) in (1..=32).flat_map(|p| (1..=32).map(move |q| (p, q))) {
                    let shape = Shape { dim: 1, p, q, num_comp: 1 };
                    let tables = Tables::lagrange::<f64>(shape, &nodes, &quadrature).unwrap();
                    assert!(tables.matrices(shape).are_symmetric(), "{nodes:?} {quadrature:?} {shape:?}");
                }
            }
        }
    }
}
