//! What a search knows of an element without evaluating it. `locate/bounds.cu` computes the same.

use std::array::from_fn;

use crate::math::algebra::{
    Matrix, Vector, column, diagonal, invert, is_finite, largest, length, minus, plus_times, scaled, times,
    total,
};
use crate::spec::Search;

/// Affine coordinates: `axes` × (x − `origin`).
#[derive(Clone, Copy)]
pub(super) struct Frame<const D: usize> {
    pub origin: Vector<D>,
    pub axes: Matrix<D>,
}

impl<const D: usize> Frame<D> {
    #[inline(always)]
    pub fn local(&self, x: Vector<D>) -> Vector<D> {
        times(&self.axes, minus(x, self.origin))
    }

    /// The most by which each coordinate changes over a unit distance.
    #[inline]
    pub fn rates(&self) -> Vector<D> {
        self.axes.map(total)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Element<const D: usize> {
    /// It inverts the linear modes, so its coordinates are close to the reference ones.
    pub frame: Frame<D>,
    /// About its longest edge. It is 0 if the element is a single point or is not finite, and then contains nothing.
    pub size: f64,
    /// The whole element is within this of the frame's origin, in the frame's coordinates.
    pub half: [f32; D],
    /// Likewise, the error of the coarse modes.
    pub slack: f32,
    /// And that of a linear model, over the square of a step.
    pub bend: f32,
    /// Descents need a lattice with so many gaps along each axis; or for 1, a single start.
    pub starts: u32,
}

impl<const D: usize> Element<D> {
    pub const EMPTY: Self = Self {
        frame: Frame { origin: [0.0; D], axes: [[0.0; D]; D] },
        size: 0.0,
        half: [0.0; D],
        slack: 0.0,
        bend: 0.0,
        starts: 0,
    };

    /// None if it is not finite.
    pub fn new(search: &Search, p: usize, origin: Vector<D>, modes: &[[f64; D]]) -> Option<Self> {
        if !(is_finite(origin) && modes.iter().all(|&mode| is_finite(mode))) {
            return None;
        }
        let unit = modes[1..].iter().map(|&mode| largest(mode)).fold(0.0, f64::max);
        if !unit.is_normal() {
            return Some(Self::EMPTY);
        }
        let linear: Matrix<D> = from_fn(|axis| from_fn(|dir| modes[p.pow(dir as u32)][axis] / unit));
        let lengths: Vector<D> = from_fn(|dir| length(column(&linear, dir)));
        let (inverse, determinant) = invert(&linear, 1.0);
        let is_regular = determinant.abs() > 1e-14 * lengths.iter().product::<f64>()
            && (0..D).all(|dir| search.tolerance * length(inverse[dir]) * lengths[dir] < 1.0);
        let axes = scaled(&if is_regular { inverse } else { diagonal(1.0) }, 1.0 / unit);
        let (frame, size) = (Frame { origin, axes }, 2.0 * unit * largest(lengths).max(1.0));

        let mut half = frame.rates().map(|rate| 2.0 * search.tolerance * size * rate);
        let (mut slack, mut bend, mut slopes) = ([0.0; D], [0.0; D], [[0.0; D]; D]);
        let mut orders = [0; D];
        for &mode in modes {
            let degree: usize = orders.iter().sum();
            let is_fine = orders.iter().any(|&order| order >= search.coarse_modes);
            for (axis, amount) in times(&axes, mode).map(f64::abs).into_iter().enumerate() {
                let curved = if degree > 1 { amount } else { 0.0 };
                half[axis] += amount;
                slack[axis] += if is_fine { amount } else { 0.0 };
                bend[axis] += curved * (degree * degree) as f64;
                // Markov's inequality bounds the slope of Tₙ by n².
                (0..D).for_each(|dir| slopes[axis][dir] += curved * (orders[dir] * orders[dir]) as f64);
            }
            for order in &mut orders {
                *order = if *order + 1 < p { *order + 1 } else { 0 };
                if *order > 0 {
                    break;
                }
            }
        }
        let suffice = |&starts: &usize| is_regular && has_radius_below(&slopes, starts as f64 / 2.0);
        Some(Self {
            frame,
            size,
            half: half.map(|half| (half as f32).next_up()),
            slack: largest(slack) as f32,
            bend: largest(bend) as f32,
            starts: (1..search.max_starts).find(suffice).unwrap_or(search.max_starts) as u32,
        })
    }

    /// The inverse of the frame's axes.
    pub fn edges(&self) -> Matrix<D> {
        scaled(&invert(&scaled(&self.frame.axes, self.size), 1.0).0, self.size)
    }

    #[inline]
    pub fn may_be_within(&self, distance: f64, x: Vector<D>) -> bool {
        let (local, rates) = (self.frame.local(x), self.frame.rates());
        self.size > 0.0 && (0..D).all(|k| local[k].abs() <= f64::from(self.half[k]) + distance * rates[k])
    }

    /// Whether a point with these coordinates in its frame is worth an attempt. Where its box is smaller than
    /// `straight`, the frame is the better judge.
    #[inline(always)]
    pub fn is_likely(&self, local: Vector<D>, straight: f64) -> bool {
        let half = self.half.map(f64::from);
        let bounds = if largest(half) < straight { [1.0; D] } else { half };
        (0..D).fold(self.size > 0.0, |holds, k| holds & (local[k].abs() <= bounds[k]))
    }
}

/// Of a matrix without negative entries. That holds if elimination on bound × I − matrix has only positive pivots.
/// Unlike a norm, the spectral radius does not grow with an element's aspect ratio.
fn has_radius_below<const D: usize>(matrix: &Matrix<D>, bound: f64) -> bool {
    let mut rest: Matrix<D> = from_fn(|row| minus(diagonal(bound)[row], matrix[row]));
    (0..D).all(|k| {
        for row in k + 1..D {
            rest[row] = plus_times(rest[row], -rest[row][k] / rest[k][k], rest[k]);
        }
        rest[k][k] > 0.0
    })
}
