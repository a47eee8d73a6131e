//! Between the global vectors and a tile's nodal values.

use std::ops::Range;

use crate::cpu::lookahead::Lookahead;
use crate::spec::{RestrictionShape, Scalar};

/// As the `Arrays` of `operator/unknowns.cu` has them. An offset is negative, or else a node.
pub(crate) struct Unknowns<'a> {
    pub shape: &'a RestrictionShape,
    pub offsets: &'a [i32],
    pub comp_stride: usize,
}

/// One component of some elements.
pub(super) struct Part<'a> {
    pub offsets: &'a [i32],
    elem_nodes: usize,
    /// In a global vector.
    start: usize,
    node_stride: usize,
}

impl Unknowns<'_> {
    #[inline]
    pub(super) fn part(&self, elems: &Range<usize>, comp: usize) -> Part<'_> {
        let (elem_nodes, [node_stride, comp_stride]) = (self.shape.elem_nodes, self.shape.strides().global);
        let offsets =
            &self.offsets[comp * self.comp_stride..][elems.start * elem_nodes..elems.end * elem_nodes];
        Part { offsets, elem_nodes, start: comp * comp_stride, node_stride }
    }
}

impl Part<'_> {
    /// The vector is whole, and the tile has room for whole groups.
    pub unsafe fn gather<T: Scalar>(
        &self,
        vector: *const T,
        (tile, lanes): (*mut T, usize),
        _ahead: &mut Lookahead,
    ) {
        let (vector, mut elem) = (vector.wrapping_add(self.start), 0);
        // SAFETY: the offsets have been checked.
        unsafe {
            for offsets in self.offsets.chunks_exact(self.elem_nodes) {
                let lane = tile.add(self.lane(elem, lanes));
                for (node, &offset) in offsets.iter().enumerate() {
                    *lane.add(node * lanes) = if offset < 0 {
                        std::hint::cold_path();
                        T::default()
                    } else {
                        *vector.add(offset as usize * self.node_stride)
                    };
                }
                elem += 1;
            }
            // What the buffer held might be slow to compute with.
            for spare in elem..elem.next_multiple_of(lanes) {
                (0..self.elem_nodes)
                    .for_each(|node| *tile.add(self.lane(spare, lanes) + node * lanes) = T::default());
            }
        }
    }

    /// The same, and no other thread may have these nodes.
    pub unsafe fn scatter<T: Scalar>(
        &self,
        (tile, lanes): (*const T, usize),
        vector: *mut T,
        _ahead: &mut Lookahead,
    ) {
        let vector = vector.wrapping_add(self.start);
        for (elem, offsets) in self.offsets.chunks_exact(self.elem_nodes).enumerate() {
            let lane = tile.wrapping_add(self.lane(elem, lanes));
            for (node, &offset) in offsets.iter().enumerate() {
                if offset >= 0 {
                    // SAFETY: the offsets have been checked.
                    unsafe { *vector.add(offset as usize * self.node_stride) += *lane.add(node * lanes) };
                }
            }
        }
    }

    /// Where a tile has an element's first node.
    #[inline(always)]
    fn lane(&self, elem: usize, lanes: usize) -> usize {
        (elem & !(lanes - 1)) * self.elem_nodes + (elem & (lanes - 1))
    }
}
