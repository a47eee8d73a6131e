//! Matrix products whose lanes run along the outputs, so that the callers' arrays are used as they lie.

use super::contraction::{add_terms, contract, each_line, inlined, with_const};
use super::lines::{self, along_x};
use super::lookahead::{Lookahead, lines_in};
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
    pub along_x: along_x::Select<T>,
    /// From a row's vectors, the panels that leave registers for enough columns.
    num_panels: fn(usize) -> usize,
    /// From a panel's vectors.
    multiply: fn(usize) -> Multiply<T>,
    pub combine: unsafe fn(&[Term<T>], *const T, &mut [T]),
}

impl<T> Products<T> {
    pub const fn new<V: Lanes<Scalar = T>>() -> Self {
        Self {
            lanes: V::LEN,
            lines: lines::select::<V>,
            along_x: along_x::select::<V>,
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
    /// Of the lookahead's steps, for [`COLUMN_STEP`] columns.
    pub weight: usize,
}

/// Some of its outputs.
struct Panel {
    /// Its entries are `[input][vector][lane]`, from here on.
    start: usize,
    /// Each vector's first output. They may overlap, which spares masks.
    outputs: [usize; MAX_VECTORS],
    /// That of a step of the lookahead.
    weight: usize,
}

impl<T: Scalar> Panels<T> {
    /// `entry` takes an output and an input. The outputs fill a vector.
    pub fn new(
        products: &Products<T>,
        [num_outputs, num_inputs]: [usize; 2],
        entry: &dyn Fn(usize, usize) -> f64,
    ) -> Self {
        let (lanes, num_vectors) = (products.lanes, num_outputs.div_ceil(products.lanes));
        let (num_panels, mut entries, mut panels, mut weight) =
            ((products.num_panels)(num_vectors), Vec::new(), Vec::new(), 0);
        for index in 0..num_panels {
            // The last panel is never the smaller, so the vectors that overlap are in one.
            let vectors = index * num_vectors / num_panels..(index + 1) * num_vectors / num_panels;
            let outputs = std::array::from_fn(|l| ((vectors.start + l) * lanes).min(num_outputs - lanes));
            let routine = (products.multiply)(vectors.len());
            let each = lines_in::<T>(routine.at_once * (num_inputs + num_outputs)).div_ceil(num_panels);
            weight += each * COLUMN_STEP / routine.at_once;
            panels.push((Panel { start: entries.len(), outputs, weight: each }, routine));
            for (input, first, lane) in
                itertools::iproduct!(0..num_inputs, &outputs[..vectors.len()], 0..lanes)
            {
                entries.push(T::from_f64(entry(first + lane, input)));
            }
        }
        Self { entries: Aligned::copy_of(&entries), panels, weight }
    }

    /// The columns must have the matrix's sizes, and be apart.
    #[inline]
    pub unsafe fn apply(&self, columns: &Columns<T>, ahead: &mut Lookahead) {
        for (panel, routine) in &self.panels {
            // SAFETY: the routine is this panel's.
            unsafe { (routine.run)(panel, self.entries.as_ptr(), columns, ahead) };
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
}

struct Multiply<T> {
    run: unsafe fn(&Panel, *const T, &Columns<T>, &mut Lookahead),
    /// Of the columns.
    at_once: usize,
}

fn select<V: Lanes>(vectors: usize) -> Multiply<V::Scalar> {
    match vectors {
        1 => Multiply { run: multiply::<V, 8, 1>, at_once: 8 },
        2 => Multiply { run: multiply::<V, 6, 2>, at_once: 6 },
        _ if const { V::REGISTERS == 16 } => Multiply { run: multiply::<V, 3, 3>, at_once: 3 },
        3 => Multiply { run: multiply::<V, 6, 3>, at_once: 6 },
        _ => Multiply { run: multiply::<V, 6, 4>, at_once: 6 },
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
            let (table, outputs, mut ahead) = (table.add(panel.start), panel.outputs, ahead.stepper());
            let mut columns = *columns;
            while columns.count >= R {
                columns.multiply_first::<V, R, L>(table, &outputs);
                ahead.step::<true>(panel.weight);
            }
            while columns.count > 0 {
                columns.multiply_first::<V, 1, L>(table, &outputs);
            }
        },
    );
}

impl<T: Scalar> Columns<T> {
    /// Takes R of them off.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    unsafe fn multiply_first<V: Lanes<Scalar = T>, const R: usize, const L: usize>(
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
                        false,
                        inlined!(|r| V::splat(*input.add(r * self.input_stride + k))),
                        values,
                    );
                    entries = entries.add(L * V::LEN);
                }
                input = input.wrapping_add(self.slice_stride);
            }
            for r in 0..R {
                for l in 0..L {
                    sums[r][l].store(self.output.add(r * self.output_stride + outputs[l]));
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
