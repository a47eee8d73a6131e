//! Newton's method for x(ξ) = x, as in `locate/newton.cu`. The SIMD lanes take points that try the same element, and
//! none affects another. Lengths are in units of the element's size.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::guess::Aim;
use super::mesh::Mesh;
use super::walk::Margin;
use crate::math::algebra::{
    Arithmetic, Vector, dot, each, invert, is_finite, minus, plus_times, scaled, times,
};

impl<S: Simd, V: SimdFloat<S>> Arithmetic<(S,)> for V {}

/// One point and one element.
#[derive(Clone, Copy)]
pub(super) struct Attempt {
    pub elem: u32,
    /// Among the points.
    pub index: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Outcome<const D: usize> {
    /// If the point is *deep*, no neighbour contains it too.
    Contains { xi: Vector<D>, is_deep: bool },
    /// It is *open* if the steps have ended without telling, as they may on the face of a sheared element.
    Misses { aim: Aim<D>, is_open: bool },
}

impl<const D: usize> Mesh<D> {
    /// Gives an outcome for each attempt. Those on one element should be side by side.
    pub(super) fn newton(&self, points: &[Vector<D>], attempts: &[Attempt], outcomes: &mut Vec<Outcome<D>>) {
        outcomes.clear();
        dispatch!(self.level, simd => self.solve_all(simd, points, attempts, outcomes));
    }

    #[inline(always)]
    fn solve_all<S: Simd>(
        &self,
        simd: S,
        points: &[Vector<D>],
        attempts: &[Attempt],
        outcomes: &mut Vec<Outcome<D>>,
    ) {
        for run in attempts.chunk_by(|a, b| a.elem == b.elem) {
            for lanes in run.chunks(S::f64s::LEN) {
                self.solve(simd, points, lanes, outcomes);
            }
        }
    }

    /// It starts from the estimate, and cuts steps back into the cell. That is fast, but may miss.
    #[inline(always)]
    fn solve<S: Simd>(
        &self,
        simd: S,
        points: &[Vector<D>],
        lanes: &[Attempt],
        outcomes: &mut Vec<Outcome<D>>,
    ) {
        let (search, elem) = (&self.search, lanes[0].elem as usize);
        let (element, modes) = (&self.tree.elements[elem], self.modes(elem));
        let (zero, one, scale) = (S::f64s::splat(simd, 0.0), S::f64s::splat(simd, 1.0), 1.0 / element.size);
        let (mut x, mut xi, mut gap) = ([zero; D], [zero; D], [zero; D]);
        for (lane, attempt) in lanes.iter().enumerate() {
            let point = points[attempt.index as usize];
            let estimate = self.estimate(elem, point);
            for k in 0..D {
                (x[k][lane], xi[k][lane]) = (point[k], estimate[k]);
            }
        }
        let offset = each!(|k| x[k] - element.frame.origin[k]);
        let rounding = largest::<S, D>(x) * (search.coordinate_rounding * scale) + search.tolerance;

        let (used, none) =
            (S::mask64s::from_bitmask(simd, (1 << lanes.len()) - 1), S::mask64s::splat(simd, false));
        let (mut open, mut contains, mut deep, square) = (used, none, none, search.tolerance.powi(2));
        let has_coarse = search.coarse_modes < self.p && !self.is_twisted(elem);
        let stages = [(search.coarse_modes, search.coarse_steps, true), (self.p, search.newton_steps, false)];
        for &(count, steps, is_coarse) in &stages[usize::from(!has_coarse)..] {
            let (mut active, slack) = (open, if is_coarse { element.slack.into() } else { 0.0 });
            for _ in 0..steps {
                if active.all_false() {
                    break;
                }
                let at = modes.evaluate(simd, count, xi);
                let residual = each!(|k| (at.value[k] - offset[k]) * scale);
                let jacobian = scaled(&at.jacobian, one * scale);
                let inverse = invert(&jacobian, one).0;
                let target = minus(xi, times(&inverse, residual));
                let next = each!(|k| target[k].simd_gt(-1.0).select(target[k].min(1.0), -one));
                let (moved, excess) = (largest::<S, D>(minus(next, xi)), minus(target, next));
                let (curving, settled) =
                    (moved * moved * f64::from(element.bend), moved.simd_le(search.last_step));
                let left = minus(times(&jacobian, minus(xi, next)), residual);
                let is_exact = settled & dot(left, left).simd_le(square);
                let done = if is_coarse {
                    none
                } else {
                    active & (is_exact | dot(residual, residual).simd_le(square / 4.0))
                };
                xi = each!(|k| (active & (is_exact | !done)).select(next[k], xi[k]));
                gap = each!(|k| active.select(left[k], gap[k]));
                let (mut is_deep, mut is_outside) = (done, none);
                for k in 0..D {
                    let margin = dot(each!(|j| inverse[k][j].abs()), [rounding * 4.0; D]);
                    is_deep &= (xi[k].abs() + margin).simd_lt(1.0);
                    is_outside |= active & excess[k].abs().simd_gt(curving + margin + 2.0 * slack);
                }
                (contains, deep, open) = (contains | done, deep | is_deep, open & !is_outside);
                active &=
                    !(done | is_outside | settled | if is_coarse { curving.simd_le(slack) } else { none });
            }
        }

        let (contains, deep, open) = (contains.to_bitmask(), deep.to_bitmask(), open.to_bitmask());
        for (lane, &attempt) in lanes.iter().enumerate() {
            let xi = each!(|k| xi[k][lane]);
            outcomes.push(if contains >> lane & 1 == 1 {
                Outcome::Contains { xi, is_deep: deep >> lane & 1 == 1 }
            } else {
                let aim = self.aim(attempt.elem, points[attempt.index as usize], xi, each!(|k| gap[k][lane]));
                Outcome::Misses { aim, is_open: open >> lane & 1 == 1 }
            });
        }
    }

    /// Where to look after a miss at `xi`, with the linear model's x − x(ξ). `aim` in `locate/newton.cu` has the reasons.
    fn aim(&self, elem: u32, x: Vector<D>, xi: Vector<D>, gap: Vector<D>) -> Aim<D> {
        let element = &self.tree.elements[elem as usize];
        let is_bent = element.half.map(|half| f64::from(half) >= self.search.bent_half);
        let is_stacked = element.half.iter().any(|&half| f64::from(half) >= 4.0 * self.search.bent_half);
        let sideways = each!(|k| if !is_bent[k] && xi[k].abs() == 1.0 { xi[k] / 8.0 } else { 0.0 });
        let aim = if is_stacked && sideways != [0.0; D] {
            Aim {
                place: plus_times(x, 1.0, times(&element.edges(), sideways)),
                tried: elem,
                margin: Margin::Wide { distance: 0.0, always: element.size / 100.0 },
            }
        } else {
            let drawn = xi.map(|xi| if xi.abs() < 1.0 { xi / 2.0 } else { xi });
            let straight = plus_times(times(&element.edges(), drawn), element.size, gap);
            Aim { place: plus_times(element.frame.origin, 1.0, straight), tried: elem, margin: Margin::Cores }
        };
        if is_finite(aim.place) { aim } else { Aim { place: x, ..aim } }
    }
}

#[inline(always)]
fn largest<S: Simd, const D: usize>(a: Vector<D, S::f64s>) -> S::f64s {
    let mut most = a[0].abs();
    for entry in &a[1..] {
        most = most.max(entry.abs());
    }
    most
}
