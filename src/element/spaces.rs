//! Function spaces, their derivatives, and the polynomials that the built-in elements have in them.

use std::array::from_fn;

use crate::math::{Jet, Point, cross, lattice, orthogonal_polynomials};

/// A vector at one point. A scalar is its first entry.
pub(super) type Field = [Jet; 3];

/// The space of a non-tensor basis, which sets what its tables hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Space {
    /// Scalars, with a gradient.
    H1,
    /// Vectors, with a divergence.
    HDiv,
    /// Vectors, with a curl. In 2D that is a scalar.
    HCurl,
}

impl Space {
    /// How many numbers a function's value has at a point, and how many its derivative.
    pub fn q_comps(self, dim: usize) -> [usize; 2] {
        match self {
            Self::H1 => [1, dim],
            Self::HDiv => [dim, 1],
            Self::HCurl => [dim, if dim == 3 { 3 } else { 1 }],
        }
    }

    /// The name in manifests and on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::H1 => "h1",
            Self::HDiv => "hdiv",
            Self::HCurl => "hcurl",
        }
    }

    /// `grad`, `div` or `curl`.
    pub fn derivative_name(self) -> &'static str {
        match self {
            Self::H1 => "grad",
            Self::HDiv => "div",
            Self::HCurl => "curl",
        }
    }

    pub(super) fn derivative(self, dim: usize, field: &Field) -> [f64; 3] {
        let curl = |axis: usize| {
            field[(axis + 2) % 3].slope[(axis + 1) % 3] - field[(axis + 1) % 3].slope[(axis + 2) % 3]
        };
        match self {
            Self::H1 => field[0].slope,
            Self::HDiv => [(0..dim).map(|axis| field[axis].slope[axis]).sum(), 0.0, 0.0],
            Self::HCurl if dim == 2 => [curl(2), 0.0, 0.0],
            Self::HCurl => from_fn(curl),
        }
    }

    /// A basis of the element's polynomials on the simplex. For degree k, that is Pₖ in H1. The others have all vectors
    /// of Pₖ₋₁, and x times (H(div)) or cross (H(curl)) those of degree k − 1.
    pub(super) fn spanning_set(self, dim: usize, degree: usize, point: Point) -> Vec<Field> {
        let along = |axis: usize, jet: Jet| from_fn(|comp| if comp == axis { jet } else { Jet::default() });
        if self == Self::H1 {
            return orthogonal_polynomials(dim, degree, point).into_iter().map(|jet| along(0, jet)).collect();
        }
        // Any origin gives the same space. The centroid gives the best conditioned basis.
        let centre = Jet::constant(1.0 / (dim + 1) as f64);
        let x: Field =
            from_fn(|axis| if axis < dim { Jet::coordinates(point)[axis] - centre } else { Jet::default() });
        let mut fields = Vec::new();
        for (index, jet) in lattice(dim, degree - 1).zip(orthogonal_polynomials(dim, degree - 1, point)) {
            fields.extend((0..dim).map(|axis| along(axis, jet)));
            if index.iter().sum::<usize>() < degree - 1 {
                continue;
            }
            if self == Self::HDiv {
                fields.push(x.map(|x| x * jet));
            } else {
                // As x × x = 0, polynomials along z that have a factor z would add nothing.
                let axes = (0..3).filter(|&axis| if axis == 2 { index[2] == 0 } else { dim == 3 });
                fields.extend(axes.map(|axis| cross(x, along(axis, jet))));
            }
        }
        fields
    }
}
