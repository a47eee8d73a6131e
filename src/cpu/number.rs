//! Vectors as [`Number`](crate::Number)s, for the formulas that the CPU shares with the GPU.

use super::simd::Vector;
use crate::physics::{Op, Operate, impl_number};
use crate::spec::Scalar;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Numeric<V>(pub V);

impl<V: Vector> From<f64> for Numeric<V> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self(V::splat(V::Scalar::from_f64(value)))
    }
}

impl<V: Vector> Operate for Numeric<V> {
    #[inline(always)]
    fn operate(op: Op, [Self(a), Self(b), _]: [Self; 3]) -> Self {
        Self(match op {
            Op::Add => a + b,
            Op::Sub => a - b,
            Op::Mul => a * b,
            Op::Div => a / b,
            Op::Neg => -a,
            Op::NormalRecip => Self::from(1.0).0 / a,
            _ => unreachable!("geometry and polynomials need only arithmetic"),
        })
    }

    #[inline(always)]
    fn add_product(Self(sum): Self, Self(a): Self, Self(b): Self) -> Self {
        Self(a.times_plus(b, sum))
    }

    #[inline(always)]
    fn subtract_product(Self(sum): Self, Self(a): Self, Self(b): Self) -> Self {
        Self((-a).times_plus(b, sum))
    }
}

impl_number!([V: Vector] Numeric<V>);
