//! Between a global vector and its elements' nodes.

use std::ops::Range;

use super::threads::{Shared, moving};
use super::{Colours, Threads};
use crate::spec::{FaultKind, Faults, Integer, RestrictionShape, Scalar, Update};

pub(crate) fn check_offsets<I: Integer>(
    shape: &RestrictionShape,
    (given, base): (&[I], i32),
    offsets: &mut [i32],
) -> Faults {
    let mut faults = Faults::default();
    for (index, (offset, &given)) in offsets.iter_mut().zip(given).enumerate() {
        let node = given.into().saturating_sub(base.into());
        if !(0..shape.num_nodes as i64).contains(&node) {
            faults.report(FaultKind::Index, index);
        }
        *offset = node as i32;
    }
    faults
}

/// For each node where its list starts, and then the lists: the places among the offsets that name it, in order.
pub(crate) fn transpose_offsets(num_nodes: usize, offsets: &[i32]) -> [Vec<i32>; 2] {
    let (mut starts, mut entries) = (vec![0; num_nodes + 1], vec![0; offsets.len()]);
    offsets.iter().for_each(|&node| starts[node as usize] += 1);
    (1..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
    for (entry, &node) in offsets.iter().enumerate().rev() {
        starts[node as usize] -= 1;
        entries[starts[node as usize] as usize] = entry as i32;
    }
    [starts, entries]
}

pub(crate) fn gather<T: Scalar>(
    threads: Threads,
    (shape, offsets): (&RestrictionShape, &[i32]),
    update: Update,
    global: &[T],
    local: &mut [T],
) {
    let local = Shared::new(local);
    threads.split(shape.num_elem, nanos::<T>(shape), &|elems| {
        for_each_part((shape, offsets), elems, |range, unknowns| {
            // SAFETY: no other thread has this element.
            let pairs = unsafe { local.slice(range) }.iter_mut().zip(unknowns.iter());
            match update {
                Update::Overwrite => pairs.for_each(|(value, unknown)| *value = global[unknown]),
                Update::Add => pairs.for_each(|(value, unknown)| *value += global[unknown]),
            }
        });
    });
}

pub(crate) fn sum<T: Scalar>(
    (threads, colours): (Threads, &Colours),
    (shape, offsets): (&RestrictionShape, &[i32]),
    update: Update,
    local: &[T],
    global: &mut [T],
) {
    if update == Update::Overwrite {
        threads.fill(global, T::default());
    }
    let global = Shared::new(global);
    colours.split(threads, nanos::<T>(shape), &|chunks| {
        for elems in chunks {
            for_each_part((shape, offsets), elems, |range, unknowns| {
                // SAFETY: no other thread has these elements' nodes.
                local[range]
                    .iter()
                    .zip(unknowns.iter())
                    .for_each(|(&value, unknown)| *unsafe { global.at(unknown) } += value);
            });
        }
    });
}

/// Those of one component of one element.
struct Unknowns<'a> {
    nodes: &'a [i32],
    stride: usize,
    start: usize,
}

impl Unknowns<'_> {
    #[inline]
    fn iter(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().map(|&node| node as usize * self.stride + self.start)
    }
}

/// Visits each component of each element, with its place among the elements' values.
fn for_each_part(
    (shape, offsets): (&RestrictionShape, &[i32]),
    elems: Range<usize>,
    mut visit: impl FnMut(Range<usize>, Unknowns),
) {
    let (strides, len) = (shape.strides(), shape.elem_nodes);
    for elem in elems {
        for comp in 0..shape.num_comp {
            let (first, nodes) =
                (elem * strides.local[0] + comp * strides.local[1], &offsets[elem * len..][..len]);
            visit(
                first..first + len,
                Unknowns { nodes, stride: strides.global[0], start: comp * strides.global[1] },
            );
        }
    }
}

/// Roughly, for each element.
fn nanos<T>(shape: &RestrictionShape) -> f64 {
    moving::<T>(3 * shape.num_comp * shape.elem_nodes)
}
