//! Solving x(ξ) = x in one element, as `locate/newton.cu` and `locate/nearest.cu` do. Lengths are in units of its size.

use std::array::from_fn;

use fearless_simd::Level;

use super::algebra::{
    Vector, clamped, column, dot, invert, is_finite, largest, length, minus, plus_times, scaled, times, total,
};
use super::element::Element;
use super::modes::{Tangent, evaluate};
use crate::spec::Search;

/// One point and one element.
pub(super) struct Problem<'a, const D: usize> {
    pub level: Level,
    pub search: &'a Search,
    pub p: usize,
    pub element: &'a Element<D>,
    pub modes: &'a [f64],
    pub x: Vector<D>,
}

pub(super) enum Attempt<const D: usize> {
    /// If the point is *deep*, no neighbour contains it too.
    Contains { xi: Vector<D>, is_deep: bool },
    /// Where the point would be if the element were straightened into its frame. Neighbours bend alike, so that is
    /// the better place to look for the next guess.
    Misses { straightened: Vector<D> },
}

/// A place in the element, and how far it is from the point.
#[derive(Clone, Copy)]
pub(super) struct Place<const D: usize> {
    pub xi: Vector<D>,
    pub distance: f64,
}

impl<const D: usize> Problem<'_, D> {
    /// The distance that rounding of the coordinates can account for.
    pub fn rounding(&self) -> f64 {
        self.search.tolerance + self.search.coordinate_rounding * largest(self.x) / self.element.size
    }

    /// Newton's method from the frame's estimate, with steps cut back into the cell. It is fast, but may miss.
    pub fn newton(&self) -> Attempt<D> {
        let Self { search, element, p, .. } = *self;
        let (mut xi, rounding) = (clamped(element.frame.local(self.x)), self.rounding());
        let mut coarse_steps = if search.coarse_modes < p { search.coarse_steps } else { 0 };
        let mut fine_steps = search.newton_steps;
        loop {
            let is_coarse = coarse_steps > 0;
            let Tangent { value: residual, jacobian } =
                self.at(if is_coarse { search.coarse_modes } else { p }, xi);
            let inverse = invert(&jacobian).0;
            let target = minus(xi, times(&inverse, residual));
            let next = clamped(target);
            let (moved, excess) = (largest(minus(next, xi)), minus(target, next));
            let margins = inverse.map(|row| 4.0 * rounding * total(row));
            let has_settled = moved <= search.last_step;
            if !is_coarse {
                let is_exact = has_settled && length(times(&jacobian, excess)) <= search.tolerance;
                if is_exact || length(residual) <= search.tolerance / 2.0 {
                    let xi = if is_exact { next } else { xi };
                    return Attempt::Contains { xi, is_deep: (0..D).all(|k| xi[k].abs() + margins[k] < 1.0) };
                }
            }
            let (curving, slack) = (f64::from(element.bend) * moved * moved, f64::from(element.slack));
            let doubt = curving + if is_coarse { 2.0 * slack } else { 0.0 };
            if is_coarse {
                coarse_steps = if has_settled || curving <= slack { 0 } else { coarse_steps - 1 };
            } else {
                fine_steps = if has_settled { 0 } else { fine_steps - 1 };
            }
            if fine_steps == 0 || (0..D).any(|k| excess[k].abs() > doubt + margins[k]) {
                let straight =
                    plus_times(times(&element.edges(), next), element.size, times(&jacobian, excess));
                let straightened = plus_times(element.frame.origin, 1.0, straight);
                return Attempt::Misses {
                    straightened: if is_finite(straightened) { straightened } else { self.x },
                };
            }
            xi = next;
        }
    }

    /// The place nearest to the point, unless that is beyond `limit`.
    pub fn nearest(&self, limit: f64) -> Place<D> {
        let mut best = self.descend(clamped(self.element.frame.local(self.x)), limit);
        let starts = self.element.starts as usize;
        // A strongly curved element has false minima. So each part of it that may hold the point gets a start.
        for part in 0..if starts > 1 { starts.pow(D as u32) } else { 0 } {
            if best.distance <= self.search.tolerance {
                break;
            }
            let xi =
                from_fn(|k| (2 * (part / starts.pow(k as u32) % starts) + 1) as f64 / starts as f64 - 1.0);
            let (at, limit) = (self.at(self.p, xi), limit.min(best.distance));
            if bounded_step(&at, xi, 1.0 / starts as f64).distance <= 0.5 * length(at.value) + limit {
                let place = self.descend(xi, limit);
                best = if place.distance < best.distance { place } else { best };
            }
        }
        best
    }

    /// Gauss-Newton steps within a trust region, which never lead away from the point.
    fn descend(&self, xi: Vector<D>, limit: f64) -> Place<D> {
        let (mut at, mut radius) = (self.at(self.p, xi), 0.5);
        let mut here = Place { xi, distance: length(at.value) };
        let noise = self.search.tolerance / 4.0;
        for _ in 0..self.search.descent_steps {
            let model = bounded_step(&at, here.xi, radius);
            let (moved, promised) = (largest(minus(model.xi, here.xi)), here.distance - model.distance);
            if here.distance <= noise
                || (moved < radius / 2.0 && 100.0 * promised.abs() < here.distance - limit)
            {
                break;
            }
            let trial = self.at(self.p, model.xi);
            let (distance, gained) = (length(trial.value), here.distance - length(trial.value));
            if gained >= -noise {
                (at, here) = (trial, Place { xi: model.xi, distance });
            }
            if moved <= self.search.last_step && promised <= noise {
                break;
            }
            radius = if gained + noise >= 0.25 * promised { radius.max(2.0 * moved) } else { moved / 4.0 };
        }
        here
    }

    /// Its value is x(ξ) − x.
    #[inline]
    fn at(&self, count: usize, xi: Vector<D>) -> Tangent<D> {
        let Tangent { value, jacobian } = evaluate(self.level, self.modes, (self.p, count), xi);
        let (scale, offset) = (1.0 / self.element.size, minus(self.x, self.element.frame.origin));
        Tangent { value: minus(value, offset).map(|entry| scale * entry), jacobian: scaled(&jacobian, scale) }
    }
}

/// Follows the linear model downhill, within the cell and within `radius` of `xi`. A coordinate that meets a bound
/// stays there while the others go on.
fn bounded_step<const D: usize>(at: &Tangent<D>, xi: Vector<D>, radius: f64) -> Place<D> {
    let (low, high) = (xi.map(|xi| (xi - radius).max(-1.0)), xi.map(|xi| (xi + radius).min(1.0)));
    let mut is_free: [bool; D] = from_fn(|k| {
        let slope = dot(column(&at.jacobian, k), at.value);
        !(xi[k] == low[k] && slope > 0.0 || xi[k] == high[k] && slope < 0.0)
    });
    let (mut next, mut residual) = (xi, at.value);
    for _ in 0..D {
        let step = least_squares(at, residual, is_free);
        let bound = |k: usize| if step[k] < 0.0 { low[k] } else { high[k] };
        let shares = (0..D).filter(|&k| step[k] != 0.0).map(|k| ((bound(k) - next[k]) / step[k], Some(k)));
        let (share, blocked) =
            shares.fold((1.0, None), |least, own| if own.0 < least.0 { own } else { least });
        next = from_fn(|k| {
            if blocked == Some(k) { bound(k) } else { (next[k] + share * step[k]).max(low[k]).min(high[k]) }
        });
        residual = plus_times(at.value, 1.0, times(&at.jacobian, minus(next, xi)));
        let Some(blocked) = blocked else { break };
        is_free[blocked] = false;
    }
    Place { xi: next, distance: length(residual) }
}

/// The step of the free coordinates that leaves the least residual, by Gram-Schmidt. A direction that adds nothing
/// to those before it, as on a collapsed face, takes no step.
fn least_squares<const D: usize>(at: &Tangent<D>, mut residual: Vector<D>, is_free: [bool; D]) -> Vector<D> {
    let mut columns: [_; D] = from_fn(|k| column(&at.jacobian, k));
    let (mut step, mut overlaps) = ([0.0; D], [[0.0; D]; D]);
    for k in (0..D).filter(|&k| is_free[k]) {
        let (own, original) = (columns[k], column(&at.jacobian, k));
        let square = dot(own, own);
        if square.is_normal() && square > f64::EPSILON.powi(2) * dot(original, original) {
            step[k] = -dot(own, residual) / square;
            residual = plus_times(residual, step[k], own);
            for later in k + 1..D {
                overlaps[k][later] = dot(own, columns[later]) / square;
                columns[later] = plus_times(columns[later], -overlaps[k][later], own);
            }
        }
    }
    for k in (0..D).rev() {
        step[k] -= dot(overlaps[k], step);
    }
    step
}
