//! Between the global vectors and a tile's nodal values.

use std::ops::Range;

use crate::cpu::contraction::inlined;
use crate::cpu::lookahead::Lookahead;
use crate::cpu::simd::Vector;
use crate::spec::RestrictionShape;

/// As the `Arrays` of `operator/unknowns.cu` has them. An offset is negative, or else a node.
pub(crate) struct Unknowns<'a> {
    pub shape: &'a RestrictionShape,
    pub offsets: &'a [i32],
    pub comp_stride: usize,
}

/// One component of some elements.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Part<'a> {
    pub(super) offsets: &'a [i32],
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

/// From the input to a tile, or adding a tile to the output. The vector is whole, and the tile has room for whole groups.
pub(in crate::cpu) type Transfer<T> = unsafe fn(&Part, *const T, *mut T, &mut Lookahead);

pub(in crate::cpu) unsafe fn gather<V: Vector>(
    part: &Part,
    vector: *const V::Scalar,
    tile: *mut V::Scalar,
    ahead: &mut Lookahead,
) {
    let vector = vector.wrapping_add(part.start);
    // SAFETY: the offsets have been checked.
    let read = inlined!(move |place: usize, unknown: Option<usize>| unsafe {
        // Even a spare lane gets a value, since what it held might be slow to compute with.
        *tile.add(place) = unknown.map_or(V::Scalar::default(), |unknown| *vector.add(unknown));
    });
    part.for_each::<V>(ahead, read);
}

/// No other thread may have these nodes.
pub(in crate::cpu) unsafe fn scatter<V: Vector>(
    part: &Part,
    tile: *const V::Scalar,
    vector: *mut V::Scalar,
    ahead: &mut Lookahead,
) {
    let vector = vector.wrapping_add(part.start);
    let add = inlined!(move |place: usize, unknown: Option<usize>| {
        if let Some(unknown) = unknown {
            // SAFETY: the offsets have been checked.
            unsafe { *vector.add(unknown) += *tile.add(place) };
        }
    });
    part.for_each::<V>(ahead, add);
}

impl Part<'_> {
    /// Visits each place in the tile in order, with its unknown.
    #[inline(always)]
    fn for_each<V: Vector>(&self, ahead: &mut Lookahead, visit: impl Fn(usize, Option<usize>)) {
        V::vectorize(
            #[inline(always)]
            move || {
                let (Self { offsets, elem_nodes, node_stride, .. }, mut ahead) = (*self, ahead.stepper());
                for (first, group) in
                    (0..).step_by(V::LEN * elem_nodes).zip(offsets.chunks(V::LEN * elem_nodes))
                {
                    // Most groups need no test for each value.
                    let is_whole = group.len() == V::LEN * elem_nodes
                        && group.iter().fold(0, |signs, offset| signs | offset) >= 0;
                    let mut each = inlined!(|is_whole: bool, node_stride: usize| {
                        for node in 0..elem_nodes {
                            for lane in 0..V::LEN {
                                let index = lane * elem_nodes + node;
                                let offset = match is_whole {
                                    // SAFETY: the group has all of its lanes.
                                    true => Some(*unsafe { group.get_unchecked(index) } as u32 as usize),
                                    false => group.get(index).and_then(|&offset| offset.try_into().ok()),
                                };
                                visit(
                                    first + node * V::LEN + lane,
                                    offset.map(|offset| offset * node_stride),
                                );
                            }
                            ahead.step();
                        }
                    });
                    match (is_whole, node_stride) {
                        (true, 1) => each(true, 1),
                        (true, _) => each(true, node_stride),
                        (false, _) => each(false, node_stride),
                    }
                }
            },
        );
    }
}
