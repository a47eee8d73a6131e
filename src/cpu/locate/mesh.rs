//! The search for each point, as in `locate/quick.cu` and `locate/thorough.cu`.

use std::array::from_fn;
use std::ops::ControlFlow;

use fearless_simd::Level;

use super::Findings;
use super::algebra::{Vector, is_finite, largest};
use super::element::Element;
use super::invert::{Attempt, Problem};
use super::modes::{PADDING, expand};
use super::tree::Tree;
use super::walk::Margin;
use crate::spec::{FaultKind, Faults, MeshForm, Scalar, Search, Status};

/// Points that are read together, so that their cache misses overlap.
const BATCH: usize = 64;

pub(crate) struct Mesh<const D: usize> {
    pub(super) tree: Tree<D>,
    /// `[elem][mode][axis]`, padded.
    modes: Vec<f64>,
    p: usize,
    search: Search,
    border: f64,
    level: Level,
}

#[derive(Clone, Copy)]
struct Hit<const D: usize> {
    elem: usize,
    xi: Vector<D>,
    distance: f64,
    status: Status,
}

impl<const D: usize> Hit<D> {
    const NONE: Self =
        Self { elem: usize::MAX, xi: [f64::NAN; D], distance: f64::INFINITY, status: Status::NotFound };

    fn inside(elem: usize, xi: Vector<D>) -> Self {
        Self { elem, xi, distance: 0.0, status: Status::Inside }
    }
}

impl<const D: usize> Mesh<D> {
    pub fn new<T: Scalar>(form: &MeshForm, nodal: &[T], faults: &mut Faults) -> Self {
        let (p, search, num_nodes) = (form.spec.p, form.spec.search(), form.spec.num_nodes());
        let mut modes = vec![0.0; form.num_elem * num_nodes * D + PADDING];
        let mut spare = vec![[0.0; D]; num_nodes + num_nodes / p];
        let each = modes.as_chunks_mut().0.chunks_mut(num_nodes).take(form.num_elem).enumerate();
        let elements = each.map(|(elem, modes)| {
            let origin = expand(form, &nodal[elem * form.strides[0]..], modes, &mut spare);
            Element::new(&search, p, origin, modes).unwrap_or_else(|| {
                faults.report(FaultKind::Node, elem);
                Element::EMPTY
            })
        });
        let tree = Tree::new(elements.collect(), &search, form.border);
        Self { tree, modes, p, search, border: form.border, level: Level::new() }
    }

    /// The findings have the right lengths, and their elements are the hints.
    pub(super) fn find<T: Scalar>(&self, form: &MeshForm, arrays: &[&[T]], findings: &mut Findings<T>) {
        let (num_points, is_point_major) = (findings.elements.len(), arrays.len() < D);
        let point = |index: usize| -> Vector<D> {
            from_fn(|axis| {
                if is_point_major { arrays[0][index * D + axis] } else { arrays[axis][index] }.into()
            })
        };
        let (middle, half) = form.middle_and_half();
        let (mut points, mut hits) = ([[0.0; D]; BATCH], [Hit::NONE; BATCH]);
        for batch in self.in_tree_order(num_points, point).chunks(BATCH) {
            let indices = || batch.iter().map(|&item| item as u32 as usize);
            for (k, index) in indices().enumerate() {
                (points[k], hits[k].elem) = (point(index), findings.elements[index] as usize);
            }
            hits.iter_mut().zip(&points[..batch.len()]).for_each(|(hit, &x)| *hit = self.locate(x, hit.elem));
            for (index, hit) in indices().zip(&hits) {
                findings.elements[index] = hit.elem as i32;
                findings.statuses[index] = hit.status as i32;
                findings.distances[index] = T::from_f64(hit.distance);
                for (axis, xi) in hit.xi.into_iter().enumerate() {
                    let place = if is_point_major { index * D + axis } else { axis * num_points + index };
                    findings.coords[place] = T::from_f64(middle + half * xi);
                }
            }
        }
    }

    /// Each item is a key and then a point's index. In this order, a point finds its element in the cache.
    fn in_tree_order(&self, num_points: usize, point: impl Fn(usize) -> Vector<D>) -> Vec<u64> {
        const CACHED_VALUES: usize = 8192;
        let depth = (self.modes.len() / CACHED_VALUES).min(num_points).next_power_of_two().trailing_zeros();
        let (mut items, mut keys) = (Vec::with_capacity(num_points), [0; BATCH]);
        for first in (0..num_points).step_by(BATCH) {
            let points: [_; BATCH] = from_fn(|k| point((first + k).min(num_points - 1)));
            self.tree.descend(&points, &mut keys, depth);
            items.extend(
                (first..num_points).zip(keys).map(|(index, key)| u64::from(key) << 32 | index as u64),
            );
        }
        items.sort_unstable();
        items
    }

    /// Nearly every point is deep in the first or second guess.
    fn locate(&self, x: Vector<D>, hint: usize) -> Hit<D> {
        if !is_finite(x) {
            return Hit::NONE;
        }
        let is_likely = |element: &Element<D>| element.may_be_within(0.0, element.frame.local(x));
        let mut hint = self.tree.elements.get(hint).is_some_and(is_likely).then_some(hint);
        let (mut aim, mut tried) = (x, None);
        for _ in 0..self.search.hops {
            tried = hint.take().or_else(|| self.tree.guess(aim, tried, self.search.guess_leaves));
            let Some(elem) = tried else { break };
            match self.problem(elem, x).newton() {
                Attempt::Contains { xi, is_deep: true } => return Hit::inside(elem, xi),
                Attempt::Contains { xi, .. } => return self.try_all(x, Hit::inside(elem, xi)),
                Attempt::Misses { straightened } => aim = straightened,
            }
        }
        self.try_all(x, Hit::NONE)
    }

    /// The nearest element wins, and of those that contain the point, the one with the lowest number.
    fn try_all(&self, x: Vector<D>, mut best: Hit<D>) -> Hit<D> {
        let rounding = self.search.coordinate_rounding * largest(x) + f64::MIN_POSITIVE;
        self.tree.walk(x, Margin { distance: best.distance, rounding }, |elem| {
            let element = &self.tree.elements[elem];
            let limit = best.distance.min(self.border * element.size + rounding);
            let can_win = best.distance > 0.0 || elem < best.elem;
            if can_win && element.size > 0.0 && element.may_be_within(limit, element.frame.local(x)) {
                let problem = self.problem(elem, x);
                match problem.newton() {
                    Attempt::Contains { xi, is_deep } => {
                        best = Hit::inside(elem, xi);
                        if is_deep {
                            return ControlFlow::Break(());
                        }
                    }
                    // Newton's method does not miss in an element that needs a single start.
                    Attempt::Misses { .. } if best.distance == 0.0 && element.starts == 1 => {}
                    Attempt::Misses { .. } => {
                        let place = problem.nearest(limit / element.size + self.search.tolerance);
                        let is_contained = place.distance <= self.search.tolerance;
                        let distance = if is_contained { 0.0 } else { place.distance * element.size };
                        let status = if place.distance <= problem.rounding() {
                            Status::Inside
                        } else {
                            Status::Border
                        };
                        if distance <= limit && (distance, elem) < (best.distance, best.elem) {
                            best = Hit { elem, xi: place.xi, distance, status };
                        }
                    }
                }
            }
            ControlFlow::Continue(Margin { distance: best.distance, rounding })
        });
        best
    }

    fn problem(&self, elem: usize, x: Vector<D>) -> Problem<'_, D> {
        let Self { level, p, ref search, .. } = *self;
        let modes = &self.modes[elem * p.pow(D as u32) * D..];
        Problem { level, search, p, element: &self.tree.elements[elem], modes, x }
    }
}
