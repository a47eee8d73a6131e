//! Between a global vector and its elements' nodes.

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
    shape: &RestrictionShape,
    offsets: &[i32],
    update: Update,
    global: &[T],
    local: &mut [T],
) {
    match update {
        Update::Overwrite => for_each_pair(shape, offsets, |from, to| local[to] = global[from]),
        Update::Add => for_each_pair(shape, offsets, |from, to| local[to] += global[from]),
    }
}

pub(crate) fn sum<T: Scalar>(
    shape: &RestrictionShape,
    offsets: &[i32],
    update: Update,
    local: &[T],
    global: &mut [T],
) {
    if update == Update::Overwrite {
        global.fill(T::default());
    }
    for_each_pair(shape, offsets, |to, from| global[to] += local[from]);
}

/// Visits each value's index in the global vector and among the elements'.
fn for_each_pair(shape: &RestrictionShape, offsets: &[i32], mut visit: impl FnMut(usize, usize)) {
    let strides = shape.strides();
    for (elem, offsets) in offsets.chunks(shape.elem_nodes).enumerate() {
        for comp in 0..shape.num_comp {
            let locals = elem * strides.local[0] + comp * strides.local[1]..;
            offsets
                .iter()
                .zip(locals)
                .for_each(|(&node, local)| visit(strides.global_index(node as usize, comp), local));
        }
    }
}
