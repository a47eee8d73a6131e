//! A dense kernel's table, in the order in which its warps read it. What pads it is zero.

use super::mapping::{Engine, Mapping};
use crate::codegen::Arch;
use crate::math::Matrix;
use crate::spec::{DenseSpec, Precision, Scalar};

/// The bytes of `d_table`, from the matrix that has a row for each value at the points. They do not depend on the
/// layout, the strides or the update.
pub(crate) fn pack_dense_table<T: Scalar>(spec: &DenseSpec, arch: Arch, table: &Matrix) -> Vec<u8> {
    let mapping = Mapping::choose(spec, arch);
    let (inputs, outputs) = (mapping.input, mapping.output);
    let (step_inputs, step_outputs) = step(spec, &mapping);
    let (step_len, warp_len) = (step_inputs * step_outputs, warp_len(spec, &mapping));
    let chunk_steps = inputs.chunk_len().div_ceil(step_inputs);
    let warps = outputs.chunks() * mapping.output_warps;
    let entry = |index: usize| {
        let (warp, step, place) = (index / warp_len, index % warp_len / step_len, index % step_len);
        let (input, output) = match mapping.engine {
            Engine::Fragments => (place % 8 / 2 + place % 2 * 4, place / 8),
            Engine::Lanes => (0, place),
        };
        let input = inputs.index(step / chunk_steps, step % chunk_steps * step_inputs + input)?;
        let output = warp % mapping.output_warps * mapping.warp_outputs + output;
        let (node, point) = spec.direction.order(input, outputs.index(warp / mapping.output_warps, output)?);
        Some(table.at(point, node))
    };
    let entries = (0..warps * warp_len).map(|index| entry(index).unwrap_or(0.0));
    if is_wide(spec, &mapping) {
        entries.flat_map(f64::to_ne_bytes).collect()
    } else {
        bytemuck::cast_slice(&entries.map(T::from_f64).collect::<Vec<_>>()).to_vec()
    }
}

/// Whether its entries are `f64`.
pub(super) fn is_wide(spec: &DenseSpec, mapping: &Mapping) -> bool {
    mapping.engine == Engine::Fragments || spec.precision == Precision::F64
}

/// The entries that one warp reads.
pub(super) fn warp_len(spec: &DenseSpec, mapping: &Mapping) -> usize {
    let (inputs, (step_inputs, step_outputs)) = (mapping.input, step(spec, mapping));
    inputs.chunks() * inputs.chunk_len().next_multiple_of(step_inputs) * step_outputs
}

/// The inputs and outputs whose entries a warp reads at once.
fn step(spec: &DenseSpec, mapping: &Mapping) -> (usize, usize) {
    match mapping.engine {
        Engine::Fragments => (8, mapping.warp_outputs),
        Engine::Lanes => (1, mapping.warp_outputs.next_multiple_of(16 / spec.precision.bytes())),
    }
}
