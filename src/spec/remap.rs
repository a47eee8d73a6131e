//! The spec of remapping, and the targets between levels that it takes.

use serde::Serialize;

use super::{Direction, Precision, Scalar, Shape, Update};
use crate::error::{Result, require};

/// Remapping fields whose levels are their fastest index to points and heights.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct RemapSpec {
    /// The horizontal dimensions: 1 or 2.
    pub dim: usize,
    /// Nodes along each of them.
    pub p: usize,
    /// To the points, or back.
    pub direction: Direction,
    /// Overwriting or adding.
    pub update: Update,
    /// The scalar type.
    pub precision: Precision,
}

impl RemapSpec {
    pub(crate) fn validate(&self) -> Result<()> {
        let Self { dim, p, .. } = *self;
        require!((1..=2).contains(&dim), "DIM is {dim}; remapping has 1 or 2 horizontal dimensions");
        Shape { dim, p, q: 1, num_comp: 1 }.validate()
    }

    pub(crate) fn num_nodes(&self) -> usize {
        self.p.pow(self.dim as u32)
    }

    /// The 1D weights of one point.
    pub(crate) fn point_weights(&self) -> usize {
        self.dim * self.p
    }
}

/// The order of several fields in one array, by ClimaCore's names. The last index is the fastest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FieldLayout {
    /// `[elem][field][j][i][level]`.
    Vijfh,
    /// `[field][elem][j][i][level]`.
    Vijhf,
}

impl FieldLayout {
    /// The distances between fields and between elements, where one field has `slab_len` values in one element.
    pub(crate) fn strides(self, num_elem: usize, num_fields: usize, slab_len: usize) -> (usize, usize) {
        match self {
            Self::Vijfh => (slab_len, num_fields * slab_len),
            Self::Vijhf => (num_elem * slab_len, slab_len),
        }
    }
}

/// A place between two levels. A level of zero weight is never named, so that a NaN there does not spread.
/// The layout is that of `remap/target.cu`.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub(crate) struct Target<T> {
    pub low: u16,
    pub high: u16,
    pub high_weight: T,
}

impl<T: Scalar> Target<T> {
    pub const MAX_LEVELS: usize = u16::MAX as usize;

    /// No other target names one level with no weight.
    pub fn outside() -> Self {
        Self { low: 0, high: 0, high_weight: T::default() }
    }

    pub fn between(low: u16, high: u16, xi: f64) -> Self {
        let (low, high) = (if xi == 1.0 { high } else { low }, if xi == -1.0 { low } else { high });
        Self { low, high, high_weight: T::from_f64(if low == high { 0.5 } else { (1.0 + xi) / 2.0 }) }
    }

    /// Its levels with their weights, unless it is outside the column.
    pub fn levels(&self) -> Option<[(usize, f64); 2]> {
        let weight = self.high_weight.into();
        (self.low != self.high || weight != 0.0)
            .then(|| [(self.low.into(), 1.0 - weight), (self.high.into(), weight)])
    }
}

/// The sizes that go with a list of targets.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LevelCounts {
    /// In a field.
    pub num_levels: usize,
    /// In a column.
    pub num_targets: usize,
    /// The number of columns, if each has its own targets. They are then `[z][column]`.
    pub num_columns: Option<usize>,
}

impl LevelCounts {
    pub fn len(&self) -> usize {
        self.num_targets * self.num_columns.unwrap_or(1)
    }
}

/// The horizontal side of a remapping, in the caller's order.
pub(crate) struct Columns<T> {
    /// Negative for a point that has none.
    pub elems: Vec<i32>,
    /// `[point][axis][node]`.
    pub weights: Vec<T>,
}
