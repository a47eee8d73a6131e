//! Tensor bases by sum factorization, on the caller's arrays as they lie.
//!
//! Along x, the lanes take a line's outputs. Along y and z they take neighbouring lines. So nothing is transposed, and what
//! lies between the sweeps is only as large as an element, which stays in the first level of the cache.

use std::ops::Range;

use super::Cpu;
use super::lines::{Lines, Table, can_spill};
use super::lookahead::{Lookahead, Stretch, stretch};
use super::products::{COLUMN_STEP, Columns, Panels};
use super::schedule::Schedule;
use super::scratch::{buffer_stride, with_scratch};
use super::threads::{Shared, Threads, moving};
use crate::spec::{Eval, Factorization, Scalar, TensorSpec, TensorTables, Update, WeightsSpec};

/// Small elements are taken so many at a time that each buffer has about this size.
const BUFFER_BYTES: usize = 3072;
/// Narrower vectors have no unrolled routines.
const MIN_SPILL_BYTES: usize = 32;

pub(crate) struct TensorKernel<T> {
    spec: TensorSpec,
    passes: Vec<Pass<T>>,
    tile_items: usize,
    num_buffers: usize,
    /// Of the lookahead, in a whole tile.
    steps: usize,
}

struct Pass<T> {
    from: Place,
    to: Place,
    /// Of one item.
    lines: Lines,
    product: Product<T>,
}

#[derive(Clone, Copy)]
enum Place {
    /// The caller's array, in this direction.
    Array(usize),
    Buffer(usize),
}

enum Product<T> {
    AlongX(Panels<T>),
    Across(Table<T>),
}

/// The input or the output. An *item* is one component of one element. Evenly spaced ones make a *set*.
#[derive(Clone, Copy)]
struct Side {
    /// The values of an item.
    len: usize,
    item_stride: usize,
    set_stride: usize,
    dir_stride: usize,
    num_dirs: usize,
}

struct Call<'a, T> {
    input: &'a [T],
    output: Shared<'a, T>,
    sides: (Side, Side),
    num_items: usize,
    num_sets: usize,
}

impl<T: Scalar> TensorKernel<T> {
    pub fn new(cpu: Cpu, spec: &TensorSpec, tables: &TensorTables) -> Self {
        let (shape, direction, (cols, rows)) = (spec.shape, spec.direction, spec.line_lens());
        let factorization = Factorization::new(spec.eval, direction, &[0, 1, 2][..shape.dim]);
        let (input_dirs, output_dirs) = factorization.end_dirs(direction);
        let mut schedule = Schedule::new(input_dirs.len());
        // Values that stay as they are would never reach the output.
        schedule.extend(&factorization, spec.eval == Eval::Grad && tables.are_collocated());

        let tile_items = (BUFFER_BYTES / (shape.num_nodes().max(shape.num_points()) * size_of::<T>())).max(1);
        let (mut passes, mut steps) = (Vec::new(), 0);
        for (index, pass) in schedule.passes.iter().enumerate() {
            // A buffer stands for the input until it is first written, and for the output once it has last been cleared.
            let (before, after) = (&schedule.passes[..index], &schedule.passes[index + 1..]);
            let place = |buffer: usize, is_scratch: bool, slot: Option<usize>, dirs: &[usize]| {
                slot.filter(|_| !is_scratch).map_or(Place::Buffer(buffer), |slot| Place::Array(dirs[slot]))
            };
            let from = place(
                pass.from,
                before.iter().any(|other| other.to == pass.from),
                Some(pass.from),
                input_dirs,
            );
            let is_cleared_later = after.iter().any(|other| other.to == pass.to && !other.adds);
            let to = place(
                pass.to,
                is_cleared_later,
                schedule.slots.iter().position(|&last| last == pass.to),
                output_dirs,
            );

            let (outer, inner) = (cols.pow((shape.dim - 1 - pass.axis) as u32), rows.pow(pass.axis as u32));
            let adds = pass.adds || (matches!(to, Place::Array(_)) && spec.update == Update::Add);
            let (matrix, parity) = (tables.oriented(pass.table, direction), pass.table.parity());
            let has_room = matches!(to, Place::Buffer(_)) && !adds;
            let products = |len: usize, spills: bool| {
                cpu.products::<T>(if spills {
                    len.next_power_of_two().max(MIN_SPILL_BYTES / size_of::<T>())
                } else {
                    len
                })
            };
            let product = if pass.axis == 0 {
                let panels = Panels::new(products(rows, has_room), [rows, cols], true, &|row, col| {
                    matrix.at(row, col)
                });
                steps += tile_items * outer * panels.steps / COLUMN_STEP;
                Product::AlongX(panels)
            } else {
                let products = products(
                    inner,
                    has_room && matches!(from, Place::Buffer(_)) && can_spill(&matrix, parity),
                );
                steps += tile_items * outer * inner.div_ceil(products.lanes);
                Product::Across(Table::new(&matrix, parity, products.lines))
            };
            passes.push(Pass { from, to, lines: Lines { outer, inner, adds }, product });
        }
        Self { spec: *spec, passes, tile_items, num_buffers: schedule.num_buffers(), steps }
    }

    /// The arrays have been counted.
    pub fn apply(&self, threads: Threads, input: &[T], output: &mut [T], num_elem: usize) {
        let (values, call) = (input.len() + output.len(), self.call(input, output, num_elem));
        let num_tiles = call.num_items.div_ceil(self.tile_items) * call.num_sets;
        let nanos = moving::<T>(values) * self.spec.shape.dim as f64 / num_tiles.max(1) as f64;
        let looks_ahead = Lookahead::is_needed(values * size_of::<T>());
        threads.split(num_tiles, nanos, &|tiles| self.run(&call, tiles, looks_ahead));
    }

    fn run(&self, call: &Call<T>, tiles: Range<usize>, looks_ahead: bool) {
        let (tile_items, (from, to)) = (self.tile_items, call.sides);
        let (input, output, stride) = (
            call.input.as_ptr(),
            call.output.as_ptr(),
            buffer_stride::<T>(tile_items * from.len.max(to.len)),
        );
        with_scratch::<T, _>(self.num_buffers * stride, |scratch| {
            let scratch = scratch.as_mut_ptr();
            let mut next = (tiles.start / call.num_sets * tile_items, tiles.start % call.num_sets);
            for _ in tiles {
                let (first, set) = next;
                next = if set + 1 < call.num_sets { (first, set + 1) } else { (first + tile_items, 0) };
                let count = tile_items.min(call.num_items - first);
                let (mut stretches, mut ahead) = ([Stretch::default(); 4], Lookahead::default());
                if looks_ahead && next.0 < call.num_items {
                    let (reads, writes) = stretches.split_at_mut(from.num_dirs);
                    from.name_stretches(input, next, tile_items, reads);
                    to.name_stretches(output, next, tile_items, &mut writes[..to.num_dirs]);
                    ahead = Lookahead::new(&stretches[..from.num_dirs + to.num_dirs], self.steps);
                }
                for pass in &self.passes {
                    let (cols, rows) = self.spec.line_lens();
                    let locate = |place: Place, side: Side, array: *mut T, len: usize| match place {
                        Place::Array(dir) => (
                            array.wrapping_add(side.offset((first, set), dir)),
                            side.item_stride,
                            side.item_stride == side.len,
                        ),
                        Place::Buffer(index) => (
                            scratch.wrapping_add(index * stride),
                            pass.lines.outer * len * pass.lines.inner,
                            true,
                        ),
                    };
                    let (source, source_stride, is_packed) = locate(pass.from, from, input.cast_mut(), cols);
                    let (target, target_stride, is_also_packed) = locate(pass.to, to, output, rows);
                    let (calls, items) = if is_packed && is_also_packed { (1, count) } else { (count, 1) };
                    for call in 0..calls {
                        // SAFETY: the items are within the arrays, no other tile has them, and the buffers have room for a tile.
                        unsafe {
                            pass.run(
                                (cols, rows),
                                items,
                                source.add(call * source_stride),
                                target.add(call * target_stride),
                                &mut ahead,
                            )
                        };
                    }
                }
            }
        });
    }

    fn call<'a>(&self, input: &'a [T], output: &'a mut [T], num_elem: usize) -> Call<'a, T> {
        let (shape, num_comp) = (self.spec.shape, self.spec.shape.num_comp);
        // The counts of items and sets, and their strides in elements on either side.
        let (counts, nodal, at_points) = match self.spec.interleaves_comps() {
            false => ([num_comp * num_elem, 1], [1, 0], [1, 0]),
            true if num_elem >= num_comp => ([num_elem, num_comp], [num_comp, 1], [1, num_elem]),
            true => ([num_comp, num_elem.max(1)], [1, num_comp], [num_elem, 1]),
        };
        let side = |len: usize, [item, set]: [usize; 2], num_dirs| Side {
            len,
            item_stride: item * len,
            set_stride: set * len,
            dir_stride: num_comp * num_elem * len,
            num_dirs,
        };
        let sides = self.spec.direction.order(
            side(shape.num_nodes(), nodal, 1),
            side(shape.num_points(), at_points, self.spec.num_dirs()),
        );
        let num_items = if num_elem == 0 { 0 } else { counts[0] };
        Call { input, output: Shared::new(output), sides, num_items, num_sets: counts[1] }
    }
}

impl<T: Scalar> Pass<T> {
    /// On so many items that follow each other.
    #[inline]
    unsafe fn run(
        &self,
        (cols, rows): (usize, usize),
        items: usize,
        input: *const T,
        output: *mut T,
        ahead: &mut Lookahead,
    ) {
        let lines @ Lines { outer: count, adds, .. } =
            Lines { outer: items * self.lines.outer, ..self.lines };
        let (input_stride, output_stride) = (cols, rows);
        // SAFETY: the caller vouches for the arrays, and only a pass to a buffer spills.
        unsafe {
            match &self.product {
                Product::Across(table) => table.apply(lines, input, output, ahead),
                Product::AlongX(panels) => panels.apply(
                    &Columns {
                        count,
                        input,
                        input_stride,
                        num_slices: 1,
                        slice_len: cols,
                        slice_stride: 0,
                        output,
                        output_stride,
                        adds,
                    },
                    ahead,
                ),
            }
        }
    }
}

impl Side {
    #[inline]
    fn offset(self, (item, set): (usize, usize), dir: usize) -> usize {
        item * self.item_stride + set * self.set_stride + dir * self.dir_stride
    }

    /// What is new in the tile at this item and set. Where the sets interleave, the first brings in all.
    fn name_stretches<T>(
        self,
        array: *const T,
        tile: (usize, usize),
        items: usize,
        stretches: &mut [Stretch],
    ) {
        let len = if self.item_stride == self.len || tile.1 == 0 { items * self.item_stride } else { 0 };
        for (dir, named) in stretches.iter_mut().enumerate() {
            *named = stretch(array.wrapping_add(self.offset(tile, dir)), len);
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

    pub fn apply(&self, threads: Threads, output: &mut [T]) {
        super::vectors::repeat(threads, &self.one_elem, self.one_elem.len(), output);
    }
}
