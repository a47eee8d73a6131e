//! The order of a tensor basis's passes.
//!
//! Each direction of a gradient is finished before the next is begun. So few buffers are in use at once, and the output's
//! directions are written in turn, as they are fetched.

use itertools::Itertools;

use crate::spec::{Direction, Eval, Factorization, TensorSpec};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// The caller's array, in this direction.
    Array(usize),
    Buffer(usize),
}

/// One pass along an axis.
pub(super) struct Move {
    pub axis: usize,
    /// Each table with its input. In a sum of two, the values' table comes first.
    pub terms: Vec<(Eval, Place)>,
    pub to: Place,
    pub adds: bool,
}

struct Order<'a> {
    factorization: &'a Factorization,
    input_dirs: &'a [usize],
    moves: Vec<Move>,
    buffers: Vec<Held>,
}

/// What a buffer has: a slot, after so many sweeps.
struct Held {
    slot: (usize, usize),
    reads_left: usize,
}

pub(super) fn moves(spec: &TensorSpec) -> Vec<Move> {
    let factorization = &Factorization::new(spec.eval, spec.direction, &[0, 1, 2][..spec.shape.dim]);
    let (input_dirs, output_dirs) = factorization.end_dirs(spec.direction);
    let mut order = Order { factorization, input_dirs, moves: Vec::new(), buffers: Vec::new() };
    for (dir, slot) in output_dirs.iter().copied().zip(0..).sorted() {
        order.compute((spec.shape.dim, slot), Some(dir));
    }
    order.moves
}

/// Those of a gradient whose nodes are its points. Interpolation would change nothing, so each direction takes one.
pub(super) fn collocated_moves(spec: &TensorSpec) -> Vec<Move> {
    let along = |axis: usize| {
        let (from, to) = spec.direction.order(Place::Array(0), Place::Array(axis));
        Move {
            axis,
            terms: vec![(Eval::Grad, from)],
            to,
            adds: spec.direction == Direction::Transpose && axis > 0,
        }
    };
    (0..spec.shape.dim).map(along).collect()
}

impl Order<'_> {
    /// Where a slot is after so many sweeps.
    fn find(&mut self, wanted @ (done, slot): (usize, usize)) -> Place {
        match self.buffers.iter().position(|held| held.slot == wanted) {
            Some(index) => Place::Buffer(index),
            None if done == 0 => Place::Array(self.input_dirs[slot]),
            None => self.compute(wanted, None),
        }
    }

    /// Into this direction of the output, or else a buffer.
    fn compute(&mut self, wanted @ (done, slot): (usize, usize), dir: Option<usize>) -> Place {
        let sweeps = &self.factorization.sweeps;
        let terms = sweeps[done - 1].terms.iter().filter(|term| term.to == slot);
        let terms: Vec<_> = terms.map(|term| (term.table, self.find((done - 1, term.from)))).collect();
        let to = dir.map(Place::Array).unwrap_or_else(|| {
            let reads_left = sweeps[done].terms.iter().filter(|term| term.from == slot).count();
            self.hold(Held { slot: wanted, reads_left })
        });
        for &(_, from) in &terms {
            if let Place::Buffer(index) = from {
                self.buffers[index].reads_left -= 1;
            }
        }
        self.moves.push(Move { axis: sweeps[done - 1].axis, terms, to, adds: false });
        to
    }

    fn hold(&mut self, held: Held) -> Place {
        let index = self.buffers.iter().position(|old| old.reads_left == 0).unwrap_or(self.buffers.len());
        match self.buffers.get_mut(index) {
            Some(old) => *old = held,
            None => self.buffers.push(held),
        }
        Place::Buffer(index)
    }
}
