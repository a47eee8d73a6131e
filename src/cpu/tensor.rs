//! Tensor bases by sum factorization. Each SIMD lane takes one component of one element.

use std::ops::Range;

use super::Cpu;
use super::lookahead::{Lookahead, Stretch, stretch};
use super::scratch::with_scratch;
use super::sweeps::{Buffers, Place, Sweeps, Tiling};
use super::threads::{Shared, Threads, moving};
use super::transposition::{Move, Rows};
use crate::physics::Jet;
use crate::spec::{Eval, Scalar, TensorSpec, TensorTables, WeightsSpec};

pub(crate) struct TensorKernel<T> {
    spec: TensorSpec,
    sweeps: Sweeps<T>,
    tiling: Tiling,
    load: Move<T>,
    store: Move<T>,
    /// Of the lookahead, in a whole tile.
    steps: usize,
}

/// The input or the output. Its *items* go to the lanes, and its *sets* of them are taken in turn.
#[derive(Clone, Copy)]
struct Side {
    /// The values of an item.
    len: usize,
    item_stride: usize,
    set_stride: usize,
    dir_stride: usize,
    num_dirs: usize,
    /// That of its first direction.
    place: Place,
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
        let (engine, shape) = (cpu.engine::<T>(), spec.shape);
        let jet = if spec.eval == Eval::Grad { Jet::Gradients } else { Jet::Values };
        let sweeps = Sweeps::new(engine, (jet, shape.dim), spec.direction, tables);
        let tiling = Tiling::new::<T>(engine.lanes, shape.num_nodes().max(shape.num_points()));
        let [at_nodes, at_points] =
            [shape.num_nodes(), shape.num_points()].map(|len| Rows::steps(len, engine.lanes));
        let steps = tiling.groups * (at_nodes + sweeps.steps() + spec.num_dirs() * at_points);
        Self { spec: *spec, sweeps, tiling, load: engine.load, store: (engine.store)(spec.update), steps }
    }

    /// The arrays have been counted.
    pub fn apply(&self, threads: Threads, input: &[T], output: &mut [T], num_elem: usize) {
        let (values, call) = (input.len() + output.len(), self.call(input, output, num_elem));
        let num_tiles = call.num_items.div_ceil(self.tiling.elems()) * call.num_sets;
        let nanos = moving::<T>(values) * self.spec.shape.dim as f64 / num_tiles.max(1) as f64;
        let looks_ahead = Lookahead::is_needed(values * size_of::<T>());
        threads.split(num_tiles, nanos, &|tiles| self.run(&call, tiles, looks_ahead));
    }

    fn run(&self, call: &Call<T>, tiles: Range<usize>, looks_ahead: bool) {
        let (Tiling { lanes, stride, .. }, (from, to), num_parts) =
            (self.tiling, call.sides, 1 + self.spec.shape.dim);
        let (input, output, tile_items) = (call.input.as_ptr(), call.output.as_ptr(), self.tiling.elems());
        with_scratch::<T, _>((num_parts + self.sweeps.num_spares) * stride, |scratch| {
            let field = scratch.as_mut_ptr();
            let buffers = Buffers { field, spares: field.wrapping_add(num_parts * stride), stride };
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
                // SAFETY: the items are within the arrays, no other tile has them, and the buffers have room for a tile.
                unsafe {
                    for dir in 0..from.num_dirs {
                        let start = input.add(from.offset((first, set), dir));
                        (self.load)(from.rows(count), start, buffers.at(from.place(dir)), &mut ahead);
                    }
                    self.sweeps.run(buffers, count.div_ceil(lanes), &mut ahead);
                    for dir in 0..to.num_dirs {
                        let start = output.add(to.offset((first, set), dir));
                        (self.store)(to.rows(count), buffers.at(to.place(dir)), start, &mut ahead);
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
        let side = |len: usize, [item, set]: [usize; 2], num_dirs, place| Side {
            len,
            item_stride: item * len,
            set_stride: set * len,
            dir_stride: num_comp * num_elem * len,
            num_dirs,
            place,
        };
        let sides = self.spec.direction.order(
            side(shape.num_nodes(), nodal, 1, self.sweeps.nodal),
            side(
                shape.num_points(),
                at_points,
                self.spec.num_dirs(),
                Place::Field(usize::from(self.spec.eval == Eval::Grad)),
            ),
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

    #[inline]
    fn rows(self, count: usize) -> Rows {
        Rows { count, len: self.len, stride: self.item_stride }
    }

    #[inline]
    fn place(self, dir: usize) -> Place {
        if let Place::Field(first) = self.place { Place::Field(first + dir) } else { self.place }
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
