//! The Rust types behind [`Precision`].

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Mul};

use super::Precision;

/// `f64` or `f32`.
pub trait Scalar:
    sealed::Sealed
    + bytemuck::Pod
    + Debug
    + Default
    + PartialEq
    + Send
    + Sync
    + Into<f64>
    + Add<Output = Self>
    + Mul<Output = Self>
    + AddAssign
{
    /// The name of this type in a spec.
    const PRECISION: Precision;

    /// Rounds to this type.
    fn from_f64(value: f64) -> Self;
}

impl Scalar for f64 {
    const PRECISION: Precision = Precision::F64;

    fn from_f64(value: f64) -> Self {
        value
    }
}

impl Scalar for f32 {
    const PRECISION: Precision = Precision::F32;

    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for f64 {}
    impl Sealed for f32 {}
}
