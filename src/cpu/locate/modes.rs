//! Elements as sums of Chebyshev polynomials: x(ξ) = origin + Σ cₖⱼᵢ Tᵢ(ξ₀) Tⱼ(ξ₁) Tₖ(ξ₂).
//!
//! The coefficients are `[k][j][i][axis]`. The first few along each direction are a cheap model of the element, and
//! the sizes of the others bound that model's error.

use std::array::from_fn;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x4};

use super::algebra::{Matrix, Vector};
use crate::spec::{MAX_POINTS_1D, MeshForm, Scalar};

/// Values that are summed side by side, in three vectors. Whole modes fill them in every dimension.
const CHUNK: usize = 12;
/// A chunk may be read past the last coefficient.
pub(super) const PADDING: usize = CHUNK;

/// An element's map at one place.
#[derive(Clone, Copy)]
pub(super) struct Tangent<const D: usize> {
    pub value: Vector<D>,
    /// `[axis of space][reference direction]`.
    pub jacobian: Matrix<D>,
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
        *mode = super::algebra::minus(node(index), first);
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

/// From the first `count` of the `p` modes along each direction. `modes` begins with the element's, and is padded.
#[inline]
pub(super) fn evaluate<const D: usize>(
    level: Level,
    modes: &[f64],
    (p, count): (usize, usize),
    xi: Vector<D>,
) -> Tangent<D> {
    match count {
        2 => dispatch!(level, simd => sum::<_, D, 2>(simd, modes, p, 2, xi)),
        3 => dispatch!(level, simd => sum::<_, D, 3>(simd, modes, p, 3, xi)),
        4 => dispatch!(level, simd => sum::<_, D, 4>(simd, modes, p, 4, xi)),
        _ => dispatch!(level, simd => sum::<_, D, MAX_POINTS_1D>(simd, modes, p, count, xi)),
    }
}

#[inline(always)]
fn sum<S: Simd, const D: usize, const ROOM: usize>(
    simd: S,
    modes: &[f64],
    p: usize,
    count: usize,
    xi: Vector<D>,
) -> Tangent<D> {
    let count = if ROOM == MAX_POINTS_1D { count.min(ROOM) } else { ROOM };
    // Each is a value and a slope.
    let mut along = [[[1.0, 0.0]; ROOM]; 3];
    for (line, x) in along.iter_mut().zip(xi) {
        line[1] = [x, 1.0];
        for k in 2..count {
            let ([value, slope], before) = (line[k - 1], line[k - 2]);
            line[k] = [2.0 * x * value - before[0], 2.0 * x * slope + (2.0 * value - before[1])];
        }
    }
    let lines = |axis: usize| &along[axis][..if axis < D { count } else { 1 }];
    let (zeros, vectors) = ([f64x4::splat(simd, 0.0); CHUNK / 4], (ROOM * D).min(CHUNK).div_ceil(4));
    let mut tangent = Tangent { value: [0.0; D], jacobian: [[0.0; D]; D] };
    for (chunk, along_x) in lines(0).chunks(CHUNK / D).enumerate() {
        let [mut value, mut along_y, mut along_z] = [zeros; 3];
        for (j, y) in lines(1).iter().enumerate() {
            let [mut plain, mut sloped] = [zeros; 2];
            for (k, z) in lines(2).iter().enumerate() {
                let line = &modes[(k * p + j) * p * D + chunk * CHUNK..][..CHUNK];
                for v in 0..vectors {
                    let coefficients = f64x4::from_slice(simd, &line[4 * v..][..4]);
                    plain[v] = coefficients.mul_add(z[0], plain[v]);
                    sloped[v] = coefficients.mul_add(z[1], sloped[v]);
                }
            }
            for v in 0..vectors {
                value[v] = plain[v].mul_add(y[0], value[v]);
                along_y[v] = plain[v].mul_add(y[1], along_y[v]);
                along_z[v] = sloped[v].mul_add(y[0], along_z[v]);
            }
        }
        for (i, x) in along_x.iter().enumerate() {
            for axis in 0..D {
                let (v, lane) = ((i * D + axis) / 4, (i * D + axis) % 4);
                let slopes = [x[1] * value[v][lane], x[0] * along_y[v][lane], x[0] * along_z[v][lane]];
                tangent.value[axis] += x[0] * value[v][lane];
                for dir in 0..D {
                    tangent.jacobian[axis][dir] += slopes[dir];
                }
            }
        }
    }
    tangent
}
