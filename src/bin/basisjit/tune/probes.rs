//! The sizes on which a kernel's plans are compared. A plan serves all sizes, so it has to do well on several.

use basisjit::{Kernel, KernelSpec, Operation};

use crate::workload::{Geometry, Sizes, Spread};

/// Sizes that may launch this kernel, the most usual first. It is one of `all` that the operation has.
pub fn sizes_for(operation: &Operation, kernel: &Kernel, all: &[Kernel], given: &Sizes) -> Vec<Sizes> {
    let is = |suffix| kernel.name().ends_with(suffix);
    let has = |suffix| all.iter().any(|other| other.name().ends_with(suffix));
    match operation.spec() {
        KernelSpec::Tensor(_) if has("_folded") && is("_folded") == given.asymmetric => Vec::new(),
        KernelSpec::Tensor(_) | KernelSpec::Dense(_) => vec![given.clone()],
        KernelSpec::Points(_) | KernelSpec::Geometry(_)
            if given.points_per_elem.or(given.num_points).is_some() =>
        {
            given.spread.iter().map(|&spread| Sizes { spread: vec![spread], ..given.clone() }).collect()
        }
        KernelSpec::Points(spec) | KernelSpec::Geometry(spec) => {
            let crowded = all[0].least_points_per_elem();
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
            counts.into_iter().filter(|&(count, _)| count > 0).map(each).collect()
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
        KernelSpec::Operator(_) => {
            let is_for =
                |geometry: &&Geometry| kernel.name().contains(&format!("_{}", geometry.form().name()));
            given
                .geometry
                .iter()
                .filter(is_for)
                .map(|&geometry| Sizes { geometry: vec![geometry], ..given.clone() })
                .collect()
        }
        _ => Vec::new(),
    }
}
