//! The choices of nodes and of quadrature along one direction.

use crate::error::{Result, require};
use crate::math;
use crate::spec::{check_list, check_points_1d};

/// Where a Lagrange basis has its nodes. The built-in families ascend in [-1, 1], and a single node is at 0.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Nodes {
    /// Gauss-Lobatto-Legendre, which includes the ends.
    Lobatto,
    /// Gauss-Legendre.
    Gauss,
    /// The roots of a Chebyshev polynomial.
    ChebyshevGauss,
    /// The extrema of a Chebyshev polynomial, which include the ends.
    ChebyshevLobatto,
    /// Equally spaced, with the ends. They are ill-conditioned, so in `f32` they stop at P = 12.
    Uniform,
    /// The caller's: finite and distinct, in any order and on any interval.
    Custom(Vec<f64>),
}

impl Nodes {
    /// The `p` nodes.
    pub fn points(&self, p: usize) -> Result<Vec<f64>> {
        check_points_1d("P", p, 1)?;
        Ok(match self {
            Self::Lobatto => math::lobatto(p).0,
            Self::Gauss => math::gauss(p).0,
            Self::ChebyshevGauss => math::chebyshev_gauss(p),
            Self::ChebyshevLobatto => math::chebyshev_lobatto(p),
            Self::Uniform => math::uniform(p),
            Self::Custom(nodes) => {
                check_list("nodes", nodes, "P", p)?;
                for (j, node) in nodes.iter().enumerate() {
                    let first = nodes.iter().position(|other| other == node).unwrap_or(j);
                    require!(first == j, "nodes {first} and {j} are both {node}; nodes must be distinct");
                }
                nodes.clone()
            }
        })
    }
}

/// Where a basis is evaluated. The built-in rules ascend in [-1, 1], and one point is the midpoint rule.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Quadrature {
    /// Gauss-Legendre: exact to degree 2Q − 1.
    Gauss,
    /// Gauss-Lobatto-Legendre: exact to degree 2Q − 3.
    Lobatto,
    /// The caller's.
    Custom {
        /// Q finite points, on the nodes' interval.
        points: Vec<f64>,
        /// Their weights.
        weights: Vec<f64>,
    },
}

impl Quadrature {
    /// The `q` points and their weights.
    pub fn points_and_weights(&self, q: usize) -> Result<(Vec<f64>, Vec<f64>)> {
        check_points_1d("Q", q, 1)?;
        Ok(match self {
            Self::Gauss => math::gauss(q),
            Self::Lobatto => math::lobatto(q),
            Self::Custom { points, weights } => {
                check_list("points", points, "Q", q)?;
                check_list("weights", weights, "Q", q)?;
                (points.clone(), weights.clone())
            }
        })
    }
}
