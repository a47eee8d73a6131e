//! A non-tensor basis on the CPU: one matrix product, with a column for each element and component.

use super::Cpu;
use super::lookahead::{Lookahead, Reach};
use super::products::{COLUMN_STEP, Columns, Panels};
use super::threads::{Threads, moving};
use super::tiles::{Arrangement, Side, Tile, Tiling};
use crate::math::Matrix;
use crate::spec::{DenseSpec, Layout, Scalar};

/// A tile's inputs and outputs should stay in the first level of the cache, beside a panel.
const TILE_BYTES: usize = 12_000;

pub(crate) struct DenseKernel<T> {
    spec: DenseSpec,
    /// For each slice of the output.
    tables: Vec<Panels<T>>,
    tiling: Tiling,
}

impl<T: Scalar> DenseKernel<T> {
    /// The matrix has a row for each point of each slice.
    pub fn new(cpu: Cpu, spec: &DenseSpec, matrix: &Matrix) -> Self {
        let (direction, (num_inputs, num_outputs)) = (spec.direction, spec.column_lens());
        let slice_len = direction.order(spec.p, spec.q).1;
        let table = |slice: usize| {
            Panels::new(cpu.products(slice_len), [slice_len, num_inputs], &|output, input| {
                let (node, point) = direction.order(input, slice * slice_len + output);
                matrix.at(point, node)
            })
        };
        let tables: Vec<_> = (0..num_outputs / slice_len).map(table).collect();
        // Each tile reads the whole table, so one that is not in the cache needs more columns to pay for that.
        let least = if Reach::of(num_inputs * num_outputs * size_of::<T>()) == Reach::Beyond { 3 } else { 1 };
        let tile_columns = (TILE_BYTES / ((num_inputs + num_outputs) * size_of::<T>() * COLUMN_STEP))
            .max(least)
            * COLUMN_STEP;
        let weight = tables.len() * tables[0].weight * tile_columns / COLUMN_STEP;
        let tiling = Tiling {
            cpu,
            items: tile_columns,
            scratch_len: 0,
            update: spec.update,
            weight,
            writes_late: false,
            spills: false,
            nanos: moving::<T>(num_inputs + num_outputs + num_inputs * num_outputs / 6),
        };
        Self { spec: *spec, tables, tiling }
    }

    /// The arrays have been counted.
    pub fn apply(&self, threads: Threads, input: &[T], output: &mut [T], num_elem: usize) {
        let (each_input, each_output) = self.spec.values_per_elem();
        assert_eq!((input.len(), output.len()), (num_elem * each_input, num_elem * each_output));
        let arrangement = self.arrangement(num_elem);
        self.tiling.for_each(threads, (arrangement, input, output), |tile, ahead| {
            self.run(arrangement.sides.0, tile, ahead)
        });
    }

    #[inline]
    fn run(&self, from: Side, tile: &Tile<T>, ahead: &mut Lookahead) {
        for (slice, table) in self.tables.iter().enumerate() {
            let (input, output) = (tile.input(0), tile.output(slice));
            let columns = Columns {
                count: tile.num_items,
                input: input.start,
                input_stride: input.stride,
                num_slices: from.num_slices,
                slice_len: from.len,
                slice_stride: from.slice_stride,
                output: output.start,
                output_stride: output.stride,
            };
            // SAFETY: the tile has these columns.
            unsafe { table.apply(&columns, ahead) };
            tile.finish(slice);
        }
    }

    fn arrangement(&self, num_elem: usize) -> Arrangement {
        let DenseSpec { p, q, q_comp, num_comp, node_stride, point_stride, layout, direction, .. } =
            self.spec;
        // Components that interleave are taken in turn, and others are just further columns.
        let num_sets = if layout == Layout::ElemMajor { num_comp } else { 1 };
        let num_items = num_elem * num_comp / num_sets;
        let nodal = Side {
            len: p,
            num_slices: 1,
            item_stride: num_sets * node_stride,
            set_stride: node_stride,
            slice_stride: 0,
        };
        let at_points = Side {
            len: q,
            num_slices: q_comp,
            item_stride: point_stride,
            set_stride: num_items * point_stride,
            slice_stride: num_sets * num_items * point_stride,
        };
        Arrangement { sides: direction.order(nodal, at_points), num_items, num_sets }
    }
}
