//! The search, in the stages of `locate/quick.cu` and `locate/thorough.cu`, for a batch of nearby points at a time.

use std::array::from_fn;

use super::Findings;
use super::guess::Aim;
use super::mesh::Mesh;
use super::newton::{Attempt, Outcome};
use super::walk::Margin;
use crate::cpu::Threads;
use crate::cpu::sort::sort_by_key;
use crate::cpu::threads::Shared;
use crate::math::algebra::{Vector, is_finite, largest};
use crate::spec::{MeshForm, Scalar, Status};

/// So many points, with their elements, stay in the cache.
const BATCH: usize = 4096;
const NO_ELEMENT: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Hit<const D: usize> {
    elem: u32,
    status: Status,
    xi: Vector<D>,
    distance: f64,
}

/// The points of a batch, and what is known of them.
struct Batch<'a, const D: usize> {
    mesh: &'a Mesh<D>,
    points: &'a [Vector<D>],
    hits: Vec<Hit<D>>,
    attempts: Vec<Attempt>,
    outcomes: Vec<Outcome<D>>,
    /// Those that are not deep in a guessed element.
    unsettled: Vec<u32>,
}

impl<const D: usize> Hit<D> {
    const NONE: Self =
        Self { elem: NO_ELEMENT, xi: [f64::NAN; D], distance: f64::INFINITY, status: Status::NotFound };

    fn inside(elem: u32, xi: Vector<D>) -> Self {
        Self { elem, xi, distance: 0.0, status: Status::Inside }
    }
}

impl<const D: usize> Mesh<D> {
    /// The findings have the right lengths, and their elements are the hints.
    pub(super) fn find<T: Scalar>(
        &self,
        threads: Threads,
        (form, base): (&MeshForm, i32),
        arrays: &[&[T]],
        findings: &mut Findings<T>,
    ) {
        let (num_points, is_point_major) = (findings.elements.len(), arrays.len() < D);
        let point = |index: usize| -> Vector<D> {
            from_fn(|axis| {
                if is_point_major { arrays[0][index * D + axis] } else { arrays[axis][index] }.into()
            })
        };
        let (middle, half) = form.middle_and_half();
        let Findings { elements, statuses, coords, distances } = findings;
        let ([elements, statuses], [coords, distances]) = (
            [elements, statuses].map(|array| Shared::new(array)),
            [coords, distances].map(|array| Shared::new(array)),
        );
        let search = |items: &[(u32, u32)]| {
            let points: Vec<_> = items.iter().map(|item| point(item.1 as usize)).collect();
            // SAFETY: no other thread has these points.
            let hints: Vec<_> = items
                .iter()
                .map(|item| unsafe { elements.at(item.1 as usize) }.wrapping_sub(base) as u32)
                .collect();
            let (attempts, outcomes, unsettled) = Default::default();
            let mut batch = Batch {
                mesh: self,
                points: &points,
                hits: vec![Hit::NONE; points.len()],
                attempts,
                outcomes,
                unsettled,
            };
            batch.try_guesses(&hints);
            batch.try_all();
            for (index, hit) in items.iter().map(|item| item.1 as usize).zip(batch.hits) {
                // SAFETY: as above.
                unsafe {
                    (*elements.at(index), *statuses.at(index)) = (hit.elem as i32 + base, hit.status as i32);
                    *distances.at(index) = T::from_f64(hit.distance);
                    for (axis, xi) in hit.xi.into_iter().enumerate() {
                        let place = if is_point_major { index * D + axis } else { axis * num_points + index };
                        *coords.at(place) = T::from_f64(middle + half * xi);
                    }
                }
            }
        };
        let (items, nanos) =
            (self.in_tree_order(threads, num_points, &point), (100 + self.p.pow(D as u32)) as f64);
        threads.split(num_points.div_ceil(BATCH), nanos * num_points.min(BATCH) as f64, &|batches| {
            items.chunks(BATCH).skip(batches.start).take(batches.len()).for_each(search);
        });
    }

    /// Each item is a key and a point's index. In this order, a batch has several points for each of few elements.
    fn in_tree_order(
        &self,
        threads: Threads,
        num_points: usize,
        point: &(impl Fn(usize) -> Vector<D> + Sync),
    ) -> Vec<(u32, u32)> {
        /// Points whose reads overlap.
        const GROUP: usize = 64;
        const POINTS_PER_ELEM: usize = 32;
        let ranges = (2 * num_points / BATCH).min(2 * self.tree.elements.len() * POINTS_PER_ELEM / BATCH);
        let depth = ranges.max(1).ilog2();
        let mut items = vec![(0, 0); num_points];
        threads.split_array(
            (&mut items, GROUP),
            (GROUP * 2 * (1 + depth as usize)) as f64,
            |groups, items| {
                let mut keys = [0; GROUP];
                for (first, items) in groups.map(|group| group * GROUP).zip(items.chunks_mut(GROUP)) {
                    self.tree.descend(
                        &from_fn::<_, GROUP, _>(|k| point((first + k).min(num_points - 1))),
                        &mut keys,
                        depth,
                    );
                    items
                        .iter_mut()
                        .zip(keys.into_iter().zip(first as u32..))
                        .for_each(|(item, found)| *item = found);
                }
            },
        );
        sort_by_key(threads, &mut items, (1 << depth) - 1, |item| item.0);
        items
    }

    /// The distance by which rounding may have moved the point, or the nodes around it.
    fn rounding(&self, x: Vector<D>) -> f64 {
        self.search.coordinate_rounding * largest(x)
    }
}

impl<const D: usize> Batch<'_, D> {
    /// Nearly every point is deep in its first or second guess.
    fn try_guesses(&mut self, hints: &[u32]) {
        let (Mesh { tree, search, .. }, len) = (self.mesh, self.points.len());
        let (mut aims, mut indices) = (Vec::with_capacity(len), Vec::with_capacity(len));
        for ((&x, &elem), index) in
            self.points.iter().zip(hints).zip(0..).filter(|((x, _), _)| is_finite(**x))
        {
            if tree
                .elements
                .get(elem as usize)
                .is_some_and(|element| element.is_likely(element.frame.local(x), search.straight_half))
            {
                self.attempts.push(Attempt { elem, index });
            } else {
                aims.push(Aim { place: x, tried: NO_ELEMENT, margin: Margin::None });
                indices.push(index);
            }
        }
        for _ in 0..search.hops {
            for (guess, index) in self.mesh.guess(&aims).into_iter().zip(indices.drain(..)) {
                match guess {
                    Some(elem) => self.attempts.push(Attempt { elem, index }),
                    None => self.unsettled.push(index),
                }
            }
            aims.clear();
            self.attempt();
            for (attempt, outcome) in self.attempts.drain(..).zip(&self.outcomes) {
                match *outcome {
                    Outcome::Misses { aim, .. } => {
                        aims.push(aim);
                        indices.push(attempt.index);
                    }
                    Outcome::Contains { xi, is_deep } => {
                        self.hits[attempt.index as usize] = Hit::inside(attempt.elem, xi);
                        self.unsettled.extend((!is_deep).then_some(attempt.index));
                    }
                }
            }
        }
        self.unsettled.extend(indices);
    }

    /// The nearest element wins, and of those that contain a point, the one with the lowest number.
    fn try_all(&mut self) {
        let (mesh, unsettled) = (self.mesh, std::mem::take(&mut self.unsettled));
        // Only in an element that needs a single start is a miss a proof.
        let [mut may_have_missed, mut is_deep] = [(); 2].map(|()| vec![false; self.points.len()]);
        for (done, &index) in unsettled.iter().enumerate() {
            let (x, best) = (self.points[index as usize], self.hits[index as usize].elem);
            let margin = Margin::Wide { distance: 0.0, always: mesh.rounding(x) };
            mesh.tree.walk_near(mesh.level, x, margin, &mut |elem| {
                self.attempts.extend((elem < best).then_some(Attempt { elem, index }));
                margin
            });
            if self.attempts.len() < BATCH && done + 1 < unsettled.len() {
                continue;
            }
            // Apart from the walks, the elements' reads overlap.
            self.attempts.retain(|&Attempt { elem, index }| {
                let x = self.points[index as usize];
                mesh.tree.elements[elem as usize].may_be_within(mesh.rounding(x), x)
            });
            self.attempt();
            for (Attempt { elem, index }, outcome) in self.attempts.drain(..).zip(&self.outcomes) {
                let index = index as usize;
                let Outcome::Contains { xi, is_deep: deep } = *outcome else {
                    may_have_missed[index] |= matches!(outcome, Outcome::Misses { is_open: true, .. })
                        || mesh.tree.elements[elem as usize].starts > 1;
                    continue;
                };
                is_deep[index] |= deep;
                if elem < self.hits[index].elem {
                    self.hits[index] = Hit::inside(elem, xi);
                }
            }
        }
        for index in unsettled.into_iter().map(|index| index as usize) {
            if self.hits[index].elem == NO_ELEMENT || (may_have_missed[index] && !is_deep[index]) {
                let (x, hit) = (self.points[index], &mut self.hits[index]);
                mesh.approach(x, false, hit);
                // A smaller element may be nearer, although its own border does not reach so far.
                if hit.elem != NO_ELEMENT && hit.distance > mesh.least_border {
                    mesh.approach(x, true, hit);
                }
            }
        }
    }

    fn attempt(&mut self) {
        sort_by_key(Threads(1), &mut self.attempts, self.mesh.tree.elements.len() as u32, |attempt| {
            attempt.elem
        });
        self.mesh.newton(self.points, &self.attempts, &mut self.outcomes);
    }
}

impl<const D: usize> Mesh<D> {
    /// Descends towards the point in every element that could beat the best: either those whose own borders reach it, or
    /// only the others.
    fn approach(&self, x: Vector<D>, is_past_border: bool, best: &mut Hit<D>) {
        let (rounding, tolerance) = (self.rounding(x), self.search.tolerance);
        let margin = |reach| Margin::Wide {
            distance: if is_past_border { 0.0 } else { reach },
            always: rounding + if is_past_border { reach } else { 0.0 },
        };
        self.tree.walk_near(self.level, x, margin(best.distance), &mut |elem| {
            let (element, reach) = (&self.tree.elements[elem as usize], best.distance);
            let (size, border) = (element.size, self.border * element.size);
            let limit = rounding + if is_past_border { reach } else { reach.min(border) };
            let could_win = (reach > 0.0 || elem < best.elem) && (!is_past_border || border < reach);
            if could_win && element.may_be_within(limit, x) {
                let place = self.nearest(elem as usize, x, limit / size + tolerance, reach == 0.0);
                let distance = if place.distance <= tolerance { 0.0 } else { place.distance * size };
                let is_inside = distance <= tolerance * size + rounding;
                if distance <= limit && (distance, elem) < (reach, best.elem) {
                    let status = if is_inside { Status::Inside } else { Status::Border };
                    *best = Hit { elem, xi: place.xi, distance, status };
                }
            }
            margin(best.distance)
        });
    }
}
