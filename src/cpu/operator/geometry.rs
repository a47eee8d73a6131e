//! The geometry at a tile's points: from reference derivatives to what the physics takes, and from its terms back.

use super::value_weight;
use crate::cpu::contraction::with_const;
use crate::cpu::lookahead::Lookahead;
use crate::cpu::number::Numeric;
use crate::cpu::simd::{Vector, align_stack};
use crate::math::algebra::{each, with_dim};
use crate::physics::{Factors, Frame, GeometryForm, MAX_FACTORS};
use crate::spec::Scalar;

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
            let (tile, mut ahead, len) = (*tile, ahead.stepper(), Factors::ALL[F].len(D));
            for group in 0..tile.groups {
                for point in 0..tile.num_points::<D>() {
                    let values = tile.values::<V, MAX_FACTORS>(
                        group * len * tile.num_points::<D>() + point,
                        len,
                        tile.num_points::<D>(),
                    );
                    tile.finish::<V, D, F>(
                        group,
                        point,
                        &Frame::from_factors(Factors::ALL[F], &values, Numeric::from(1.0)),
                    );
                    ahead.step::<false>(value_weight(size_of::<V>()));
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
            let (tile, mut ahead) = (*tile, ahead.stepper());
            for group in 0..tile.groups {
                let values = Frame::<_, D>::affine_factors(
                    Factors::ALL[F],
                    &tile.values::<V, 9>(group * D * D, D * D, 1),
                );
                for point in 0..tile.num_points::<D>() {
                    let frame = Frame::from_factors(Factors::ALL[F], &values, tile.place::<V, D>(point, D));
                    tile.finish::<V, D, F>(group, point, &frame);
                    ahead.step::<false>(value_weight(size_of::<V>()));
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
            let (tile, mut ahead, len) =
                (*tile, ahead.stepper(), GeometryForm::Trilinear.len(Factors::ALL[F], D));
            let num_lines = tile.q.pow(D as u32 - 1);
            for group in 0..tile.groups {
                let values = tile.values::<V, MAX_VALUES>(group * len, len, 1);
                for line in 0..num_lines {
                    let (mut point, mut coords) = (line, each!(|axis| tile.place::<V, D>(line, axis)));
                    while point < tile.num_points::<D>() {
                        coords[D - 1] = tile.place::<V, D>(point, D - 1);
                        let frame = match const { F == Factors::Volume as usize } {
                            true => Frame::trilinear_volume(&values, coords, tile.place::<V, D>(point, D)),
                            false => Frame::trilinear(
                                Factors::ALL[F],
                                &values,
                                coords,
                                tile.place::<V, D>(point, D),
                            ),
                        };
                        tile.finish::<V, D, F>(group, point, &frame);
                        ahead.step::<false>(value_weight(size_of::<V>()));
                        point += num_lines;
                    }
                }
            }
        },
    );
}

impl<T: Scalar> Tile<'_, T> {
    #[inline(always)]
    fn num_points<const D: usize>(&self) -> usize {
        self.places.len() / (1 + D)
    }

    /// A point's coordinate, or after those its weight.
    #[inline(always)]
    unsafe fn place<V: Vector<Scalar = T>, const D: usize>(&self, point: usize, index: usize) -> Numeric<V> {
        // SAFETY: the caller names one of the points.
        Numeric(V::splat(*unsafe { self.places.get_unchecked(point * (1 + D) + index) }))
    }

    /// So many of the vectors that are kept.
    #[inline(always)]
    unsafe fn values<V: Vector<Scalar = T>, const ROOM: usize>(
        &self,
        first: usize,
        len: usize,
        stride: usize,
    ) -> [Numeric<V>; ROOM] {
        let mut values = [Numeric(V::zero()); ROOM];
        for (index, value) in values[..len].iter_mut().enumerate() {
            // SAFETY: the caller vouches for them.
            value.0 = unsafe { V::load(self.kept.add((first + index * stride) * V::LEN)) };
        }
        values
    }

    /// Takes the steps for each component at one point.
    #[inline(always)]
    unsafe fn finish<V: Vector<Scalar = T>, const D: usize, const F: usize>(
        &self,
        group: usize,
        point: usize,
        frame: &Frame<Numeric<V>, D>,
    ) {
        let mut comp = self.field.wrapping_add((group * self.num_points::<D>() + point) * V::LEN);
        let end = comp.wrapping_add(self.num_comp * (1 + D) * self.stride);
        // In this form it is not unrolled, which would slow a single component.
        loop {
            // SAFETY: the caller names a point of the tile.
            unsafe { apply::<V, D>(frame, Factors::ALL[F], self.steps, comp, self.stride) };
            comp = comp.wrapping_add((1 + D) * self.stride);
            if comp >= end {
                return;
            }
        }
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
