//! Between the global vectors and a tile's nodal values.

use std::ops::Range;

use super::value_weight;
use crate::cpu::contraction::inlined;
use crate::cpu::lookahead::{Lookahead, Stepper};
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

/// An element's nodes, as they are moved. Most numberings give neighbours along x consecutive unknowns, at least within an
/// element. Two that are so in every element make a *pair*, which takes one access.
#[derive(Default)]
pub(in crate::cpu) struct Runs {
    /// The first node of each.
    pairs: Vec<u32>,
    singles: Vec<u32>,
}

impl Runs {
    pub(super) fn new(shape: &RestrictionShape, offsets: &[i32], line_len: usize) -> Self {
        let (len, mut runs) = (shape.elem_nodes, Self::default());
        let mut is_followed = vec![shape.strides().global[0] == 1; len];
        for elem in offsets.chunks(len) {
            is_followed.iter_mut().zip(elem.array_windows()).for_each(|(is, &[a, b])| *is &= b - a == 1);
        }
        let mut node = 0;
        while node < len {
            let is_pair = is_followed[node] && node + 1 < len;
            if is_pair { &mut runs.pairs } else { &mut runs.singles }.push(node as u32);
            node += 1 + usize::from(is_pair);
        }
        // A pair may overlap one at the other end of a neighbour's line. Reading it soon after that was written would stall.
        runs.pairs.sort_by_key(|&node| node as usize % line_len);
        runs
    }
}

/// From the input to a tile, or adding a tile to the output. The vector is whole, and the tile has room for whole groups.
pub(in crate::cpu) type Transfer<T> = unsafe fn(&Part, &Runs, *const T, *mut T, &mut Lookahead);

pub(in crate::cpu) unsafe fn gather<V: Vector>(
    part: &Part,
    runs: &Runs,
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
    // SAFETY: as above.
    let read_pairs = inlined!(move |place: usize, offsets: Column| unsafe {
        let mut both = [V::zero(); 2];
        for lane in 0..V::LEN {
            let pair = vector.add(offsets.of(lane)).cast::<[V::Scalar; 2]>();
            both.as_mut_ptr().cast::<[V::Scalar; 2]>().add(lane).write(*pair);
        }
        let [first, second] = V::unzip(both);
        first.store(tile.add(place));
        second.store(tile.add(place + V::LEN));
    });
    part.for_each::<V>(runs, ahead, read, read_pairs);
}

/// No other thread may have these nodes.
pub(in crate::cpu) unsafe fn scatter<V: Vector>(
    part: &Part,
    runs: &Runs,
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
    // SAFETY: as above.
    let add_pairs = inlined!(move |place: usize, offsets: Column| unsafe {
        let both = V::zip([V::load(tile.add(place)), V::load(tile.add(place + V::LEN))]);
        for lane in 0..V::LEN {
            let pair = vector.add(offsets.of(lane)).cast::<[V::Scalar; 2]>();
            let ([a, b], [c, d]) = (*pair, *both.as_ptr().cast::<[V::Scalar; 2]>().add(lane));
            *pair = [a + c, b + d];
        }
    });
    part.for_each::<V>(runs, ahead, add, add_pairs);
}

/// One node's offsets in a group that has all of its lanes, and none that is negative.
#[derive(Clone, Copy)]
struct Column {
    first: *const i32,
    stride: usize,
}

impl Column {
    #[inline(always)]
    unsafe fn of(self, lane: usize) -> usize {
        // SAFETY: the caller names one of the lanes.
        unsafe { *self.first.add(lane * self.stride) as u32 as usize }
    }
}

impl Part<'_> {
    /// Visits each place in the tile with its unknown, or else a pair's first place with its offsets.
    #[inline(always)]
    fn for_each<V: Vector>(
        &self,
        runs: &Runs,
        ahead: &mut Lookahead,
        visit: impl Fn(usize, Option<usize>),
        visit_pairs: impl Fn(usize, Column),
    ) {
        V::vectorize(
            #[inline(always)]
            move || {
                let (Self { offsets, elem_nodes, node_stride, .. }, mut ahead) = (*self, ahead.stepper());
                let weight = value_weight(size_of::<V>());
                for (index, group) in offsets.chunks(V::LEN * elem_nodes).enumerate() {
                    let place = |node: usize| (index * elem_nodes + node) * V::LEN;
                    let column =
                        |node: usize| Column { first: group.as_ptr().wrapping_add(node), stride: elem_nodes };
                    // Most groups need no test for each value.
                    let is_whole = group.len() == V::LEN * elem_nodes
                        && group.iter().fold(0, |signs, offset| signs | offset) >= 0;
                    let checked = inlined!(|node: usize| {
                        for lane in 0..V::LEN {
                            let offset = group
                                .get(lane * elem_nodes + node)
                                .and_then(|&offset| usize::try_from(offset).ok());
                            visit(place(node) + lane, offset.map(|offset| offset * node_stride));
                        }
                    });
                    let unchecked = inlined!(|node: usize, node_stride: usize| {
                        for lane in 0..V::LEN {
                            // SAFETY: the group is whole.
                            visit(place(node) + lane, Some(unsafe { column(node).of(lane) } * node_stride));
                        }
                    });
                    if is_whole {
                        in_steps(
                            &runs.pairs,
                            (&mut ahead, 2 * weight),
                            inlined!(|node| visit_pairs(place(node), column(node))),
                        );
                    } else {
                        in_steps(
                            &runs.pairs,
                            (&mut ahead, 2 * weight),
                            inlined!(|node| {
                                checked(node);
                                checked(node + 1)
                            }),
                        );
                    }
                    match (is_whole, node_stride) {
                        (true, 1) => {
                            in_steps(&runs.singles, (&mut ahead, weight), inlined!(|node| unchecked(node, 1)))
                        }
                        (true, _) => in_steps(
                            &runs.singles,
                            (&mut ahead, weight),
                            inlined!(|node| unchecked(node, node_stride)),
                        ),
                        (false, _) => in_steps(&runs.singles, (&mut ahead, weight), checked),
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn in_steps(nodes: &[u32], (ahead, weight): (&mut Stepper, usize), visit: impl Fn(usize)) {
    for &node in nodes {
        visit(node as usize);
        ahead.step::<false>(weight);
    }
}
