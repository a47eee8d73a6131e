//! Lagrange polynomials: lⱼ(x) = ∏ₖ (x − xₖ) / (xⱼ − xₖ) over k ≠ j.

use super::Matrix;

/// The tables of lⱼ and of lⱼ′, with a row for each point and a column for each node.
pub(crate) fn lagrange_tables(nodes: &[f64], points: &[f64]) -> (Matrix, Matrix) {
    let table = |pick: fn((f64, f64)) -> f64| {
        Matrix::from_fn(points.len(), nodes.len(), |row, j| pick(value_and_slope(nodes, j, points[row])))
    };
    (table(|(value, _)| value), table(|(_, slope)| slope))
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
