//! Walking the tree, as `locate/walk.cu` does.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x8, mask32x8};

use super::algebra::{Vector, dot, each};
use super::tree::{Node, Tree};
use crate::spec::{Search, TreeShape};

const NODE_BITS: u32 = TreeShape::NODE_BITS;
/// A tree with 2³¹ slots has 11. This many bytes are compared at once.
const MAX_LEVELS: usize = 16;

/// Where to look for a point.
#[derive(Clone, Copy)]
pub(super) struct Aim<const D: usize> {
    pub place: Vector<D>,
    /// It is not guessed again.
    pub tried: u32,
    pub margin: Margin,
}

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
struct Walk<'a, S: Simd, const D: usize> {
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
    fn new(simd: S, tree: &'a Tree<D>, x: Vector<D>) -> Self {
        let scores = [f32x8::splat(simd, 0.0); MAX_LEVELS];
        Self { tree, x, waiting: [0; MAX_LEVELS], scores, level: 0, range: 0, is_new: true, leaf: None }
    }

    #[inline(always)]
    fn next(&mut self, simd: S, margin: Margin) -> Option<u32> {
        while self.is_new || self.leaf.is_none() && self.waiting != [0; MAX_LEVELS] {
            self.step(simd, margin);
        }
        self.leaf.take()
    }

    /// Enters one child, after going back up as far as need be.
    #[inline(always)]
    fn step(&mut self, simd: S, margin: Margin) {
        let nodes = &self.tree.nodes[self.tree.levels[self.level].clone()];
        if let Some(node) = nodes.get(self.range).filter(|_| self.is_new) {
            (self.waiting[self.level], self.scores[self.level]) = node.children_near(simd, self.x, margin);
        }
        self.is_new = false;
        while self.waiting[self.level] == 0 {
            let Some(above) = self.level.checked_sub(1) else { return };
            (self.level, self.range) = (above, self.range >> NODE_BITS);
        }
        let (waiting, never) = (&mut self.waiting[self.level], f32x8::splat(simd, f32::INFINITY));
        let scores = mask32x8::from_bitmask(simd, (*waiting).into()).select(self.scores[self.level], never);
        // A score that is NaN leaves the first child.
        let least = scores.simd_eq(scores.reduce_min()).to_bitmask() as u8 & *waiting;
        let child = if least == 0 { *waiting } else { least }.trailing_zeros();
        *waiting &= !(1 << child);
        let below = (self.range << NODE_BITS) + child as usize;
        if self.level + 1 < self.tree.levels.len() {
            (self.level, self.range, self.is_new) = (self.level + 1, below, true);
        } else {
            self.leaf = self.tree.order.get(below).copied();
        }
    }
}

impl<const D: usize> Node<D> {
    /// A bit for each, and how far the point is from the middle of every child's box.
    #[inline(always)]
    fn children_near<S: Simd>(&self, simd: S, x: Vector<D>, margin: Margin) -> (u8, f32x8<S>) {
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

    /// For each aim, adds the first element that is likely to have it. Failing that, the nearest to being so among the
    /// first few.
    pub fn guess(&self, level: Level, search: &Search, aims: &[Aim<D>], guesses: &mut Vec<Option<u32>>) {
        dispatch!(level, simd => self.guess_in_groups(simd, search, aims, guesses));
    }

    /// Each step of a walk waits for the one before it, so several walks take turns on their way down.
    #[inline(always)]
    fn guess_in_groups<S: Simd>(
        &self,
        simd: S,
        search: &Search,
        aims: &[Aim<D>],
        guesses: &mut Vec<Option<u32>>,
    ) {
        const GROUP: usize = 16;
        let mut walks = [Walk::new(simd, self, [0.0; D]); GROUP];
        for aims in aims.chunks(GROUP) {
            for (walk, aim) in walks.iter_mut().zip(aims) {
                (walk.x, walk.waiting, walk.level, walk.range, walk.is_new) =
                    (aim.place, [0; MAX_LEVELS], 0, 0, true);
            }
            for _ in &self.levels {
                for (walk, aim) in walks.iter_mut().zip(aims) {
                    walk.step(simd, aim.margin);
                }
            }
            for (walk, &Aim { place: x, tried, margin }) in walks.iter_mut().zip(aims) {
                let straight = if matches!(margin, Margin::Cores) { f64::INFINITY } else { search.bent_half };
                let mut best = (f64::INFINITY, None);
                for _ in 0..search.guess_leaves {
                    let Some(elem) = walk.next(simd, margin) else { break };
                    let (element, local) =
                        (&self.elements[elem as usize], self.elements[elem as usize].frame.local(x));
                    if elem != tried && element.is_likely(local, straight) {
                        best.1 = Some(elem);
                        break;
                    }
                    let rates = element.frame.rates();
                    let distance = each!(|k| (local[k].abs() - 1.0).max(0.0) / rates[k]).iter().sum();
                    best = if elem != tried && distance < best.0 { (distance, Some(elem)) } else { best };
                }
                guesses.push(best.1);
            }
        }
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
