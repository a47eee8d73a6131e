//! The pointwise part of an operator's diagonal.

use std::cell::RefCell;
use std::ops::Range;

use bytemuck::TransparentWrapper;

use super::apply::{Kept, OperatorKernel};
use super::integrand::{PACK, Pack, Points};
use crate::cpu::Threads;
use crate::cpu::threads::Shared;
use crate::math::algebra::with_dim;
use crate::physics::{DiagonalTerm, GeometryForm, Inputs, Jet, Pointwise, Site};
use crate::spec::Scalar;

impl<T: Scalar> OperatorKernel<T> {
    /// Writes `[comp][product][elem][point]`, for those components that go with `comp`. The elements start a group.
    pub fn diagonal(
        &self,
        threads: Threads,
        kept: Kept<T>,
        (elems, comp): (Range<usize>, usize),
        coefficients: &mut [T],
    ) {
        let (expression, shape, lanes) =
            (&self.spec.expression, self.spec.shape(), self.storage().group_items);
        let (pairs, at_once) = (DiagonalTerm::all_pairs(expression), DiagonalTerm::comps_at_once(expression));
        let (num_points, field_len, at_a_time) =
            (shape.num_points(), shape.num_comp * (1 + shape.dim), lanes.min(PACK));
        let unit = |other| Pack::from(f64::from((comp..comp + at_once).contains(&other)));
        let selector: Vec<_> = (0..shape.num_comp).map(unit).collect();
        let params: Vec<_> = kept.params.iter().map(|&param| Pack([param; PACK])).collect();
        let places: Vec<_> = self.places.iter().map(|&place| Pack([place; PACK])).collect();
        let (coefficients, each) = (Shared::new(coefficients), self.kept_lens());
        let lens = [
            self.form.len(expression.traits().factors, shape.dim),
            expression.num_data(),
            2 * field_len,
            at_once * pairs.len(),
            Points::<T>::room_len(expression.num_data(), shape.num_comp, shape.dim),
        ];
        threads.split(elems.len().div_ceil(at_a_time), (50 * num_points * field_len) as f64, &|share| {
            let [mut geometry, mut data, mut scratch, mut results, room] = lens.map(|len| vec![Pack::from(0.0); len]);
            let room = RefCell::new(room);
            let integrand = |inputs: Inputs<Pack<T>>, terms: &mut [Pack<T>]| {
                terms.copy_from_slice(inputs.field);
                let points = Points {
                    len: PACK,
                    num_comp: shape.num_comp,
                    field: (Pack::peel_slice_mut(terms).as_flattened_mut(), PACK),
                    reads: Jet::Both,
                    writes: Jet::Both,
                    data: Pack::peel_slice(inputs.data).as_flattened(),
                    params: inputs.params,
                    room: &mut room.borrow_mut(),
                };
                (self.physics.0)(self.cpu, points);
            };
            let pointwise = Pointwise { expression, form: self.form, integrand: &integrand };
            for (first, point) in itertools::iproduct!(share.map(|index| index * at_a_time), 0..num_points) {
                let lane = (elems.start + first) & (lanes - 1);
                let read = |values: &mut [Pack<T>], kept: &[T], each: usize, (point, len): (usize, usize)| {
                    let group = &kept[(elems.start + first - lane) * each..];
                    for (field, value) in values.iter_mut().enumerate() {
                        *value = Pack::load(&group[(field * len + point) * lanes + lane..][..at_a_time]);
                    }
                };
                read(&mut data, kept.data, each[1], (point, num_points));
                match self.form {
                    GeometryForm::Stored => read(&mut geometry, kept.geometry, each[0], (point, num_points)),
                    _ if point == 0 => read(&mut geometry, kept.geometry, each[0], (0, 1)),
                    _ => {}
                }
                let place = &places[point * (1 + shape.dim)..][..1 + shape.dim];
                let site = Site { geometry: &geometry, place, data: &data, params: &params };
                with_dim!(shape.dim, D => pointwise.diagonal::<D>(&site, &selector, &pairs, &mut scratch, &mut results));
                for (product, Pack(values)) in results.iter().enumerate() {
                    for (elem, &value) in (first..elems.len()).zip(&values[..at_a_time]) {
                        // SAFETY: no other thread has this element.
                        *unsafe { coefficients.at((product * elems.len() + elem) * num_points + point) } = value;
                    }
                }
            }
        });
    }
}
