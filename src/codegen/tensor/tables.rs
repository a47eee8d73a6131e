//! The 1D tables as the kernel's first parameter, which puts them in the constant bank.

use serde::Serialize;

use crate::codegen::Variant;
use crate::spec::{Eval, Scalar, TensorSpec, TensorTables};

/// Whether the spec has a [`Variant::Folded`]. Short lines have too little arithmetic to save.
pub(crate) fn folds(spec: &TensorSpec) -> bool {
    spec.shape.p.min(spec.shape.q) >= 6
}

/// A member of the kernel's `Tables`.
#[derive(Serialize)]
pub(super) struct TableParameter {
    name: Eval,
    len: usize,
}

pub(super) fn parameters(spec: &TensorSpec, variant: Variant) -> Vec<TableParameter> {
    let (cols, rows) = spec.line_lens();
    let len = |table: Eval| match variant {
        Variant::General => rows * cols,
        Variant::Folded => table.parity().folded_positions(rows, cols).count(),
    };
    used(spec).iter().map(|&name| TableParameter { name, len: len(name) }).collect()
}

/// The value of the kernel's `Tables`.
pub(crate) fn pack_tables<T: Scalar>(spec: &TensorSpec, variant: Variant, tables: &TensorTables) -> Vec<T> {
    let entries = |&table: &Eval| {
        let matrix = tables.oriented(table, spec.direction);
        match variant {
            Variant::General => matrix.values().to_vec(),
            Variant::Folded => matrix.folded(table.parity()),
        }
    };
    used(spec).iter().flat_map(entries).map(T::from_f64).collect()
}

fn used(spec: &TensorSpec) -> &'static [Eval] {
    match (spec.eval, spec.shape.dim) {
        (Eval::Interp, _) => &[Eval::Interp],
        (Eval::Grad, 1) => &[Eval::Grad],
        (Eval::Grad, _) => &[Eval::Interp, Eval::Grad],
    }
}
