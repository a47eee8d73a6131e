//! The number that physics runs on.

use std::sync::Arc;

use bytemuck::TransparentWrapper;
use fearless_simd::{Level, dispatch};

use crate::cpu::contraction::{LANES, Lanes};
use crate::physics::{Inputs, Op, Operate, Physics, impl_number, integrate};
use crate::spec::Scalar;

/// A plain array, which the compiler vectorizes. The SIMD crate's own types need a token for every constant.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Pack<T>(pub Lanes<T>);

// SAFETY: it is transparent.
unsafe impl<T> TransparentWrapper<Lanes<T>> for Pack<T> {}

impl<T: Scalar> From<f64> for Pack<T> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self([T::from_f64(value); LANES])
    }
}

impl<T: Scalar> Operate for Pack<T> {
    /// For arithmetic, the detour through `f64` changes no bit, and the compiler drops it.
    #[inline(always)]
    fn operate(op: Op, [Self(mut result), Self(b), Self(c)]: [Self; 3]) -> Self {
        for lane in 0..LANES {
            result[lane] =
                T::from_f64(f64::operate(op, [result[lane].into(), b[lane].into(), c[lane].into()]));
        }
        Self(result)
    }
}

impl_number!([T: Scalar] Pack<T>);

type Integrand<T> = dyn Fn(Inputs<Pack<T>>, &mut [Pack<T>]) + Send + Sync;

/// Some physics as machine code for this processor. It is all that is compiled again for each type of physics.
#[derive(Clone)]
pub(crate) struct Compiled<T>(pub(super) Arc<Integrand<T>>);

impl<T: Scalar> Compiled<T> {
    pub fn new(physics: impl Physics, dim: usize) -> Self {
        let level = Level::new();
        Self(Arc::new(
            move |inputs, terms| dispatch!(level, _simd => _ = integrate(&physics, dim, inputs, terms)),
        ))
    }
}
