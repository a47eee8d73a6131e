//! The tree over a mesh's elements: building it. The kernels `split.cu`, `rank.cu` and `fit.cu` do the same.
//!
//! Ranges are halved by count, so the tree's depth does not depend on the elements' sizes. A node takes the frame of
//! one of its elements for its splits and for its children's boxes, so those stay tight around thin, slanted elements.

use std::array::from_fn;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::element::{Element, Frame};
use crate::cpu::threads::{Shared, Team, Threads};
use crate::math::algebra::{Vector, column, dot, largest, minus, plus_times, times, total};
use crate::spec::{Search, TreeShape};

const CHILDREN: usize = TreeShape::CHILDREN;
/// Roughly, for each element, of a split and of fitting a node.
const SPLIT_NANOS: f64 = 20.0;
const FIT_NANOS: f64 = 50.0;
/// A split leans this much towards each other axis. Elements that tie along its own then stay with their neighbours.
const TILTS: [f64; 3] = [1.0, 0.0162, 0.0061];

#[derive(Clone, Copy)]
pub(super) struct Node<const D: usize> {
    pub frame: Frame<D>,
    pub low: [[f32; CHILDREN]; D],
    pub high: [[f32; CHILDREN]; D],
    /// By how much the elements' borders may stick out of those boxes.
    pub reach: [f32; D],
    /// And by how much the boxes can shrink, and still hold the elements' cores.
    pub bulge: [f32; D],
}

/// A range's upper half is where normal · x ≥ offset.
#[derive(Clone, Copy)]
pub(super) struct Plane<const D: usize> {
    pub normal: Vector<D>,
    pub offset: f64,
}

pub(super) struct Tree<const D: usize> {
    pub shape: TreeShape,
    pub elements: Vec<Element<D>>,
    /// The element in each slot.
    pub order: Vec<u32>,
    pub nodes: Vec<Node<D>>,
    /// Where each level is among them, from the root down.
    pub levels: Vec<Range<usize>>,
    pub planes: Vec<Plane<D>>,
}

/// What the threads share while they order the elements.
struct Splitter<'a, const D: usize> {
    shape: TreeShape,
    search: &'a Search,
    elements: &'a [Element<D>],
    nodes: Shared<'a, Node<D>>,
    planes: Shared<'a, Plane<D>>,
}

impl<const D: usize> Tree<D> {
    pub fn new(threads: Threads, elements: Vec<Element<D>>, search: &Search, border: f64) -> Self {
        let (shape, frame) = (TreeShape { num_slots: elements.len() }, Element::EMPTY.frame);
        let mut nodes = vec![Node::empty(frame); shape.first_node(0)];
        let mut planes = vec![Plane { normal: [0.0; D], offset: f64::INFINITY }; shape.first_plane(0)];
        let items = Mutex::new((0..shape.num_slots as u32).map(|elem| (0.0, elem)).collect::<Vec<_>>());
        let splitter = Splitter {
            shape,
            search,
            elements: &elements,
            nodes: Shared::new(&mut nodes),
            planes: Shared::new(&mut planes),
        };
        threads.assemble((shape.num_slots * shape.slot_bits() as usize) as f64 * SPLIT_NANOS, &|team| {
            splitter.split(
                team,
                &mut items.lock().unwrap_or_else(PoisonError::into_inner),
                (shape.root_shift(), 0),
                frame,
            );
        });
        let order = items
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .into_iter()
            .map(|(_, elem)| elem)
            .collect();
        let levels = shape.node_shifts().map(|shift| shape.level(shift)).collect();
        let mut tree = Self { shape, elements, order, nodes, levels, planes };
        tree.nodes = tree.fit(threads, search, border);
        tree
    }

    /// Every element widens a box in each node above it.
    fn fit(&self, threads: Threads, search: &Search, border: f64) -> Vec<Node<D>> {
        let fitted = Mutex::new(self.nodes.clone());
        threads.split(self.order.len(), self.levels.len() as f64 * FIT_NANOS, &|slots| {
            let mut parts: Vec<(usize, Node<D>)> = Vec::new();
            for (shift, level) in self.shape.node_shifts().zip(&self.levels) {
                for slot in slots.clone() {
                    let index = level.start + (slot >> shift);
                    let (_, node) = match parts.last_mut() {
                        Some(part) if part.0 == index => part,
                        _ => parts.push_mut((index, self.nodes[index])),
                    };
                    let child = (slot >> (shift - TreeShape::NODE_BITS)) % CHILDREN;
                    node.widen(child, &self.elements[self.order[slot] as usize], search, border);
                }
            }
            let mut fitted = fitted.lock().unwrap_or_else(PoisonError::into_inner);
            parts.iter().for_each(|(index, part)| fitted[*index].merge(part));
        });
        fitted.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<const D: usize> Splitter<'_, D> {
    /// Orders one range's items, which are a key and an element.
    fn split(&self, team: Team, items: &mut [(f64, u32)], (shift, range): (u32, usize), mut frame: Frame<D>) {
        if shift == 0 || items.is_empty() {
            return;
        }
        if shift.is_multiple_of(TreeShape::NODE_BITS) {
            let (before, after) = items.split_at(items.len() / 2);
            let mut members = after.iter().chain(before).map(|&(_, elem)| &self.elements[elem as usize]);
            frame = members.find(|element| element.size > 0.0).map_or(frame, |element| element.frame);
            // SAFETY: no other thread has this range.
            unsafe { self.nodes.at(self.shape.first_node(shift) + range) }.frame = frame;
        }
        let (half, nanos) = (1 << (shift - 1), (items.len() * shift as usize) as f64 * SPLIT_NANOS);
        if items.len() <= half {
            return self.split(team, items, (shift - 1, 2 * range), frame);
        }
        let normal = self.direction(items, &frame);
        for (key, elem) in items.iter_mut() {
            *key = dot(normal, minus(self.elements[*elem as usize].frame.origin, frame.origin));
        }
        let (lower, upper, _) = items.select_nth_unstable_by(half, |a, b| a.0.total_cmp(&b.0));
        let between = lower.iter().map(|item| item.0).fold(f64::MIN, f64::max).midpoint(upper.0);
        // SAFETY: as above.
        *unsafe { self.planes.at(self.shape.first_plane(shift) + range) } =
            Plane { normal, offset: between + dot(normal, frame.origin) };
        let (lower, upper) = items.split_at_mut(half);
        team.join(
            nanos,
            || self.split(team, lower, (shift - 1, 2 * range), frame),
            || self.split(team, upper, (shift - 1, 2 * range + 1), frame),
        );
    }

    /// Along the frame's axis that has the most elements across, judging by a sample.
    fn direction(&self, items: &[(f64, u32)], frame: &Frame<D>) -> Vector<D> {
        let (mut low, mut high, mut widths) = ([f64::MAX; D], [f64::MIN; D], [0.0; D]);
        let count = self.search.samples.min(items.len());
        for sample in 0..count {
            // Equal strides would resonate with a structured mesh.
            let jitter = ((sample as u32).wrapping_mul(0x9e37_79b9) >> 8) as usize % (items.len() / count);
            let element = &self.elements[items[sample * items.len() / count + jitter].1 as usize];
            if element.size > 0.0 {
                let (centre, width) = (frame.local(element.frame.origin), extent(frame, element, [1.0; D]));
                low = from_fn(|k| low[k].min(centre[k]));
                high = from_fn(|k| high[k].max(centre[k]));
                widths = plus_times(widths, 1.0 / count as f64, width);
            }
        }
        let across = |k: usize| (high[k] - low[k]) / widths[k];
        let axis = (0..D).fold(0, |best, k| if across(k) > across(best) { k } else { best });
        (0..D).fold([0.0; D], |normal, turn| {
            let k = (axis + turn) % D;
            plus_times(normal, TILTS[turn] / (high[k] - low[k] + widths[k]), frame.axes[k])
        })
    }
}

impl<const D: usize> Node<D> {
    fn empty(frame: Frame<D>) -> Self {
        let [low, high] = [f32::INFINITY, f32::NEG_INFINITY].map(|bound| [[bound; CHILDREN]; D]);
        Self { frame, low, high, reach: [0.0; D], bulge: [f32::MAX; D] }
    }

    fn widen(&mut self, child: usize, element: &Element<D>, search: &Search, border: f64) {
        if element.size == 0.0 {
            return;
        }
        let (centre, rates) = (self.frame.local(element.frame.origin), self.frame.rates());
        let half = extent(&self.frame, element, element.half.map(f64::from));
        let excess = element
            .half
            .map(|half| (1.0 - search.core_share) * (f64::from(half) - search.bent_half).max(0.0));
        let bulge = if largest(excess) > 0.0 { extent(&self.frame, element, excess) } else { excess };
        let rounding =
            search.tolerance * (largest(minus(element.frame.origin, self.frame.origin)) + element.size);
        for k in 0..D {
            let half = half[k] + rounding * rates[k];
            self.low[k][child] = self.low[k][child].min((centre[k] - half) as f32);
            self.high[k][child] = self.high[k][child].max((centre[k] + half) as f32);
            self.bulge[k] = self.bulge[k].min(bulge[k] as f32);
            self.reach[k] = self.reach[k].max((border * element.size * rates[k]) as f32);
        }
    }

    /// With the same node, as other elements have widened it.
    fn merge(&mut self, other: &Self) {
        for k in 0..D {
            self.low[k] = from_fn(|child| self.low[k][child].min(other.low[k][child]));
            self.high[k] = from_fn(|child| self.high[k][child].max(other.high[k][child]));
            (self.bulge[k], self.reach[k]) =
                (self.bulge[k].min(other.bulge[k]), self.reach[k].max(other.reach[k]));
        }
    }
}

/// In `frame`'s coordinates, the half widths of a box that has these in the element's.
fn extent<const D: usize>(frame: &Frame<D>, element: &Element<D>, half: Vector<D>) -> Vector<D> {
    let edges = element.edges();
    let turned: [_; D] = from_fn(|dir| times(&frame.axes, column(&edges, dir)));
    from_fn(|k| total(from_fn::<_, D, _>(|dir| turned[dir][k] * half[dir])))
}
