//! Numbers that carry their derivatives along x, y and z.

use std::array::from_fn;
use std::ops::{Add, Mul, Sub};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Jet {
    pub value: f64,
    pub slope: [f64; 3],
}

impl Jet {
    pub fn constant(value: f64) -> Self {
        Self { value, slope: [0.0; 3] }
    }

    pub fn coordinates(point: [f64; 3]) -> [Self; 3] {
        from_fn(|axis| Self { value: point[axis], slope: from_fn(|along| f64::from(along == axis)) })
    }
}

impl Add for Jet {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, slope: from_fn(|axis| self.slope[axis] + other.slope[axis]) }
    }
}

impl Sub for Jet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { value: self.value - other.value, slope: from_fn(|axis| self.slope[axis] - other.slope[axis]) }
    }
}

impl Mul for Jet {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let slope = (self * other.value + other * self.value).slope;
        Self { value: self.value * other.value, slope }
    }
}

impl Mul<f64> for Jet {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { value: self.value * factor, slope: self.slope.map(|slope| slope * factor) }
    }
}
