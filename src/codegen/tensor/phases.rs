//! What a block does between one barrier and the next.

use serde::Serialize;

use super::mapping::{Mapping, Route};
use crate::codegen::walk::{COMP, ELEM, PerAxis, Walk};
use crate::spec::{Direction, Eval, Factorization, TensorSpec, Update};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::codegen) enum Memory {
    Nodes,
    Points,
    Shared,
    /// An operator's lines, where they meet its global vectors or its physics.
    Registers,
    /// An operator's offsets.
    Offsets,
}

/// What a phase reads, or what it writes.
#[derive(Debug, Clone, Copy)]
pub(in crate::codegen) struct Side {
    pub memory: Memory,
    pub extents: PerAxis,
}

/// A term of a sweep, or without a table a plain copy. Arrays are slots in shared memory, else `dir`s.
#[derive(Debug, Clone, Copy)]
pub(in crate::codegen) struct Flow {
    pub table: Option<Eval>,
    pub from: usize,
    pub to: usize,
}

#[derive(Debug, Clone)]
pub(in crate::codegen) struct Phase {
    /// The axis of a sweep. A copy has none.
    pub axis: Option<usize>,
    pub source: Side,
    pub target: Side,
    /// Flows to one array are adjacent.
    pub flows: Vec<Flow>,
    pub update: Update,
    /// In which threads count through it, so that they follow device memory.
    pub order: [usize; 5],
}

impl Phase {
    /// The lines of a sweep or the values of a copy.
    pub fn walk(&self) -> Walk {
        Walk::new(self.order.into_iter().filter(|&axis| Some(axis) != self.axis), &self.source.extents)
    }
}

/// The axes of shared memory and of the array at the points, fastest first.
pub(in crate::codegen) const TILE_ORDER: [usize; 5] = [0, 1, 2, ELEM, COMP];
/// The axes of the nodal array. A tile has several components only where they are interleaved.
pub(super) const NODAL_ORDER: [usize; 5] = [0, 1, 2, COMP, ELEM];

pub(super) fn list(spec: &TensorSpec, mapping: &Mapping) -> Vec<Phase> {
    if !mapping.dir_by_dir {
        let whole = Factorization::new(spec.eval, spec.direction, &mapping.axes);
        return pass(spec, mapping, &whole, spec.update);
    }
    let one_dir = |dir| {
        // A transpose sums over the directions, and each thread adds to the values that it wrote itself.
        let update =
            if spec.direction == Direction::Transpose && dir > 0 { Update::Add } else { spec.update };
        pass(spec, mapping, &Factorization::derivative(dir, &mapping.axes), update)
    };
    (0..spec.num_dirs()).flat_map(one_dir).collect()
}

/// One trip from the input to the output.
fn pass(spec: &TensorSpec, mapping: &Mapping, factorization: &Factorization, update: Update) -> Vec<Phase> {
    let (len_in, len_out) = spec.line_lens();
    let (input, output) = spec.direction.order(Memory::Nodes, Memory::Points);
    let (input_dirs, output_dirs) = factorization.end_dirs(spec.direction);
    let mut extents = [1, 1, 1, mapping.tile_elems, mapping.tile_comps];
    extents[..spec.shape.dim].fill(len_in);

    let in_shared = |axis, before, after, flows| Phase {
        axis,
        source: Side { memory: Memory::Shared, extents: before },
        target: Side { memory: Memory::Shared, extents: after },
        flows,
        update: Update::Overwrite,
        order: TILE_ORDER,
    };
    let copy = |extents, slots: usize| {
        let flows = (0..slots).map(|slot| Flow { table: None, from: slot, to: slot }).collect();
        in_shared(None, extents, extents, flows)
    };

    let mut phases = Vec::new();
    if mapping.input == Route::Staged {
        phases.push(copy(extents, input_dirs.len()));
    }
    for sweep in &factorization.sweeps {
        let before = extents;
        extents[sweep.axis] = len_out;
        let flows =
            sweep.terms.iter().map(|term| Flow { table: Some(term.table), from: term.from, to: term.to });
        phases.push(in_shared(Some(sweep.axis), before, extents, flows.collect()));
    }
    if mapping.output == Route::Staged {
        phases.push(copy(extents, output_dirs.len()));
    }

    // Whatever comes first reads device memory, and whatever comes last writes it.
    let first = &mut phases[0];
    first.source.memory = input;
    first.flows.iter_mut().for_each(|flow| flow.from = input_dirs[flow.from]);
    let last = phases.last_mut().expect("there is a sweep for each axis");
    (last.target.memory, last.update) = (output, update);
    last.flows.iter_mut().for_each(|flow| flow.to = output_dirs[flow.to]);
    let at_nodes = spec.direction.order(0, phases.len() - 1).0;
    phases[at_nodes].order = NODAL_ORDER;
    phases
}
