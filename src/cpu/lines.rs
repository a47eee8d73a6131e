//! A 1D table times every line of a tile.
//!
//! A line is read from both ends. If the table is symmetric, each pair of mirrored values is *folded* into its sum and its
//! difference. Half of a row then takes the sums and half the differences, and two outputs follow from the two results.

use super::contraction::{add_terms, inlined, with_const};
use super::lookahead::Lookahead;
use super::scratch::Aligned;
use super::simd::{Lanes, MAX_LANES};
use crate::math::{Matrix, Parity};
use crate::spec::Scalar;

/// The most rows whose two results fit the registers.
const MAX_BLOCK: usize = 6;

/// The sizes of `input[outer][cols][inner]` and `output[outer][rows][inner]`. The lanes run along `inner`.
///
/// Its last vector may overlap the one before it. If it is shorter than one, each output *spills* into the next, which is
/// written later, and the last passes the end. That needs [`Matrices::can_spill`], and no adding.
#[derive(Clone, Copy)]
pub(super) struct Lines {
    pub outer: usize,
    pub inner: usize,
    pub adds: bool,
    pub from: Spacing,
    pub to: Spacing,
    /// Whether the input's last vector has a place of its own, although it overlaps.
    pub is_spread: bool,
    /// For a sum, from the first input to the second.
    pub to_second: isize,
}

/// The strides of `outer`, and of a line.
#[derive(Clone, Copy)]
pub(super) struct Spacing {
    pub outer: usize,
    pub along: usize,
}

impl Lines {
    /// With nothing between the values.
    pub fn packed([outer, rows, cols, inner]: [usize; 4], adds: bool) -> Self {
        let [from, to] = [cols, rows].map(|len| Spacing { outer: len * inner, along: inner });
        Self { outer, inner, adds, from, to, is_spread: false, to_second: 0 }
    }
}

/// The matrices of a pass.
#[derive(Clone, Copy)]
pub(super) enum Matrices<'a> {
    /// It may lack that parity.
    One(&'a Matrix, Parity),
    /// Each has an input of its own. If they are symmetric, the first is even and the second odd.
    Sum([&'a Matrix; 2]),
}

#[derive(Clone, Copy)]
pub(super) struct Form {
    rows: usize,
    cols: usize,
    /// That of the first matrix, if all have theirs.
    parity: Option<Parity>,
    is_sum: bool,
}

pub(super) struct Table<T> {
    form: Form,
    /// `[block][matrix][pair of columns][near or far][row][copy]`.
    entries: Aligned<T>,
    /// Zeros and then ones, from which come the masks of overlapping vectors.
    ramp: [T; 2 * MAX_LANES],
    routine: Routine<T>,
}

type Routine<T> = unsafe fn(&Table<T>, Lines, *const T, *mut T, &mut Lookahead);
/// With the copies of each entry that the routine reads.
pub(super) type Select<T> = fn(Form) -> (Routine<T>, usize);

impl Form {
    fn of(matrices: Matrices) -> Self {
        let (first, parity, is_symmetric) = match matrices {
            Matrices::One(only, parity) => (only, parity, only.has_parity(parity)),
            Matrices::Sum([even, odd]) => {
                (even, Parity::Even, even.has_parity(Parity::Even) && odd.has_parity(Parity::Odd))
            }
        };
        let (rows, cols, is_sum) = (first.rows(), first.cols(), matches!(matrices, Matrices::Sum(_)));
        Self { rows, cols, parity: (rows.min(cols) > 1 && is_symmetric).then_some(parity), is_sum }
    }

    /// Those that are multiplied, of which a block is taken at a time.
    fn kept_rows(self) -> usize {
        if self.parity.is_some() { self.rows.div_ceil(2) } else { self.rows }
    }

    fn block_rows(self) -> usize {
        self.kept_rows().div_ceil(self.kept_rows().div_ceil(MAX_BLOCK))
    }
}

impl Matrices<'_> {
    /// The rows of one block are written in order.
    pub fn can_spill(self) -> bool {
        Form::of(self).kept_rows() <= MAX_BLOCK
    }
}

impl<T: Scalar> Table<T> {
    pub fn new(matrices: Matrices, select: Select<T>) -> Self {
        let form @ Form { rows, cols, .. } = Form::of(matrices);
        let all = match &matrices {
            Matrices::One(only, _) => std::slice::from_ref(only),
            Matrices::Sum(both) => both,
        };
        let ((routine, copies), block_rows) = (select(form), form.block_rows());
        let blocks = (0..form.kept_rows()).step_by(block_rows);
        let entry = |(first, matrix, k, is_far, row, _): (usize, &&Matrix, usize, bool, usize, usize)| {
            let row = (first + row).min(rows - 1);
            let (near, far) = (matrix.at(row, k), matrix.at(row, cols - 1 - k));
            T::from_f64(match (form.parity, is_far) {
                (None, false) => near,
                (None, true) => far,
                (Some(_), false) => near.midpoint(far),
                (Some(_), true) => near.midpoint(-far),
            })
        };
        let entries =
            itertools::iproduct!(blocks, all, 0..cols.div_ceil(2), [false, true], 0..block_rows, 0..copies)
                .map(entry);
        Self {
            form,
            entries: Aligned::copy_of(&entries.collect::<Vec<_>>()),
            ramp: std::array::from_fn(|k| T::from_f64(f64::from(k >= MAX_LANES))),
            routine,
        }
    }

    /// The arrays must have room for the lines, and be apart.
    pub unsafe fn apply(&self, lines: Lines, input: *const T, output: *mut T, ahead: &mut Lookahead) {
        // SAFETY: the routine is this table's.
        unsafe { (self.routine)(self, lines, input, output, ahead) }
    }
}

/// The usual shapes are unrolled whole.
pub(super) fn select<V: Lanes>(form: Form) -> (Routine<V::Scalar>, usize) {
    macro_rules! unrolled {
        ($rows:expr) => {
            with_const!(form.cols, K in [2, 3, 4, 5, 6, 7, 8, 9, 10, 11] => {
                const ROWS: usize = $rows;
                const R: usize = ROWS.div_ceil(2);
                match (form.parity, form.is_sum) {
                    (Some(Parity::Even), false) => return (multiply::<V, R, K, ROWS, false, false>, copies::<V>()),
                    (Some(Parity::Even), true) => return (multiply::<V, R, K, ROWS, false, true>, copies::<V>()),
                    (Some(Parity::Odd), _) => return (multiply::<V, R, K, ROWS, true, false>, copies::<V>()),
                    (None, _) => {}
                }
            }, else {})
        };
    }
    if V::IS_COMMON {
        match form.rows.checked_signed_diff(form.cols) {
            Some(-1) => unrolled!(K - 1),
            Some(0) => unrolled!(K),
            Some(1) => unrolled!(K + 1),
            _ => {}
        }
    }
    with_const!(form.block_rows(), R in [1, 2, 3, 4, 5, 6] => (multiply::<V, R, 0, 0, false, false>, copies::<V>()), else unreachable!())
}

/// Without AVX-512, a multiply-add can take a whole vector from memory, but not a scalar for all lanes.
const fn copies<V: Lanes>() -> usize {
    if V::REGISTERS > 16 { 1 } else { V::LEN }
}

/// For blocks of R rows. With no COLS, the table gives its form.
#[allow(clippy::needless_range_loop)]
unsafe fn multiply<
    V: Lanes,
    const R: usize,
    const COLS: usize,
    const ROWS: usize,
    const IS_ODD: bool,
    const IS_SUM: bool,
>(
    table: &Table<V::Scalar>,
    Lines { outer, inner, adds, from: reads, to: writes, is_spread, to_second }: Lines,
    input: *const V::Scalar,
    output: *mut V::Scalar,
    ahead: &mut Lookahead,
) {
    // SAFETY: the caller vouches for the arrays, and the table has whole blocks.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let parity = Some(if IS_ODD { Parity::Odd } else { Parity::Even });
            let form @ Form { rows, cols, parity, is_sum } =
                if COLS > 0 { Form { rows: ROWS, cols: COLS, parity, is_sum: IS_SUM } } else { table.form };
            let (is_folded, is_odd, kept_rows) =
                (parity.is_some(), parity == Some(Parity::Odd), form.kept_rows());
            let (stride, mut ahead, last) = (reads.along, ahead.stepper(), inner.saturating_sub(V::LEN));
            let (all_entries, mut inputs, mut outputs) = (table.entries.as_ptr(), input, output);
            for _ in 0..outer {
                let mut start = 0;
                loop {
                    let (from, to) = (
                        inputs.add(if is_spread { start } else { start.min(last) }),
                        outputs.add(start.min(last)),
                    );
                    let (mut entries, mut first) = (all_entries, 0);
                    while first < kept_rows {
                        let (mut even, mut odd) = ([[V::zero(); 1]; R], [[V::zero(); 1]; R]);
                        let mut add_line =
                            inlined!(|from: *const V::Scalar,
                                      [of_sums, of_differences]: [&mut [[V; 1]; R]; 2],
                                      is_first: bool| {
                                let entry = inlined!(|k: usize, half: usize, row: usize| {
                                    let entry = entries.add(((2 * k + half) * R + row) * copies::<V>());
                                    if copies::<V>() > 1 { V::load(entry) } else { V::splat(*entry) }
                                });
                                for k in 0..cols / 2 {
                                    let (near, far) = (
                                        V::load(from.add(k * stride)),
                                        V::load(from.add((cols - 1 - k) * stride)),
                                    );
                                    let (near, far) =
                                        if is_folded { (near + far, near - far) } else { (near, far) };
                                    add_terms(
                                        of_sums,
                                        is_first && k == 0,
                                        inlined!(|row| entry(k, 0, row)),
                                        [near],
                                    );
                                    add_terms(
                                        of_differences,
                                        is_first && k == 0,
                                        inlined!(|row| entry(k, 1, row)),
                                        [far],
                                    );
                                }
                                if cols % 2 == 1 {
                                    add_terms(
                                        of_sums,
                                        false,
                                        inlined!(|row| entry(cols / 2, 0, row)),
                                        [V::load(from.add(cols / 2 * stride))],
                                    );
                                }
                                entries = entries.add(2 * cols.div_ceil(2) * R * copies::<V>());
                            });
                        add_line(from, [&mut even, &mut odd], COLS > 0);
                        if is_sum {
                            add_line(from.offset(to_second), [&mut odd, &mut even], false);
                        }
                        let finish = inlined!(|adds: bool| {
                            let is_new =
                                V::load(table.ramp.as_ptr().add(MAX_LANES - start.saturating_sub(last)));
                            let put = inlined!(|row: usize, value: V| {
                                let to = to.add(row * writes.along);
                                if adds { V::load(to) + value.unless_zero(is_new) } else { value }.store(to);
                            });
                            for r in 0..R {
                                let (row, [even], [odd]) = (first + r, even[r], odd[r]);
                                if is_folded && 2 * row + 1 == rows {
                                    put(row, if is_odd { odd } else { even });
                                } else if row < kept_rows {
                                    put(row, even + odd);
                                }
                            }
                            for r in 0..R {
                                let (row, [even], [odd]) =
                                    (first + R - 1 - r, even[R - 1 - r], odd[R - 1 - r]);
                                if is_folded && row < rows / 2 {
                                    put(rows - 1 - row, if is_odd { odd - even } else { even - odd });
                                }
                            }
                        });
                        if adds {
                            finish(true)
                        } else {
                            finish(false)
                        }
                        first += R;
                    }
                    ahead.step();
                    if start >= last {
                        break;
                    }
                    start += V::LEN;
                }
                (inputs, outputs) = (inputs.wrapping_add(reads.outer), outputs.wrapping_add(writes.outer));
            }
        },
    );
}
