//! A 1D table times every line of a tile.
//!
//! A line is read into registers. If the table is symmetric, the line is then *folded* into the sums and the differences of
//! its mirrored values. One row of the table takes each half, and two outputs follow from the results.

use super::contraction::{contract, inlined, with_const};
use super::lookahead::Lookahead;
use super::simd::Vector;
use crate::math::{Matrix, Parity};
use crate::spec::Scalar;

/// The sizes of `input[outer][cols][inner]` and `output[outer][rows][inner]`, which hold vectors.
#[derive(Clone, Copy)]
pub(super) struct Lines {
    pub outer: usize,
    pub inner: usize,
    pub adds: bool,
}

pub(super) struct Table<T> {
    pub rows: usize,
    pub cols: usize,
    parity: Option<Parity>,
    /// If it has a parity, the first half of the rows, for folded lines.
    entries: Vec<T>,
    routine: Routine<T>,
}

pub(super) type Routine<T> = unsafe fn(&Table<T>, Lines, *const T, *mut T, &mut Lookahead);
/// From the rows, the columns and the parity.
pub(super) type Select<T> = fn(usize, usize, Option<Parity>) -> Routine<T>;

impl<T: Scalar> Table<T> {
    /// The matrix may lack that parity.
    pub fn new(matrix: &Matrix, parity: Parity, select: Select<T>) -> Self {
        let (rows, cols) = (matrix.values().len() / matrix.cols(), matrix.cols());
        let parity = (rows.min(cols) > 1 && matrix.has_parity(parity)).then_some(parity);
        // A line's second half is held backwards, so that mirrored values have the same place in their halves.
        let entry = |row: usize, col: usize| {
            let (k, is_far) = col.checked_sub(cols.div_ceil(2)).map_or((col, false), |k| (k, true));
            let (near, far) = (matrix.at(row, k), matrix.at(row, cols - 1 - k));
            match (parity, is_far) {
                (None, false) => near,
                (None, true) => far,
                (Some(_), false) => near.midpoint(far),
                (Some(_), true) => near.midpoint(-far),
            }
        };
        let kept = Matrix::from_fn(if parity.is_some() { rows.div_ceil(2) } else { rows }, cols, entry);
        let entries = kept.values().iter().copied().map(T::from_f64).collect();
        Self { rows, cols, parity, entries, routine: select(rows, cols, parity) }
    }

    /// The arrays must have room for the lines, and be apart.
    pub unsafe fn apply(&self, lines: Lines, input: *const T, output: *mut T, ahead: &mut Lookahead) {
        // SAFETY: the routine is this table's.
        unsafe { (self.routine)(self, lines, input, output, ahead) }
    }
}

/// The usual shapes have their rows and parity as constants too.
pub(super) fn select<V: Vector>(rows: usize, cols: usize, parity: Option<Parity>) -> Routine<V::Scalar> {
    macro_rules! fixed {
        ($rows:expr) => {
            with_const!(cols, K in [2, 3, 4, 5, 6, 7, 8, 9, 10, 11] => match parity {
                Some(Parity::Even) => return multiply::<V, K, { $rows }, false>,
                Some(Parity::Odd) => return multiply::<V, K, { $rows }, true>,
                None => {}
            }, else {})
        };
    }
    if V::IS_COMMON {
        match rows.checked_signed_diff(cols) {
            Some(-1) => fixed!(K - 1),
            Some(0) => fixed!(K),
            Some(1) => fixed!(K + 1),
            _ => {}
        }
    }
    with_const!(
        cols,
        K in [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32]
            => multiply::<V, K, 0, false>,
        else unreachable!("the shape is valid")
    )
}

/// For lines of K values. With no ROWS, the table gives them and the parity.
unsafe fn multiply<V: Vector, const K: usize, const ROWS: usize, const IS_ODD: bool>(
    table: &Table<V::Scalar>,
    Lines { outer, inner, adds }: Lines,
    input: *const V::Scalar,
    output: *mut V::Scalar,
    ahead: &mut Lookahead,
) {
    // SAFETY: the caller vouches for the arrays, and the table has K entries for each row that is read.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let (rows, is_folded, is_odd) = match ROWS {
                0 => (table.rows, table.parity.is_some(), table.parity == Some(Parity::Odd)),
                _ => (ROWS, true, IS_ODD),
            };
            let (entries, stride, mut ahead) = (table.entries.as_ptr(), inner * V::LEN, ahead.stepper());
            let put = inlined!(
                |to: *mut V::Scalar, value: V| if adds { V::load(to) + value } else { value }.store(to)
            );
            let (mut from, mut to) = (input, output);
            for _ in 0..outer {
                for _ in 0..inner {
                    let mut line = [V::zero(); K];
                    for k in 0..K.div_ceil(2) {
                        let near = V::load(from.add(k * stride));
                        line[k] = near;
                        if k < K / 2 {
                            let far = V::load(from.add((K - 1 - k) * stride));
                            (line[k], line[K.div_ceil(2) + k]) =
                                if is_folded { (near + far, near - far) } else { (near, far) };
                        }
                    }
                    let part = inlined!(|row: usize, first: usize, len: usize| {
                        let entry = inlined!(|_, k| V::splat(*entries.add(row * K + first + k)));
                        if len == 0 {
                            V::zero()
                        } else {
                            contract::<V, 1, 1>(len, entry, inlined!(|k, _| line[first + k]))[0][0]
                        }
                    });
                    let sums = inlined!(|row| part(row, 0, K.div_ceil(2)));
                    let differences = inlined!(|row| part(row, K.div_ceil(2), K / 2));
                    for row in 0..if is_folded { rows / 2 } else { rows } {
                        let (even, odd) = (sums(row), differences(row));
                        put(to.add(row * stride), even + odd);
                        if is_folded {
                            put(
                                to.add((rows - 1 - row) * stride),
                                if is_odd { odd - even } else { even - odd },
                            );
                        }
                    }
                    if is_folded && rows % 2 == 1 {
                        put(
                            to.add(rows / 2 * stride),
                            if is_odd { differences(rows / 2) } else { sums(rows / 2) },
                        );
                    }
                    (from, to) = (from.add(V::LEN), to.add(V::LEN));
                    ahead.step();
                }
                (from, to) = (from.add((K - 1) * stride), to.add((rows - 1) * stride));
            }
        },
    );
}
