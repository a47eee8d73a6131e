//! Quadrature on the non-tensor cells.

use crate::error::{Result, require};
use crate::math::{Point, simplex_quadrature};
use crate::spec::{Cell, MAX_DENSE_LEN, check_entries, check_list};

/// The points at which a built-in [`Element`](crate::Element) is evaluated, and their weights.
#[derive(Debug, Clone, PartialEq)]
pub struct CellQuadrature {
    cell: Cell,
    points: Vec<f64>,
    weights: Option<Vec<f64>>,
}

impl CellQuadrature {
    /// A rule with positive weights and interior points, exact for polynomials of this degree. On a prism that is
    /// the degree in x and y together, and also that in z.
    pub fn of_degree(cell: Cell, degree: usize) -> Result<Self> {
        let most = match cell {
            Cell::Triangle => 88,
            Cell::Tetrahedron => 22,
            Cell::Prism => 27,
        };
        require!(
            degree <= most,
            "the quadrature's degree is {degree}; on a {} the limit is {most}, past which it has over {MAX_DENSE_LEN} points",
            cell.name()
        );
        let mut rule = simplex_quadrature(cell.simplex_dim(), degree);
        if cell == Cell::Prism {
            let layer = |([z, ..], along_z): (Point, f64)| {
                rule.iter().map(move |&([x, y, _], weight)| ([x, y, z], weight * along_z))
            };
            rule = simplex_quadrature(1, degree).into_iter().flat_map(layer).collect();
        }
        let points = by_axis(cell, rule.iter().map(|&(point, _)| point));
        Ok(Self { cell, points, weights: Some(rule.iter().map(|&(_, weight)| weight).collect()) })
    }

    /// The caller's points, as `[dim][point]`. They may be on the boundary, or another element's nodes.
    pub fn at_points(cell: Cell, points: impl Into<Vec<f64>>) -> Result<Self> {
        let (points, dim) = (points.into(), cell.dim());
        require!(
            points.len().is_multiple_of(dim) && (1..=MAX_DENSE_LEN).contains(&(points.len() / dim)),
            "points has {} values; it must have {dim} for each of 1 to {MAX_DENSE_LEN} points",
            points.len()
        );
        check_entries::<f64>("points", points.iter().copied().enumerate())?;
        Ok(Self { cell, points, weights: None })
    }

    /// The same points, with the caller's weights.
    pub fn with_weights(self, weights: impl Into<Vec<f64>>) -> Result<Self> {
        let weights = weights.into();
        check_list("weights", &weights, "Q", self.num_points())?;
        Ok(Self { weights: Some(weights), ..self })
    }

    /// Its reference cell.
    pub fn cell(&self) -> Cell {
        self.cell
    }

    /// Its Q.
    pub fn num_points(&self) -> usize {
        self.points.len() / self.cell.dim()
    }

    /// `[dim][point]`.
    pub fn points(&self) -> &[f64] {
        &self.points
    }

    /// Those of a built-in rule add up to the cell's volume.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    pub(crate) fn by_point(&self) -> Vec<Point> {
        let q = self.num_points();
        (0..q)
            .map(|point| {
                std::array::from_fn(|axis| self.points.get(axis * q + point).copied().unwrap_or(0.0))
            })
            .collect()
    }
}

pub(super) fn by_axis(cell: Cell, points: impl Iterator<Item = Point> + Clone) -> Vec<f64> {
    (0..cell.dim()).flat_map(|axis| points.clone().map(move |point| point[axis])).collect()
}
