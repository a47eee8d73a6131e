//! The terms of a [`Factorization`] as passes between numbered buffers.

use crate::spec::{Eval, Factorization};

pub(super) struct Schedule {
    pub passes: Vec<Pass>,
    /// The buffer of each slot, after those. At the start, they have the same numbers.
    pub slots: Vec<usize>,
}

pub(super) struct Pass {
    pub table: Eval,
    pub axis: usize,
    pub from: usize,
    pub to: usize,
    pub adds: bool,
}

impl Schedule {
    pub fn new(num_slots: usize) -> Self {
        Self { passes: Vec::new(), slots: (0..num_slots).collect() }
    }

    /// Between collocated nodes and points, interpolation leaves the values where they are.
    pub fn extend(&mut self, factorization: &Factorization, is_collocated: bool) {
        for sweep in &factorization.sweeps {
            let (slots, mut next, mut left) = (&self.slots, Vec::new(), &sweep.terms[..]);
            for terms in sweep.terms.chunk_by(|a, b| a.to == b.to) {
                let kept = terms.iter().find(|term| is_collocated && term.table == Eval::Interp);
                let is_free = |buffer: &usize| {
                    !next.contains(buffer) && left.iter().all(|term| slots[term.from] != *buffer)
                };
                let to = kept.map_or_else(|| (0..).find(is_free).unwrap_or(0), |term| slots[term.from]);
                for (index, term) in terms.iter().filter(|&term| Some(term) != kept).enumerate() {
                    let adds = index > 0 || kept.is_some();
                    self.passes.push(Pass {
                        table: term.table,
                        axis: sweep.axis,
                        from: slots[term.from],
                        to,
                        adds,
                    });
                }
                next.push(to);
                left = &left[terms.len()..];
            }
            self.slots = next;
        }
    }

    pub fn num_buffers(&self) -> usize {
        self.passes.iter().map(|pass| pass.from.max(pass.to) + 1).fold(self.slots.len(), usize::max)
    }
}
