//! The passes of a tensor basis, and the buffers between them.
//!
//! Along x, the lanes take a line's outputs. Along y and z they take neighbouring lines. So nothing is transposed, and what
//! lies between the sweeps is only as large as an element, which stays in the first level of the cache.

use super::order::{self, Move, Place};
use crate::cpu::Cpu;
use crate::cpu::lines::along_x::AlongX;
use crate::cpu::lines::{Inner, Matrices, Table};
use crate::cpu::lookahead::Lookahead;
use crate::cpu::products::Products;
use crate::cpu::scratch::buffer_stride;
use crate::math::Matrix;
use crate::spec::{Eval, Scalar, Shape, TensorSpec, TensorTables};

/// Small elements are taken so many at a time that each buffer has about this size.
const BUFFER_BYTES: usize = 6144;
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

enum Product<T> {
    AlongX(AlongX<T>),
    Across(Table<T>),
}

/// What all of a plan's passes share.
struct Setting<'a, T: 'static> {
    cpu: Cpu,
    dim: usize,
    /// Those of the values and of the derivatives.
    matrices: &'a [Matrix; 2],
    /// For x and y.
    for_rows: &'static Products<T>,
    /// Between them, unless the rows are not padded.
    row_len: Option<usize>,
}

impl<T: Scalar> Plan<T> {
    pub fn new(cpu: Cpu, spec: &TensorSpec, tables: &TensorTables) -> Self {
        let (shape @ Shape { dim, .. }, (cols, rows)) = (spec.shape, spec.line_lens());
        let matrices = &[Eval::Interp, Eval::Grad].map(|table| tables.oriented(table, spec.direction));
        let is_collocated = spec.eval == Eval::Grad && tables.are_collocated();
        let moves = if is_collocated { order::collocated_moves(spec) } else { order::moves(spec) };

        let (is_padded, least) = (dim > 1 && !is_collocated, MIN_SPILL_BYTES / size_of::<T>());
        // In 2D, a vector that is longer than a row costs a copy of the output.
        let spills =
            is_padded && Matrices::Sum(matrices.each_ref()).can_spill() && (dim == 3 || rows < least);
        let for_rows = cpu.products::<T>(if spills { rows.next_power_of_two().max(least) } else { rows });
        let row_len = is_padded.then(|| rows.next_multiple_of(for_rows.lanes));
        let setting = Setting { cpu, dim, matrices, for_rows, row_len };

        let item_len = shape.num_nodes().max(shape.num_points());
        let tile_items = (BUFFER_BYTES / (item_len * size_of::<T>())).max(1);
        let after_x = cols.pow(dim as u32 - 1) * row_len.unwrap_or(rows);
        let buffer_stride = buffer_stride::<T>(tile_items * item_len.max(after_x));
        let pass = |(index, current): (usize, &Move)| {
            let (product, lens) = setting.product(current);
            let outer = cols.pow((dim - 1 - current.axis) as u32);
            let to_second = match current.terms[..] {
                [(_, Place::Buffer(first)), (_, Place::Buffer(second))] => second as isize - first as isize,
                _ => 0,
            };
            Pass {
                from: current.terms[0].1,
                to_second: to_second * buffer_stride as isize,
                to: current.to,
                is_final: moves.get(index + 1).is_none_or(|next| !next.adds),
                lens: lens.map(|len| outer * len),
                outer,
                product,
            }
        };
        let passes: Vec<_> = moves.iter().enumerate().map(pass).collect();
        let weight: f64 =
            passes.iter().map(|pass| (tile_items * pass.outer) as f64 * pass.product.weight()).sum();
        let ends = moves.iter().map(|each| if let Place::Buffer(index) = each.to { index + 1 } else { 0 });
        let num_buffers = ends.max().unwrap_or(0);
        Self {
            passes,
            tile_items,
            num_buffers,
            buffer_stride,
            weight: weight as usize,
            spills: spills && dim == 2,
        }
    }
}

impl<T: Scalar> Setting<'_, T> {
    /// With the values that it reads and writes for one of `outer`.
    fn product(&self, &Move { axis, ref terms, adds, .. }: &Move) -> (Product<T>, [usize; 2]) {
        let (table, both) = (terms[0].0, Matrices::Sum(self.matrices.each_ref()));
        let matrix = &self.matrices[table as usize];
        let (rows, cols, inner) = (matrix.rows(), matrix.cols(), matrix.rows().pow(axis as u32));
        let matrices = if terms.len() > 1 { both } else { Matrices::One(matrix, table.parity()) };
        let across = |products, inner| Product::Across(Table::new(products, matrices, inner, adds));
        match (axis, self.row_len) {
            (0, len) => {
                let len = len.unwrap_or(rows);
                (Product::AlongX(AlongX::new(self.for_rows, matrix, len, self.dim > 1)), [cols, len])
            }
            (1, Some(len)) => (across(self.for_rows, Inner::Padded(rows)), [cols * len, rows * rows]),
            _ => (across(self.cpu.products(inner), Inner::Values(inner)), [cols * inner, rows * inner]),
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
