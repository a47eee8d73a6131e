//! Nodes and polynomials on the unit simplex of 0 to 3 dimensions. Coordinates that it lacks are 0.

use std::ops::{Mul, Sub};

use super::{Jet, unit_lobatto};

pub(crate) type Point = [f64; 3];

/// The multi-indices (a, b, c) with a + b + c ≤ degree, where a is the fastest. Nodes and polynomials come in this order.
pub(crate) fn lattice(dim: usize, degree: usize) -> impl Iterator<Item = [usize; 3]> + Clone {
    let up_to = move |axis: usize, used: usize| 0..=if axis < dim { degree - used } else { 0 };
    up_to(2, 0).flat_map(move |c| up_to(1, c).flat_map(move |b| up_to(0, b + c).map(move |a| [a, b, c])))
}

/// A multi-index with the entry of the origin's barycentric coordinate in front.
pub(crate) fn barycentric(dim: usize, degree: usize, index: [usize; 3]) -> Vec<usize> {
    [degree - index.iter().sum::<usize>()].into_iter().chain(index).take(dim + 1).collect()
}

/// The origin's coordinate comes first.
pub(super) fn from_barycentric(coordinates: &[f64]) -> Point {
    std::array::from_fn(|axis| coordinates.get(axis + 1).copied().unwrap_or(0.0))
}

/// The nodes of Isaac's "Recursive, parameter-free, explicitly defined interpolation nodes for simplices". Each face
/// has the nodes of its own dimension, and each edge the Lobatto nodes.
pub(crate) fn simplex_nodes(dim: usize, degree: usize) -> Vec<Point> {
    let edges: Vec<_> = (1..=degree + 1).map(unit_lobatto).collect();
    let node = |index| from_barycentric(&recursive_node(&barycentric(dim, degree, index), &edges));
    lattice(dim, degree).map(node).collect()
}

/// In barycentric coordinates: a weighted mean of the nodes that the index has on each facet.
fn recursive_node(index: &[usize], edges: &[Vec<f64>]) -> Vec<f64> {
    if index.len() == 1 {
        return vec![1.0];
    }
    let (degree, mut sums, mut total) = (index.iter().sum::<usize>(), vec![0.0; index.len()], 0.0);
    for opposite in 0..index.len() {
        let mut on_facet = recursive_node(&[&index[..opposite], &index[opposite + 1..]].concat(), edges);
        on_facet.insert(opposite, 0.0);
        let weight = edges[degree][degree - index[opposite]];
        sums.iter_mut().zip(on_facet).for_each(|(sum, coordinate)| *sum += weight * coordinate);
        total += weight;
    }
    sums.iter().map(|sum| sum / total).collect()
}

/// Dubiner's orthogonal polynomials, each with a mean square of 1. That of (a, b, c) has the degree a + b + c.
pub(crate) fn orthogonal_polynomials(dim: usize, degree: usize, point: Point) -> Vec<Jet> {
    let coordinates = Jet::coordinates(point);
    let polynomial = |index: [usize; 3]| {
        (0..dim).fold(Jet::constant(1.0), |product, axis| {
            let width = coordinates[axis + 1..dim].iter().fold(Jet::constant(1.0), |rest, &x| rest - x);
            let alpha = 2 * index[..axis].iter().sum::<usize>() + axis;
            let scale = ((2 * index[axis] + alpha + 1) as f64 / (axis + 1) as f64).sqrt();
            product * jacobi(index[axis], alpha as f64, coordinates[axis] * 2.0 - width, width) * scale
        })
    };
    lattice(dim, degree).map(polynomial).collect()
}

/// sⁿ Pₙ(t / s) for the Jacobi weight (1 − x)^α. The recurrence does not divide by s, which vanishes at a vertex.
fn jacobi(n: usize, alpha: f64, t: Jet, s: Jet) -> Jet {
    let (mut value, mut next) = (Jet::constant(1.0), (t * (alpha + 2.0) + s * alpha) * 0.5);
    for m in (2..n + 2).map(|m| m as f64) {
        let c = 2.0 * m + alpha;
        let ahead = (t * (c * (c - 2.0)) + s * alpha.powi(2)) * next * (c - 1.0)
            - s * s * value * (2.0 * (m + alpha - 1.0) * (m - 1.0) * c);
        (value, next) = (next, ahead * (0.5 / (m * (m + alpha) * (c - 2.0))));
    }
    value
}

pub(crate) fn cross<T: Copy + Mul<Output = T> + Sub<Output = T>>(a: [T; 3], b: [T; 3]) -> [T; 3] {
    std::array::from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
}
