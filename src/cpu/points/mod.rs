//! Arbitrary points on the host, in `f64`. Each SIMD lane takes a point, and a *batch* has points of one element.

mod batch;
mod functions;
mod maps;
mod metric;
mod set;
mod sums;

use super::simd::Vector;
pub(super) use maps::write;
pub(crate) use maps::{PointCall, PointKernel};
pub(crate) use metric::point_metric;
pub(crate) use set::PointSet;
pub(super) use set::from_base;

/// For one type of vector.
pub(super) struct Routines {
    lanes: usize,
    tabulate: functions::Tabulate,
    sums: fn(&functions::Functions) -> sums::Sums,
}

pub(super) const fn routines<V: Vector<Scalar = f64>>() -> Routines {
    Routines { lanes: V::LEN, tabulate: functions::tabulate::<V>, sums: sums::select::<V> }
}
