//! The geometry at a tile's points: from reference derivatives to what the physics takes, and from its terms back.

use crate::cpu::contraction::inlined;
use crate::cpu::lookahead::Lookahead;
use crate::cpu::number::Numeric;
use crate::cpu::simd::Vector;
use crate::math::algebra::{each, with_dim};
use crate::physics::{Factors, Frame, GeometryForm};

/// The trilinear form's in 3D.
const MAX_VALUES: usize = 21;

/// What a pass does to each component, in this order.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Steps {
    pub gradients_inward: bool,
    pub values_outward: bool,
    pub fluxes_outward: bool,
}

pub(in crate::cpu) struct Tile<'a, T> {
    /// `[comp][value and derivatives]`, each `[group][point][lane]`.
    pub(super) field: *mut T,
    pub(super) stride: usize,
    pub(super) num_comp: usize,
    pub(super) groups: usize,
    /// What is kept, from the first group on.
    pub(super) kept: *const T,
    /// For each point, its coordinates and its weight.
    pub(super) places: &'a [T],
    pub(super) q: usize,
    pub(super) steps: Steps,
}

pub(super) type Geometry<T> = unsafe fn(&Tile<T>, &mut Lookahead);
pub(in crate::cpu) type SelectGeometry<T> = fn(usize, GeometryForm, Factors) -> Geometry<T>;

pub(in crate::cpu) fn select_geometry<V: Vector>(
    dim: usize,
    form: GeometryForm,
    factors: Factors,
) -> Geometry<V::Scalar> {
    fn of<V: Vector, const D: usize, const FORM: usize>(factors: Factors) -> Geometry<V::Scalar> {
        match factors {
            Factors::Volume => transform::<V, D, FORM, 0>,
            Factors::Metric => transform::<V, D, FORM, 1>,
            Factors::MetricAndVolume => transform::<V, D, FORM, 2>,
            Factors::InverseAndVolume => transform::<V, D, FORM, 3>,
        }
    }
    with_dim!(dim, D => match form {
        GeometryForm::Trilinear if const { D > 1 } => of::<V, D, 1>(factors),
        GeometryForm::Stored => of::<V, D, 2>(factors),
        _ => of::<V, D, 0>(factors),
    })
}

#[allow(clippy::needless_range_loop)]
unsafe fn transform<V: Vector, const D: usize, const FORM: usize, const FACTORS: usize>(
    tile: &Tile<V::Scalar>,
    ahead: &mut Lookahead,
) {
    // SAFETY: the caller vouches for the tile.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let (form, factors) = const { (GeometryForm::ALL[FORM], Factors::ALL[FACTORS]) };
            let &Tile { stride, num_comp, groups, places, q, steps, .. } = tile;
            let (mut field, mut kept, mut ahead) = (tile.field, tile.kept, ahead.stepper());
            let (num_points, num_values) = (places.len() / (1 + D), form.len(factors, D));
            // Points of a line in the last direction share most of a trilinear Jacobian.
            let num_lines = if form == GeometryForm::Trilinear { q.pow(D as u32 - 1) } else { 1 };
            let place = inlined!(|point: usize, axis: usize| Numeric(V::splat(
                *places.as_ptr().add(point * (1 + D) + axis)
            )));
            for _ in 0..groups {
                let mut values = [Numeric(V::zero()); MAX_VALUES];
                for index in 0..if form == GeometryForm::Stored { 0 } else { num_values } {
                    values[index] = Numeric(V::load(kept.add(index * V::LEN)));
                }
                for line in 0..num_lines {
                    let mut coords = each!(|axis| place(line, axis));
                    let mut frame_at = inlined!(|point: usize| {
                        for index in 0..if form == GeometryForm::Stored { num_values } else { 0 } {
                            values[index] = Numeric(V::load(kept.add((index * num_points + point) * V::LEN)));
                        }
                        coords[D - 1] = place(point, D - 1);
                        Frame::<_, D>::new(form, factors, &values, coords, place(point, D))
                    });
                    let mut finish = inlined!(|point: usize, frame: &Frame<_, D>| {
                        let comp = field.add(point * V::LEN);
                        apply::<V, D>(frame, factors, steps, comp, stride);
                        if num_comp > 1 {
                            std::hint::cold_path();
                            for other in 1..num_comp {
                                apply::<V, D>(
                                    frame,
                                    factors,
                                    steps,
                                    comp.add(other * (1 + D) * stride),
                                    stride,
                                );
                            }
                        }
                        ahead.step();
                    });
                    let mut point = line;
                    if form == GeometryForm::Trilinear && factors != Factors::Volume {
                        // A frame is a long chain of operations, so the next one starts before this one is used.
                        let mut frame = frame_at(point);
                        while point + num_lines < num_points {
                            let next = frame_at(point + num_lines);
                            finish(point, &frame);
                            (point, frame) = (point + num_lines, next);
                        }
                        finish(point, &frame);
                        continue;
                    }
                    while point < num_points {
                        finish(point, &frame_at(point));
                        point += num_lines;
                    }
                }
                field = field.add(num_points * V::LEN);
                kept =
                    kept.add(num_values * V::LEN * if form == GeometryForm::Stored { num_points } else { 1 });
            }
        },
    );
}

#[inline(always)]
unsafe fn apply<V: Vector, const D: usize>(
    frame: &Frame<Numeric<V>, D>,
    factors: Factors,
    steps: Steps,
    comp: *mut V::Scalar,
    stride: usize,
) {
    // SAFETY: the caller vouches for the component's value and derivatives.
    unsafe {
        if factors == Factors::Volume || (factors != Factors::Metric && steps.values_outward) {
            (V::load(comp) * frame.volume.0).store(comp);
        }
        if factors == Factors::Metric
            || (factors != Factors::Volume && (steps.gradients_inward || steps.fluxes_outward))
        {
            let mut vector = each!(|dir| Numeric(V::load(comp.add((1 + dir) * stride))));
            if factors != Factors::InverseAndVolume || steps.gradients_inward {
                vector = frame.inward(vector);
            }
            if steps.fluxes_outward {
                vector = frame.outward(vector);
            }
            for (dir, entry) in vector.iter().enumerate() {
                entry.0.store(comp.add((1 + dir) * stride));
            }
        }
    }
}
