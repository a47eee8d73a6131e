//! The Rust types that arrays hold.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Mul};

use super::Precision;

/// What an array can hold: a [`Scalar`] or an [`Integer`].
pub trait Value: sealed::Sealed + bytemuck::Pod + Debug + Default + PartialEq + Send + Sync {}

/// `i32` or `i64`, for the numbers of elements, points and levels.
pub trait Integer: Value + Into<i64> {}

/// `f64` or `f32`.
pub trait Scalar: Value + Into<f64> + Add<Output = Self> + Mul<Output = Self> + AddAssign {
    /// The name of this type in a spec.
    const PRECISION: Precision;

    /// Rounds to this type.
    fn from_f64(value: f64) -> Self;
}

impl Scalar for f64 {
    const PRECISION: Precision = Precision::F64;

    #[inline]
    fn from_f64(value: f64) -> Self {
        value
    }
}

impl Scalar for f32 {
    const PRECISION: Precision = Precision::F32;

    #[inline]
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Integer for i32 {}
impl Integer for i64 {}
impl<T: sealed::Sealed + bytemuck::Pod + Debug + Default + PartialEq + Send + Sync> Value for T {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for f64 {}
    impl Sealed for f32 {}
    impl Sealed for i32 {}
    impl Sealed for i64 {}
}
