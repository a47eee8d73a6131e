//! A non-tensor basis's tables, as users give and read them.

use crate::element::Space;
use crate::error::{Result, require};
use crate::math::Matrix;
use crate::spec::{DenseShape, Scalar, check_entries, check_list, check_stride};

/// The tables of a [`DenseBasis`](crate::DenseBasis), as libCEED has them: `[q_comp][Q][P]`, where
/// [`Space::q_comps`] gives the first extent.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct DenseTables {
    /// What the functions and their derivative are.
    pub space: Space,
    /// `interp[(k * q + j) * p + i]` is component `k` of function `i` at point `j`.
    pub interp: Vec<f64>,
    /// The gradient, divergence or curl, likewise.
    pub derivative: Option<Vec<f64>>,
    /// The Q quadrature weights.
    pub weights: Option<Vec<f64>>,
    /// The places that a row of either table has, if more than P.
    pub leading_dim: Option<usize>,
}

impl DenseTables {
    /// Tables for interpolation alone.
    pub fn new(space: Space, interp: impl Into<Vec<f64>>) -> Self {
        Self { space, interp: interp.into(), derivative: None, weights: None, leading_dim: None }
    }

    /// Adds the table of the space's derivative.
    pub fn with_derivative(self, derivative: impl Into<Vec<f64>>) -> Self {
        Self { derivative: Some(derivative.into()), ..self }
    }

    /// Adds the quadrature weights.
    pub fn with_weights(self, weights: impl Into<Vec<f64>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// Each row of both tables has this many places. Those past the first P may hold anything.
    pub fn with_leading_dim(self, leading_dim: usize) -> Self {
        Self { leading_dim: Some(leading_dim), ..self }
    }

    /// Checks all of the tables, and gives those of the values and of the derivative without their padding.
    pub(super) fn matrices<T: Scalar>(&self, shape: DenseShape) -> Result<(Matrix, Option<Matrix>)> {
        let (DenseShape { dim, p, q, .. }, stride) = (shape, self.leading_dim.unwrap_or(shape.p));
        require!(self.space != Space::HCurl || dim > 1, "DIM is 1; a basis in H(curl) needs 2 or 3");
        check_stride("the tables", stride, "P", p)?;
        let matrix = |name: &str, table: &[f64], q_comp: usize| {
            require!(
                table.len() == q_comp * q * stride,
                "{name} has {} values; {q_comp} × {q} rows of {stride} need {}",
                table.len(),
                q_comp * q * stride
            );
            check_entries::<T>(
                name,
                table.iter().copied().enumerate().filter(|(index, _)| index % stride < p),
            )?;
            Ok(Matrix::from_fn(q_comp * q, p, |row, col| table[row * stride + col]))
        };
        let [of_values, of_derivative] = self.space.q_comps(dim);
        let interp = matrix("interp", &self.interp, of_values)?;
        let derivative =
            self.derivative.as_ref().map(|table| matrix(self.space.derivative_name(), table, of_derivative));
        if let Some(weights) = &self.weights {
            check_list("weights", weights, "Q", q)?;
            check_entries::<T>("weights", weights.iter().copied().enumerate())?;
        }
        Ok((interp, derivative.transpose()?))
    }
}
