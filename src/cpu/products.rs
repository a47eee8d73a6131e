//! Matrix products whose lanes run along the outputs, so that the callers' arrays are used as they lie.

use super::contraction::{add_terms, contract, inlined, lines, with_const};
use super::lookahead::Lookahead;
use super::simd::Lanes;

const MAX_VECTORS: usize = 4;

/// The routines for one type of vector.
pub(super) struct Products<T> {
    pub lanes: usize,
    /// From a row's vectors, the panels that leave registers for enough columns.
    pub num_panels: fn(usize) -> usize,
    /// From a panel's vectors. It comes with the columns that it takes at once.
    pub multiply: fn(usize) -> (Multiply<T>, usize),
    pub combine: unsafe fn(&[Term<T>], *const T, &mut [T]),
}

impl<T> Products<T> {
    pub const fn new<V: Lanes<Scalar = T>>() -> Self {
        Self {
            lanes: V::LEN,
            num_panels: |vectors| {
                if V::REGISTERS > 16 { vectors.div_ceil(MAX_VECTORS) } else { (vectors / 2).max(1) }
            },
            multiply: select::<V>,
            combine: combine::<V>,
        }
    }
}

/// Some of a table's outputs.
pub(super) struct Panel {
    /// Its entries are `[input][vector][lane]`, from here on.
    pub start: usize,
    /// Each vector's first output. They may overlap, which spares masks.
    pub outputs: [usize; MAX_VECTORS],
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

pub(super) type Multiply<T> = unsafe fn(&Panel, *const T, &Columns<T>, &mut Lookahead);

fn select<V: Lanes>(vectors: usize) -> (Multiply<V::Scalar>, usize) {
    match (vectors, V::REGISTERS > 16) {
        (1, _) => (multiply::<V, 8, 1>, 8),
        (2, _) => (multiply::<V, 6, 2>, 6),
        (3, false) => (multiply::<V, 3, 3>, 3),
        (3, true) => (multiply::<V, 6, 3>, 6),
        _ => (multiply::<V, 6, 4>, 6),
    }
}

/// R columns at a time, for a panel of L vectors.
unsafe fn multiply<V: Lanes, const R: usize, const L: usize>(
    panel: &Panel,
    table: *const V::Scalar,
    columns: &Columns<V::Scalar>,
    ahead: &mut Lookahead,
) {
    // SAFETY: the caller vouches for the columns, and for the panel's being in the table.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let (columns, outputs, mut ahead) = (*columns, panel.outputs, ahead.stepper());
            for first in (0..columns.count).step_by(R) {
                // Spare ones repeat the last.
                let column = inlined!(|r: usize| (first + r).min(columns.count - 1));
                let mut inputs = [columns.input; R];
                for (r, input) in inputs.iter_mut().enumerate() {
                    *input = input.add(column(r) * columns.input_stride);
                }
                let (mut sums, mut entries) = ([[V::zero(); L]; R], table.add(panel.start));
                for slice in 0..columns.num_slices {
                    let start = slice * columns.slice_stride;
                    for k in 0..columns.slice_len {
                        let entries = lines(inlined!(|l| V::load(entries.add((k * L + l) * V::LEN))));
                        add_terms(
                            &mut sums,
                            false,
                            inlined!(|r: usize| V::splat(*inputs[r].add(start + k))),
                            entries,
                        );
                    }
                    entries = entries.add(columns.slice_len * L * V::LEN);
                }
                let target = inlined!(|r: usize, l: usize| columns
                    .output
                    .add(column(r) * columns.output_stride + outputs[l]));
                // All are read before any is written, so that those which overlap are added to once.
                if columns.adds {
                    for (r, sums) in sums.iter_mut().enumerate() {
                        for (l, sum) in sums.iter_mut().enumerate() {
                            *sum = *sum + V::load(target(r, l));
                        }
                    }
                }
                for (r, sums) in sums.iter().enumerate() {
                    for (l, sum) in sums.iter().enumerate() {
                        sum.store(target(r, l));
                    }
                }
                ahead.step();
            }
        },
    );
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
