//! Sum factorization, for as many elements as there are lanes.

use std::cell::RefCell;

use super::contraction::{LANES, Lanes, Sizes, contract};
use crate::spec::{Direction, Eval, Factorization, Scalar, TensorTables, Term};

thread_local! {
    /// Kept from call to call, so that an apply does not allocate. `f64` is aligned for either scalar.
    static SCRATCH: RefCell<Vec<Lanes<f64>>> = const { RefCell::new(Vec::new()) };
}

/// Lends at least `len` values, which hold anything.
pub(super) fn with_scratch<T: Scalar>(len: usize, work: impl FnOnce(&mut [Lanes<T>])) {
    // It is taken out, since the work may run a user's code.
    let mut scratch = SCRATCH.take();
    scratch.resize(scratch.len().max(len), Lanes::default());
    work(bytemuck::cast_slice_mut(&mut scratch));
    SCRATCH.set(scratch);
}

pub(super) struct Sweeps<T> {
    /// It takes the axes in ascending order.
    pub factorization: Factorization,
    /// Of a line before and after its contraction.
    lens: (usize, usize),
    interp: Vec<T>,
    grad: Vec<T>,
}

impl<T: Scalar> Sweeps<T> {
    pub fn new(factorization: Factorization, direction: Direction, tables: &TensorTables) -> Self {
        let [interp, grad] = [Eval::Interp, Eval::Grad].map(|table| tables.oriented(table, direction));
        let lens = (interp.cols(), interp.values().len() / interp.cols());
        let [interp, grad] =
            [interp, grad].map(|table| table.values().iter().map(|&entry| T::from_f64(entry)).collect());
        Self { factorization, lens, interp, grad }
    }

    /// From the slots of `current` to the same, which may have become the other bank.
    pub fn run<'a>(&self, slot_len: usize, current: &mut &'a mut [Lanes<T>], next: &mut &'a mut [Lanes<T>]) {
        for sweep in &self.factorization.sweeps {
            self.sweep(sweep.axis, &sweep.terms, slot_len, current, next);
            std::mem::swap(current, next);
        }
    }

    /// The axes before `axis` have been contracted already.
    fn sweep(
        &self,
        axis: usize,
        terms: &[Term],
        slot_len: usize,
        input: &[Lanes<T>],
        output: &mut [Lanes<T>],
    ) {
        let ((cols, rows), dim) = (self.lens, self.factorization.sweeps.len());
        let (outer, inner) = (cols.pow((dim - 1 - axis) as u32), rows.pow(axis as u32));
        for terms in terms.chunk_by(|a, b| a.to == b.to) {
            let output = &mut output[terms[0].to * slot_len..][..outer * rows * inner];
            output.fill([T::default(); LANES]);
            for term in terms {
                let table = if term.table == Eval::Grad { &self.grad } else { &self.interp };
                contract(Sizes { outer, rows, cols, inner }, table, &input[term.from * slot_len..], output);
            }
        }
    }
}
