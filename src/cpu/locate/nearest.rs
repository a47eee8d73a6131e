//! The place in one element that is nearest to a point, as in `locate/nearest.cu`. Lengths are in units of its size.

use std::array::from_fn;

use super::mesh::Mesh;
use super::modes::Tangent;
use crate::math::algebra::{
    Vector, column, dot, each, largest, length, minus, plus_times, scaled, times, total,
};
use crate::math::chebyshev_lobatto;

/// A place in the element, and how far it is from the point.
#[derive(Clone, Copy)]
pub(super) struct Place<const D: usize> {
    pub xi: Vector<D>,
    pub distance: f64,
}

/// One point and one element.
struct Problem<'a, const D: usize> {
    mesh: &'a Mesh<D>,
    elem: usize,
    x: Vector<D>,
    tangents: Vec<Tangent<D>>,
}

impl<const D: usize> Mesh<D> {
    /// Unless that is beyond `limit`. A strongly curved element has false minima, so after the estimate each part of
    /// it that may hold the point gets a start. If only a tie is left to break, a mildly curved one is spared that.
    pub(super) fn nearest(&self, elem: usize, x: Vector<D>, limit: f64, is_tie: bool) -> Place<D> {
        let (mut problem, xi) =
            (Problem { mesh: self, elem, x, tangents: Vec::new() }, self.estimate(elem, x));
        let at = problem.at(&[xi])[0];
        let (mut best, starts) = (problem.descend(xi, at, limit), self.tree.elements[elem].starts as usize);
        if starts <= 1 + usize::from(is_tie) || best.distance <= self.search.tolerance {
            return best;
        }
        // Like the nodes, they crowd towards the corners, where a map can change the fastest.
        let line = chebyshev_lobatto(starts + 1);
        let start = |index: usize| from_fn(|k| -line[index / line.len().pow(k as u32) % line.len()]);
        let places: Vec<_> = (0..line.len().pow(D as u32)).map(start).collect();
        for (at, xi) in problem.at(&places).to_vec().into_iter().zip(places) {
            let limit = limit.min(best.distance);
            if best.distance > self.search.tolerance && is_promising(&at, xi, 1.6 / starts as f64, limit) {
                let place = problem.descend(xi, at, limit);
                best = if place.distance < best.distance { place } else { best };
            }
        }
        best
    }
}

impl<const D: usize> Problem<'_, D> {
    /// Gauss-Newton steps within a trust region, which never lead away from the point.
    fn descend(&mut self, xi: Vector<D>, mut at: Tangent<D>, limit: f64) -> Place<D> {
        let (search, mut radius) = (&self.mesh.search, 0.5);
        let mut here = Place { xi, distance: length(at.value) };
        let noise = search.tolerance / 4.0;
        for _ in 0..search.descent_steps {
            let model = bounded_step(&at, here.xi, radius);
            let (moved, promised) = (largest(minus(model.xi, here.xi)), here.distance - model.distance);
            if here.distance <= noise
                || (moved < radius / 2.0 && 100.0 * promised.abs() < here.distance - limit)
            {
                break;
            }
            let trial = self.at(&[model.xi])[0];
            let (distance, gained) = (length(trial.value), here.distance - length(trial.value));
            if gained >= -noise {
                (at, here) = (trial, Place { xi: model.xi, distance });
            }
            if moved <= search.last_step && promised <= noise {
                break;
            }
            radius = if gained + noise >= 0.25 * promised { radius.max(2.0 * moved) } else { moved / 4.0 };
        }
        here
    }

    /// Their values are x(ξ) − x.
    fn at(&mut self, places: &[Vector<D>]) -> &[Tangent<D>] {
        let element = &self.mesh.tree.elements[self.elem];
        let (scale, offset) = (1.0 / element.size, minus(self.x, element.frame.origin));
        self.tangents.clear();
        self.mesh.modes(self.elem).evaluate_each(self.mesh.level, places, &mut self.tangents);
        for Tangent { value, jacobian } in &mut self.tangents {
            (*value, *jacobian) = (minus(*value, offset).map(|entry| scale * entry), scaled(jacobian, scale));
        }
        &self.tangents
    }
}

/// Whether a step of up to `radius` brings the linear model halfway to the point, give or take `limit`. Most starts fail
/// even by the slope towards the point, which is far cheaper than the step.
fn is_promising<const D: usize>(at: &Tangent<D>, xi: Vector<D>, radius: f64, limit: f64) -> bool {
    let (distance, slopes) = (length(at.value), each!(|k| dot(column(&at.jacobian, k), at.value)));
    (distance / 2.0 - limit) * distance <= radius * total(slopes)
        && bounded_step(at, xi, radius).distance <= distance / 2.0 + limit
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
