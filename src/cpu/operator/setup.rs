//! From a mesh's coordinates and the caller's data to what an operator keeps. These are `survey.cu`, `factors.cu` and
//! `arrange.cu` of `templates/operator`.

use std::ops::Range;

use itertools::iproduct;

use crate::math::algebra::{each, with_dim};
use crate::physics::{self, CornerMap, Expression, GeometryForm, MAX_FACTORS};
use crate::spec::{FaultKind, Faults, MeshNodes, MeshStretch, OperatorTables, Scalar, Storage};

/// For each of an operator's elements, the caller's number. It is empty if they are the same.
#[derive(Clone, Copy, Default)]
pub(crate) struct Origins<'a>(pub &'a [i32]);

impl Origins<'_> {
    fn of(self, elem: usize) -> usize {
        self.0.get(elem).map_or(elem, |&origin| origin as usize)
    }
}

pub(crate) struct Surveyor {
    nodes: MeshNodes,
    dim: usize,
    /// For each node, its reference coordinates.
    places: Vec<[f64; 3]>,
    corners: Vec<usize>,
}

impl Surveyor {
    pub fn new(nodes: MeshNodes, dim: usize) -> Self {
        let (len, stride) = (nodes.len as usize, |axis: usize| (nodes.len as usize).pow(axis as u32));
        let places = (0..stride(dim))
            .map(|node| [0, 1, 2].map(|axis| nodes.places[node / stride(axis) % len]))
            .collect();
        let corner =
            |corner: usize| (0..dim).map(|axis| nodes.ends[corner >> axis & 1] as usize * stride(axis)).sum();
        Self { nodes, dim, places, corners: (0..1 << dim).map(corner).collect() }
    }

    /// The index of a form.
    pub fn classify<T: Scalar>(&self, stretch: MeshStretch, coords: &[T], faults: &mut Faults) -> usize {
        let mut form = 0;
        for (_, elem, values) in self.items((stretch, Origins::default()), coords) {
            if !values.iter().all(|&value| value.into().is_finite()) {
                faults.report(FaultKind::Node, elem);
            } else if form < GeometryForm::Stored as usize {
                with_dim!(self.dim, D => {
                    let map = self.corner_map::<T, D>(values);
                    let forms = values.iter().zip(&self.places).map(|(&value, place)| map.form_for(value.into(), place) as usize);
                    form = forms.fold(form, usize::max);
                });
            }
        }
        form
    }

    pub fn centre<T: Scalar>(
        &self,
        elems: (MeshStretch, Origins),
        coords: &[T],
        [centred, modes]: [&mut [T]; 2],
        (form, storage): (GeometryForm, Storage),
    ) {
        let kept = form.modes(self.dim);
        for ((coordinate, elem, values), centred) in
            self.items(elems, coords).zip(centred.chunks_mut(self.places.len()))
        {
            let origin = values[self.corners[0]].into();
            centred.iter_mut().zip(values).for_each(|(to, &value)| *to = T::from_f64(value.into() - origin));
            let coefficients = with_dim!(self.dim, D => self.corner_map::<T, D>(values).coefficients);
            for (index, &mode) in kept.iter().enumerate() {
                let index =
                    storage.per_elem().index(elem, 0, index * self.dim + coordinate, kept.len() * self.dim);
                modes[index] = T::from_f64(coefficients[mode]);
            }
        }
    }

    /// Each coordinate of each element, with its nodes' values.
    fn items<'a, T>(
        &self,
        (stretch, origins): (MeshStretch, Origins),
        coords: &'a [T],
    ) -> impl Iterator<Item = (usize, usize, &'a [T])> {
        let (MeshStretch { first_elem, num_elem, strides }, len) = (stretch, self.places.len());
        iproduct!(0..self.dim, first_elem..first_elem + num_elem).map(move |(coordinate, elem)| {
            (
                coordinate,
                elem,
                &coords[(origins.of(elem) * strides[0] + coordinate * strides[1]) * len..][..len],
            )
        })
    }

    fn corner_map<T: Scalar, const D: usize>(&self, values: &[T]) -> CornerMap<f64, D> {
        let corners: [f64; 8] = std::array::from_fn(|corner| values[self.corners[corner % (1 << D)]].into());
        let half_width = self.nodes.places[self.nodes.ends[1] as usize];
        CornerMap::new(&corners[..1 << D], half_width, T::PRECISION.geometry_tolerance())
    }
}

/// Checks the elements, and stores their factors if there is an array for them.
pub(crate) fn store_factors<T: Scalar>(
    expression: &Expression,
    (tables, storage): (&OperatorTables, Storage),
    (elems, origins): (Range<usize>, Origins),
    (jacobians, mut stored): (&[T], Option<&mut [T]>),
    faults: &mut Faults,
) {
    let (dim, kind, len) = (expression.dim(), expression.traits().factors, elems.len() * storage.elem_points);
    let weights: Vec<_> =
        (0..storage.elem_points).filter_map(|point| tables.place(point, dim).last()).collect();
    let (mut factors, least) = ([0.0; MAX_FACTORS], T::PRECISION.least_normal());
    for (index, (elem, point)) in iproduct!(elems, 0..storage.elem_points).enumerate() {
        let determinant = with_dim!(dim, D => {
            let jacobian: [[f64; D]; D] = each!(|row| each!(|dir| jacobians[(dir * D + row) * len + index].into()));
            physics::store_factors(kind, &jacobian, weights[point], &mut factors)
        });
        if !(least..=1.0 / least).contains(&determinant) {
            faults.report(FaultKind::Inverted, origins.of(elem));
        }
        if let Some(stored) = &mut stored {
            let places = (storage.index(elem, point, 0, kind.len(dim))..).step_by(storage.field_stride());
            places
                .zip(&factors[..kind.len(dim)])
                .for_each(|(place, &factor)| stored[place] = T::from_f64(factor));
        }
    }
}

pub(crate) fn arrange<T: Scalar>(
    (storage, origins): (Storage, Origins),
    (num_elem, num_fields): (usize, usize),
    given: &[T],
    data: &mut [T],
) {
    for (field, elem, point) in iproduct!(0..num_fields, 0..num_elem, 0..storage.elem_points) {
        data[storage.index(elem, point, field, num_fields)] =
            given[(field * num_elem + origins.of(elem)) * storage.elem_points + point];
    }
}
