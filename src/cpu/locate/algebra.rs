//! Vectors and square matrices of up to three rows.

use std::array::from_fn;

pub(super) type Vector<const D: usize> = [f64; D];
/// By rows.
pub(super) type Matrix<const D: usize> = [[f64; D]; D];

pub(super) fn dot<const D: usize>(a: Vector<D>, b: Vector<D>) -> f64 {
    (1..D).fold(a[0] * b[0], |sum, k| sum + a[k] * b[k])
}

pub(super) fn minus<const D: usize>(a: Vector<D>, b: Vector<D>) -> Vector<D> {
    from_fn(|k| a[k] - b[k])
}

/// a + factor × b.
pub(super) fn plus_times<const D: usize>(a: Vector<D>, factor: f64, b: Vector<D>) -> Vector<D> {
    from_fn(|k| a[k] + factor * b[k])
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

/// Into the reference cell. NaN becomes −1.
pub(super) fn clamped<const D: usize>(a: Vector<D>) -> Vector<D> {
    a.map(|entry| if entry > 1.0 { 1.0 } else { if entry > -1.0 { entry } else { -1.0 } })
}

pub(super) fn times<const D: usize>(matrix: &Matrix<D>, a: Vector<D>) -> Vector<D> {
    from_fn(|row| dot(matrix[row], a))
}

pub(super) fn column<const D: usize>(matrix: &Matrix<D>, index: usize) -> Vector<D> {
    from_fn(|row| matrix[row][index])
}

pub(super) fn scaled<const D: usize>(matrix: &Matrix<D>, factor: f64) -> Matrix<D> {
    from_fn(|row| from_fn(|col| factor * matrix[row][col]))
}

pub(super) fn diagonal<const D: usize>(value: f64) -> Matrix<D> {
    from_fn(|row| from_fn(|col| if row == col { value } else { 0.0 }))
}

/// With the determinant.
#[inline]
pub(super) fn invert<const D: usize>(matrix: &Matrix<D>) -> (Matrix<D>, f64) {
    let at = |row: usize, col: usize| matrix[row % D][col % D];
    let adjugate: Matrix<D> = from_fn(|i| {
        from_fn(|j| match D {
            1 => 1.0,
            2 => at(j + 1, i + 1) * if i == j { 1.0 } else { -1.0 },
            _ => at(j + 1, i + 1) * at(j + 2, i + 2) - at(j + 1, i + 2) * at(j + 2, i + 1),
        })
    });
    let determinant = dot(adjugate[0], column(matrix, 0));
    (scaled(&adjugate, 1.0 / determinant), determinant)
}
