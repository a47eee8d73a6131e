//! Quadrature on the unit simplex, with positive weights and points inside it.

use quadraturerules::{Domain, QuadratureRule, single_integral_quadrature};

use super::simplex::from_barycentric;
use super::{Point, gauss};

/// Points with their weights, exact to the degree. Xiao and Gimbutas's rules, as far as they go, have the fewest.
pub(crate) fn simplex_quadrature(dim: usize, degree: usize) -> Vec<(Point, f64)> {
    let tabulated = |domain, volume: f64| {
        let (barycentric, weights) =
            single_integral_quadrature(QuadratureRule::XiaoGimbutas, domain, degree.max(1)).ok()?;
        Some(
            barycentric
                .chunks(dim + 1)
                .map(from_barycentric)
                .zip(weights.iter().map(|weight| weight * volume))
                .collect(),
        )
    };
    let fewest = match dim {
        2 => tabulated(Domain::Triangle, 1.0 / 2.0),
        3 => tabulated(Domain::Tetrahedron, 1.0 / 6.0),
        _ => None,
    };
    fewest.unwrap_or_else(|| collapsed_gauss(dim, degree))
}

/// A simplex is a stack of ever smaller ones of a dimension less. Their volume adds to the degree along the stack.
fn collapsed_gauss(dim: usize, degree: usize) -> Vec<(Point, f64)> {
    (0..dim).fold(vec![([0.0; 3], 1.0)], |layer, axis| {
        let (heights, weights) = gauss((degree + axis) / 2 + 1);
        let at_height = |(height, along): (f64, f64)| {
            let scale = (1.0 - height) / 2.0;
            layer.iter().map(move |&(point, weight): &(Point, f64)| {
                let mut point = point.map(|x| x * scale);
                point[axis] = height.midpoint(1.0);
                (point, weight * along / 2.0 * scale.powi(axis as i32))
            })
        };
        heights.into_iter().zip(weights).flat_map(at_height).collect()
    })
}
