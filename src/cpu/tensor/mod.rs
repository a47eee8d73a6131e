//! Tensor bases by sum factorization, on the caller's arrays as they lie.

mod order;
mod plan;

use self::order::Place;
use self::plan::Plan;
use super::Cpu;
use super::lookahead::Lookahead;
use super::threads::{Threads, moving};
use super::tiles::{Arrangement, Items, Side, Tile, Tiling};
use crate::spec::{Scalar, TensorSpec, TensorTables, WeightsSpec};

pub(crate) struct TensorKernel<T> {
    spec: TensorSpec,
    plan: Plan<T>,
    tiling: Tiling,
}

impl<T: Scalar> TensorKernel<T> {
    pub fn new(cpu: Cpu, spec: &TensorSpec, tables: &TensorTables) -> Self {
        let (plan, shape) = (Plan::new(cpu, spec, tables), spec.shape);
        let tiling = Tiling {
            cpu,
            items: plan.tile_items,
            scratch_len: plan.num_buffers * plan.buffer_stride,
            update: spec.update,
            weight: plan.weight,
            writes_late: shape.dim == 3,
            spills: plan.spills,
            nanos: moving::<T>(shape.dim * (shape.num_nodes() + spec.num_dirs() * shape.num_points())),
        };
        Self { spec: *spec, plan, tiling }
    }

    /// The arrays have been counted.
    pub fn apply(&self, threads: Threads, input: &[T], output: &mut [T], num_elem: usize) {
        self.tiling.for_each(threads, (self.arrangement(num_elem), input, output), |tile, ahead| {
            self.run(tile, ahead)
        });
    }

    #[inline]
    fn run(&self, tile: &Tile<T>, ahead: &mut Lookahead) {
        for pass in &self.plan.passes {
            let buffer = |index: usize, stride| Items {
                start: tile.scratch.wrapping_add(index * self.plan.buffer_stride),
                stride,
            };
            let from = match pass.from {
                Place::Array(dir) => tile.input(dir),
                Place::Buffer(index) => buffer(index, pass.lens[0]),
            };
            let to = match pass.to {
                Place::Array(dir) => tile.output(dir),
                Place::Buffer(index) => buffer(index, pass.lens[1]),
            };
            let is_packed = [from.stride, to.stride] == pass.lens;
            let (calls, items) = if is_packed { (1, tile.num_items) } else { (tile.num_items, 1) };
            for call in 0..calls {
                // SAFETY: the tile has these items, and the buffers have room for them.
                unsafe {
                    pass.run(items, from.start.add(call * from.stride), to.start.add(call * to.stride), ahead)
                };
            }
            if let (Place::Array(dir), true) = (pass.to, pass.is_final) {
                tile.finish(dir);
            }
        }
    }

    fn arrangement(&self, num_elem: usize) -> Arrangement {
        let (shape, num_comp) = (self.spec.shape, self.spec.shape.num_comp);
        // The counts of items and sets, and their strides in elements on either side.
        let ([num_items, num_sets], nodal, at_points) = match self.spec.interleaves_comps() {
            false => ([num_comp * num_elem, 1], [1, 0], [1, 0]),
            true if num_elem >= num_comp || num_elem == 0 => {
                ([num_elem, num_comp], [num_comp, 1], [1, num_elem])
            }
            true => ([num_comp, num_elem], [1, num_comp], [num_elem, 1]),
        };
        let side = |len: usize, [item, set]: [usize; 2], num_slices| Side {
            len,
            num_slices,
            item_stride: item * len,
            set_stride: set * len,
            slice_stride: num_comp * num_elem * len,
        };
        let sides = self.spec.direction.order(
            side(shape.num_nodes(), nodal, 1),
            side(shape.num_points(), at_points, self.spec.num_dirs()),
        );
        Arrangement { sides, num_items, num_sets }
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
