//! A 1D table times lines that follow each other. The lanes take a line's outputs, and each input is broadcast.

use itertools::iproduct;

use super::routines::is_usual_row;
use crate::cpu::contraction::{contract, inlined, with_const};
use crate::cpu::lookahead::{Lookahead, lines_in};
use crate::cpu::products::{COLUMN_STEP, Columns, Panels, Products};
use crate::cpu::scratch::Aligned;
use crate::cpu::simd::Lanes;
use crate::math::Matrix;
use crate::spec::Scalar;

pub(in crate::cpu) struct AlongX<T> {
    product: Product<T>,
    /// Of the lookahead's steps, for each line.
    pub weight: f64,
}

enum Product<T> {
    /// Its entries are `[column][vector][lane]`.
    Unrolled(Aligned<T>, Routine<T>),
    /// With the lengths of a line, before and after.
    Any(Panels<T>, [usize; 2]),
}

pub(in crate::cpu) struct Routine<T> {
    run: unsafe fn(*const T, usize, *const T, *mut T, &mut Lookahead),
    /// Of the lookahead's steps, for each line.
    weight: f64,
}

/// From a table's rows and columns, and the length of a line of outputs.
pub(in crate::cpu) type Select<T> = fn([usize; 3]) -> Option<Routine<T>>;

impl<T: Scalar> AlongX<T> {
    /// A line of outputs has this length: it is [padded](super), or else has no spare room and fills a vector.
    /// The lines come in planes, unless they are those of a 1D basis.
    pub fn new(products: &Products<T>, matrix: &Matrix, len: usize, has_planes: bool) -> Self {
        let (rows, cols, lanes) = (matrix.rows(), matrix.cols(), products.lanes);
        let padded = |place: usize, col| {
            matrix.at(
                ((place - place % lanes).min(rows.saturating_sub(lanes)) + place % lanes).min(rows - 1),
                col,
            )
        };
        if let Some(routine) = (products.along_x)([rows, cols, len]).filter(|_| has_planes) {
            let entries = iproduct!(0..cols, 0..rows.next_multiple_of(lanes));
            let entries: Vec<_> = entries.map(|(col, place)| T::from_f64(padded(place, col))).collect();
            let weight = routine.weight;
            return Self { product: Product::Unrolled(Aligned::copy_of(&entries), routine), weight };
        }
        let entry = |place, col| if len > rows { padded(place, col) } else { matrix.at(place, col) };
        let panels = Panels::new(products, [len, cols], &entry);
        Self { weight: panels.weight as f64 / COLUMN_STEP as f64, product: Product::Any(panels, [cols, len]) }
    }

    /// The arrays must have so many lines, and be apart.
    #[inline(always)]
    pub unsafe fn apply(&self, count: usize, input: *const T, output: *mut T, ahead: &mut Lookahead) {
        // SAFETY: the caller vouches for the lines, and a plane has as many as the table has columns.
        unsafe {
            match self.product {
                Product::Unrolled(ref entries, Routine { run, .. }) => {
                    run(entries.as_ptr(), count, input, output, ahead)
                }
                Product::Any(ref panels, [cols, output_stride]) => {
                    let (input_stride, slice_len) = (cols, cols);
                    let columns = Columns {
                        count,
                        input,
                        input_stride,
                        num_slices: 1,
                        slice_len,
                        slice_stride: 0,
                        output,
                        output_stride,
                    };
                    panels.apply(&columns, ahead);
                }
            }
        }
    }
}

/// Lines that are not padded are those of a collocated gradient.
pub(in crate::cpu) fn select<V: Lanes>([rows, cols, len]: [usize; 3]) -> Option<Routine<V::Scalar>> {
    macro_rules! unrolled {
        ($($rows:expr),+; $vectors:literal, $at_once:expr) => {$({
            const ROWS: usize = $rows;
            const R: usize = K.div_ceil(K.div_ceil($at_once));
            if const { is_usual_row::<V>(ROWS) && ROWS.div_ceil(V::LEN) == $vectors } && rows == ROWS {
                if len == $vectors * V::LEN {
                    return Some(Routine { run: multiply::<V, R, $vectors, ROWS, K, true>, weight: weight::<V::Scalar>(R, K, true) as f64 / R as f64 });
                } else if const { ROWS == K && ROWS > V::LEN } {
                    return Some(Routine { run: multiply::<V, R, $vectors, ROWS, K, false>, weight: weight::<V::Scalar>(R, K, false) as f64 / R as f64 });
                }
            }
        })+};
    }
    if const { V::IS_COMMON } {
        with_const!(cols, K in [2, 3, 4, 5, 6, 7, 8, 9, 10, 11] => {
            unrolled!(K - 1, K, K + 1; 1, 8);
            unrolled!(K - 1, K, K + 1; 2, 6);
            unrolled!(K - 1, K, K + 1; 3, 4);
        }, else {});
    }
    None
}

/// R lines at a time, each with L vectors. The last R may overlap those before.
#[allow(clippy::needless_range_loop)]
unsafe fn multiply<
    V: Lanes,
    const R: usize,
    const L: usize,
    const ROWS: usize,
    const COLS: usize,
    const IS_PADDED: bool,
>(
    entries: *const V::Scalar,
    count: usize,
    input: *const V::Scalar,
    output: *mut V::Scalar,
    ahead: &mut Lookahead,
) {
    // SAFETY: the caller vouches for the lines, which are at least COLS and so R.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let (mut left, mut input, mut output, mut ahead) = (count, input, output, ahead.stepper());
            let len = if IS_PADDED { L * V::LEN } else { ROWS };
            loop {
                let value = inlined!(|r, k| V::splat(*input.add(r * COLS + k)));
                let sums = contract::<V, R, L>(
                    COLS,
                    value,
                    inlined!(|k, l| V::load(entries.add((k * L + l) * V::LEN))),
                );
                for r in 0..R {
                    for l in 0..L {
                        sums[r][l].store(output.add(r * len + (l * V::LEN).min(len - V::LEN)));
                    }
                }
                ahead.step::<true>(const { weight::<V::Scalar>(R, COLS, IS_PADDED) });
                let step = R.min(left - R);
                if step == 0 {
                    break;
                }
                (left, input, output) = (left - step, input.add(step * COLS), output.add(step * len));
            }
        },
    );
}

/// That of a step of the lookahead: what so many lines read, and what they write unless later sweeps take that on.
const fn weight<T>(lines: usize, cols: usize, is_padded: bool) -> usize {
    lines_in::<T>(if is_padded { lines * cols } else { 2 * lines * cols })
}
