//! A non-tensor basis on the CPU: the 1D contraction, with the whole table.

use super::contraction::{LANES, Sizes, contract};
use crate::math::Matrix;
use crate::spec::{DenseSpec, Direction, Layout, Scalar, Update};

pub(crate) struct DenseKernel<T> {
    spec: DenseSpec,
    /// A row for each output.
    table: Vec<T>,
}

impl<T: Scalar> DenseKernel<T> {
    pub fn new(spec: &DenseSpec, table: &Matrix) -> Self {
        let rounded = |table: &Matrix| table.values().iter().copied().map(T::from_f64).collect();
        let table = match spec.direction {
            Direction::Forward => rounded(table),
            Direction::Transpose => rounded(&table.transposed()),
        };
        Self { spec: *spec, table }
    }

    pub fn apply(&self, input: &[T], output: &mut [T], num_elem: usize) {
        let DenseSpec { p, q, num_comp, node_stride, point_stride, direction, layout, update, .. } =
            self.spec;
        let ((cols, rows), num_columns) = (self.spec.column_lens(), num_comp * num_elem);
        let nodal = |column: usize, _| match layout {
            Layout::CompMajor => column * node_stride,
            Layout::ElemMajor => (column % num_elem * num_comp + column / num_elem) * node_stride,
        };
        let at_points = |column: usize, slice: usize| (slice * num_columns + column) * point_stride;
        type Start<'a> = &'a dyn Fn(usize, usize) -> usize;
        let ((input_start, input_len), (output_start, output_len)) =
            direction.order((&nodal as Start, p), (&at_points, q));

        let zeros = [T::default(); LANES];
        let (mut inputs, mut outputs) = (vec![zeros; cols], vec![zeros; rows]);
        for first in (0..num_columns).step_by(LANES) {
            let columns = || (first..num_columns.min(first + LANES)).enumerate();
            for (slice, inputs) in inputs.chunks_mut(input_len).enumerate() {
                for (lane, column) in columns() {
                    let values = &input[input_start(column, slice)..];
                    inputs.iter_mut().zip(values).for_each(|(lanes, &value)| lanes[lane] = value);
                }
            }
            outputs.fill(zeros);
            contract(Sizes { outer: 1, rows, cols, inner: 1 }, &self.table, &inputs, &mut outputs);
            for (slice, outputs) in outputs.chunks(output_len).enumerate() {
                for (lane, column) in columns() {
                    for (value, lanes) in output[output_start(column, slice)..].iter_mut().zip(outputs) {
                        *value = if update == Update::Add { *value + lanes[lane] } else { lanes[lane] };
                    }
                }
            }
        }
    }
}
