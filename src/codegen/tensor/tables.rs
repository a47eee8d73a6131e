//! The 1D tables as the kernel's first parameter, which puts them in the constant bank.

use serde::Serialize;

use crate::codegen::Variant;
use crate::spec::{Eval, Scalar, TensorSpec, TensorTables};

const CONSTANT_CACHE_BYTES: usize = 2048;
/// Tables a little larger than the constant cache still do better in it than split.
const MAX_UNSPLIT_BYTES: usize = 2400;
/// Of each table in the kernel's `Tables`, so that one load can take several entries.
const ALIGNMENT: usize = 16;

/// Whether the spec has a [`Variant::Folded`]. Short lines have too little arithmetic to save.
pub(crate) fn folds(spec: &TensorSpec) -> bool {
    spec.shape.p.min(spec.shape.q) >= 6
}

/// A member of the kernel's `Tables`.
#[derive(Serialize)]
pub(super) struct TableParameter {
    name: Eval,
    len: usize,
    /// The entries that are read through the constant cache.
    cached: usize,
}

pub(super) fn parameters(spec: &TensorSpec, variant: Variant) -> Vec<TableParameter> {
    let (cols, rows) = spec.line_lens();
    let len = |table: Eval| match variant {
        Variant::General => rows * cols,
        Variant::Folded => table.parity().folded_positions(rows, cols).count(),
    };
    let total: usize = used(spec).iter().map(|&table| len(table)).sum();
    let fits = total * spec.precision.bytes() <= MAX_UNSPLIT_BYTES;
    let mut room = if fits { total } else { CONSTANT_CACHE_BYTES / spec.precision.bytes() };
    let parameter = |&name: &Eval| {
        let (len, cached) = (len(name), len(name).min(room));
        room -= cached;
        TableParameter { name, len, cached }
    };
    used(spec).iter().map(parameter).collect()
}

/// The value of the kernel's `Tables`.
pub(crate) fn pack_tables<T: Scalar>(spec: &TensorSpec, variant: Variant, tables: &TensorTables) -> Vec<T> {
    let entries = |&table: &Eval| {
        let matrix = tables.oriented(table, spec.direction);
        let mut entries = match variant {
            Variant::General => matrix.values().to_vec(),
            Variant::Folded => matrix.folded(table.parity()),
        };
        entries.resize(entries.len().next_multiple_of(ALIGNMENT / size_of::<T>()), 0.0);
        entries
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
