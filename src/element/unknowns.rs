//! The built-in elements' unknowns: values at nodes, or moments over edges, faces and the cell.
//!
//! An entity with the ascending vertices v₀, v₁, … has the tangents tᵢ = vᵢ − v₀, which map a unit simplex onto it. A
//! moment is the integral over that simplex of the field, along a direction, times an orthogonal polynomial.

use std::array::from_fn;

use crate::math::{
    Point, barycentric, cross, lattice, orthogonal_polynomials, simplex_nodes, simplex_quadrature,
    unit_lobatto,
};

/// A linear functional.
#[derive(Clone)]
pub(super) struct Unknown {
    pub vertices: Vec<usize>,
    /// Points, each with the weights of the field's components there.
    pub samples: Vec<(Point, [f64; 3])>,
}

impl Unknown {
    pub fn of(&self, field: impl Fn(Point) -> [f64; 3]) -> f64 {
        self.samples.iter().map(|&(point, weights)| dot(weights, field(point))).sum()
    }
}

/// Components without a weight may hold anything.
pub(super) fn dot(weights: [f64; 3], values: [f64; 3]) -> f64 {
    weights
        .iter()
        .zip(values)
        .filter(|&(&weight, _)| weight != 0.0)
        .map(|(weight, value)| weight * value)
        .sum()
}

pub(super) fn values(dim: usize, degree: usize) -> Vec<Unknown> {
    let unknown = |(index, node)| Unknown {
        vertices: nearby_vertices(&barycentric(dim, degree, index)),
        samples: vec![(node, [1.0, 0.0, 0.0])],
    };
    lattice(dim, degree).zip(simplex_nodes(dim, degree)).map(unknown).collect()
}

/// A prism's values, from its triangle's.
pub(super) fn extruded(triangle: &[Unknown], degree: usize) -> Vec<Unknown> {
    let layer = |(layer, z): (usize, f64)| {
        let ends = nearby_vertices(&[degree - layer, layer]);
        triangle.iter().map(move |Unknown { vertices, samples }| Unknown {
            vertices: ends
                .iter()
                .flat_map(|end| vertices.iter().map(move |vertex| 3 * end + vertex))
                .collect(),
            samples: samples.iter().map(|&([x, y, _], weights)| ([x, y, z], weights)).collect(),
        })
    };
    unit_lobatto(degree + 1).into_iter().enumerate().flat_map(layer).collect()
}

/// Nédélec's: along the tangents of the edges, the faces and the cell.
pub(super) fn tangential_moments(dim: usize, degree: usize) -> Vec<Unknown> {
    let on_entities =
        |entity_dim| moments(dim, entity_dim, degree.checked_sub(entity_dim), degree, <[_]>::to_vec);
    (1..=dim).flat_map(on_entities).collect()
}

/// Raviart and Thomas's: along the facets' normals, and along the axes in the cell.
pub(super) fn normal_moments(dim: usize, degree: usize) -> Vec<Unknown> {
    let normal = |tangents: &[Point]| vec![cross(tangents[0], *tangents.get(1).unwrap_or(&[0.0, 0.0, 1.0]))];
    [
        moments(dim, dim - 1, Some(degree - 1), degree, normal),
        moments(dim, dim, degree.checked_sub(2), degree, <[_]>::to_vec),
    ]
    .concat()
}

/// By entity, then by polynomial up to `test_degree`, then by direction.
fn moments(
    dim: usize,
    entity_dim: usize,
    test_degree: Option<usize>,
    field_degree: usize,
    directions: impl Fn(&[Point]) -> Vec<Point>,
) -> Vec<Unknown> {
    let Some(test_degree) = test_degree else { return Vec::new() };
    // Two degrees more than the element's own fields need, so that smooth ones are interpolated well.
    let rule = simplex_quadrature(entity_dim, test_degree + field_degree + 2);
    let tests: Vec<_> =
        rule.iter().map(|&(point, _)| orthogonal_polynomials(entity_dim, test_degree, point)).collect();
    let position = |vertex: usize| -> Point { from_fn(|axis| f64::from(vertex == axis + 1)) };
    let mut unknowns = Vec::new();
    for vertices in entities(dim, entity_dim) {
        let origin = position(vertices[0]);
        let tangents: Vec<Point> = vertices[1..]
            .iter()
            .map(|&vertex| from_fn(|axis| position(vertex)[axis] - origin[axis]))
            .collect();
        let place = |point: Point| {
            from_fn(|axis| {
                origin[axis] + tangents.iter().zip(point).map(|(tangent, s)| s * tangent[axis]).sum::<f64>()
            })
        };
        for test in 0..tests[0].len() {
            for direction in directions(&tangents) {
                let samples = rule.iter().zip(&tests).map(|(&(point, weight), tests)| {
                    (place(point), direction.map(|entry| entry * weight * tests[test].value))
                });
                unknowns.push(Unknown { vertices: vertices.clone(), samples: samples.collect() });
            }
        }
    }
    unknowns
}

/// Their vertices, in lexicographic order.
fn entities(dim: usize, entity_dim: usize) -> Vec<Vec<usize>> {
    let subsets = (0..2_usize << dim).filter(|subset| subset.count_ones() as usize == entity_dim + 1);
    let mut entities: Vec<Vec<_>> =
        subsets.map(|subset| (0..=dim).filter(|vertex| subset >> vertex & 1 == 1).collect()).collect();
    entities.sort();
    entities
}

/// Those with a share in a node. The one node of degree 0 is in the interior.
fn nearby_vertices(index: &[usize]) -> Vec<usize> {
    (0..index.len()).filter(|&vertex| index[vertex] > 0 || index.iter().all(|&entry| entry == 0)).collect()
}
