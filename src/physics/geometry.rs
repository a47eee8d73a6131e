//! Between the reference cell and space, at one point: ∇u = J⁻ᵀ ∇̂u, and a flux f comes back as w det J · J⁻¹ f.

use serde::Serialize;

use super::{Factors, Number, Op};
use crate::math::algebra::{
    Arithmetic, Matrix, Vector, adjugate, column, dot, each, scaled, times, transposed_times,
};

pub(crate) const MAX_FACTORS: usize = 10;

/// How an operator holds its mesh. Each form serves all that the earlier ones do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GeometryForm {
    /// One Jacobian for each element: the elements are parallelepipeds.
    Affine,
    /// The Jacobian is computed at each point from the element's corners. In 2D that is bilinear.
    Trilinear,
    /// Factors are stored for each point: the elements are curved.
    Stored,
}

impl GeometryForm {
    pub(crate) const ALL: [Self; 3] = [Self::Affine, Self::Trilinear, Self::Stored];

    /// In kernels' names.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Affine => "affine",
            Self::Trilinear => "trilinear",
            Self::Stored => "stored",
        }
    }

    /// The monomials of the element's map whose coefficients it keeps, as a bit for each axis.
    #[inline(always)]
    pub(crate) fn modes(self, dim: usize) -> &'static [usize] {
        let all: &[_] = [&[1][..], &[1, 2, 3], &[1, 2, 4, 3, 5, 6, 7]][dim - 1];
        match self {
            Self::Affine => &all[..dim],
            Self::Trilinear => all,
            Self::Stored => &[],
        }
    }

    /// The values that it keeps for each element, or if it is stored for each point.
    #[inline(always)]
    pub(crate) fn len(self, factors: Factors, dim: usize) -> usize {
        if self == Self::Stored { factors.len(dim) } else { self.modes(dim).len() * dim }
    }
}

/// The geometry at a point.
pub(crate) struct Frame<N, const D: usize> {
    pub volume: N,
    matrix: Matrix<D, N>,
    /// What the matrix's products are multiplied by on the way to the physics, and back.
    scales: [N; 2],
    route: Route,
}

#[derive(Clone, Copy, PartialEq)]
enum Route {
    /// The transposed matrix on the way in, and the matrix on the way back.
    Around,
    /// Both on the way in.
    BothFirst,
    /// The matrix is their product.
    Product,
}

impl<N: Number, const D: usize> Frame<N, D> {
    /// `values` are the form's, and `place` counts from the middle of the element.
    #[inline(always)]
    pub fn new(form: GeometryForm, factors: Factors, values: &[N], place: Vector<D, N>, weight: N) -> Self {
        match form {
            GeometryForm::Stored => Self::from_factors(factors, values, N::from(1.0)),
            GeometryForm::Affine => {
                Self::from_factors(factors, &Self::affine_factors(factors, values), weight)
            }
            GeometryForm::Trilinear if factors == Factors::Volume => {
                Self::trilinear_volume(values, place, weight)
            }
            GeometryForm::Trilinear => Self::trilinear(factors, values, place, weight),
        }
    }

    /// All but the weight is the same throughout the element, so a thread works it out once.
    #[inline(always)]
    pub fn affine_factors(factors: Factors, values: &[N]) -> [N; MAX_FACTORS] {
        let (mut stored, one) = ([N::from(1.0); MAX_FACTORS], N::from(1.0));
        store_factors(factors, &each!(|row| each!(|col| values[col * D + row])), one, &mut stored);
        stored
    }

    #[inline(always)]
    pub fn trilinear_volume(values: &[N], place: Vector<D, N>, weight: N) -> Self {
        let determinant = JacobianLine::through(values, place).determinant(place[D - 1]);
        Self::from_factors(Factors::Volume, &[determinant], weight)
    }

    #[inline(always)]
    pub fn trilinear(factors: Factors, values: &[N], place: Vector<D, N>, weight: N) -> Self {
        let jacobian = JacobianLine::through(values, place).at(place[D - 1]);
        let (matrix, determinant) = adjugate_and_determinant(&jacobian);
        let inverse = normal_recip(determinant);
        let (scales, route) = match factors {
            Factors::InverseAndVolume => ([inverse, weight], Route::Around),
            _ => ([weight * inverse, N::from(1.0)], Route::BothFirst),
        };
        Self { volume: weight * determinant, matrix, scales, route }
    }

    #[inline(always)]
    pub fn from_factors(factors: Factors, values: &[N], weight: N) -> Self {
        let (one, volume) = (N::from(1.0), weight * values[factors.len(D) - 1]);
        let (matrix, scales, route) = match factors {
            Factors::Volume => ([[one; D]; D], [one; 2], Route::Product),
            Factors::InverseAndVolume => {
                (each!(|row| each!(|col| values[row * D + col])), [one, volume], Route::Around)
            }
            _ => (each!(|row| each!(|col| values[in_triangle(row, col)])), [weight, one], Route::Product),
        };
        Self { volume, matrix, scales, route }
    }

    /// What the physics gets as the gradient.
    #[inline(always)]
    pub fn inward(&self, derivatives: Vector<D, N>) -> Vector<D, N> {
        let product = transposed_times(&self.matrix, derivatives);
        // Scaling between the two products keeps tiny elements from underflowing.
        let gradient = each!(|dir| product[dir] * self.scales[0]);
        if self.route == Route::BothFirst { times(&self.matrix, gradient) } else { gradient }
    }

    /// What its flux gives the reference derivatives of the test functions.
    #[inline(always)]
    pub fn outward(&self, flux: Vector<D, N>) -> Vector<D, N> {
        if self.route == Route::Around {
            times(&self.matrix, each!(|dir| flux[dir] * self.scales[1]))
        } else {
            flux
        }
    }
}

/// Gives the determinant.
#[inline(always)]
pub(crate) fn store_factors<N: Number, const D: usize>(
    factors: Factors,
    jacobian: &Matrix<D, N>,
    weight: N,
    stored: &mut [N],
) -> N {
    let (adjugate, determinant) = adjugate_and_determinant(jacobian);
    let inverse = scaled(&adjugate, normal_recip(determinant));
    // Where there is no volume, the metric takes its place.
    stored[factors.len(D) - 1] = weight * determinant;
    for row in 0..D {
        for col in 0..D {
            match factors {
                Factors::InverseAndVolume => stored[row * D + col] = inverse[row][col],
                Factors::Metric | Factors::MetricAndVolume if col <= row => {
                    stored[in_triangle(row, col)] = weight * dot(adjugate[row], inverse[col]);
                }
                _ => {}
            }
        }
    }
    determinant
}

/// The Jacobian along a line in the last direction. The points of a line share it, so a thread works it out once.
struct JacobianLine<N, const D: usize> {
    middle: Matrix<D, N>,
    /// Of all columns but the last, which is constant.
    slope: Matrix<D, N>,
}

impl<N: Number, const D: usize> JacobianLine<N, D> {
    /// From the coefficients `[mode][coordinate]`.
    #[inline(always)]
    fn through(coefficients: &[N], place: Vector<D, N>) -> Self {
        let mut modes = [[coefficients[0]; D]; 8];
        for (index, &mode) in GeometryForm::Trilinear.modes(D).iter().enumerate() {
            modes[mode] = each!(|row| coefficients[index * D + row]);
        }
        let last = 1 << (D - 1);
        Self {
            middle: each!(|row| each!(|dir| Self::sum(&modes, place, row, 1 << dir))),
            slope: each!(|row| each!(|dir| Self::sum(&modes, place, row, 1 << dir | last))),
        }
    }

    /// The coefficient of one monomial, once the other axes across the line are set to the place.
    #[inline(always)]
    fn sum(modes: &[Vector<D, N>; 8], place: Vector<D, N>, row: usize, own: usize) -> N {
        let is_across = |axis: usize| axis + 1 < D && own >> axis & 1 == 0;
        let mut sums = [modes[own][row], modes[own | 2][row]];
        if is_across(0) {
            sums = [
                sums[0].plus_product(modes[own | 1][row], place[0]),
                sums[1].plus_product(modes[own | 3][row], place[0]),
            ];
        }
        if is_across(1) { sums[0].plus_product(sums[1], place[1]) } else { sums[0] }
    }

    #[inline(always)]
    fn at(&self, along: N) -> Matrix<D, N> {
        let Self { middle, slope } = self;
        each!(|row| each!(|dir| if dir + 1 < D {
            middle[row][dir].plus_product(slope[row][dir], along)
        } else {
            middle[row][dir]
        }))
    }

    /// As a polynomial, which leaves each point two operations.
    #[inline(always)]
    fn determinant(&self, along: N) -> N {
        let Self { middle, slope } = self;
        // The adjugate's first row does not depend on the first column.
        let mixed = each!(|row| each!(|dir| if dir + 1 < D { slope[row][dir] } else { middle[row][dir] }));
        let (normal, its_slope) = (adjugate(middle, N::from(1.0)).0[0], adjugate(&mixed, N::from(1.0)).0[0]);
        let (first, growth) = (column(middle, 0), column(slope, 0));
        let linear = match D {
            1 => return first[0],
            2 => dot(normal, growth),
            _ => (dot(normal, growth) + dot(its_slope, first)).plus_product(dot(its_slope, growth), along),
        };
        dot(normal, first).plus_product(linear, along)
    }
}

/// It expands along the last column, which is the same for all points of a line.
#[inline(always)]
fn adjugate_and_determinant<N: Number, const D: usize>(jacobian: &Matrix<D, N>) -> (Matrix<D, N>, N) {
    let adjugate = adjugate(jacobian, N::from(1.0)).0;
    (adjugate, dot(adjugate[D - 1], column(jacobian, D - 1)))
}

/// Of a determinant that has been checked, which spares the GPU a branch.
#[inline(always)]
fn normal_recip<N: Number>(value: N) -> N {
    N::operate(Op::NormalRecip, [value; 3])
}

#[inline(always)]
fn in_triangle(row: usize, col: usize) -> usize {
    row.max(col) * (row.max(col) + 1) / 2 + row.min(col)
}
