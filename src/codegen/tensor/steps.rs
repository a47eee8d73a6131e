//! A phase with its addresses worked out, as `load.cu`, `sweep.cu` and `store.cu` print it.

use serde::Serialize;

use super::padding::SharedLayout;
use super::phases::{Flow, Memory, NODAL_ORDER, Phase, Side, TILE_ORDER};
use crate::codegen::walk::{AXIS_NAMES, COMP, Digit, ELEM, OffsetTerm, PerAxis, strides};
use crate::spec::{Eval, Update};

/// Rounds are unrolled up to this many multiply-adds; past it, they only cost compile time.
const MAX_UNROLLED_WORK: usize = 256;

/// Who takes the steps.
#[derive(Clone, Copy)]
pub(in crate::codegen) struct Crew {
    /// With one, each thread has a tile to itself.
    pub threads: usize,
    /// The values to which stores to device memory are aligned.
    pub store_alignment: Option<usize>,
    /// Of the nodal array.
    pub adjacent_comps: usize,
}

#[derive(Serialize)]
pub(in crate::codegen) struct Step {
    axis: Option<&'static str>,
    digits: Vec<Digit>,
    /// Lines or values in a full tile.
    count: usize,
    /// How many of them each thread takes.
    rounds: usize,
    unrolled: bool,
    is_solo: bool,
    /// Whether counting starts at the aligned address before the target.
    skewed: bool,
    elem: Option<Digit>,
    source: Access,
    target: Access,
    inputs: Vec<usize>,
    outputs: Vec<Output>,
    update: Update,
}

#[derive(Serialize)]
pub(in crate::codegen) struct Access {
    memory: Memory,
    offset: Vec<OffsetTerm>,
    /// At the points, the distance between components is known only at the launch.
    comp: Option<Digit>,
    line_len: usize,
    line_stride: usize,
}

#[derive(Serialize)]
struct Output {
    array: usize,
    operands: Vec<Operand>,
    /// The array, if any, that goes into it as it is.
    copies: Vec<usize>,
}

#[derive(Serialize)]
struct Operand {
    array: usize,
    table: Eval,
    /// A line is read as late as possible, to spare registers, and only once, since its slot is overwritten.
    first_use: bool,
}

impl Step {
    pub fn new(phase: &Phase, shared: &SharedLayout, crew: Crew) -> Self {
        let walk = phase.walk();
        let [source, target] =
            [phase.source, phase.target].map(|side| Access::new(phase, side, shared, crew));

        let mut inputs = Vec::new();
        let mut operand = |flow: &Flow| {
            let (table, first_use) = (flow.table?, !inputs.contains(&flow.from));
            inputs.extend(first_use.then_some(flow.from));
            Some(Operand { array: flow.from, table, first_use })
        };
        let output = |flows: &[Flow]| Output {
            array: flows[0].to,
            operands: flows.iter().filter_map(&mut operand).collect(),
            copies: flows.iter().filter(|flow| flow.table.is_none()).map(|flow| flow.from).collect(),
        };
        let mut outputs: Vec<_> = phase.flows.chunk_by(|a, b| a.to == b.to).map(output).collect();
        // A plain copy must be made before its source is overwritten.
        outputs.sort_by_key(|output| !output.operands.is_empty());

        let alignment = crew.store_alignment.filter(|_| target.memory != Memory::Shared);
        let rounds = (walk.len() + alignment.map_or(0, |values| values - 1)).div_ceil(crew.threads);
        let work = rounds * phase.flows.len() * source.line_len * target.line_len;
        Self {
            axis: phase.axis.map(|axis| AXIS_NAMES[axis]),
            digits: walk.digits().to_vec(),
            count: walk.len(),
            rounds,
            skewed: alignment.is_some(),
            // Lines from device memory wait in registers, which only an unrolled loop can index.
            unrolled: matches!(source.memory, Memory::Nodes | Memory::Points)
                || crew.threads == 1
                || work <= MAX_UNROLLED_WORK,
            is_solo: crew.threads == 1,
            elem: walk.digit(ELEM),
            source,
            target,
            inputs,
            outputs,
            update: phase.update,
        }
    }
}

impl Access {
    pub fn new(phase: &Phase, Side { memory, mut extents }: Side, shared: &SharedLayout, crew: Crew) -> Self {
        let (walk, line_len) = (phase.walk(), phase.axis.map_or(1, |axis| extents[axis]));
        let strides = match memory {
            Memory::Shared => shared.strides,
            Memory::Registers => std::array::from_fn(|axis| usize::from(Some(axis) == phase.axis)),
            Memory::Nodes => {
                extents[COMP] = crew.adjacent_comps;
                strides(NODAL_ORDER, &extents, &PerAxis::default()).0
            }
            Memory::Points | Memory::Offsets => {
                let (mut strides, _) = strides(TILE_ORDER, &extents, &PerAxis::default());
                strides[COMP] = 0;
                strides
            }
        };
        Self {
            memory,
            offset: walk.offset(&strides),
            comp: walk.digit(COMP).filter(|_| matches!(memory, Memory::Points | Memory::Offsets)),
            line_len,
            line_stride: phase.axis.map_or(1, |axis| strides[axis]),
        }
    }
}
