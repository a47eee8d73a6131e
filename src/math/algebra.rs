//! Vectors and square matrices of up to three rows. Their entries are numbers, or SIMD lanes of them, which are fast
//! only if everything is inlined.

use std::ops::{Add, Div, Mul, Neg, Sub};

pub(crate) type Vector<const D: usize, N = f64> = [N; D];
/// By rows.
pub(crate) type Matrix<const D: usize, N = f64> = [[N; D]; D];

/// `Kind` only keeps apart the implementations for whole families of types.
pub(crate) trait Arithmetic<Kind>:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    #[inline(always)]
    fn plus_product(self, a: Self, b: Self) -> Self {
        self + a * b
    }

    #[inline(always)]
    fn minus_product(self, a: Self, b: Self) -> Self {
        self - a * b
    }
}

/// As `std::array::from_fn` for D entries, but with no closure that might not be inlined.
macro_rules! each {
    (|$k:ident| $entry:expr) => {{
        let $k = 0_usize;
        let mut entries = [$entry; D];
        #[allow(clippy::needless_range_loop, clippy::reversed_empty_ranges)]
        for $k in 1..D {
            entries[$k] = $entry;
        }
        entries
    }};
}
pub(crate) use each;

/// Evaluates the body with a dimension from 1 to 3 as the constant that is named.
macro_rules! with_dim {
    ($dim:expr, $name:ident => $body:expr) => {
        match $dim {
            1 => {
                const $name: usize = 1;
                $body
            }
            2 => {
                const $name: usize = 2;
                $body
            }
            _ => {
                const $name: usize = 3;
                $body
            }
        }
    };
}
pub(crate) use with_dim;

#[inline(always)]
pub(crate) fn dot<const D: usize, Kind, N: Arithmetic<Kind>>(a: Vector<D, N>, b: Vector<D, N>) -> N {
    let mut sum = a[0] * b[0];
    for k in 1..D {
        sum = sum.plus_product(a[k], b[k]);
    }
    sum
}

#[inline(always)]
pub(crate) fn minus<const D: usize, Kind, N: Arithmetic<Kind>>(
    a: Vector<D, N>,
    b: Vector<D, N>,
) -> Vector<D, N> {
    each!(|k| a[k] - b[k])
}

/// a + factor × b.
#[inline(always)]
pub(crate) fn plus_times<const D: usize, Kind, N: Arithmetic<Kind>>(
    a: Vector<D, N>,
    factor: N,
    b: Vector<D, N>,
) -> Vector<D, N> {
    each!(|k| a[k].plus_product(factor, b[k]))
}

#[inline(always)]
pub(crate) fn times<const D: usize, Kind, N: Arithmetic<Kind>>(
    matrix: &Matrix<D, N>,
    a: Vector<D, N>,
) -> Vector<D, N> {
    each!(|row| dot(matrix[row], a))
}

#[inline(always)]
pub(crate) fn transposed_times<const D: usize, Kind, N: Arithmetic<Kind>>(
    matrix: &Matrix<D, N>,
    a: Vector<D, N>,
) -> Vector<D, N> {
    each!(|col| dot(column(matrix, col), a))
}

#[inline(always)]
pub(crate) fn column<const D: usize, Kind, N: Arithmetic<Kind>>(
    matrix: &Matrix<D, N>,
    index: usize,
) -> Vector<D, N> {
    each!(|row| matrix[row][index])
}

#[inline(always)]
pub(crate) fn scaled<const D: usize, Kind, N: Arithmetic<Kind>>(
    matrix: &Matrix<D, N>,
    factor: N,
) -> Matrix<D, N> {
    each!(|row| each!(|col| factor * matrix[row][col]))
}

/// With the determinant.
#[inline(always)]
pub(crate) fn invert<const D: usize, Kind, N: Arithmetic<Kind>>(
    m: &Matrix<D, N>,
    one: N,
) -> (Matrix<D, N>, N) {
    let (adjugate, determinant) = adjugate(m, one);
    (scaled(&adjugate, one / determinant), determinant)
}

/// With the determinant.
#[inline(always)]
pub(crate) fn adjugate<const D: usize, Kind, N: Arithmetic<Kind>>(
    m: &Matrix<D, N>,
    one: N,
) -> (Matrix<D, N>, N) {
    let adjugate: Matrix<D, N> = each!(|i| each!(|j| {
        let (i1, i2, j1, j2) = ((i + 1) % D, (i + 2) % D, (j + 1) % D, (j + 2) % D);
        match D {
            1 => one,
            2 if i == j => m[j1][i1],
            2 => -m[j1][i1],
            _ => (m[j1][i1] * m[j2][i2]).minus_product(m[j1][i2], m[j2][i1]),
        }
    }));
    (adjugate, dot(adjugate[0], column(m, 0)))
}

pub(crate) fn length<const D: usize>(a: Vector<D>) -> f64 {
    dot(a, a).sqrt()
}

pub(crate) fn largest<const D: usize>(a: Vector<D>) -> f64 {
    (1..D).fold(a[0].abs(), |most, k| if a[k].abs() > most { a[k].abs() } else { most })
}

/// It bounds the length, and cannot overflow on the way.
pub(crate) fn total<const D: usize>(a: Vector<D>) -> f64 {
    a.iter().map(|entry| entry.abs()).sum()
}

pub(crate) fn is_finite<const D: usize>(a: Vector<D>) -> bool {
    a.iter().all(|entry| entry.is_finite())
}

pub(crate) fn diagonal<const D: usize>(value: f64) -> Matrix<D> {
    each!(|row| each!(|col| if row == col { value } else { 0.0 }))
}
