//! The sizes on which a kernel's plans are compared. A plan serves all sizes, so it has to do well on several.

use basisjit::{Kernel, KernelSpec, Operation};

use crate::workload::{Sizes, Spread};

/// Sizes that launch this kernel, the most usual first. It is one of `all` that the operation has. There are none if it
/// does not serve the sizes that the user has given.
pub fn sizes_for(operation: &Operation, kernel: &Kernel, all: &[Kernel], given: &Sizes) -> Vec<Sizes> {
    let is = |suffix| kernel.name().ends_with(suffix);
    let has = |suffix| all.iter().any(|other| other.name().ends_with(suffix));
    match operation.spec() {
        KernelSpec::Tensor(_) if has("_folded") && is("_folded") == given.asymmetric => Vec::new(),
        KernelSpec::Tensor(_) | KernelSpec::Dense(_) => vec![given.clone()],
        KernelSpec::Points(spec) | KernelSpec::Geometry(spec) => {
            let crowded = all[0].least_points_per_elem();
            let serves = |per_elem: usize| {
                if is("_sparse") { per_elem < crowded } else { per_elem >= crowded || !is("_dense") }
            };
            let is_given = given.points_per_elem.is_some() || given.num_points.is_some();
            if is_given {
                let mean = given
                    .points_per_elem
                    .or(given.num_points.zip(given.num_elem).map(|(points, elems)| points / elems));
                let each = |&spread| Sizes { spread: vec![spread], ..given.clone() };
                return given.spread.iter().filter(|_| mean.is_none_or(serves)).map(each).collect();
            }
            let counts = if is("_sparse") {
                [
                    (crowded.div_ceil(2), Spread::Even),
                    (crowded.saturating_sub(1), Spread::Ragged),
                    (1, Spread::Ragged),
                ]
            } else {
                let usual = spec.num_nodes().max(2 * crowded);
                [
                    (usual, Spread::Even),
                    (crowded.max(4) * 3 / 2, Spread::Ragged),
                    (5 * usual.min(100), Spread::Ragged),
                ]
            };
            let each = |(count, spread)| Sizes {
                points_per_elem: Some(count),
                spread: vec![spread],
                ..given.clone()
            };
            counts.into_iter().filter(|&(count, _)| count > 0 && serves(count)).map(each).collect()
        }
        // Where there are tiles, it serves the calls that need few of the levels.
        KernelSpec::Remap(_) if is("_direct") && has("_tiles") => {
            vec![
                Sizes { targets: 1, ..given.clone() },
                Sizes { levels: 1, targets: 1, fields: 4 * given.fields, ..given.clone() },
            ]
        }
        KernelSpec::Remap(_) => vec![
            given.clone(),
            Sizes { levels: given.levels.div_ceil(3), fields: given.fields.div_ceil(3), ..given.clone() },
        ],
        _ => Vec::new(),
    }
}
