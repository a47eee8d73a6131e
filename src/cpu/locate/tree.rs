//! The tree over a mesh's elements: building it. The kernels `split.cu`, `rank.cu` and `fit.cu` do the same.
//!
//! Ranges are halved by count, so the tree's depth does not depend on the elements' sizes. A node takes the frame of
//! one of its elements for its splits and for its children's boxes, so those stay tight around thin, slanted elements.

use std::array::from_fn;
use std::ops::Range;

use super::element::{Element, Frame};
use crate::math::algebra::{Vector, column, dot, largest, minus, plus_times, times, total};
use crate::spec::{Search, TreeShape};

const CHILDREN: usize = TreeShape::CHILDREN;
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

impl<const D: usize> Tree<D> {
    pub fn new(elements: Vec<Element<D>>, search: &Search, border: f64) -> Self {
        let shape = TreeShape { num_slots: elements.len() };
        let empty = Node {
            frame: Element::EMPTY.frame,
            low: [[f32::INFINITY; CHILDREN]; D],
            high: [[f32::NEG_INFINITY; CHILDREN]; D],
            reach: [0.0; D],
            bulge: [f32::MAX; D],
        };
        let mut items: Vec<_> = (0..shape.num_slots as u32).map(|elem| (0.0, elem)).collect();
        let mut tree = Self {
            shape,
            elements,
            order: Vec::new(),
            nodes: vec![empty; shape.first_node(0)],
            levels: shape.node_shifts().map(|shift| shape.level(shift)).collect(),
            planes: vec![Plane { normal: [0.0; D], offset: f64::INFINITY }; shape.first_plane(0)],
        };
        if !items.is_empty() {
            tree.split(search, &mut items, (shape.root_shift(), 0), empty.frame);
        }
        tree.order = items.into_iter().map(|(_, elem)| elem).collect();
        tree.fit(search, border);
        tree
    }

    /// Orders one range's items, which are a key and an element.
    fn split(
        &mut self,
        search: &Search,
        items: &mut [(f64, u32)],
        (shift, range): (u32, usize),
        mut frame: Frame<D>,
    ) {
        if shift == 0 {
            return;
        }
        if shift.is_multiple_of(TreeShape::NODE_BITS) {
            let (before, after) = items.split_at(items.len() / 2);
            let mut members = after.iter().chain(before).map(|&(_, elem)| &self.elements[elem as usize]);
            frame = members.find(|element| element.size > 0.0).map_or(frame, |element| element.frame);
            self.nodes[self.shape.first_node(shift) + range].frame = frame;
        }
        let half = 1 << (shift - 1);
        if items.len() <= half {
            return self.split(search, items, (shift - 1, 2 * range), frame);
        }
        let normal = self.direction(search, items, &frame);
        for (key, elem) in items.iter_mut() {
            *key = dot(normal, minus(self.elements[*elem as usize].frame.origin, frame.origin));
        }
        let (lower, upper, _) = items.select_nth_unstable_by(half, |a, b| a.0.total_cmp(&b.0));
        let between = lower.iter().map(|item| item.0).fold(f64::MIN, f64::max).midpoint(upper.0);
        self.planes[self.shape.first_plane(shift) + range] =
            Plane { normal, offset: between + dot(normal, frame.origin) };
        let (lower, upper) = items.split_at_mut(half);
        self.split(search, lower, (shift - 1, 2 * range), frame);
        self.split(search, upper, (shift - 1, 2 * range + 1), frame);
    }

    /// Along the frame's axis that has the most elements across, judging by a sample.
    fn direction(&self, search: &Search, items: &[(f64, u32)], frame: &Frame<D>) -> Vector<D> {
        let (mut low, mut high, mut widths) = ([f64::MAX; D], [f64::MIN; D], [0.0; D]);
        let count = search.samples.min(items.len());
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

    /// Every element widens a box in each node above it.
    fn fit(&mut self, search: &Search, border: f64) {
        for shift in self.shape.node_shifts() {
            let nodes = &mut self.nodes[self.shape.first_node(shift)..];
            for (slot, &elem) in self.order.iter().enumerate() {
                let element = &self.elements[elem as usize];
                if element.size == 0.0 {
                    continue;
                }
                let (node, child) =
                    (&mut nodes[slot >> shift], (slot >> (shift - TreeShape::NODE_BITS)) % CHILDREN);
                let (centre, rates) = (node.frame.local(element.frame.origin), node.frame.rates());
                let half = extent(&node.frame, element, element.half.map(f64::from));
                let excess = element
                    .half
                    .map(|half| (1.0 - search.core_share) * (f64::from(half) - search.bent_half).max(0.0));
                let bulge = if largest(excess) > 0.0 { extent(&node.frame, element, excess) } else { excess };
                let rounding = search.tolerance
                    * (largest(minus(element.frame.origin, node.frame.origin)) + element.size);
                for k in 0..D {
                    let half = half[k] + rounding * rates[k];
                    node.low[k][child] = node.low[k][child].min((centre[k] - half) as f32);
                    node.high[k][child] = node.high[k][child].max((centre[k] + half) as f32);
                    node.bulge[k] = node.bulge[k].min(bulge[k] as f32);
                    node.reach[k] = node.reach[k].max((border * element.size * rates[k]) as f32);
                }
            }
        }
    }
}

/// In `frame`'s coordinates, the half widths of a box that has these in the element's.
fn extent<const D: usize>(frame: &Frame<D>, element: &Element<D>, half: Vector<D>) -> Vector<D> {
    let edges = element.edges();
    let turned: [_; D] = from_fn(|dir| times(&frame.axes, column(&edges, dir)));
    from_fn(|k| total(from_fn::<_, D, _>(|dir| turned[dir][k] * half[dir])))
}
