//! The 1D tables as the kernel's first parameter, which puts them in the constant bank.

use serde::Serialize;

use crate::codegen::Variant;
use crate::spec::{Direction, Eval, Precision, Scalar, TensorSpec, TensorTables};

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
pub(in crate::codegen) struct TableParameter {
    name: Eval,
    len: usize,
    /// The entries that are read through the constant cache.
    cached: usize,
}

/// The tables that a kernel has.
pub(in crate::codegen) struct TableSet {
    pub used: Vec<Eval>,
    pub is_folded: bool,
    pub direction: Direction,
    /// P and Q.
    pub lens: (usize, usize),
    pub precision: Precision,
}

impl TableSet {
    pub(super) fn of_tensor(spec: &TensorSpec, variant: Variant) -> Self {
        let used = match (spec.eval, spec.shape.dim) {
            (Eval::Grad, 2..) => vec![Eval::Interp, Eval::Grad],
            (only, _) => vec![only],
        };
        let (lens, is_folded) = ((spec.shape.p, spec.shape.q), variant == Variant::Folded);
        Self { used, is_folded, direction: spec.direction, lens, precision: spec.precision }
    }

    pub fn parameters(&self) -> Vec<TableParameter> {
        let (cols, rows) = self.direction.order(self.lens.0, self.lens.1);
        let len = |table: Eval| {
            if self.is_folded { table.parity().folded_positions(rows, cols).count() } else { rows * cols }
        };
        let total: usize = self.used.iter().map(|&table| len(table)).sum();
        let fits = total * self.precision.bytes() <= MAX_UNSPLIT_BYTES;
        let mut room = if fits { total } else { CONSTANT_CACHE_BYTES / self.precision.bytes() };
        let parameter = |&name: &Eval| {
            let (len, cached) = (len(name), len(name).min(room));
            room -= cached;
            TableParameter { name, len, cached }
        };
        self.used.iter().map(parameter).collect()
    }

    /// Their values, as the members of the kernel's `Tables`.
    pub fn pack<T: Scalar>(&self, tables: &TensorTables) -> Vec<T> {
        let entries = |&table: &Eval| {
            let matrix = tables.oriented(table, self.direction);
            let mut entries =
                if self.is_folded { matrix.folded(table.parity()) } else { matrix.values().to_vec() };
            entries.resize(entries.len().next_multiple_of(ALIGNMENT / size_of::<T>()), 0.0);
            entries
        };
        self.used.iter().flat_map(entries).map(T::from_f64).collect()
    }
}

/// The value of the kernel's `Tables`.
pub(crate) fn pack_tables<T: Scalar>(spec: &TensorSpec, variant: Variant, tables: &TensorTables) -> Vec<T> {
    TableSet::of_tensor(spec, variant).pack(tables)
}
