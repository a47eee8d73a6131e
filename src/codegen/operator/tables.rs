//! What an operator's kernel may assume of its tables.

use serde::Serialize;

use crate::codegen::tensor::tables::TableSet;
use crate::spec::{Direction, Eval, OperatorSpec, OperatorTables, Scalar, TensorTables};

/// Shorter lines have too little arithmetic to save.
const MIN_FOLDED_LEN: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct TableKind {
    /// The points are the nodes, so only derivatives take arithmetic.
    pub is_collocated: bool,
    /// They are mirror-symmetric, which halves that.
    pub is_folded: bool,
}

impl TableKind {
    /// The most special first. The last serves any tables.
    pub fn all_of(spec: &OperatorSpec) -> Vec<Self> {
        let folds = spec.p.min(spec.q) >= MIN_FOLDED_LEN;
        let kinds = [(spec.p == spec.q, true, folds), (folds, false, true), (true, false, false)];
        let kinds = kinds.into_iter().filter(|&(is_possible, ..)| is_possible);
        kinds.map(|(_, is_collocated, is_folded)| Self { is_collocated, is_folded }).collect()
    }

    pub fn choose(spec: &OperatorSpec, tables: &TensorTables) -> Self {
        let serves = |kind: &Self| {
            (!kind.is_collocated || tables.are_collocated()) && (!kind.is_folded || tables.are_symmetric())
        };
        Self::all_of(spec).into_iter().find(serves).expect("the last serves any")
    }

    /// The value of the kernel's `Tables`, whose last member is the rule.
    pub fn pack<T: Scalar>(self, spec: &OperatorSpec, tables: &OperatorTables) -> Vec<T> {
        [self.set(spec).pack(&tables.matrices), tables.rule().concat()].concat()
    }

    /// Transposed sweeps read the same entries, which leaves more of the constant cache.
    pub(super) fn set(self, spec: &OperatorSpec) -> TableSet {
        let has_gradients = spec.expression.traits().has_gradients();
        let used = [(!self.is_collocated).then_some(Eval::Interp), has_gradients.then_some(Eval::Grad)];
        TableSet {
            used: used.into_iter().flatten().collect(),
            is_folded: self.is_folded,
            direction: Direction::Forward,
            lens: (spec.p, spec.q),
            precision: spec.precision,
        }
    }
}
