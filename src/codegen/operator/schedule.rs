//! What a block does between one barrier and the next, from the gather to the scatter.

use serde::Serialize;

use super::TableKind;
use super::mapping::{Home, Mapping, ROWS_ORDER, axes};
use crate::codegen::tensor::padding::SharedLayout;
use crate::codegen::tensor::phases::{Flow, Memory, Phase, Side, TILE_ORDER};
use crate::codegen::tensor::steps::{Access, Crew, Step};
use crate::codegen::walk::{COMP, Digit, ELEM, PerAxis};
use crate::physics::Jet;
use crate::spec::{Components, Direction, Eval, Factorization, OperatorSpec, Update};

pub(super) struct Schedule {
    /// From the nodes to the points.
    forward: Vec<Phase>,
    back: Vec<Phase>,
    /// What each array at the points holds, as [`Factorization::jet_slots`] gives it.
    reads: Vec<usize>,
    writes: Vec<usize>,
    dim: usize,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Stage {
    Gather { step: Step, offsets: Access },
    Sweep { step: Step, transposed: bool },
    Pointwise(Box<Physics>),
    Scatter { step: Step, offsets: Access },
}

/// A thread takes all components of a line of points.
#[derive(Serialize)]
pub(super) struct Physics {
    step: Step,
    /// The sweep before and the sweep after, if it does those too.
    sweeps: Vec<Step>,
    /// The coordinates of its line, by axis. The line's own has none, and nor has one that is always 0.
    place: Vec<Option<Digit>>,
    axis: usize,
    reads: Vec<usize>,
    writes: Vec<usize>,
    num_arrays: usize,
}

impl Schedule {
    pub fn new(spec: &OperatorSpec, kind: TableKind, mapping: &Mapping) -> Self {
        let traits = spec.expression.traits();
        let (forward, reads) = pass(spec, kind, mapping, traits.reads, Direction::Forward);
        let (back, writes) = pass(spec, kind, mapping, traits.writes, Direction::Transpose);
        Self { forward, back, reads, writes, dim: spec.expression.dim() }
    }

    /// For laying out the tile. Unless it is fused, the physics writes the slots that the way back starts from.
    pub fn phases(&self) -> Vec<Phase> {
        let first = &self.back[0];
        let flows = (0..self.writes.len()).map(|slot| Flow { table: None, from: slot, to: slot }).collect();
        let physics = Phase { target: first.source, flows, ..first.clone() };
        self.forward.iter().cloned().chain([physics]).chain(self.back.iter().cloned()).collect()
    }

    pub fn stages(&self, shared: &SharedLayout, mapping: &Mapping) -> Vec<Stage> {
        let threads = if mapping.home == Home::Registers { 1 } else { mapping.threads };
        let crew = Crew { threads, store_alignment: None, adjacent_comps: 1 };
        let step = |phase: &Phase| Step::new(phase, shared, crew);
        let offsets = |phase: &Phase, side: Side| {
            Access::new(phase, Side { memory: Memory::Offsets, ..side }, shared, crew)
        };
        let sweeps = |phases: &[Phase], transposed| {
            phases.iter().map(|phase| Stage::Sweep { step: step(phase), transposed }).collect::<Vec<_>>()
        };

        let (forward, back, fused) = (&self.forward[..], &self.back[..], usize::from(mapping.is_fused));
        let (gather, scatter, middle) =
            (&forward[0], &back[back.len() - 1], [&forward[forward.len() - 1], &back[0]]);
        // The components are a loop within a thread.
        let of_one_comp = middle.map(|phase| {
            let mut phase = phase.clone();
            (phase.source.extents[COMP], phase.target.extents[COMP]) = (1, 1);
            phase
        });
        let lines = of_one_comp[0].walk();
        let physics = Physics {
            step: step(&of_one_comp[0]),
            sweeps: of_one_comp.iter().filter(|_| mapping.is_fused).map(step).collect(),
            place: (0..self.dim).map(|axis| lines.digit(axis)).collect(),
            axis: axes(self.dim)[self.dim - 1],
            reads: self.reads.clone(),
            writes: self.writes.clone(),
            num_arrays: self.reads.len().max(self.writes.len()),
        };

        let mut stages = vec![Stage::Gather { step: step(gather), offsets: offsets(gather, gather.source) }];
        stages.extend(sweeps(&forward[1..forward.len() - fused], false));
        stages.push(Stage::Pointwise(Box::new(physics)));
        stages.extend(sweeps(&back[fused..back.len() - 1], true));
        stages.push(Stage::Scatter { step: step(scatter), offsets: offsets(scatter, scatter.target) });
        stages
    }
}

/// One way between the nodes and the points, with what the arrays there hold.
fn pass(
    spec: &OperatorSpec,
    kind: TableKind,
    mapping: &Mapping,
    jet: Jet,
    direction: Direction,
) -> (Vec<Phase>, Vec<usize>) {
    let (shape, mut order) = (spec.shape(), axes(spec.expression.dim()).to_vec());
    if direction == Direction::Transpose {
        order.reverse();
    }
    let (factorization, (len_in, len_out)) =
        (Factorization::of_jet(jet, direction, &order), direction.order(spec.p, spec.q));
    let in_tile = |axis, before, after, flows| Phase {
        axis,
        source: Side { memory: Memory::Shared, extents: before },
        target: Side { memory: Memory::Shared, extents: after },
        flows,
        update: Update::Overwrite,
        order: mapping.tile_order(),
    };
    let mut extents: PerAxis = [1, 1, 1, mapping.tile_elems(), shape.num_comp];
    extents[..shape.dim].fill(len_in);

    let mut phases = Vec::new();
    for sweep in &factorization.sweeps {
        let before = extents;
        extents[sweep.axis] = len_out;
        let table = |table| Some(table).filter(|&table| table == Eval::Grad || !kind.is_collocated);
        let flows =
            sweep.terms.iter().map(|term| Flow { table: table(term.table), from: term.from, to: term.to });
        phases.push(in_tile(Some(sweep.axis), before, extents, flows.collect()));
    }
    if shape.dim == 1 {
        // The only sweep goes with the physics, so the gather or the scatter is a copy, node by node.
        let (index, nodal) = direction.order((0, phases[0].source.extents), (1, extents)).0;
        phases.insert(index, in_tile(None, nodal, nodal, vec![Flow { table: None, from: 0, to: 0 }]));
    }

    let (at_nodes, at_points) = direction.order(0, phases.len() - 1);
    let side_at = |phase: &mut Phase, is_source: bool| {
        (if is_source { &mut phase.source } else { &mut phase.target }).memory = Memory::Registers;
    };
    side_at(&mut phases[at_nodes], direction == Direction::Forward);
    if mapping.is_fused {
        side_at(&mut phases[at_points], direction == Direction::Transpose);
    }
    phases[at_nodes].order = match (spec.components, mapping.runs_across_elems) {
        (Components::Blocked, false) => TILE_ORDER,
        (Components::Blocked, true) => ROWS_ORDER,
        (Components::Interleaved, false) => [COMP, 0, 1, 2, ELEM],
        (Components::Interleaved, true) => [COMP, 0, ELEM, 1, 2],
    };
    for phase in
        phases.iter_mut().filter(|phase| [phase.source.memory, phase.target.memory] == [Memory::Shared; 2])
    {
        let stays = |flows: &&[Flow]| matches!(flows, [flow] if flow.table.is_none() && flow.from == flow.to);
        phase.flows = phase
            .flows
            .chunk_by(|a, b| a.to == b.to)
            .filter(|flows| !stays(flows))
            .flatten()
            .copied()
            .collect();
    }
    (phases, factorization.jet_slots(jet))
}
