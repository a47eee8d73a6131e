//! Nodes, quadrature rules and Lagrange tables in one dimension. Pure, and always in `f64`.

mod lagrange;
mod matrix;
mod points;

pub(crate) use lagrange::{chebyshev_expansion, lagrange_tables};
pub(crate) use matrix::{Matrix, Parity};
pub(crate) use points::{chebyshev_gauss, chebyshev_lobatto, gauss, lobatto, uniform};
