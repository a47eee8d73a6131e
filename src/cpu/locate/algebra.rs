//! Vectors and square matrices of up to three rows. Their entries are numbers, or SIMD lanes of them, which are fast
//! only if everything is inlined.

use std::ops::{Add, Div, Mul, Neg, Sub};

pub(super) type Vector<const D: usize, N = f64> = [N; D];
/// By rows.
pub(super) type Matrix<const D: usize, N = f64> = [[N; D]; D];

pub(super) trait Number:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
}

impl<N: Copy + Add<Output = N> + Sub<Output = N> + Mul<Output = N> + Div<Output = N> + Neg<Output = N>> Number
    for N
{
}

/// As `std::array::from_fn` for D entries, but with no closure that might not be inlined.
macro_rules! each {
    (|$k:ident| $entry:expr) => {{
        let $k = 0_usize;
        let mut entries = [$entry; D];
        #[allow(clippy::needless_range_loop)]
        for $k in 1..D {
            entries[$k] = $entry;
        }
        entries
    }};
}
pub(super) use each;

#[inline(always)]
pub(super) fn dot<const D: usize, N: Number>(a: Vector<D, N>, b: Vector<D, N>) -> N {
    let mut sum = a[0] * b[0];
    for k in 1..D {
        sum = sum + a[k] * b[k];
    }
    sum
}

#[inline(always)]
pub(super) fn minus<const D: usize, N: Number>(a: Vector<D, N>, b: Vector<D, N>) -> Vector<D, N> {
    each!(|k| a[k] - b[k])
}

/// a + factor × b.
#[inline(always)]
pub(super) fn plus_times<const D: usize, N: Number>(
    a: Vector<D, N>,
    factor: N,
    b: Vector<D, N>,
) -> Vector<D, N> {
    each!(|k| a[k] + factor * b[k])
}

#[inline(always)]
pub(super) fn times<const D: usize, N: Number>(matrix: &Matrix<D, N>, a: Vector<D, N>) -> Vector<D, N> {
    each!(|row| dot(matrix[row], a))
}

#[inline(always)]
pub(super) fn column<const D: usize, N: Number>(matrix: &Matrix<D, N>, index: usize) -> Vector<D, N> {
    each!(|row| matrix[row][index])
}

#[inline(always)]
pub(super) fn scaled<const D: usize, N: Number>(matrix: &Matrix<D, N>, factor: N) -> Matrix<D, N> {
    each!(|row| each!(|col| factor * matrix[row][col]))
}

/// With the determinant.
#[inline(always)]
pub(super) fn invert<const D: usize, N: Number>(m: &Matrix<D, N>, one: N) -> (Matrix<D, N>, N) {
    let adjugate: Matrix<D, N> = each!(|i| each!(|j| {
        let (i1, i2, j1, j2) = ((i + 1) % D, (i + 2) % D, (j + 1) % D, (j + 2) % D);
        match D {
            1 => one,
            2 if i == j => m[j1][i1],
            2 => -m[j1][i1],
            _ => m[j1][i1] * m[j2][i2] - m[j1][i2] * m[j2][i1],
        }
    }));
    let determinant = dot(adjugate[0], column(m, 0));
    (scaled(&adjugate, one / determinant), determinant)
}

pub(super) fn length<const D: usize>(a: Vector<D>) -> f64 {
    dot(a, a).sqrt()
}

pub(super) fn largest<const D: usize>(a: Vector<D>) -> f64 {
    (1..D).fold(a[0].abs(), |most, k| if a[k].abs() > most { a[k].abs() } else { most })
}

/// It bounds the length, and cannot overflow on the way.
pub(super) fn total<const D: usize>(a: Vector<D>) -> f64 {
    a.iter().map(|entry| entry.abs()).sum()
}

pub(super) fn is_finite<const D: usize>(a: Vector<D>) -> bool {
    a.iter().all(|entry| entry.is_finite())
}

pub(super) fn diagonal<const D: usize>(value: f64) -> Matrix<D> {
    each!(|row| each!(|col| if row == col { value } else { 0.0 }))
}
