//! A 1D table times every line of a tile: from `input[outer][cols][inner]` to `output[outer][rows][inner]`.
//!
//! A line is read from both ends. If the table is symmetric, each pair of mirrored values is *folded* into its sum and its
//! difference. Half of a row then takes the sums and half the differences, and two outputs follow from the two results.
//!
//! The lanes run along `inner`, whose last vector may overlap the one before it. If it is shorter than one, each output *spills*
//! into the next, which is written later, and the last passes the end. That needs [`Matrices::can_spill`], and no adding.
//!
//! Vectors that are not aligned cost up to double. So between x and y the rows are *padded*: each of a row's vectors has a place
//! of its own, although the last overlaps.

pub(super) mod along_x;
mod routines;

use itertools::iproduct;

pub(super) use self::routines::select;
use super::lookahead::Lookahead;
use super::products::Products;
use super::scratch::Aligned;
use super::simd::MAX_LANES;
use crate::math::{Matrix, Parity};
use crate::spec::Scalar;

/// The most rows whose two results fit the registers.
const MAX_BLOCK: usize = 6;

/// The matrices of a pass.
#[derive(Clone, Copy)]
pub(super) enum Matrices<'a> {
    /// It may lack that parity.
    One(&'a Matrix, Parity),
    /// Each has an input of its own. If they are symmetric, the first is even and the second odd.
    Sum([&'a Matrix; 2]),
}

/// What the lanes of a pass take.
#[derive(Clone, Copy)]
pub(super) enum Inner {
    /// An element each, for so many vectors.
    Elems(usize),
    /// So many of one element's values.
    Values(usize),
    /// The same, from a padded row.
    Padded(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Form {
    rows: usize,
    cols: usize,
    inner: usize,
    kind: Kind,
    adds: bool,
    is_padded: bool,
    /// Such a tile's arrays are too large to be fetched into the first level of the cache.
    is_of_elems: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Even,
    Odd,
    Sum,
    Plain,
    PlainSum,
}

pub(super) struct Table<T> {
    form: Form,
    /// `[block][matrix][column][row][copy]`. The columns come from both ends in turn.
    entries: Aligned<T>,
    /// Zeros and then ones, from which come the shares of overlapping vectors.
    ramp: [T; 2 * MAX_LANES],
    routine: Routine<T>,
    /// Of the lookahead's steps, for one of `outer`.
    pub weight: usize,
}

pub(super) struct Routine<T> {
    run: unsafe fn(&Call<T>, &mut Lookahead),
    /// Of each entry.
    copies: usize,
    /// That of a step of the lookahead.
    weight: usize,
}

struct Call<'a, T> {
    table: &'a Table<T>,
    /// As a plain address, which a multiply-add takes with fewer steps than a sum.
    entries: *const T,
    outer: usize,
    input: *const T,
    to_second: isize,
    output: *mut T,
}

pub(super) type Select<T> = fn(Form) -> Routine<T>;

impl Kind {
    const ALL: [Self; 5] = [Self::Even, Self::Odd, Self::Sum, Self::Plain, Self::PlainSum];

    #[inline(always)]
    fn is_folded(self) -> bool {
        !matches!(self, Self::Plain | Self::PlainSum)
    }

    #[inline(always)]
    fn is_sum(self) -> bool {
        matches!(self, Self::Sum | Self::PlainSum)
    }

    /// The rows that are multiplied, of which a block is taken at a time.
    #[inline(always)]
    fn kept_rows(self, rows: usize) -> usize {
        if self.is_folded() { rows.div_ceil(2) } else { rows }
    }
}

impl Form {
    fn block_rows(self) -> usize {
        let kept = self.kind.kept_rows(self.rows);
        kept.div_ceil(kept.div_ceil(MAX_BLOCK))
    }
}

impl<'a> Matrices<'a> {
    /// The rows of one block are written in order.
    pub fn can_spill(&self) -> bool {
        self.kind().kept_rows(self.all()[0].rows()) <= MAX_BLOCK
    }

    fn all(&self) -> &[&'a Matrix] {
        match self {
            Self::One(only, _) => std::slice::from_ref(only),
            Self::Sum(both) => both,
        }
    }

    fn kind(&self) -> Kind {
        let has = |matrix: &Matrix, parity| matrix.rows().min(matrix.cols()) > 1 && matrix.has_parity(parity);
        match *self {
            Self::One(only, Parity::Even) if has(only, Parity::Even) => Kind::Even,
            Self::One(only, Parity::Odd) if has(only, Parity::Odd) => Kind::Odd,
            Self::One(..) => Kind::Plain,
            Self::Sum([even, odd]) if has(even, Parity::Even) && has(odd, Parity::Odd) => Kind::Sum,
            Self::Sum(_) => Kind::PlainSum,
        }
    }
}

impl<T: Scalar> Table<T> {
    pub fn new(products: &Products<T>, matrices: Matrices, inner: Inner, adds: bool) -> Self {
        let (all, kind) = (matrices.all(), matrices.kind());
        let (rows, cols, is_of_elems) = (all[0].rows(), all[0].cols(), matches!(inner, Inner::Elems(_)));
        let (inner, is_padded) = match inner {
            Inner::Elems(vectors) => (vectors * products.lanes, false),
            Inner::Values(len) => (len, false),
            Inner::Padded(len) => (len, !len.is_multiple_of(products.lanes)),
        };
        let form = Form { rows, cols, inner, kind, adds, is_padded, is_of_elems };
        let (routine, block_rows) = ((products.lines)(form), form.block_rows());
        let entry = |(first, matrix, turn, row, _): (usize, &&Matrix, usize, usize, usize)| {
            let row = (first + row).min(rows - 1);
            let (near, far) = (matrix.at(row, turn / 2), matrix.at(row, cols - 1 - turn / 2));
            T::from_f64(match (kind.is_folded(), turn % 2) {
                (false, 0) => near,
                (false, _) => far,
                (true, 0) => near.midpoint(far),
                (true, _) => near.midpoint(-far),
            })
        };
        let blocks = (0..kind.kept_rows(rows)).step_by(block_rows);
        let entries: Vec<_> =
            iproduct!(blocks, all, 0..cols, 0..block_rows, 0..routine.copies).map(entry).collect();
        Self {
            form,
            entries: Aligned::copy_of(&entries),
            ramp: std::array::from_fn(|k| T::from_f64(f64::from(k >= MAX_LANES))),
            weight: inner.div_ceil(products.lanes) * routine.weight,
            routine,
        }
    }

    /// The arrays must have room for so many of `outer`, and be apart. A sum's second input is so far from its first.
    #[inline]
    pub unsafe fn apply(
        &self,
        outer: usize,
        input: *const T,
        to_second: isize,
        output: *mut T,
        ahead: &mut Lookahead,
    ) {
        // SAFETY: the routine is this table's.
        unsafe {
            (self.routine.run)(
                &Call { table: self, entries: self.entries.as_ptr(), outer, input, to_second, output },
                ahead,
            )
        }
    }
}
