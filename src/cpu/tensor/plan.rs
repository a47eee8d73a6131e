//! The passes of a tensor basis, and the buffers between them.
//!
//! Along x, the lanes take a line's outputs. Along y and z they take neighbouring lines. So nothing is transposed, and what
//! lies between the sweeps is only as large as an element, which stays in the first level of the cache.

use crate::cpu::Cpu;
use crate::cpu::lines::along_x::AlongX;
use crate::cpu::lines::{Inner, Matrices, Table};
use crate::cpu::lookahead::Lookahead;
use crate::cpu::schedule::Schedule;
use crate::cpu::scratch::buffer_stride;
use crate::spec::{Eval, Factorization, Scalar, TensorSpec, TensorTables};

/// Small elements are taken so many at a time that each buffer has about this size.
const BUFFER_BYTES: usize = 4096;
/// Narrower vectors have no unrolled routines.
const MIN_SPILL_BYTES: usize = 32;

pub(super) struct Plan<T> {
    pub passes: Vec<Pass<T>>,
    pub tile_items: usize,
    pub num_buffers: usize,
    pub buffer_stride: usize,
    /// Of the lookahead's steps in a whole tile.
    pub weight: usize,
    /// Past the end of the output.
    pub spills: bool,
}

pub(super) struct Pass<T> {
    pub from: Place,
    /// For a sum, from the first input to the second.
    to_second: isize,
    pub to: Place,
    /// Whether no later pass adds to what it writes.
    pub is_final: bool,
    /// An item's values before it and after it.
    pub lens: [usize; 2],
    /// An item's lines along x, or else what is outside of the axis.
    outer: usize,
    product: Product<T>,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    /// The caller's array, in this direction.
    Array(usize),
    Buffer(usize),
}

enum Product<T> {
    AlongX(AlongX<T>),
    Across(Table<T>),
}

impl<T: Scalar> Plan<T> {
    pub fn new(cpu: Cpu, spec: &TensorSpec, tables: &TensorTables) -> Self {
        let (shape, direction, (cols, rows)) = (spec.shape, spec.direction, spec.line_lens());
        let factorization = Factorization::new(spec.eval, direction, &[0, 1, 2][..shape.dim]);
        let (input_dirs, output_dirs) = factorization.end_dirs(direction);
        // Values that stay as they are would never reach the output.
        let is_collocated = spec.eval == Eval::Grad && tables.are_collocated();
        let mut schedule = Schedule::new(input_dirs.len());
        schedule.extend(&factorization, is_collocated);

        let matrices = [Eval::Interp, Eval::Grad].map(|table| tables.oriented(table, direction));
        let both = Matrices::Sum(matrices.each_ref());
        let (is_padded, wide) =
            (shape.dim > 1 && !is_collocated, rows.next_power_of_two().max(MIN_SPILL_BYTES / size_of::<T>()));
        // In 2D, a vector that is longer than a row costs a copy of the output.
        let spills =
            is_padded && both.can_spill() && (shape.dim == 3 || rows * size_of::<T>() < MIN_SPILL_BYTES);
        let for_rows = cpu.products::<T>(if spills { wide } else { rows });
        let row_len = if is_padded { rows.next_multiple_of(for_rows.lanes) } else { rows };
        let item_len = shape.num_nodes().max(shape.num_points());
        let tile_items = (std::env::var("TB").map_or(BUFFER_BYTES, |v| v.parse().unwrap())
            / (item_len * size_of::<T>()))
        .max(1);
        let buffer_stride =
            buffer_stride::<T>(tile_items * item_len.max(cols.pow(shape.dim as u32 - 1) * row_len));

        let (mut passes, mut weight, mut done) = (Vec::new(), 0.0, 0);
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

            let (outer, inner) = (cols.pow((shape.dim - 1 - pass.axis) as u32), rows.pow(pass.axis as u32));
            let matrix = &matrices[pass.table as usize];
            let matrices = if terms.len() > 1 { both } else { Matrices::One(matrix, pass.table.parity()) };
            let across = |products, inner| Product::Across(Table::new(products, matrices, inner, pass.adds));
            let (product, lens) = match pass.axis {
                0 => {
                    (Product::AlongX(AlongX::new(for_rows, matrix, row_len, shape.dim > 1)), [cols, row_len])
                }
                1 if is_padded => (across(for_rows, Inner::Padded(rows)), [cols * row_len, rows * rows]),
                _ => (across(cpu.products(inner), Inner::Values(inner)), [cols * inner, rows * inner]),
            };
            weight += (tile_items * outer) as f64 * product.weight();
            passes.push(Pass {
                from,
                to_second: (terms[terms.len() - 1].from as isize - pass.from as isize)
                    * buffer_stride as isize,
                to,
                is_final: after.iter().all(|other| other.to != pass.to),
                lens: lens.map(|len| outer * len),
                outer,
                product,
            });
            done += terms.len();
        }
        Self {
            passes,
            tile_items,
            num_buffers: schedule.num_buffers(),
            buffer_stride,
            weight: weight as usize,
            spills: spills && shape.dim == 2,
        }
    }
}

impl<T> Product<T> {
    /// Of the lookahead's steps, for one of a pass's `outer`.
    fn weight(&self) -> f64 {
        match self {
            Self::AlongX(table) => table.weight,
            Self::Across(table) => table.weight as f64,
        }
    }
}

impl<T: Scalar> Pass<T> {
    /// On so many items that follow each other.
    #[inline(always)]
    pub unsafe fn run(&self, items: usize, input: *const T, output: *mut T, ahead: &mut Lookahead) {
        let count = items * self.outer;
        // SAFETY: the caller vouches for the arrays, which have room for what spills.
        unsafe {
            match self.product {
                Product::Across(ref table) => table.apply(count, input, self.to_second, output, ahead),
                Product::AlongX(ref table) => table.apply(count, input, output, ahead),
            }
        }
    }
}
