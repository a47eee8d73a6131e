//! Elements as sums of Chebyshev polynomials: x(ξ) = origin + Σ cₖⱼᵢ Tᵢ(ξ₀) Tⱼ(ξ₁) Tₖ(ξ₂).
//!
//! The coefficients are `[k][j][i][axis]`. The first few along each direction are a cheap model of the element, and
//! the sizes of the others bound that model's error.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::math::algebra::{Matrix, Vector, each, minus};
use crate::spec::{MAX_POINTS_1D, MeshForm, Scalar};

/// An element's map at one place, or at one in each lane.
#[derive(Clone, Copy)]
pub(super) struct Tangent<const D: usize, N = f64> {
    pub value: Vector<D, N>,
    /// `[axis of space][reference direction]`.
    pub jacobian: Matrix<D, N>,
}

/// One element's coefficients.
#[derive(Clone, Copy)]
pub(super) struct Modes<'a, const D: usize> {
    pub coefficients: &'a [Vector<D>],
    pub p: usize,
}

/// Writes one element's coefficients, and gives the origin that they are taken from.
pub(super) fn expand<T: Scalar, const D: usize>(
    form: &MeshForm,
    nodal: &[T],
    modes: &mut [[f64; D]],
    spare: &mut [[f64; D]],
) -> Vector<D> {
    let node = |index: usize| -> Vector<D> { from_fn(|axis| nodal[axis * form.strides[1] + index].into()) };
    // Far from the origin, only differences keep their digits.
    let (p, first) = (form.spec.p, node(0));
    for (index, mode) in modes.iter_mut().enumerate() {
        *mode = minus(node(index), first);
    }
    // Each pass contracts the slowest direction and makes it the fastest, so D of them restore the order.
    let lines = modes.len() / p;
    for _ in 0..D {
        for (mode, weights) in form.to_modes.chunks(p).enumerate() {
            spare[..lines].fill([0.0; D]);
            for (weight, layer) in weights.iter().zip(modes.chunks(lines)) {
                let sums = spare[..lines].as_flattened_mut().iter_mut();
                sums.zip(layer.as_flattened()).for_each(|(sum, value)| *sum += weight * value);
            }
            (0..lines).for_each(|line| spare[lines + line * p + mode] = spare[line]);
        }
        modes.copy_from_slice(&spare[lines..]);
    }
    let origin: Vector<D> = from_fn(|axis| first[axis] + modes[0][axis]);
    modes[0] = from_fn(|axis| modes[0][axis] - (origin[axis] - first[axis]));
    origin
}

/// The middle of one of the parts into which the cell is cut, with so many along each axis.
pub(super) fn on_lattice<const D: usize>(part: usize, parts_1d: usize) -> Vector<D> {
    from_fn(|k| (2 * (part / parts_1d.pow(k as u32) % parts_1d) + 1) as f64 / parts_1d as f64 - 1.0)
}

impl<const D: usize> Modes<'_, D> {
    /// Adds the tangent at each place to the list.
    pub fn evaluate_each(self, level: Level, places: &[Vector<D>], tangents: &mut Vec<Tangent<D>>) {
        dispatch!(level, simd => self.evaluate_lanes(simd, places, tangents));
    }

    #[inline(always)]
    fn evaluate_lanes<S: Simd>(self, simd: S, places: &[Vector<D>], tangents: &mut Vec<Tangent<D>>) {
        for places in places.chunks(S::f64s::LEN) {
            let xi = each!(|k| S::f64s::from_fn(simd, |lane| places[lane.min(places.len() - 1)][k]));
            let Tangent { value, jacobian } = self.evaluate(simd, self.p, xi);
            for lane in 0..places.len() {
                let jacobian = each!(|axis| each!(|dir| jacobian[axis][dir][lane]));
                tangents.push(Tangent { value: each!(|axis| value[axis][lane]), jacobian });
            }
        }
    }

    /// From the first `count` modes along each direction.
    #[inline(always)]
    pub fn evaluate<S: Simd>(self, simd: S, count: usize, xi: Vector<D, S::f64s>) -> Tangent<D, S::f64s> {
        match count {
            2 => self.sum::<S, 2>(simd, 2, xi),
            3 => self.sum::<S, 3>(simd, 3, xi),
            4 => self.sum::<S, 4>(simd, 4, xi),
            5..=8 => self.sum::<S, 8>(simd, count, xi),
            _ => self.sum::<S, MAX_POINTS_1D>(simd, count, xi),
        }
    }

    #[inline(always)]
    fn sum<S: Simd, const ROOM: usize>(
        self,
        simd: S,
        count: usize,
        xi: Vector<D, S::f64s>,
    ) -> Tangent<D, S::f64s> {
        let (zero, mut x) = (S::f64s::splat(simd, 0.0), Chebyshev::<S>::new(simd, xi[0]));
        let mut along_x = [[zero; 2]; ROOM];
        for weights in &mut along_x[..count] {
            *weights = x.advance();
        }
        // The value, and its derivatives along x, y and z.
        let (mut sums, mut z) = ([[zero; D]; 4], Chebyshev::<S>::new(simd, xi[D - 1]));
        for k in 0..if D > 2 { count } else { 1 } {
            let (mut layer, mut y) = ([[zero; D]; 3], Chebyshev::<S>::new(simd, xi[1 % D]));
            for j in 0..if D > 1 { count } else { 1 } {
                let line = &self.coefficients[(k * self.p + j) * self.p..][..count];
                let mut slope = each!(|axis| S::f64s::splat(simd, line[1][axis]));
                let mut value = each!(|axis| xi[0].mul_add(slope[axis], line[0][axis]));
                for (mode, weights) in line.iter().zip(&along_x).skip(2) {
                    value = each!(|axis| weights[0].mul_add(mode[axis], value[axis]));
                    slope = each!(|axis| weights[1].mul_add(mode[axis], slope[axis]));
                }
                let [weight, rate] = y.advance();
                layer[0] = each!(|axis| weight.mul_add(value[axis], layer[0][axis]));
                layer[1] = each!(|axis| weight.mul_add(slope[axis], layer[1][axis]));
                layer[2] = each!(|axis| rate.mul_add(value[axis], layer[2][axis]));
            }
            let [weight, rate] = z.advance();
            for (sum, layer) in sums.iter_mut().zip(&layer) {
                *sum = each!(|axis| weight.mul_add(layer[axis], sum[axis]));
            }
            sums[3] = each!(|axis| rate.mul_add(layer[0][axis], sums[3][axis]));
        }
        Tangent { value: sums[0], jacobian: each!(|axis| each!(|dir| sums[1 + dir][axis])) }
    }
}

/// Tₙ and its slope, for n = 0, 1, 2 and so on. The recurrence begins with T₋₁ = T₁.
struct Chebyshev<S: Simd> {
    twice_x: S::f64s,
    now: [S::f64s; 2],
    before: [S::f64s; 2],
}

impl<S: Simd> Chebyshev<S> {
    #[inline(always)]
    fn new(simd: S, x: S::f64s) -> Self {
        let one = S::f64s::splat(simd, 1.0);
        Self { twice_x: x + x, now: [one, S::f64s::splat(simd, 0.0)], before: [x, one] }
    }

    #[inline(always)]
    fn advance(&mut self) -> [S::f64s; 2] {
        let Self { twice_x, now: [value, slope], before } = *self;
        self.before = self.now;
        self.now = [twice_x.mul_sub(value, before[0]), twice_x.mul_add(slope, value + value - before[1])];
        self.before
    }
}
