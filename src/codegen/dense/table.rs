//! A dense kernel's table, in the order in which its warps read it. What pads it is zero.

use super::cut::Cut;
use super::mapping::{Engine, Mapping};
use crate::math::Matrix;
use crate::spec::{DenseSpec, Direction, Precision};

/// All that the bytes of `d_table` depend on besides the matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TableOrder {
    direction: Direction,
    engine: Engine,
    inputs: Cut,
    outputs: Cut,
    warp_outputs: usize,
    output_warps: usize,
    /// The inputs and outputs whose entries a warp reads at once.
    step: (usize, usize),
    /// Whether its entries are `f64`.
    pub(super) is_wide: bool,
}

impl TableOrder {
    pub(super) fn new(spec: &DenseSpec, mapping: &Mapping) -> Self {
        let Mapping { engine, input, output, warp_outputs, output_warps, .. } = *mapping;
        Self {
            direction: spec.direction,
            engine,
            inputs: input,
            outputs: output,
            warp_outputs,
            output_warps,
            step: match engine {
                Engine::Fragments => (8, warp_outputs),
                Engine::Lanes => (1, warp_outputs.next_multiple_of(16 / spec.precision.bytes())),
            },
            is_wide: engine == Engine::Fragments || spec.precision == Precision::F64,
        }
    }

    /// The matrix has a row for each value at the points.
    pub fn pack(&self, table: &Matrix) -> Vec<u8> {
        let Self { inputs, outputs, output_warps, step: (step_inputs, step_outputs), .. } = *self;
        let (step_len, warp_len) = (step_inputs * step_outputs, self.warp_len());
        let chunk_steps = inputs.chunk_len().div_ceil(step_inputs);
        let entry = |index: usize| {
            let (warp, step, place) = (index / warp_len, index % warp_len / step_len, index % step_len);
            let (input, output) = match self.engine {
                Engine::Fragments => (place % 8 / 2 + place % 2 * 4, place / 8),
                Engine::Lanes => (0, place),
            };
            let input = inputs.index(step / chunk_steps, step % chunk_steps * step_inputs + input)?;
            let output = warp % output_warps * self.warp_outputs + output;
            let (node, point) = self.direction.order(input, outputs.index(warp / output_warps, output)?);
            Some(table.at(point, node))
        };
        let entries =
            (0..outputs.chunks() * output_warps * warp_len).map(|index| entry(index).unwrap_or(0.0));
        if self.is_wide {
            entries.flat_map(f64::to_ne_bytes).collect()
        } else {
            entries.flat_map(|entry| (entry as f32).to_ne_bytes()).collect()
        }
    }

    /// The entries that one warp reads.
    pub(super) fn warp_len(&self) -> usize {
        self.inputs.chunks() * self.inputs.chunk_len().next_multiple_of(self.step.0) * self.step.1
    }
}
