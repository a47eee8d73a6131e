//! Applying an operator, a tile of elements at a time.

use std::ops::Range;

use bytemuck::TransparentWrapper;

use super::footprints::Footprints;
use super::geometry::{Geometry, Steps, Tile};
use super::integrand::{Compiled, PACK, Pack, Points};
use super::sweeps::{Buffers, Sweeps, Tiling};
use super::unknowns::{Runs, Unknowns};
use super::value_weight;
use crate::cpu::colours::{Chunks, Colours};
use crate::cpu::lookahead::{Lookahead, Pace, Reach, Stretch, stretch};
use crate::cpu::scratch::with_scratch;
use crate::cpu::threads::{Shared, moving};
use crate::cpu::{Cpu, Threads};
use crate::physics::{Factors, GeometryForm};
use crate::spec::{Direction, OperatorSpec, OperatorTables, RestrictionShape, Scalar, Storage};

/// Of a tile that is scattered further, only a part is fetched ahead.
const MAX_STRETCHES: usize = 2048;

pub(crate) struct OperatorKernel<T> {
    pub(super) cpu: Cpu,
    pub(super) spec: OperatorSpec,
    pub(super) form: GeometryForm,
    pub(super) physics: Compiled<T>,
    /// For each point, its coordinates and its weight.
    pub(super) places: Vec<T>,
    tiling: Tiling,
    /// To the points, and back.
    sweeps: [Sweeps<T>; 2],
    geometry: Geometry<T>,
    footprints: Footprints,
    runs: Runs,
    /// Before the integrand and after it. Physics that only passes its field on has no integrand, and all steps come first.
    steps: (Steps, Option<Steps>),
}

/// What an operator keeps, in its [`Storage`].
#[derive(Clone, Copy)]
pub(crate) struct Kept<'a, T> {
    pub geometry: &'a [T],
    pub data: &'a [T],
    pub params: &'a [T],
}

struct Call<'a, T> {
    kept: Kept<'a, T>,
    unknowns: &'a Unknowns<'a>,
    input: &'a [T],
    output: Shared<'a, T>,
    looks_ahead: bool,
}

/// A thread's scratch memory.
struct Room<'a, T> {
    field: &'a mut [T],
    spares: &'a mut [T],
    params: &'a [Pack<T>],
    for_integrand: &'a mut [Pack<T>],
}

impl<T: Scalar> OperatorKernel<T> {
    pub fn new(
        cpu: Cpu,
        spec: &OperatorSpec,
        form: GeometryForm,
        tables: &OperatorTables,
        physics: Compiled<T>,
    ) -> Self {
        let (engine, shape, traits) = (cpu.engine::<T>(), spec.shape(), spec.expression.traits());
        let sweeps = [(traits.reads, Direction::Forward), (traits.writes, Direction::Transpose)]
            .map(|(jet, way)| Sweeps::new(engine, (jet, shape.dim), way, &tables.matrices));
        let inward = Steps { gradients_inward: traits.reads.has_gradients(), ..Steps::default() };
        let outward = Steps {
            gradients_inward: false,
            values_outward: traits.writes.has_values(),
            fluxes_outward: traits.writes.has_gradients() && traits.factors == Factors::InverseAndVolume,
        };
        let both = Steps { gradients_inward: inward.gradients_inward, ..outward };
        Self {
            cpu,
            spec: spec.clone(),
            form,
            physics,
            places: (0..shape.num_points())
                .flat_map(|point| tables.place(point, shape.dim))
                .map(T::from_f64)
                .collect(),
            tiling: Tiling::new::<T>(engine.products.lanes, shape.num_nodes().max(shape.num_points())),
            sweeps,
            footprints: Footprints::default(),
            runs: Runs::default(),
            geometry: (engine.geometry)(shape.dim, form, traits.factors),
            steps: if traits.is_identity { (both, None) } else { (inward, Some(outward)) },
        }
    }

    /// Notes which nodes follow each other, and where the tiles' nodes are unless the vectors stay in the cache.
    pub fn study(&mut self, shape: &RestrictionShape, offsets: &[i32]) {
        self.runs = Runs::new(shape, offsets, self.spec.p);
        if Reach::of(2 * shape.global_len() * size_of::<T>()) == Reach::Beyond {
            self.footprints = Footprints::new(shape, offsets, self.tiling.elems());
        }
    }

    pub fn storage(&self) -> Storage {
        let elem_points = self.spec.shape().num_points();
        Storage { group_items: self.tiling.lanes, item_points: elem_points, point_stride: 1, elem_points }
    }

    /// Adds to the output. The vectors have been counted, and the colours' chunks are whole groups.
    pub fn apply(
        &self,
        (threads, colours): (Threads, &Colours),
        kept: Kept<T>,
        unknowns: &Unknowns,
        input: &[T],
        output: &mut [T],
    ) {
        let (shape, expression, stride) = (self.spec.shape(), &self.spec.expression, self.tiling.stride);
        let bytes = (2 * input.len() + kept.geometry.len() + kept.data.len()) * size_of::<T>()
            + size_of_val(unknowns.offsets);
        let call = Call {
            kept,
            unknowns,
            input,
            output: Shared::new(output),
            looks_ahead: Reach::of(bytes) == Reach::Beyond,
        };
        let lens = [
            MAX_STRETCHES * size_of::<Stretch>() / size_of::<T>(),
            shape.num_comp * (1 + shape.dim) * stride,
            self.sweeps[0].num_spares.max(self.sweeps[1].num_spares) * stride,
            PACK * expression.num_params(),
            PACK * Points::<T>::room_len(expression.num_data(), shape.num_comp, shape.dim),
        ];
        let nanos = moving::<T>(shape.num_points() * (10 * shape.num_comp + expression.num_statements()));
        colours.split(threads, nanos, &|chunks| {
            with_scratch::<T, _>(lens.iter().sum(), |mut scratch| {
                let [stretches, field, spares, params, rest] =
                    lens.map(|len| scratch.split_off_mut(..len).expect("it has been counted"));
                let [params, for_integrand] =
                    [params, rest].map(|values| Pack::wrap_slice_mut(values.as_chunks_mut().0));
                params.iter_mut().zip(kept.params).for_each(|(lanes, &param)| lanes.0 = [param; PACK]);
                self.run(
                    &call,
                    chunks,
                    &mut Room { field, spares, params, for_integrand },
                    bytemuck::cast_slice_mut(stretches),
                );
            });
        });
    }

    fn run(&self, call: &Call<T>, mut chunks: Chunks, room: &mut Room<T>, stretches: &mut [Stretch]) {
        let (shape, Tiling { lanes, stride, .. }, len) =
            (self.spec.shape(), self.tiling, self.tiling.elems());
        // Tiles start at multiples of their length, so a chunk may have only a part of one.
        let first_tile = |elems: Range<usize>| elems.start..elems.end.min((elems.start / len + 1) * len);
        let (mut left, engine) = (0..0, self.cpu.engine::<T>());
        let buffers = |room: &mut Room<T>, comp: usize| Buffers {
            field: room.field[comp * (1 + shape.dim) * stride..].as_mut_ptr(),
            spares: room.spares.as_mut_ptr(),
            stride,
        };
        while let Some(rest) = if left.is_empty() { chunks.next() } else { Some(left) } {
            let elems = first_tile(rest.clone());
            left = elems.end..rest.end;
            let (groups, next) = (
                elems.len().div_ceil(lanes),
                if left.is_empty() { chunks.upcoming() } else { Some(left.clone()) },
            );
            let mut ahead = match next {
                Some(next) if call.looks_ahead => self.lookahead(call, &first_tile(next), stretches),
                _ => Lookahead::default(),
            };
            let [forward, backward] = &self.sweeps;
            for comp in 0..shape.num_comp {
                let buffers = buffers(room, comp);
                // SAFETY: the vector has been counted, and the buffers have room for a tile.
                unsafe {
                    (engine.gather)(
                        &call.unknowns.part(&elems, comp),
                        &self.runs,
                        call.input.as_ptr(),
                        buffers.at(forward.nodal),
                        &mut ahead,
                    );
                    forward.run(buffers, groups, &mut ahead);
                }
            }
            self.transform(self.steps.0, call, (elems.start, groups), room, &mut ahead);
            if let Some(outward) = self.steps.1 {
                self.integrate(call, (elems.start, groups), room);
                self.transform(outward, call, (elems.start, groups), room, &mut ahead);
            }
            for comp in 0..shape.num_comp {
                let buffers = buffers(room, comp);
                // SAFETY: as above, and no other thread has these elements' nodes.
                unsafe {
                    backward.run(buffers, groups, &mut ahead);
                    (engine.scatter)(
                        &call.unknowns.part(&elems, comp),
                        &self.runs,
                        buffers.at(backward.nodal),
                        call.output.as_ptr(),
                        &mut ahead,
                    );
                }
            }
        }
    }

    fn transform(
        &self,
        steps: Steps,
        call: &Call<T>,
        (first, groups): (usize, usize),
        room: &mut Room<T>,
        ahead: &mut Lookahead,
    ) {
        if steps == Steps::default() {
            return;
        }
        let (Tiling { lanes, stride, .. }, each) = (self.tiling, self.kept_lens()[0]);
        let (field, kept) =
            (room.field.as_mut_ptr(), call.kept.geometry[first * each..][..groups * lanes * each].as_ptr());
        let (num_comp, q) = (self.spec.expression.num_comp(), self.spec.q);
        // SAFETY: the field has room for a tile, and the routine is that of this form.
        unsafe {
            (self.geometry)(
                &Tile { field, stride, num_comp, groups, kept, places: &self.places, q, steps },
                ahead,
            )
        }
    }

    fn integrate(&self, call: &Call<T>, (first, groups): (usize, usize), room: &mut Room<T>) {
        let (Tiling { lanes, stride, .. }, expression) = (self.tiling, &self.spec.expression);
        let (len, each, traits) =
            (lanes * self.spec.shape().num_points(), self.kept_lens()[1], expression.traits());
        // Data is stored by groups.
        let at_once = if each == 0 { groups } else { 1 };
        for group in (0..groups).step_by(at_once) {
            (self.physics.0)(
                self.cpu,
                Points {
                    len: at_once * len,
                    num_comp: expression.num_comp(),
                    field: (&mut room.field[group * len..], stride),
                    reads: traits.reads,
                    writes: traits.writes,
                    data: &call.kept.data[(first + group * lanes) * each..],
                    params: room.params,
                    room: room.for_integrand,
                },
            );
        }
    }

    fn lookahead<'a>(
        &self,
        call: &Call<T>,
        elems: &Range<usize>,
        stretches: &'a mut [Stretch],
    ) -> Lookahead<'a> {
        let (shape, [geometry, data]) = (self.spec.shape(), self.kept_lens());
        let (offsets, mut len) = (call.unknowns.part(elems, 0).offsets, 0);
        let mut add = |named: Stretch| {
            if let Some(place) = stretches.get_mut(len) {
                (*place, len) = (named, len + 1);
            }
        };
        add(stretch(offsets.as_ptr(), offsets.len()));
        for (array, each) in
            [(call.kept.geometry, geometry), (call.kept.data, data)].into_iter().filter(|kept| kept.1 > 0)
        {
            add(stretch(array.as_ptr().wrapping_add(elems.start * each), elems.len() * each));
        }
        let [node_stride, comp_stride] = call.unknowns.shape.strides().global;
        for nodes in self.footprints.of(elems.start / self.tiling.elems()) {
            // Components that interleave come together.
            for start in
                (0..shape.num_comp / node_stride).map(|comp| nodes.start * node_stride + comp * comp_stride)
            {
                add(stretch(call.input.as_ptr().wrapping_add(start), nodes.len() * node_stride));
                add(stretch(call.output.as_ptr().wrapping_add(start), nodes.len() * node_stride));
            }
        }
        let each_value = value_weight(self.tiling.lanes * size_of::<T>());
        let each_comp = 2 * shape.num_nodes() * each_value + self.sweeps[0].weight + self.sweeps[1].weight;
        let weight = self.tiling.groups * (shape.num_comp * each_comp + shape.num_points() * each_value);
        let bytes = stretches[..len].iter().map(|[first, end]| end - first).sum();
        Lookahead::new(&stretches[..len], Pace::new(len, bytes, weight))
    }

    /// An element's values of geometry and of data.
    #[inline]
    pub(super) fn kept_lens(&self) -> [usize; 2] {
        let expression = &self.spec.expression;
        let (num_points, len) =
            (self.spec.shape().num_points(), self.form.len(expression.traits().factors, expression.dim()));
        [
            if self.form == GeometryForm::Stored { len * num_points } else { len },
            expression.num_data() * num_points,
        ]
    }
}
