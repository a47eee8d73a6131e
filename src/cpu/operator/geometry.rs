//! The geometry at a tile's points: from reference derivatives to what the physics takes, and from its terms back.

use std::marker::PhantomData;

use super::value_weight;
use crate::cpu::contraction::with_const;
use crate::cpu::lookahead::{Lookahead, Stepper};
use crate::cpu::number::Numeric;
use crate::cpu::simd::{Vector, align_stack};
use crate::math::algebra::{each, with_dim};
use crate::physics::{Factors, Frame, GeometryForm, MAX_FACTORS};

/// The trilinear form's in 3D.
const MAX_VALUES: usize = 21;

/// What a pass does to each component, in this order.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Steps {
    pub gradients_inward: bool,
    pub values_outward: bool,
    pub fluxes_outward: bool,
}

#[derive(Clone, Copy)]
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
    with_const!(factors as usize, F in [0, 1, 2, 3] => with_dim!(dim, D => match form {
        GeometryForm::Stored => stored::<V, D, F>,
        GeometryForm::Trilinear if const { D > 1 } => trilinear::<V, D, F>,
        _ => affine::<V, D, F>,
    }), else unreachable!())
}

/// The caller of this and of the other forms vouches for the tile.
unsafe fn stored<V: Vector, const D: usize, const F: usize>(tile: &Tile<V::Scalar>, ahead: &mut Lookahead) {
    // SAFETY: each point has its factors.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let (mut walk, len) = (Walk::<V, D, F>::new(tile, ahead), Factors::ALL[F].len(D));
            let group_len = walk.num_points * V::LEN;
            for group in 0..tile.groups {
                let (kept, field) =
                    (tile.kept.add(group * len * group_len), tile.field.add(group * group_len));
                for first in (0..walk.num_points).map(|point| point * V::LEN) {
                    let values = load::<V, MAX_FACTORS>(kept.add(first), len, group_len);
                    walk.visit(
                        field.add(first),
                        &Frame::from_factors(Factors::ALL[F], &values, Numeric::from(1.0)),
                    );
                }
            }
        },
    );
}

unsafe fn affine<V: Vector, const D: usize, const F: usize>(tile: &Tile<V::Scalar>, ahead: &mut Lookahead) {
    // SAFETY: each group has its Jacobians.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let (mut walk, mut field, places) = (Walk::<V, D, F>::new(tile, ahead), tile.field, tile.places);
            for group in 0..tile.groups {
                let jacobian = load::<V, 9>(tile.kept.add(group * D * D * V::LEN), D * D, V::LEN);
                let values = Frame::<_, D>::affine_factors(Factors::ALL[F], &jacobian);
                for place in places.chunks_exact(1 + D) {
                    walk.visit(
                        field,
                        &Frame::from_factors(Factors::ALL[F], &values, Numeric(V::splat(place[D]))),
                    );
                    field = field.add(V::LEN);
                }
            }
        },
    );
}

/// The points of a line in the last direction share most of their Jacobians, which the compiler works out once.
unsafe fn trilinear<V: Vector, const D: usize, const F: usize>(
    tile: &Tile<V::Scalar>,
    ahead: &mut Lookahead,
) {
    // SAFETY: each group has its coefficients.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            align_stack();
            let (mut walk, len) =
                (Walk::<V, D, F>::new(tile, ahead), GeometryForm::Trilinear.len(Factors::ALL[F], D));
            let (num_lines, places) = (tile.q.pow(D as u32 - 1), tile.places.as_ptr_range());
            for group in 0..tile.groups {
                let values = load::<V, MAX_VALUES>(tile.kept.add(group * len * V::LEN), len, V::LEN);
                let first = tile.field.add(group * walk.num_points * V::LEN);
                for line in 0..num_lines {
                    let (mut field, mut place) = (first.add(line * V::LEN), places.start.add(line * (1 + D)));
                    let mut coords = each!(|axis| Numeric(V::splat(*place.add(axis))));
                    loop {
                        coords[D - 1] = Numeric(V::splat(*place.add(D - 1)));
                        let weight = Numeric(V::splat(*place.add(D)));
                        let frame = match const { F == Factors::Volume as usize } {
                            true => Frame::trilinear_volume(&values, coords, weight),
                            false => Frame::trilinear(Factors::ALL[F], &values, coords, weight),
                        };
                        walk.visit(field, &frame);
                        (field, place) =
                            (field.wrapping_add(num_lines * V::LEN), place.wrapping_add(num_lines * (1 + D)));
                        if place >= places.end {
                            break;
                        }
                    }
                }
            }
        },
    );
}

/// So many vectors, of which each starts so many values after the last.
#[inline(always)]
unsafe fn load<V: Vector, const ROOM: usize>(
    first: *const V::Scalar,
    len: usize,
    stride: usize,
) -> [Numeric<V>; ROOM] {
    let mut values = [Numeric(V::zero()); ROOM];
    for (index, value) in values[..len].iter_mut().enumerate() {
        // SAFETY: the caller vouches for them.
        value.0 = unsafe { V::load(first.add(index * stride)) };
    }
    values
}

/// What a loop over a tile's points keeps in registers.
struct Walk<'a, 'b, V, const D: usize, const F: usize> {
    num_points: usize,
    stride: usize,
    /// From a point's first component to its last.
    span: usize,
    steps: Steps,
    ahead: Stepper<'a, 'b>,
    vector: PhantomData<V>,
}

impl<'a, 'b, V: Vector, const D: usize, const F: usize> Walk<'a, 'b, V, D, F> {
    #[inline(always)]
    fn new(
        &Tile { stride, num_comp, places, steps, .. }: &Tile<V::Scalar>,
        ahead: &'a mut Lookahead<'b>,
    ) -> Self {
        let (num_points, span) = (places.len() / (1 + D), (num_comp - 1) * (1 + D) * stride);
        Self { num_points, stride, span, steps, ahead: ahead.stepper(), vector: PhantomData }
    }

    /// Takes the steps for each component at one point, which has this place in the first.
    #[inline(always)]
    unsafe fn visit(&mut self, field: *mut V::Scalar, frame: &Frame<Numeric<V>, D>) {
        let mut offset = 0;
        // In this form it is not unrolled, which would slow a single component.
        loop {
            // SAFETY: the caller names a point of the tile.
            unsafe { apply::<V, D>(frame, Factors::ALL[F], self.steps, field.add(offset), self.stride) };
            if offset == self.span {
                break;
            }
            offset += (1 + D) * self.stride;
        }
        self.ahead.step::<false>(value_weight(size_of::<V>()));
    }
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
