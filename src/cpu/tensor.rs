//! Tensor bases by sum factorization.

use super::contraction::LANES;
use super::sweeps::{Sweeps, with_scratch};
use crate::spec::{Factorization, Scalar, TensorSpec, TensorTables, Update, WeightsSpec};

pub(crate) struct TensorKernel<T> {
    spec: TensorSpec,
    sweeps: Sweeps<T>,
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
        let factorization = Factorization::new(spec.eval, spec.direction, &axes);
        Self { spec: *spec, sweeps: Sweeps::new(factorization, spec.direction, tables) }
    }

    pub fn apply(&self, input: &[T], output: &mut [T], num_elem: usize) {
        let (from, to) = self.strides(num_elem);
        let (input_dirs, output_dirs) = self.sweeps.factorization.end_dirs(self.spec.direction);
        let slot_len = from.len.max(to.len);
        let bank_len = self.spec.num_dirs() * slot_len;
        let num_items = self.spec.shape.num_comp * num_elem;

        with_scratch::<T>(2 * bank_len, |scratch| {
            let (mut current, mut next) = scratch.split_at_mut(bank_len);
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
                self.sweeps.run(slot_len, &mut current, &mut next);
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
