//! Tensor bases by sum factorization, on the caller's arrays as they lie.

mod plan;

use std::ops::Range;

use self::plan::{Place, Plan};
use super::Cpu;
use super::lines::Spacing;
use super::lookahead::{Lookahead, Stretch, stretch};
use super::scratch::with_scratch;
use super::threads::{Shared, Threads, moving};
use crate::spec::{Scalar, TensorSpec, TensorTables, WeightsSpec};

pub(crate) struct TensorKernel<T> {
    spec: TensorSpec,
    plan: Plan<T>,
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
        Self { spec: *spec, plan: Plan::new(cpu, spec, tables) }
    }

    /// The arrays have been counted.
    pub fn apply(&self, threads: Threads, input: &[T], output: &mut [T], num_elem: usize) {
        let (values, call) = (input.len() + output.len(), self.call(input, output, num_elem));
        let num_tiles = call.num_items.div_ceil(self.plan.tile_items) * call.num_sets;
        let nanos = moving::<T>(values) * self.spec.shape.dim as f64 / num_tiles.max(1) as f64;
        let looks_ahead = Lookahead::is_needed(values * size_of::<T>());
        threads.split(num_tiles, nanos, &|tiles| self.run(&call, tiles, looks_ahead));
    }

    fn run(&self, call: &Call<T>, tiles: Range<usize>, looks_ahead: bool) {
        let (tile_items, (from, to)) = (self.plan.tile_items, call.sides);
        let (input, output, stride) = (call.input.as_ptr(), call.output.as_ptr(), self.plan.buffer_stride);
        with_scratch::<T, _>(self.plan.num_buffers * stride, |scratch| {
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
                    ahead = Lookahead::new(&stretches[..from.num_dirs + to.num_dirs], self.plan.steps);
                }
                for pass in &self.plan.passes {
                    let locate = |place: Place, side: Side, array: *mut T, spacing: Spacing| match place {
                        Place::Array(dir) => (
                            array.wrapping_add(side.offset((first, set), dir)),
                            side.item_stride,
                            side.item_stride == side.len,
                        ),
                        Place::Buffer(index) => {
                            (scratch.wrapping_add(index * stride), pass.lines.outer * spacing.outer, true)
                        }
                    };
                    let (source, source_stride, is_packed) =
                        locate(pass.from, from, input.cast_mut(), pass.lines.from);
                    let (target, target_stride, is_also_packed) = locate(pass.to, to, output, pass.lines.to);
                    let (calls, items) = if is_packed && is_also_packed { (1, count) } else { (count, 1) };
                    for call in 0..calls {
                        // SAFETY: the items are within the arrays, no other tile has them, and the buffers have room for a tile.
                        unsafe {
                            pass.run(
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
