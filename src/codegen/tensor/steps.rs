//! A phase with its addresses worked out, as `load.cu`, `sweep.cu` and `store.cu` print it.

use serde::Serialize;

use super::mapping::Mapping;
use super::padding::SharedLayout;
use super::phases::{Flow, Memory, NODAL_ORDER, Phase, Side, TILE_ORDER};
use crate::codegen::walk::{AXIS_NAMES, COMP, Digit, ELEM, OffsetTerm, PerAxis, strides};
use crate::spec::{Eval, TensorSpec, Update};

/// Rounds are unrolled up to this many multiply-adds; past it, they only cost compile time.
const MAX_UNROLLED_WORK: usize = 256;

#[derive(Serialize)]
pub(super) struct Step {
    axis: Option<&'static str>,
    digits: Vec<Digit>,
    /// Lines or values in a full tile.
    count: usize,
    /// How many of them each thread takes.
    rounds: usize,
    unrolled: bool,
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
struct Access {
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
}

#[derive(Serialize)]
struct Operand {
    array: usize,
    table: Option<Eval>,
    /// A line is read as late as possible, to spare registers, and only once, since its slot is overwritten.
    first_use: bool,
}

impl Step {
    pub fn new(spec: &TensorSpec, phase: &Phase, shared: &SharedLayout, mapping: &Mapping) -> Self {
        let walk = phase.walk();
        let access = |side: &Side| {
            let strides = side_strides(spec, side, shared);
            Access {
                memory: side.memory,
                offset: walk.offset(&strides),
                comp: walk.digit(COMP).filter(|_| side.memory == Memory::Points),
                line_len: phase.axis.map_or(1, |axis| side.extents[axis]),
                line_stride: phase.axis.map_or(1, |axis| strides[axis]),
            }
        };
        let (source, target) = (access(&phase.source), access(&phase.target));

        let mut inputs = Vec::new();
        let mut operand = |flow: &Flow| {
            let first_use = !inputs.contains(&flow.from);
            inputs.extend(first_use.then_some(flow.from));
            Operand { array: flow.from, table: flow.table, first_use }
        };
        let outputs = (phase.flows.chunk_by(|a, b| a.to == b.to))
            .map(|flows| Output { array: flows[0].to, operands: flows.iter().map(&mut operand).collect() })
            .collect();

        let alignment = mapping.store_alignment.filter(|_| target.memory != Memory::Shared);
        let max_skew = alignment.map_or(0, |bytes| bytes / spec.precision.bytes() - 1);
        let rounds = (walk.len() + max_skew).div_ceil(mapping.threads);
        let work = rounds * phase.flows.len() * source.line_len * target.line_len;
        Self {
            axis: phase.axis.map(|axis| AXIS_NAMES[axis]),
            digits: walk.digits().to_vec(),
            count: walk.len(),
            rounds,
            skewed: alignment.is_some(),
            // Lines from device memory wait in registers, which only an unrolled loop can index.
            unrolled: source.memory != Memory::Shared || work <= MAX_UNROLLED_WORK,
            elem: walk.digit(ELEM),
            source,
            target,
            inputs,
            outputs,
            update: phase.update,
        }
    }
}

fn side_strides(spec: &TensorSpec, side: &Side, shared: &SharedLayout) -> PerAxis {
    let unpadded = PerAxis::default();
    let mut extents = side.extents;
    match side.memory {
        Memory::Shared => shared.strides,
        Memory::Nodes => {
            extents[COMP] = spec.adjacent_comps();
            strides(NODAL_ORDER, &extents, &unpadded).0
        }
        Memory::Points => {
            let (mut strides, _) = strides(TILE_ORDER, &extents, &unpadded);
            strides[COMP] = 0;
            strides
        }
    }
}
