//! Applying an operator, and the pointwise part of its diagonal.

use std::ops::Range;

use bytemuck::TransparentWrapper;
use fearless_simd::{Level, dispatch};

use super::pack::{Compiled, Pack};
use crate::cpu::contraction::{LANES, Lanes};
use crate::cpu::sweeps::{Sweeps, with_scratch};
use crate::math::algebra::with_dim;
use crate::physics::{DiagonalTerm, GeometryForm, Pointwise, Site};
use crate::spec::{
    Direction, Factorization, OperatorSpec, OperatorTables, RestrictionShape, Scalar, Storage,
};

pub(crate) struct OperatorKernel<T> {
    spec: OperatorSpec,
    form: GeometryForm,
    physics: Compiled<T>,
    /// To the points, and back.
    sweeps: [Sweeps<T>; 2],
    /// What their slots at the points hold.
    slots: [Vec<usize>; 2],
    /// For each point, its coordinates and its weight.
    places: Vec<Pack<T>>,
    level: Level,
}

/// What an operator keeps, in its [`Storage`].
#[derive(Clone, Copy)]
pub(crate) struct Kept<'a, T> {
    pub geometry: &'a [T],
    pub data: &'a [T],
    pub params: &'a [T],
}

/// As the `Arrays` of `operator/unknowns.cu` has them.
pub(crate) struct Unknowns<'a> {
    pub shape: &'a RestrictionShape,
    pub offsets: &'a [i32],
    pub comp_stride: usize,
}

/// Reads what is kept for a group of elements, one point at a time.
struct Sites<'a, T> {
    kernel: &'a OperatorKernel<T>,
    kept: [&'a [Pack<T>]; 2],
    /// Geometry, data and parameters.
    values: [&'a mut [Pack<T>]; 3],
}

impl<T: Scalar> OperatorKernel<T> {
    pub fn new(
        spec: &OperatorSpec,
        form: GeometryForm,
        tables: &OperatorTables,
        physics: Compiled<T>,
    ) -> Self {
        let (shape, traits) = (spec.shape(), spec.expression.traits());
        let axes: Vec<_> = (0..shape.dim).collect();
        let ways = [(traits.reads, Direction::Forward), (traits.writes, Direction::Transpose)];
        let sweeps =
            ways.map(|(jet, way)| Sweeps::new(Factorization::of_jet(jet, way, &axes), way, &tables.matrices));
        let slots = [0, 1].map(|way| sweeps[way].factorization.jet_slots(ways[way].0));
        let places = (0..shape.num_points())
            .flat_map(|point| tables.place(point, shape.dim))
            .map(Pack::from)
            .collect();
        Self { spec: spec.clone(), form, physics, sweeps, slots, places, level: Level::new() }
    }

    pub fn storage(&self) -> Storage {
        let elem_points = self.spec.shape().num_points();
        Storage { group_items: LANES, item_points: elem_points, point_stride: 1, elem_points }
    }

    /// Adds to the output, in the order of the elements.
    pub fn apply(&self, kept: Kept<T>, unknowns: &Unknowns, input: &[T], output: &mut [T]) {
        let (shape, strides, num_elem) =
            (self.spec.shape(), unknowns.shape.strides(), unknowns.shape.num_elem);
        let (num_nodes, per_point) = (shape.num_nodes(), shape.num_comp * (1 + shape.dim));
        let slot_len = num_nodes.max(shape.num_points());
        let (bank_len, field_len) = ((1 + shape.dim) * slot_len, per_point * shape.num_points());
        with_scratch::<T>(2 * bank_len + field_len + per_point + self.site_len(), |scratch| {
            let (mut current, rest) = scratch.split_at_mut(bank_len);
            let (mut next, rest) = rest.split_at_mut(bank_len);
            let (field, rest) = Pack::wrap_slice_mut(rest).split_at_mut(field_len);
            let (terms, rest) = rest.split_at_mut(per_point);
            let mut sites = Sites::new(self, kept, rest);
            for first in (0..num_elem).step_by(LANES) {
                let offsets_of = |comp: usize| {
                    let all = &unknowns.offsets[comp * unknowns.comp_stride..][..num_elem * num_nodes];
                    all[first * num_nodes..].chunks(num_nodes).take(LANES).enumerate()
                };
                let unknown = |offset: i32, comp| Some(strides.global_index(offset.try_into().ok()?, comp));
                let at_points = |comp: usize, slot: usize| comp * (1 + shape.dim) + slot;

                field.fill(Pack::from(0.0));
                for comp in 0..shape.num_comp {
                    current[..num_nodes].fill(Lanes::default());
                    for (lane, offsets) in offsets_of(comp) {
                        for (values, &offset) in current.iter_mut().zip(offsets) {
                            values[lane] = unknown(offset, comp).map_or(T::default(), |index| input[index]);
                        }
                    }
                    self.sweeps[0].run(slot_len, &mut current, &mut next);
                    for (values, &slot) in current.chunks(slot_len).zip(&self.slots[0]) {
                        field
                            .chunks_mut(per_point)
                            .zip(values)
                            .for_each(|(point, &value)| point[at_points(comp, slot)].0 = value);
                    }
                }
                dispatch!(self.level, _simd => with_dim!(shape.dim, D => self.apply_physics::<D>(&mut sites, first / LANES, field, terms)));
                for comp in 0..shape.num_comp {
                    for (values, &slot) in current.chunks_mut(slot_len).zip(&self.slots[1]) {
                        field
                            .chunks(per_point)
                            .zip(values)
                            .for_each(|(point, value)| *value = point[at_points(comp, slot)].0);
                    }
                    self.sweeps[1].run(slot_len, &mut current, &mut next);
                    for (lane, offsets) in offsets_of(comp) {
                        for (values, &offset) in current.iter().zip(offsets) {
                            unknown(offset, comp).into_iter().for_each(|index| output[index] += values[lane]);
                        }
                    }
                }
            }
        });
    }

    /// Writes `[comp][product][elem][point]`, for those components that go with `comp`. The elements start a group.
    pub fn diagonal(&self, kept: Kept<T>, (elems, comp): (Range<usize>, usize), coefficients: &mut [T]) {
        let (shape, pairs) = (self.spec.shape(), DiagonalTerm::all_pairs(&self.spec.expression));
        let (num_points, zero) = (shape.num_points(), Pack::from(0.0));
        let at_once = DiagonalTerm::comps_at_once(&self.spec.expression);
        let unit = |other| Pack::from(f64::from((comp..comp + at_once).contains(&other)));
        let selector: Vec<_> = (0..shape.num_comp).map(unit).collect();
        let [mut values, mut scratch, mut results] =
            [self.site_len(), 2 * shape.num_comp * (1 + shape.dim), at_once * pairs.len()]
                .map(|len| vec![zero; len]);
        let mut sites = Sites::new(self, kept, &mut values);
        for (first, point) in itertools::iproduct!(elems.clone().step_by(LANES), 0..num_points) {
            let site = sites.at(first / LANES, point);
            with_dim!(shape.dim, D => self.pointwise().diagonal::<D>(&site, &selector, &pairs, &mut scratch, &mut results));
            for (product, Pack(lanes)) in results.iter().enumerate() {
                for (elem, &value) in (first - elems.start..elems.len()).zip(lanes) {
                    coefficients[(product * elems.len() + elem) * num_points + point] = value;
                }
            }
        }
    }

    #[inline(always)]
    fn apply_physics<const D: usize>(
        &self,
        sites: &mut Sites<T>,
        group: usize,
        field: &mut [Pack<T>],
        terms: &mut [Pack<T>],
    ) {
        for (point, field) in field.chunks_exact_mut(terms.len()).enumerate() {
            self.pointwise().apply::<D>(&sites.at(group, point), field, terms);
            field.copy_from_slice(terms);
        }
    }

    fn pointwise(&self) -> Pointwise<'_, Pack<T>> {
        Pointwise { expression: &self.spec.expression, form: self.form, integrand: &*self.physics.0 }
    }

    /// Of geometry, data and parameters.
    fn site_lens(&self) -> [usize; 3] {
        let expression = &self.spec.expression;
        [
            self.form.len(expression.traits().factors, expression.dim()),
            expression.num_data(),
            expression.num_params(),
        ]
    }

    fn site_len(&self) -> usize {
        self.site_lens().iter().sum()
    }
}

impl<'a, T: Scalar> Sites<'a, T> {
    fn new(kernel: &'a OperatorKernel<T>, kept: Kept<'a, T>, mut room: &'a mut [Pack<T>]) -> Self {
        let values =
            kernel.site_lens().map(|len| room.split_off_mut(..len).expect("there is room for a site"));
        values[2].iter_mut().zip(kept.params).for_each(|(lanes, &param)| lanes.0 = [param; LANES]);
        Self {
            kernel,
            kept: [kept.geometry, kept.data].map(|all| Pack::wrap_slice(bytemuck::cast_slice(all))),
            values,
        }
    }

    #[inline(always)]
    fn at(&mut self, group: usize, point: usize) -> Site<'_, Pack<T>> {
        let Self { kernel, kept, values: [geometry, data, params] } = self;
        let place_len = 1 + kernel.spec.expression.dim();
        let num_points = kernel.places.len() / place_len;
        let read = |values: &mut [Pack<T>], kept: &[Pack<T>]| {
            let first = group * values.len() * num_points + point;
            values
                .iter_mut()
                .enumerate()
                .for_each(|(field, value)| *value = kept[first + field * num_points]);
        };
        read(data, kept[1]);
        let geometry = if kernel.form == GeometryForm::Stored {
            read(geometry, kept[0]);
            geometry
        } else {
            &kept[0][group * geometry.len()..][..geometry.len()]
        };
        Site { geometry, place: &kernel.places[point * place_len..][..place_len], data, params }
    }
}
