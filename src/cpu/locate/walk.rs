//! Walking the tree, as `locate/walk.cu` does.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, mask32x8};

use super::tree::{Node, Tree};
use crate::math::algebra::{Vector, dot};
use crate::spec::TreeShape;

const NODE_BITS: u32 = TreeShape::NODE_BITS;
/// A tree with 2³¹ slots has 11. This many bytes are compared at once.
const MAX_LEVELS: usize = 16;

/// Which boxes a walk enters.
#[derive(Clone, Copy)]
pub(super) enum Margin {
    /// Those that have the point.
    None,
    /// Those whose cores have it.
    Cores,
    /// Those within `always`, plus `distance` as far as their elements' borders reach.
    Wide { distance: f64, always: f64 },
}

/// Lists the elements whose boxes are near a point, the likeliest first.
#[derive(Clone, Copy)]
pub(super) struct Walk<'a, S: Simd, const D: usize> {
    tree: &'a Tree<D>,
    x: Vector<D>,
    /// For each level: a bit for each child that is still to be entered, and how far the point is from its middle.
    waiting: [u8; MAX_LEVELS],
    scores: [f32x8<S>; MAX_LEVELS],
    level: usize,
    range: usize,
    /// Whether that range's node has yet to be looked at.
    is_new: bool,
    leaf: Option<u32>,
}

impl<'a, S: Simd, const D: usize> Walk<'a, S, D> {
    #[inline(always)]
    pub fn new(simd: S, tree: &'a Tree<D>, x: Vector<D>) -> Self {
        let scores = [f32x8::splat(simd, 0.0); MAX_LEVELS];
        Self { tree, x, waiting: [0; MAX_LEVELS], scores, level: 0, range: 0, is_new: true, leaf: None }
    }

    /// It is cheaper than a new one.
    #[inline(always)]
    pub fn restart(&mut self, x: Vector<D>) {
        (self.x, self.waiting, self.level, self.range) = (x, [0; MAX_LEVELS], 0, 0);
        (self.is_new, self.leaf) = (true, None);
    }

    #[inline(always)]
    pub fn next(&mut self, simd: S, margin: Margin) -> Option<u32> {
        while self.is_new || self.leaf.is_none() && self.waiting != [0; MAX_LEVELS] {
            self.step(simd, margin);
        }
        self.leaf.take()
    }

    /// Enters one child, after going back up as far as need be.
    #[inline(always)]
    pub fn step(&mut self, simd: S, margin: Margin) {
        let nodes = &self.tree.nodes[self.tree.levels[self.level].clone()];
        if let Some(node) = nodes.get(self.range).filter(|_| self.is_new) {
            (self.waiting[self.level], self.scores[self.level]) = node.children_near(simd, self.x, margin);
        }
        self.is_new = false;
        while self.waiting[self.level] == 0 {
            let Some(above) = self.level.checked_sub(1) else { return };
            (self.level, self.range) = (above, self.range >> NODE_BITS);
        }
        let waiting = &mut self.waiting[self.level];
        // A processor runs ahead through this branch, but would wait for the scores.
        let child = if waiting.is_power_of_two() {
            waiting.trailing_zeros()
        } else {
            most_central(simd, *waiting, self.scores[self.level])
        };
        *waiting &= !(1 << child);
        let below = (self.range << NODE_BITS) + child as usize;
        if self.level + 1 < self.tree.levels.len() {
            (self.level, self.range, self.is_new) = (self.level + 1, below, true);
        } else {
            self.leaf = self.tree.order.get(below).copied();
        }
    }
}

/// Of the children that have a bit, that with the least score. One that is NaN leaves the first child.
#[inline(always)]
pub(super) fn most_central<S: Simd>(simd: S, children: u8, scores: f32x8<S>) -> u32 {
    let scores =
        mask32x8::from_bitmask(simd, children.into()).select(scores, f32x8::splat(simd, f32::INFINITY));
    let least = scores.simd_eq(scores.reduce_min()).to_bitmask() as u8 & children;
    if least == 0 { children } else { least }.trailing_zeros()
}

impl<const D: usize> Node<D> {
    /// A bit for each, and how far the point is from the middle of every child's box.
    #[inline(always)]
    pub fn children_near<S: Simd>(&self, simd: S, x: Vector<D>, margin: Margin) -> (u8, f32x8<S>) {
        let (local, mut near, mut scores) = (self.frame.local(x), u8::MAX, f32x8::splat(simd, 0.0));
        for (k, local) in local.into_iter().enumerate() {
            let slack = match margin {
                Margin::Wide { distance, always } => {
                    let rate = self.frame.rates()[k];
                    (distance * rate).min(self.reach[k].into()) + always * rate
                }
                Margin::Cores => -f64::from(self.bulge[k]),
                Margin::None => 0.0,
            };
            let (low, high) = (f32x8::load_array(simd, self.low[k]), f32x8::load_array(simd, self.high[k]));
            near &= (low.simd_le((local + slack) as f32) & high.simd_ge((local - slack) as f32)).to_bitmask()
                as u8;
            let offset = (low + high - 2.0 * local as f32) * (high - low).approximate_recip();
            scores = offset.mul_add(offset, scores);
        }
        (near, scores)
    }
}

impl<const D: usize> Tree<D> {
    /// Visits the elements whose boxes are near `x`. A visit gives the margin from then on.
    pub fn walk_near(
        &self,
        level: Level,
        x: Vector<D>,
        margin: Margin,
        visit: &mut dyn FnMut(u32) -> Margin,
    ) {
        dispatch!(level, simd => {
            let (mut walk, mut margin) = (Walk::new(simd, self, x), margin);
            while let Some(elem) = walk.next(simd, margin) {
                margin = visit(elem);
            }
        });
    }

    /// Replaces each point's key by the range that it is in, `depth` splits down. Going level by level lets the
    /// points' reads overlap.
    pub fn descend(&self, points: &[Vector<D>], keys: &mut [u32], depth: u32) {
        keys.fill(0);
        let mut planes = &self.planes[..];
        for shift in (1..=self.shape.slot_bits()).rev().take(depth as usize) {
            for (key, &x) in keys.iter_mut().zip(points) {
                let plane = &planes[*key as usize];
                *key = 2 * *key + u32::from(dot(plane.normal, x) >= plane.offset);
            }
            planes = &planes[self.shape.num_ranges(shift)..];
        }
    }
}
