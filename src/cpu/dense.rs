//! A non-tensor basis on the CPU: one matrix product, with a column for each element and component.

use std::ops::Range;

use super::Cpu;
use super::lookahead::{Lookahead, Stretch, stretch};
use super::products::{COLUMN_STEP, Columns, Panels};
use super::threads::{Shared, Threads, moving};
use crate::math::Matrix;
use crate::spec::{DenseSpec, Direction, Layout, Scalar, Update};

/// A tile's inputs and outputs should stay in the first level of the cache, beside a panel.
const TILE_BYTES: usize = 12_000;

pub(crate) struct DenseKernel<T> {
    spec: DenseSpec,
    /// For each slice of the output.
    tables: Vec<Panels<T>>,
    tile_columns: usize,
    /// Of the lookahead, in a whole tile.
    steps: usize,
}

impl<T: Scalar> DenseKernel<T> {
    /// The matrix has a row for each point of each slice.
    pub fn new(cpu: Cpu, spec: &DenseSpec, matrix: &Matrix) -> Self {
        let (direction, (num_inputs, num_outputs)) = (spec.direction, spec.column_lens());
        let slice_len = direction.order(spec.p, spec.q).1;
        let table = |slice: usize| {
            Panels::new(cpu.products(slice_len), [slice_len, num_inputs], false, &|output, input| {
                let (node, point) = direction.order(input, slice * slice_len + output);
                matrix.at(point, node)
            })
        };
        let tables: Vec<_> = (0..num_outputs / slice_len).map(table).collect();
        // Each tile reads the whole table, so one that is not in the cache needs more columns to pay for that.
        let least = if Lookahead::is_needed(num_inputs * num_outputs * size_of::<T>()) { 3 } else { 1 };
        let tile_columns = (TILE_BYTES / ((num_inputs + num_outputs) * size_of::<T>() * COLUMN_STEP))
            .max(least)
            * COLUMN_STEP;
        let steps = tables.len() * tables[0].steps * tile_columns / COLUMN_STEP;
        Self { spec: *spec, tables, tile_columns, steps }
    }

    /// The arrays have been counted.
    pub fn apply(&self, threads: Threads, input: &[T], output: &mut [T], num_elem: usize) {
        let DenseSpec { num_comp, layout, .. } = self.spec;
        let (each_input, each_output) = self.spec.values_per_elem();
        assert_eq!((input.len(), output.len()), (num_elem * each_input, num_elem * each_output));
        // Components that interleave are taken in turn, and others are just further columns.
        let num_sets = if layout == Layout::ElemMajor { num_comp } else { 1 };
        let (num_columns, (num_inputs, num_outputs)) =
            (num_elem * num_comp / num_sets, self.spec.column_lens());
        let nanos = moving::<T>(num_inputs + num_outputs + num_inputs * num_outputs / 6);
        let looks_ahead = Lookahead::is_needed((input.len() + output.len()) * size_of::<T>());
        let (output, num_tiles) = (Shared::new(output), num_columns.div_ceil(self.tile_columns));
        threads.split(num_tiles, nanos * (self.tile_columns.min(num_columns) * num_sets) as f64, &|tiles| {
            let end = num_columns.min(tiles.end * self.tile_columns);
            let arrays = (input.as_ptr(), output.as_ptr());
            // SAFETY: the arrays have these columns, which no other thread has.
            unsafe {
                self.run(arrays, tiles.start * self.tile_columns..end, [num_columns, num_sets], looks_ahead)
            };
        });
    }

    unsafe fn run(
        &self,
        (input, output): (*const T, *mut T),
        columns: Range<usize>,
        [num_columns, num_sets]: [usize; 2],
        looks_ahead: bool,
    ) {
        let DenseSpec { p, q, q_comp, node_stride, point_stride, direction, update, .. } = self.spec;
        let slice_stride = num_sets * num_columns * point_stride;
        let strides = direction
            .order([num_sets * node_stride, node_stride], [point_stride, num_columns * point_stride]);
        let offset = |[column_stride, set_stride]: [usize; 2], column: usize, set: usize| {
            column * column_stride + set * set_stride
        };
        let ((num_slices, slice_len), _) = direction.order((1, p), (q_comp, q));
        let (nodal, at_points) = if direction == Direction::Forward {
            (input, output.cast_const())
        } else {
            (output.cast_const(), input)
        };
        for first in columns.clone().step_by(self.tile_columns) {
            for set in 0..num_sets {
                let (mut stretches, next) = ([Stretch::default(); 4], first + self.tile_columns);
                let mut ahead = Lookahead::default();
                if looks_ahead && next < num_columns {
                    let share = self.tile_columns * node_stride;
                    stretches[0] =
                        stretch(nodal.wrapping_add(next * num_sets * node_stride + set * share), share);
                    for slice in 0..q_comp {
                        let start = slice * slice_stride + (set * num_columns + next) * point_stride;
                        stretches[1 + slice] =
                            stretch(at_points.wrapping_add(start), self.tile_columns * point_stride);
                    }
                    ahead = Lookahead::new(&stretches[..=q_comp], self.steps);
                }
                for (slice, table) in self.tables.iter().enumerate() {
                    // SAFETY: the caller vouches for the columns.
                    unsafe {
                        let tile = Columns {
                            count: self.tile_columns.min(columns.end - first),
                            input: input.add(offset(strides.0, first, set)),
                            input_stride: strides.0[0],
                            num_slices,
                            slice_len,
                            slice_stride,
                            output: output.add(offset(strides.1, first, set) + slice * slice_stride),
                            output_stride: strides.1[0],
                            adds: update == Update::Add,
                        };
                        table.apply(&tile, &mut ahead);
                    }
                }
            }
        }
    }
}
