//! The passes of a tensor basis, and the buffers between them.
//!
//! Along x, the lanes take a line's outputs. Along y and z they take neighbouring lines. So nothing is transposed, and what
//! lies between the sweeps is only as large as an element, which stays in the first level of the cache.

use crate::cpu::Cpu;
use crate::cpu::lines::{Lines, Matrices, Spacing, Table};
use crate::cpu::lookahead::Lookahead;
use crate::cpu::products::{COLUMN_STEP, Columns, Panels, Products};
use crate::cpu::schedule::Schedule;
use crate::cpu::scratch::buffer_stride;
use crate::math::Matrix;
use crate::spec::{Eval, Factorization, Scalar, TensorSpec, TensorTables, Update};

/// Small elements are taken so many at a time that each buffer has about this size.
const BUFFER_BYTES: usize = 3072;
/// Narrower vectors have no unrolled routines.
const MIN_SPILL_BYTES: usize = 32;

pub(super) struct Plan<T> {
    pub passes: Vec<Pass<T>>,
    pub tile_items: usize,
    pub num_buffers: usize,
    pub buffer_stride: usize,
    /// Of the lookahead, in a whole tile.
    pub steps: usize,
}

pub(super) struct Pass<T> {
    pub from: Place,
    pub to: Place,
    /// Of one item.
    pub lines: Lines,
    product: Product<T>,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    /// The caller's array, in this direction.
    Array(usize),
    Buffer(usize),
}

enum Product<T> {
    AlongX(Panels<T>),
    Across(Table<T>),
}

/// How the values lie in the buffers. Rows and planes start where a vector is aligned, since reading across cache lines
/// costs double. So a row's last vector has a place of its own, although it overlaps the one before it.
struct Padding<T: 'static> {
    /// For x and y, and for z.
    products: [&'static Products<T>; 2],
    /// Of a row and of a plane, unless there are no buffers.
    lens: Option<[usize; 2]>,
    sizes: (usize, usize),
    dim: usize,
}

impl<T: Scalar> Plan<T> {
    pub fn new(cpu: Cpu, spec: &TensorSpec, tables: &TensorTables) -> Self {
        let (shape, direction) = (spec.shape, spec.direction);
        let factorization = Factorization::new(spec.eval, direction, &[0, 1, 2][..shape.dim]);
        let (input_dirs, output_dirs) = factorization.end_dirs(direction);
        // Values that stay as they are would never reach the output.
        let is_collocated = spec.eval == Eval::Grad && tables.are_collocated();
        let mut schedule = Schedule::new(input_dirs.len());
        schedule.extend(&factorization, is_collocated);

        let matrices = [Eval::Interp, Eval::Grad].map(|table| tables.oriented(table, direction));
        let padding = Padding::new(cpu, spec, Matrices::Sum(matrices.each_ref()), is_collocated);
        let tile_items = (BUFFER_BYTES / (shape.num_nodes().max(shape.num_points()) * size_of::<T>())).max(1);
        let most =
            (0..shape.dim).map(|axis| padding.lines(axis)).map(|lines| lines.outer * lines.to.outer).max();
        let buffer_stride = buffer_stride::<T>(tile_items * most.unwrap_or(0));

        let (mut passes, mut steps, mut done) = (Vec::new(), 0, 0);
        // The two terms of a sum are one pass.
        for terms in schedule.passes.chunk_by(|_, next| next.adds && !is_collocated) {
            // A buffer stands for the input until it is first written, and for the output once it has last been cleared.
            let (before, after, pass) =
                (&schedule.passes[..done], &schedule.passes[done + terms.len()..], &terms[0]);
            let from = match before.iter().any(|other| other.to == pass.from) {
                true => Place::Buffer(pass.from),
                false => Place::Array(input_dirs[pass.from]),
            };
            let is_cleared_later = after.iter().any(|other| other.to == pass.to && !other.adds);
            let slot = schedule.slots.iter().position(|&last| last == pass.to).filter(|_| !is_cleared_later);
            let to = slot.map_or(Place::Buffer(pass.to), |slot| Place::Array(output_dirs[slot]));
            let lines = Lines {
                adds: pass.adds || (slot.is_some() && spec.update == Update::Add),
                to_second: (terms[terms.len() - 1].from as isize - pass.from as isize)
                    * buffer_stride as isize,
                ..padding.lines(pass.axis)
            };
            let (matrix, products) = (&matrices[pass.table as usize], padding.products[pass.axis / 2]);
            let product = if pass.axis == 0 {
                let panels = padding.panels(matrix);
                steps += tile_items * lines.outer * panels.steps / COLUMN_STEP;
                Product::AlongX(panels)
            } else {
                steps += tile_items * lines.outer * lines.inner.div_ceil(products.lanes);
                let one = Matrices::One(matrix, pass.table.parity());
                Product::Across(Table::new(
                    if terms.len() > 1 { Matrices::Sum(matrices.each_ref()) } else { one },
                    products.lines,
                ))
            };
            passes.push(Pass { from, to, lines, product });
            done += terms.len();
        }
        Self { passes, tile_items, num_buffers: schedule.num_buffers(), buffer_stride, steps }
    }
}

impl<T: Scalar> Padding<T> {
    fn new(cpu: Cpu, spec: &TensorSpec, both: Matrices, is_collocated: bool) -> Self {
        let (sizes @ (_, rows), dim) = (spec.line_lens(), spec.shape.dim);
        let has_buffers = dim > 1 && !is_collocated;
        // Only into a buffer may a vector be longer than a row.
        let spills = has_buffers && dim == 3 && both.can_spill();
        let room = if spills { rows.next_power_of_two().max(MIN_SPILL_BYTES / size_of::<T>()) } else { rows };
        let products @ [for_rows, for_planes] = [room, rows * rows].map(|len| cpu.products::<T>(len));
        let plane_len = rows * rows + for_rows.lanes.saturating_sub(rows);
        let lens = [rows.next_multiple_of(for_rows.lanes), plane_len.next_multiple_of(for_planes.lanes)];
        Self { products, lens: has_buffers.then_some(lens), sizes, dim }
    }

    fn lines(&self, axis: usize) -> Lines {
        let (cols, rows) = self.sizes;
        let mut lines =
            Lines::packed([cols.pow((self.dim - 1 - axis) as u32), rows, cols, rows.pow(axis as u32)], false);
        let Some(lens) = self.lens else { return lines };
        if let Some(before) = axis.checked_sub(1) {
            (lines.from, lines.is_spread) =
                (Spacing { outer: cols * lens[before], along: lens[before] }, axis == 1);
        }
        if axis + 1 < self.dim {
            lines.to.outer = lens[axis];
        }
        lines
    }

    fn panels(&self, matrix: &Matrix) -> Panels<T> {
        let ((cols, rows), lanes) = (self.sizes, self.products[0].lanes);
        let row = |place: usize| match self.lens {
            Some(_) => {
                ((place - place % lanes).min(rows.saturating_sub(lanes)) + place % lanes).min(rows - 1)
            }
            None => place,
        };
        Panels::new(self.products[0], [self.lines(0).to.outer, cols], true, &|place, col| {
            matrix.at(row(place), col)
        })
    }
}

impl<T: Scalar> Pass<T> {
    /// On so many items that follow each other.
    #[inline]
    pub unsafe fn run(&self, items: usize, input: *const T, output: *mut T, ahead: &mut Lookahead) {
        let lines @ Lines { outer: count, adds, .. } =
            Lines { outer: items * self.lines.outer, ..self.lines };
        let (input_stride, output_stride) = (lines.from.outer, lines.to.outer);
        let columns = Columns {
            count,
            input,
            input_stride,
            num_slices: 1,
            slice_len: input_stride,
            slice_stride: 0,
            output,
            output_stride,
            adds,
        };
        // SAFETY: the caller vouches for the arrays, and only a pass to a buffer spills.
        unsafe {
            match &self.product {
                Product::Across(table) => table.apply(lines, input, output, ahead),
                Product::AlongX(panels) => panels.apply(&columns, ahead),
            }
        }
    }
}
