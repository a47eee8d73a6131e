//! Lagrange polynomials: lⱼ(x) = ∏ₖ (x − xₖ) / (xⱼ − xₖ) over k ≠ j.

use std::f64::consts::PI;

use super::{Matrix, chebyshev_gauss};

/// The tables of lⱼ and of lⱼ′, with a row for each point and a column for each node.
pub(crate) fn lagrange_tables(nodes: &[f64], points: &[f64]) -> (Matrix, Matrix) {
    let table = |pick: fn((f64, f64)) -> f64| {
        Matrix::from_fn(points.len(), nodes.len(), |row, j| pick(value_and_slope(nodes, j, points[row])))
    };
    (table(|(value, _)| value), table(|(_, slope)| slope))
}

/// The coefficients `[k][j]` in lⱼ(x) = Σₖ cₖⱼ Uₖ(t / 2), where t = (x − centre) / unit and Uₖ are the Chebyshev
/// polynomials of the second kind. Their own Gauss rule is exact for it.
pub(crate) fn chebyshev_expansion(nodes: &[f64], centre: f64, unit: f64) -> Vec<f64> {
    let count = nodes.len();
    let angles: Vec<_> = (1..=count).map(|i| PI * i as f64 / (count + 1) as f64).collect();
    let scaled: Vec<_> = nodes.iter().map(|node| (node - centre) / unit).collect();
    let values =
        lagrange_tables(&scaled, &angles.iter().map(|angle| 2.0 * angle.cos()).collect::<Vec<_>>()).0;
    let coefficient = |k: usize, j: usize| {
        let terms = angles.iter().zip(values.values().chunks(count));
        terms.map(|(angle, row)| angle.sin() * ((k + 1) as f64 * angle).sin() * row[j]).sum::<f64>() * 2.0
            / (count + 1) as f64
    };
    Matrix::from_fn(count, count, coefficient).values().to_vec()
}

/// The coefficients `[k][j]` in lⱼ(x) = Σₖ cₖⱼ Tₖ(x), for nodes in [-1, 1]. The Chebyshev polynomials of the first kind
/// stay within ±1 there, so the sum of an interpolant's coefficients bounds it.
pub(crate) fn chebyshev_coefficients(nodes: &[f64]) -> Matrix {
    let (count, roots) = (nodes.len(), chebyshev_gauss(nodes.len()));
    let values = lagrange_tables(nodes, &roots).0;
    // A reduced angle keeps its digits.
    let at_root = |k: usize, i: usize| {
        (PI * (k * (2 * (count - i) - 1) % (4 * count)) as f64 / (2 * count) as f64).cos()
    };
    Matrix::from_fn(count, count, |k, j| {
        (0..count).map(|i| at_root(k, i) * values.at(i, j)).sum::<f64>() * if k == 0 { 1.0 } else { 2.0 }
            / count as f64
    })
}

/// The product rule, factor by factor. Nothing is divided by x − xₖ, so x may be a node.
fn value_and_slope(nodes: &[f64], j: usize, x: f64) -> (f64, f64) {
    // Mirrored entries take their factors in mirrored order, so that rounding keeps a table symmetric.
    let backwards = (nodes[j], x) > (0.0, 0.0);
    let order = (0..nodes.len()).map(|k| if backwards { nodes.len() - 1 - k } else { k });
    order.filter(|&k| k != j).fold((1.0, 0.0), |(value, slope), k| {
        let gap = nodes[j] - nodes[k];
        let factor = (x - nodes[k]) / gap;
        (value * factor, slope * factor + value / gap)
    })
}
