//! From a mesh's coordinates and the caller's data to what an operator keeps. These are `survey.cu`, `factors.cu` and
//! `arrange.cu` of `templates/operator`.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use itertools::iproduct;

use crate::cpu::Threads;
use crate::cpu::threads::{FirstFault, Shared};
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
    pub fn classify<T: Scalar>(
        &self,
        threads: Threads,
        stretch: MeshStretch,
        coords: &[T],
    ) -> (usize, Faults) {
        let (most, faults) = (AtomicUsize::new(0), FirstFault::default());
        threads.split(self.dim * stretch.num_elem, 5.0 * self.places.len() as f64, &|items| {
            let mut form = most.load(Relaxed);
            for (_, elem, values) in self.items((stretch, Origins::default()), items, coords) {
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
            most.fetch_max(form, Relaxed);
        });
        (most.into_inner(), faults.into_faults())
    }

    pub fn centre<T: Scalar>(
        &self,
        threads: Threads,
        (elems, coords): ((MeshStretch, Origins), &[T]),
        [centred, modes]: [&mut [T]; 2],
        (form, storage): (GeometryForm, Storage),
    ) {
        let (kept, modes, len) = (form.modes(self.dim), Shared::new(modes), self.places.len());
        let centred = &mut centred[..self.dim * elems.0.num_elem * len];
        threads.split_array((centred, len), 50.0 + len as f64, |items, centred| {
            for ((coordinate, elem, values), centred) in
                self.items(elems, items, coords).zip(centred.chunks_mut(len))
            {
                let origin = values[self.corners[0]].into();
                centred
                    .iter_mut()
                    .zip(values)
                    .for_each(|(to, &value)| *to = T::from_f64(value.into() - origin));
                let coefficients = with_dim!(self.dim, D => self.corner_map::<T, D>(values).coefficients);
                for (index, &mode) in kept.iter().enumerate() {
                    let index = storage.per_elem().index(
                        elem,
                        0,
                        index * self.dim + coordinate,
                        kept.len() * self.dim,
                    );
                    // SAFETY: no other thread has this coordinate of this element.
                    *unsafe { modes.at(index) } = T::from_f64(coefficients[mode]);
                }
            }
        });
    }

    /// Of the coordinates of all elements, `[coordinate][elem]`, these; each with its nodes' values.
    fn items<'a, T>(
        &self,
        (stretch, origins): (MeshStretch, Origins),
        items: Range<usize>,
        coords: &'a [T],
    ) -> impl Iterator<Item = (usize, usize, &'a [T])> {
        let (MeshStretch { first_elem, num_elem, strides }, len) = (stretch, self.places.len());
        items.map(move |item| {
            let (coordinate, elem) = (item / num_elem, first_elem + item % num_elem);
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
    threads: Threads,
    expression: &Expression,
    (tables, storage): (&OperatorTables, Storage),
    (elems, origins): (Range<usize>, Origins),
    (jacobians, stored): (&[T], Option<&mut [T]>),
) -> Faults {
    let (dim, kind, num_points) = (expression.dim(), expression.traits().factors, storage.elem_points);
    let weights: Vec<_> = (0..num_points).filter_map(|point| tables.place(point, dim).last()).collect();
    let (stored, faults, least) =
        (stored.map(Shared::new), FirstFault::default(), T::PRECISION.least_normal());
    threads.split(elems.len(), 10.0 * num_points as f64, &|share| {
        let (mut factors, len) = ([0.0; MAX_FACTORS], elems.len() * num_points);
        for (index, elem) in share.map(|index| (index, elems.start + index)) {
            let places = (storage.index(elem, 0, 0, kind.len(dim))..).step_by(storage.group_items);
            for ((at, &weight), place) in (index * num_points..).zip(&weights).zip(places) {
                let determinant = with_dim!(dim, D => {
                    let jacobian: [[f64; D]; D] = each!(|row| each!(|dir| jacobians[(dir * D + row) * len + at].into()));
                    physics::store_factors(kind, &jacobian, weight, &mut factors)
                });
                if !(least..=1.0 / least).contains(&determinant) {
                    faults.report(FaultKind::Inverted, origins.of(elem));
                }
                let Some(stored) = &stored else { continue };
                for (field, &factor) in factors[..kind.len(dim)].iter().enumerate() {
                    // SAFETY: no other thread has this element.
                    *unsafe { stored.at(place + field * storage.field_stride()) } = T::from_f64(factor);
                }
            }
        }
    });
    faults.into_faults()
}

pub(crate) fn arrange<T: Scalar>(
    threads: Threads,
    (storage, origins): (Storage, Origins),
    (num_elem, num_fields): (usize, usize),
    given: &[T],
    data: &mut [T],
) {
    let (Storage { group_items, elem_points, .. }, each) = (storage, storage.field_stride() * num_fields);
    threads.split_array((data, each.max(1)), each as f64, |groups, data| {
        for ((group, field), rows) in
            iproduct!(groups, 0..num_fields).zip(data.chunks_mut(storage.field_stride()))
        {
            for (lane, elem) in (group * group_items..num_elem).take(group_items).enumerate() {
                let values = &given[(field * num_elem + origins.of(elem)) * elem_points..];
                rows[lane..].iter_mut().step_by(group_items).zip(values).for_each(|(to, &value)| *to = value);
            }
        }
    });
}
