//! Tensor bases by sum factorization.

use std::cell::RefCell;

use super::contraction::{LANES, Lanes, Sizes, contract};
use crate::spec::{Eval, Factorization, Scalar, TensorSpec, TensorTables, Term, Update, WeightsSpec};

thread_local! {
    /// Kept from call to call, so that an apply does not allocate. `f64` is aligned for either scalar.
    static SCRATCH: RefCell<Vec<Lanes<f64>>> = const { RefCell::new(Vec::new()) };
}

pub(crate) struct TensorKernel<T> {
    spec: TensorSpec,
    factorization: Factorization,
    interp: Vec<T>,
    grad: Vec<T>,
}

/// Where the values of one component of one element lie in an array.
#[derive(Clone, Copy)]
struct Strides {
    len: usize,
    elem: usize,
    comp: usize,
    dir: usize,
}

impl<T: Scalar> TensorKernel<T> {
    pub fn new(spec: &TensorSpec, tables: &TensorTables) -> Self {
        let axes: Vec<_> = (0..spec.shape.dim).collect();
        let table =
            |eval| tables.oriented(eval, spec.direction).values().iter().map(|&v| T::from_f64(v)).collect();
        let factorization = Factorization::new(spec.eval, spec.direction, &axes);
        Self { spec: *spec, factorization, interp: table(Eval::Interp), grad: table(Eval::Grad) }
    }

    pub fn apply(&self, input: &[T], output: &mut [T], num_elem: usize) {
        let (from, to) = self.strides(num_elem);
        let (input_dirs, output_dirs) = self.factorization.end_dirs(self.spec.direction);
        let slot_len = from.len.max(to.len);
        let bank_len = self.spec.num_dirs() * slot_len;
        let num_items = self.spec.shape.num_comp * num_elem;

        SCRATCH.with_borrow_mut(|scratch| {
            scratch.resize(scratch.len().max(2 * bank_len), Lanes::default());
            let (mut current, mut next) =
                bytemuck::cast_slice_mut::<_, Lanes<T>>(scratch).split_at_mut(bank_len);
            for first in (0..num_items).step_by(LANES) {
                let items =
                    (first..num_items.min(first + LANES)).map(|item| (item / num_elem, item % num_elem));
                let range = |strides: Strides, dir: usize, (comp, elem): (usize, usize)| {
                    let start = dir * strides.dir + comp * strides.comp + elem * strides.elem;
                    start..start + strides.len
                };

                for (slot, &dir) in current.chunks_mut(slot_len).zip(input_dirs) {
                    for (lane, item) in items.clone().enumerate() {
                        slot.iter_mut().zip(&input[range(from, dir, item)]).for_each(|(to, &v)| to[lane] = v);
                    }
                }
                for sweep in &self.factorization.sweeps {
                    self.sweep(sweep.axis, &sweep.terms, slot_len, current, next);
                    std::mem::swap(&mut current, &mut next);
                }
                for (slot, &dir) in current.chunks(slot_len).zip(output_dirs) {
                    for (lane, item) in items.clone().enumerate() {
                        let pairs = output[range(to, dir, item)].iter_mut().zip(slot);
                        match self.spec.update {
                            Update::Overwrite => pairs.for_each(|(to, values)| *to = values[lane]),
                            Update::Add => pairs.for_each(|(to, values)| *to += values[lane]),
                        }
                    }
                }
            }
        });
    }

    /// Those of the input and of the output.
    fn strides(&self, num_elem: usize) -> (Strides, Strides) {
        let shape = self.spec.shape;
        let comp_major =
            |len| Strides { len, elem: len, comp: num_elem * len, dir: shape.num_comp * num_elem * len };
        let mut nodal = comp_major(shape.num_nodes());
        if self.spec.interleaves_comps() {
            (nodal.elem, nodal.comp) = (shape.num_comp * nodal.len, nodal.len);
        }
        self.spec.direction.order(nodal, comp_major(shape.num_points()))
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
        let (cols, rows) = self.spec.line_lens();
        let (outer, inner) = (cols.pow((self.spec.shape.dim - 1 - axis) as u32), rows.pow(axis as u32));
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

pub(crate) struct WeightsKernel<T> {
    one_elem: Vec<T>,
}

impl<T: Scalar> WeightsKernel<T> {
    pub fn new(spec: &WeightsSpec, weights: &[T]) -> Self {
        let add_axis = |products: Vec<T>, _| {
            weights.iter().flat_map(|&w| products.iter().map(move |&p| p * w)).collect()
        };
        Self { one_elem: (1..spec.dim).fold(weights.to_vec(), add_axis) }
    }

    pub fn apply(&self, output: &mut [T]) {
        output.chunks_exact_mut(self.one_elem.len()).for_each(|elem| elem.copy_from_slice(&self.one_elem));
    }
}
