//! Sum factorization: a tensor-product map as one sweep of 1D contractions along each axis.
//!
//! With B the table of values and G that of derivatives, the 3D gradient is
//! (Bz By Gx u, Bz Gy Bx u, Gz By Bx u). Its directions share their first factors, so it takes 2 + 3 + 3
//! contractions on at most three arrays, which are called *slots*. The nodal values are slot 0.
//! The CPU and the GPU both follow these schedules.

use super::{Direction, Eval};
use crate::physics::Jet;

/// A table times the lines of slot `from`. After a sweep, slot `to` is the sum of its terms.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Term {
    pub table: Eval,
    pub from: usize,
    pub to: usize,
}

/// Terms that act at once, along one axis.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Sweep {
    pub axis: usize,
    /// Sorted by `to`.
    pub terms: Vec<Term>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Factorization {
    pub sweeps: Vec<Sweep>,
    /// For each slot, its `dir` in the array at the points.
    pub dirs: Vec<usize>,
}

impl Factorization {
    /// The whole map, which sweeps along `axes` in that order.
    pub fn new(eval: Eval, direction: Direction, axes: &[usize]) -> Self {
        if eval == Eval::Interp {
            return Self::single(axes, 0, |_| Eval::Interp);
        }
        // Slots are numbered from the nodal side. The last derivative takes the place of the values.
        let dim = axes.len();
        let depth = |position: usize| direction.order(position, dim - 1 - position).0;
        let slot_of_derivative = |depth: usize| (depth + 1) % dim;
        let sweep = |(position, &axis): (usize, &usize)| {
            let depth = depth(position);
            let carried = (0..=depth).filter(|&slot| slot > 0 || depth + 1 < dim);
            let (from, to) = direction.order(0, slot_of_derivative(depth));
            let mut terms: Vec<_> =
                carried.map(|slot| Term { table: Eval::Interp, from: slot, to: slot }).collect();
            terms.push(Term { table: Eval::Grad, from, to });
            terms.sort_by_key(|term| term.to);
            Sweep { axis, terms }
        };
        let mut dirs = vec![0; dim];
        for (position, &axis) in axes.iter().enumerate() {
            dirs[slot_of_derivative(depth(position))] = axis;
        }
        Self { sweeps: axes.iter().enumerate().map(sweep).collect(), dirs }
    }

    /// The same for an operator's field. Values that come with a gradient take the slot after the directions'.
    pub fn of_jet(jet: Jet, direction: Direction, axes: &[usize]) -> Self {
        let mut whole =
            Self::new(if jet.has_gradients() { Eval::Grad } else { Eval::Interp }, direction, axes);
        if jet == Jet::Both {
            let (from, to) = direction.order(0, axes.len());
            let terms = &mut whole.sweeps[direction.order(axes.len() - 1, 0).0].terms;
            terms.push(Term { table: Eval::Interp, from, to });
            terms.sort_by_key(|term| term.to);
        }
        whole
    }

    /// For each slot of such a field at the points, what it holds: 0 for the values, or 1 + the direction.
    pub fn jet_slots(&self, jet: Jet) -> Vec<usize> {
        let derivatives = self.dirs.iter().filter(|_| jet.has_gradients()).map(|dir| 1 + dir);
        derivatives.chain(jet.has_values().then_some(0)).collect()
    }

    /// One direction of the gradient, or its transpose, on a single slot.
    pub fn derivative(dir: usize, axes: &[usize]) -> Self {
        Self::single(axes, dir, |axis| if axis == dir { Eval::Grad } else { Eval::Interp })
    }

    fn single(axes: &[usize], dir: usize, table: impl Fn(usize) -> Eval) -> Self {
        let sweep = |&axis: &usize| Sweep { axis, terms: vec![Term { table: table(axis), from: 0, to: 0 }] };
        Self { sweeps: axes.iter().map(sweep).collect(), dirs: vec![dir] }
    }

    /// For each slot that the input fills, and each that the output takes, its `dir` in that array.
    pub fn end_dirs(&self, direction: Direction) -> (&[usize], &[usize]) {
        direction.order(&[0], &self.dirs)
    }
}
