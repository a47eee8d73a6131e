//! Guessing a point's element from the boxes and frames, as `locate/guessing.cu` does.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::element::Element;
use super::mesh::Mesh;
use super::walk::{Margin, Walk, most_central};
use crate::math::algebra::{Vector, each};
use crate::spec::TreeShape;

/// Where to look for a point.
#[derive(Clone, Copy)]
pub(super) struct Aim<const D: usize> {
    pub place: Vector<D>,
    /// It is not guessed again.
    pub tried: u32,
    pub margin: Margin,
}

impl<const D: usize> Aim<D> {
    /// As [`Element::is_likely`]. For a straightened point, the frame is always the better judge.
    #[inline(always)]
    fn suits(&self, elem: u32, element: &Element<D>, straight: f64) -> bool {
        let straight = if matches!(self.margin, Margin::Cores) { f64::INFINITY } else { straight };
        elem != self.tried && element.is_likely(element.frame.local(self.place), straight)
    }
}

impl<const D: usize> Mesh<D> {
    /// An element for each aim, unless no box has it.
    pub(super) fn guess(&self, aims: &[Aim<D>]) -> Vec<Option<u32>> {
        let mut guesses = dispatch!(self.level, simd => self.guess_by_planes(simd, aims));
        let mut open: Vec<_> = aims.iter().zip(&mut guesses).filter(|(_, guess)| guess.is_none()).collect();
        dispatch!(self.level, simd => self.guess_by_walks(simd, &mut open));
        guesses
    }

    /// Looks only in the lowest node that the planes lead to. They cut through elements, but it has most points.
    #[inline(always)]
    fn guess_by_planes<S: Simd>(&self, simd: S, aims: &[Aim<D>]) -> Vec<Option<u32>> {
        /// Aims whose reads overlap.
        const GROUP: usize = 64;
        let (tree, mut guesses) = (&self.tree, Vec::with_capacity(aims.len()));
        let nodes = &tree.nodes[tree.shape.level(TreeShape::NODE_BITS)];
        let depth = tree.shape.slot_bits().saturating_sub(TreeShape::NODE_BITS);
        let (mut places, mut ranges, mut slots) = ([[0.0; D]; GROUP], [0; GROUP], [0; GROUP]);
        for aims in aims.chunks(GROUP) {
            places.iter_mut().zip(aims).for_each(|(place, aim)| *place = aim.place);
            tree.descend(&places[..aims.len()], &mut ranges, depth);
            for ((slot, &range), aim) in slots.iter_mut().zip(&ranges).zip(aims) {
                *slot = u32::MAX;
                if let Some(node) = nodes.get(range as usize) {
                    let (near, scores) = node.children_near(simd, aim.place, aim.margin);
                    if near != 0 {
                        *slot = (range << TreeShape::NODE_BITS) + most_central(simd, near, scores);
                    }
                }
            }
            for (&slot, aim) in slots.iter().zip(aims) {
                let suits =
                    |&elem: &u32| aim.suits(elem, &tree.elements[elem as usize], self.search.straight_half);
                guesses.push(tree.order.get(slot as usize).copied().filter(suits));
            }
        }
        guesses
    }

    /// Each step of a walk waits for the one before it, so several walks take turns on their way down.
    #[inline(always)]
    fn guess_by_walks<S: Simd>(&self, simd: S, open: &mut [(&Aim<D>, &mut Option<u32>)]) {
        const GROUP: usize = 16;
        let mut walks = [Walk::new(simd, &self.tree, [0.0; D]); GROUP];
        for open in open.chunks_mut(GROUP) {
            walks.iter_mut().zip(&*open).for_each(|(walk, (aim, _))| walk.restart(aim.place));
            for _ in &self.tree.levels {
                for (walk, (aim, _)) in walks.iter_mut().zip(&*open) {
                    walk.step(simd, aim.margin);
                }
            }
            for (walk, (aim, guess)) in walks.iter_mut().zip(open) {
                **guess = self.first_likely(simd, walk, aim);
            }
        }
    }

    /// Failing that, the nearest to being so among the first few elements.
    #[inline(always)]
    fn first_likely<S: Simd>(&self, simd: S, walk: &mut Walk<'_, S, D>, aim: &Aim<D>) -> Option<u32> {
        let mut best = (f64::INFINITY, None);
        for _ in 0..self.search.guess_leaves {
            let Some(elem) = walk.next(simd, aim.margin) else { break };
            let element = &self.tree.elements[elem as usize];
            if aim.suits(elem, element, self.search.bent_half) {
                return Some(elem);
            }
            let (local, rates) = (element.frame.local(aim.place), element.frame.rates());
            let distance = each!(|k| (local[k].abs() - 1.0).max(0.0) / rates[k]).iter().sum();
            best = if elem != aim.tried && distance < best.0 { (distance, Some(elem)) } else { best };
        }
        best.1
    }
}
