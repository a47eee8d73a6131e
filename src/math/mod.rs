//! Nodes, quadrature rules and polynomials, on an interval and on simplices. Pure, and in `f64` except for
//! the small matrices of [`algebra`].

pub(crate) mod algebra;
mod cubature;
mod jet;
mod lagrange;
mod matrix;
mod points;
mod simplex;

pub(crate) use cubature::simplex_quadrature;
pub(crate) use jet::Jet;
pub(crate) use lagrange::{chebyshev_coefficients, chebyshev_expansion, lagrange_tables};
pub(crate) use matrix::{Matrix, Parity};
pub(crate) use points::{chebyshev_gauss, chebyshev_lobatto, gauss, lobatto, uniform, unit_lobatto};
pub(crate) use simplex::{Point, barycentric, cross, lattice, orthogonal_polynomials, simplex_nodes};
