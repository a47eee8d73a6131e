//! Walking the tree, as `locate/walk.cu` does.

use std::array::from_fn;
use std::ops::ControlFlow;

use super::algebra::{Vector, dot, largest};
use super::tree::{Node, Tree};
use crate::spec::TreeShape;

const NODE_BITS: u32 = TreeShape::NODE_BITS;
/// Of a tree with 2³¹ slots.
const MAX_LEVELS: usize = 11;

/// How far from a box a point may be for the walk to enter it.
#[derive(Clone, Copy)]
pub(super) struct Margin {
    /// It counts only as far as the elements' borders reach.
    pub distance: f64,
    pub rounding: f64,
}

impl Margin {
    pub const NONE: Self = Self { distance: 0.0, rounding: 0.0 };
}

impl<const D: usize> Node<D> {
    /// A bit for each child that is near enough.
    #[inline]
    fn children_near(&self, local: Vector<D>, margin: Margin) -> u8 {
        let mut are_near = [true; TreeShape::CHILDREN];
        for (k, rate) in self.frame.rates().into_iter().enumerate() {
            let slack = if margin.rounding > 0.0 || margin.distance > 0.0 {
                (margin.distance * rate).min(self.reach[k].into()) + margin.rounding * rate
            } else {
                0.0
            };
            let (below, above) = ((local[k] - slack) as f32, (local[k] + slack) as f32);
            for (child, is_near) in are_near.iter_mut().enumerate() {
                *is_near &= (self.low[k][child] <= above) & (below <= self.high[k][child]);
            }
        }
        are_near.iter().enumerate().fold(0, |bits, (child, &is_near)| bits | u8::from(is_near) << child)
    }

    /// Of some children, that whose box has the point closest to its middle.
    #[inline]
    fn most_central(&self, local: [f32; D], mut children: u8) -> u32 {
        let mut best = (f32::INFINITY, children.trailing_zeros());
        if children.is_power_of_two() {
            return best.1;
        }
        while children != 0 {
            let child = children.trailing_zeros();
            let offset = |k: usize| {
                let (low, high) = (self.low[k][child as usize], self.high[k][child as usize]);
                (2.0 * local[k] - low - high) / (high - low)
            };
            let score = (0..D).map(|k| offset(k).powi(2)).sum();
            best = if score < best.0 { (score, child) } else { best };
            children &= children - 1;
        }
        best.1
    }
}

impl<const D: usize> Tree<D> {
    /// Visits the elements whose boxes are near `x`, the likeliest first. A visit gives the margin from then on.
    #[inline]
    pub fn walk(
        &self,
        x: Vector<D>,
        mut margin: Margin,
        mut visit: impl FnMut(usize) -> ControlFlow<(), Margin>,
    ) {
        if self.nodes.is_empty() {
            return;
        }
        // For each level, the children that are still to be entered, and the point in that node's frame.
        let (mut waiting, mut locals) = ([0_u8; MAX_LEVELS], [[0.0_f32; D]; MAX_LEVELS]);
        let (mut level, mut shift, mut range, mut first, mut is_new) =
            (0, self.shape.root_shift(), 0, 0, true);
        loop {
            let node = &self.nodes[first + range];
            if is_new {
                let local = node.frame.local(x);
                (waiting[level], locals[level]) =
                    (node.children_near(local, margin), from_fn(|k| local[k] as f32));
            }
            is_new = false;
            if waiting[level] == 0 {
                if level == 0 {
                    return;
                }
                (level, shift, range) = (level - 1, shift + NODE_BITS, range >> NODE_BITS);
                first -= self.shape.num_ranges(shift);
                continue;
            }
            let child = node.most_central(locals[level], waiting[level]);
            waiting[level] &= !(1 << child);
            let below = (range << NODE_BITS) + child as usize;
            if shift > NODE_BITS && below < self.shape.num_ranges(shift - NODE_BITS) {
                first += self.shape.num_ranges(shift);
                (level, shift, range, is_new) = (level + 1, shift - NODE_BITS, below, true);
            } else if let Some(&elem) = self.order.get(below).filter(|_| shift == NODE_BITS) {
                let ControlFlow::Continue(next) = visit(elem as usize) else { return };
                margin = next;
            }
        }
    }

    /// The element in whose frame `x` is most central, among the first few other than `tried`.
    pub fn guess(&self, x: Vector<D>, tried: Option<usize>, mut leaves: usize) -> Option<usize> {
        let mut best = (f64::INFINITY, None);
        self.walk(x, Margin::NONE, |elem| {
            let element = &self.elements[elem];
            let score = largest(element.frame.local(x));
            if Some(elem) != tried && element.size > 0.0 && score < best.0 {
                best = (score, Some(elem));
            }
            leaves -= 1;
            if best.0 <= 1.0 || leaves == 0 {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(Margin::NONE)
            }
        });
        best.1
    }

    /// Replaces each point's key by the range that it is in, `depth` splits down. Going level by level lets the
    /// points' reads overlap.
    pub fn descend(&self, points: &[Vector<D>], keys: &mut [u32], depth: u32) {
        keys.fill(0);
        for shift in (1..=self.shape.slot_bits()).rev().take(depth as usize) {
            let planes = &self.planes[self.shape.first_plane(shift)..];
            for (key, &x) in keys.iter_mut().zip(points) {
                let plane = &planes[*key as usize];
                *key = 2 * *key + u32::from(dot(plane.normal, x) >= plane.offset && plane.offset.is_finite());
            }
        }
    }
}
