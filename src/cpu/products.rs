//! Matrix products whose lanes run along the outputs, so that the callers' arrays are used as they lie.

use super::contraction::{add_terms, contract, each_line, inlined, with_const};
use super::lines;
use super::lookahead::Lookahead;
use super::scratch::Aligned;
use super::simd::Lanes;
use crate::spec::Scalar;

const MAX_VECTORS: usize = 4;
/// Every routine's count of columns divides it.
pub(super) const COLUMN_STEP: usize = 24;

/// The routines for one type of vector.
pub(super) struct Products<T> {
    pub lanes: usize,
    pub lines: lines::Select<T>,
    /// From a row's vectors, the panels that leave registers for enough columns.
    num_panels: fn(usize) -> usize,
    /// From a panel's vectors, and the length of columns that follow each other. It comes with the columns that it takes at once.
    multiply: fn(usize, Option<usize>) -> (Multiply<T>, usize),
    pub combine: unsafe fn(&[Term<T>], *const T, &mut [T]),
}

impl<T> Products<T> {
    pub const fn new<V: Lanes<Scalar = T>>() -> Self {
        Self {
            lanes: V::LEN,
            lines: lines::select::<V>,
            num_panels: |vectors| {
                if V::REGISTERS > 16 { vectors.div_ceil(MAX_VECTORS) } else { (vectors / 2).max(1) }
            },
            multiply: select::<V>,
            combine: combine::<V>,
        }
    }
}

/// A matrix, in the order of its use.
pub(super) struct Panels<T> {
    entries: Aligned<T>,
    panels: Vec<(Panel, Multiply<T>)>,
    /// Of the lookahead, for [`COLUMN_STEP`] columns.
    pub steps: usize,
}

/// Some of its outputs.
struct Panel {
    /// Its entries are `[input][vector][lane]`, from here on.
    start: usize,
    /// Each vector's first output. They may overlap, which spares masks.
    outputs: [usize; MAX_VECTORS],
}

impl<T: Scalar> Panels<T> {
    /// `entry` takes an output and an input. The outputs fill a vector.
    /// If it `is_packed`, the columns of inputs are single slices with nothing between them.
    pub fn new(
        products: &Products<T>,
        [num_outputs, num_inputs]: [usize; 2],
        is_packed: bool,
        entry: &dyn Fn(usize, usize) -> f64,
    ) -> Self {
        let (lanes, num_vectors) = (products.lanes, num_outputs.div_ceil(products.lanes));
        let (num_panels, mut entries, mut panels, mut steps) =
            ((products.num_panels)(num_vectors), Vec::new(), Vec::new(), 0);
        for index in 0..num_panels {
            // The last panel is never the smaller, so the vectors that overlap are in one.
            let vectors = index * num_vectors / num_panels..(index + 1) * num_vectors / num_panels;
            let outputs = std::array::from_fn(|l| ((vectors.start + l) * lanes).min(num_outputs - lanes));
            let (routine, at_once) = (products.multiply)(vectors.len(), is_packed.then_some(num_inputs));
            panels.push((Panel { start: entries.len(), outputs }, routine));
            for (input, first, lane) in
                itertools::iproduct!(0..num_inputs, &outputs[..vectors.len()], 0..lanes)
            {
                entries.push(T::from_f64(entry(first + lane, input)));
            }
            steps += COLUMN_STEP / at_once;
        }
        Self { entries: Aligned::copy_of(&entries), panels, steps }
    }

    /// The columns must have the matrix's sizes, and be apart.
    #[inline]
    pub unsafe fn apply(&self, columns: &Columns<T>, ahead: &mut Lookahead) {
        for (panel, routine) in &self.panels {
            // SAFETY: the routine is this panel's.
            unsafe { routine(panel, self.entries.as_ptr(), columns, ahead) };
        }
    }
}

/// Columns of inputs and of outputs. An input column is in slices.
#[derive(Clone, Copy)]
pub(super) struct Columns<T> {
    pub count: usize,
    pub input: *const T,
    pub input_stride: usize,
    pub num_slices: usize,
    pub slice_len: usize,
    pub slice_stride: usize,
    pub output: *mut T,
    pub output_stride: usize,
    pub adds: bool,
}

type Multiply<T> = unsafe fn(&Panel, *const T, &Columns<T>, &mut Lookahead);

fn select<V: Lanes>(vectors: usize, packed_len: Option<usize>) -> (Multiply<V::Scalar>, usize) {
    // Those of a tensor basis are unrolled.
    if V::IS_COMMON {
        with_const!(packed_len.unwrap_or(0), K in [2, 3, 4, 5, 6, 7, 8, 9, 10, 11] => match vectors {
            1 => return (multiply::<V, 8, 1, K>, 8),
            2 if const { K >= 4 } => return (multiply::<V, 4, 2, K>, 4),
            3 if const { K >= 8 && V::REGISTERS == 16 } => return (multiply::<V, 3, 3, K>, 3),
            _ => {}
        }, else {});
    }
    match vectors {
        1 => (multiply::<V, 8, 1, 0>, 8),
        2 => (multiply::<V, 6, 2, 0>, 6),
        _ if const { V::REGISTERS == 16 } => (multiply::<V, 3, 3, 0>, 3),
        3 => (multiply::<V, 6, 3, 0>, 6),
        _ => (multiply::<V, 6, 4, 0>, 6),
    }
}

/// R columns at a time, for a panel of L vectors. With a K, the columns are packed and have that length.
#[allow(clippy::needless_range_loop)]
unsafe fn multiply<V: Lanes, const R: usize, const L: usize, const K: usize>(
    panel: &Panel,
    table: *const V::Scalar,
    columns: &Columns<V::Scalar>,
    ahead: &mut Lookahead,
) {
    // SAFETY: the caller vouches for the columns, and for the panel's being in the table.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let (table, outputs, mut ahead) = (table.add(panel.start), panel.outputs, ahead.stepper());
            let mut columns = if K > 0 {
                Columns { input_stride: K, num_slices: 1, slice_len: K, ..*columns }
            } else {
                *columns
            };
            while columns.count >= R {
                columns.multiply_first::<V, R, L, K>(table, &outputs);
                ahead.step();
            }
            while columns.count > 0 {
                columns.multiply_first::<V, 1, L, K>(table, &outputs);
            }
        },
    );
}

impl<T: Scalar> Columns<T> {
    /// Takes R of them off.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    unsafe fn multiply_first<V: Lanes<Scalar = T>, const R: usize, const L: usize, const K: usize>(
        &mut self,
        mut entries: *const T,
        outputs: &[usize; MAX_VECTORS],
    ) {
        // SAFETY: the caller vouches for R columns, and for the entries.
        unsafe {
            let (mut sums, mut input) = ([[V::zero(); L]; R], self.input);
            for _ in 0..self.num_slices {
                for k in 0..self.slice_len {
                    let values = each_line(inlined!(|l| V::load(entries.add(l * V::LEN))));
                    add_terms(
                        &mut sums,
                        K > 0 && k == 0,
                        inlined!(|r| V::splat(*input.add(r * self.input_stride + k))),
                        values,
                    );
                    entries = entries.add(L * V::LEN);
                }
                input = input.wrapping_add(self.slice_stride);
            }
            let target = inlined!(|r: usize, l: usize| self.output.add(r * self.output_stride + outputs[l]));
            // All are read before any is written, so that those which overlap are added to once.
            if self.adds {
                for r in 0..R {
                    for l in 0..L {
                        sums[r][l] = sums[r][l] + V::load(target(r, l));
                    }
                }
            }
            for r in 0..R {
                for l in 0..L {
                    sums[r][l].store(target(r, l));
                }
            }
        }
        self.input = self.input.wrapping_add(R * self.input_stride);
        self.output = self.output.wrapping_add(R * self.output_stride);
        self.count -= R;
    }
}

/// The start of a row, and its weight.
pub(super) type Term<T> = (usize, T);

/// Overwrites the output with a weighted sum of rows of its length, which is at least a vector's. There is a term.
unsafe fn combine<V: Lanes>(terms: &[Term<V::Scalar>], rows: *const V::Scalar, output: &mut [V::Scalar]) {
    // SAFETY: the caller vouches for the rows, and no vector passes the end.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let (last, mut first) = (output.len() - V::LEN, 0);
            while first < output.len() {
                let left = (output.len() - first).div_ceil(V::LEN);
                first += with_const!(left.min(8).next_power_of_two(), L in [1, 2, 4, 8] => {
                let place = inlined!(|l: usize| (first + l * V::LEN).min(last));
                let weight = inlined!(|_, k: usize| V::splat(terms.get_unchecked(k).1));
                let row = inlined!(|k: usize, l: usize| V::load(rows.add(terms.get_unchecked(k).0 + place(l))));
                for (l, sum) in contract::<V, 1, L>(terms.len(), weight, row)[0].iter().enumerate() {
                    sum.store(output.as_mut_ptr().add(place(l)));
                }
                L * V::LEN
            }, else unreachable!());
            }
        },
    );
}
