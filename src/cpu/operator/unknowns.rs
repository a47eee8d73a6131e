//! Between the global vectors and a tile's nodal values.

use std::ops::Range;

use super::value_weight;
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
        runs.pairs.sort_by_key(|&node| node as usize % line_len + 2 >= line_len);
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
    let read = inlined!(move |place: *mut V::Scalar, unknown: Option<usize>| unsafe {
        // Even a spare lane gets a value, since what it held might be slow to compute with.
        *place = unknown.map_or(V::Scalar::default(), |unknown| *vector.add(unknown));
    });
    // SAFETY: as above.
    let read_pairs = inlined!(move |places: *mut V::Scalar, offsets: Column| unsafe {
        for lane in (0..V::LEN).step_by(2) {
            let ([a, b], [c, d]) = (
                *vector.add(offsets.of(lane)).cast::<[V::Scalar; 2]>(),
                *vector.add(offsets.of(lane + 1)).cast::<[V::Scalar; 2]>(),
            );
            (*places.add(lane).cast(), *places.add(V::LEN + lane).cast()) = ([a, c], [b, d]);
        }
    });
    part.for_each::<V>((runs, tile), ahead, read, read_pairs);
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
    let add = inlined!(move |place: *mut V::Scalar, unknown: Option<usize>| {
        if let Some(unknown) = unknown {
            // SAFETY: the offsets have been checked.
            unsafe { *vector.add(unknown) += *place };
        }
    });
    // SAFETY: as above.
    let add_pairs = inlined!(move |places: *mut V::Scalar, offsets: Column| unsafe {
        for lane in (0..V::LEN).step_by(2) {
            let ([a, c], [b, d]) = (
                *places.add(lane).cast::<[V::Scalar; 2]>(),
                *places.add(V::LEN + lane).cast::<[V::Scalar; 2]>(),
            );
            for (lane, [first, second]) in [(lane, [a, b]), (lane + 1, [c, d])] {
                let pair = vector.add(offsets.of(lane)).cast::<[V::Scalar; 2]>();
                *pair = [(*pair)[0] + first, (*pair)[1] + second];
            }
        }
    });
    part.for_each::<V>((runs, tile.cast_mut()), ahead, add, add_pairs);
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
        (Runs { pairs, singles }, tile): (&Runs, *mut V::Scalar),
        ahead: &mut Lookahead,
        visit: impl Fn(*mut V::Scalar, Option<usize>) + Copy,
        visit_pairs: impl Fn(*mut V::Scalar, Column) + Copy,
    ) {
        let Self { offsets, elem_nodes, node_stride, .. } = *self;
        for (index, offsets) in offsets.chunks(V::LEN * elem_nodes).enumerate() {
            let group =
                Group::<V> { places: tile.wrapping_add(index * elem_nodes * V::LEN), offsets, elem_nodes };
            let unchecked = |node_stride: usize| {
                inlined!(move |places: *mut V::Scalar, offsets: Column| {
                    for lane in 0..V::LEN {
                        // SAFETY: the group is whole.
                        visit(places.wrapping_add(lane), Some(unsafe { offsets.of(lane) } * node_stride));
                    }
                })
            };
            if group.is_whole() {
                group.in_steps::<2>(pairs, ahead, visit_pairs);
                group.in_steps::<1>(singles, ahead, unchecked(node_stride));
                continue;
            }
            let mut ahead = ahead.stepper();
            for node in 0..elem_nodes {
                for lane in 0..V::LEN {
                    let offset = offsets
                        .get(lane * elem_nodes + node)
                        .and_then(|&offset| usize::try_from(offset).ok());
                    visit(
                        group.places.wrapping_add(node * V::LEN + lane),
                        offset.map(|offset| offset * node_stride),
                    );
                }
                ahead.step::<false>(value_weight(size_of::<V>()));
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Group<'a, V: Vector> {
    places: *mut V::Scalar,
    offsets: &'a [i32],
    elem_nodes: usize,
}

impl<V: Vector> Group<'_, V> {
    /// Most are, and need no test for each value.
    #[inline(always)]
    fn is_whole(self) -> bool {
        let signs = V::vectorize(inlined!(|| self.offsets.iter().fold(0, |signs, offset| signs | offset)));
        signs >= 0 && self.offsets.len() == V::LEN * self.elem_nodes
    }

    /// For runs of LEN nodes. As a function of its own, the loop has registers for all of its strides.
    #[inline(always)]
    fn in_steps<const LEN: usize>(
        self,
        runs: &[u32],
        ahead: &mut Lookahead,
        visit: impl Fn(*mut V::Scalar, Column),
    ) {
        V::vectorize(
            #[inline(always)]
            move || {
                let (Self { places, offsets, elem_nodes }, mut ahead) = (self, ahead.stepper());
                for node in runs.iter().map(|&node| node as usize) {
                    let column = Column { first: offsets.as_ptr().wrapping_add(node), stride: elem_nodes };
                    visit(places.wrapping_add(node * V::LEN), column);
                    ahead.step::<false>(LEN * value_weight(size_of::<V>()));
                }
            },
        );
    }
}
