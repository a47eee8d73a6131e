//! The vectors that kernels are generic over.
//!
//! `fearless_simd` wants a token with every constant, which the shared [`Number`](crate::Number) code cannot pass. So these
//! types make their own. That is sound because only an [`Engine`](super::engine::Engine) names them, and none is handed out
//! that the processor lacks.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::{Select, Simd, SimdBase, SimdFloat, f32x4, f64x2};

use crate::spec::Scalar;

pub(super) const MAX_LANES: usize = 16;

/// All that a matrix product needs.
pub(super) trait Lanes: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    type Scalar: Scalar;
    const LEN: usize = size_of::<Self>() / size_of::<Self::Scalar>();
    const REGISTERS: usize = if size_of::<Self>() == 64 || cfg!(target_arch = "aarch64") { 32 } else { 16 };
    /// Whether the processors in use have these as their widest. Only then is it worth compiling every special case.
    const IS_COMMON: bool = size_of::<Self>() > 16 || (cfg!(target_arch = "aarch64") && Self::LEN > 1);

    /// Compiles the work, and all that is inlined in it, for these vectors.
    fn vectorize<R>(work: impl FnOnce() -> R) -> R;
    fn splat(value: Self::Scalar) -> Self;
    /// self × factor + sum, with one rounding if the processor can.
    fn times_plus(self, factor: Self, sum: Self) -> Self;

    #[inline(always)]
    fn zero() -> Self {
        Self::splat(Self::Scalar::default())
    }

    #[inline(always)]
    unsafe fn load(from: *const Self::Scalar) -> Self {
        // SAFETY: the caller vouches for the lanes, and all of their bits are valid.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut Self::Scalar) {
        // SAFETY: the caller vouches for the lanes.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }
}

/// What formulas need besides.
pub(super) trait Vector: Lanes + Div<Output = Self> + Neg<Output = Self> {
    fn sum_of_lanes(self) -> Self::Scalar;
    /// 0 where the weight is, even in place of a NaN.
    fn unless_zero(self, weight: Self) -> Self;
}

/// For the start of a routine with more vectors than registers. Without it the compiler spills them to a stack that is only
/// aligned to 16 bytes, where most straddle two cache lines.
#[inline(always)]
pub(super) fn align_stack() {
    #[repr(align(64))]
    struct Line(#[expect(dead_code)] u8);
    std::hint::black_box(&std::mem::MaybeUninit::<Line>::uninit());
}

/// For rows that are shorter than any vector.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct OneLane<T>(T);

impl<T: Scalar> Lanes for OneLane<T> {
    type Scalar = T;

    fn vectorize<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    fn splat(value: T) -> Self {
        Self(value)
    }

    fn times_plus(self, factor: Self, sum: Self) -> Self {
        self * factor + sum
    }
}

impl<T: Scalar> Sub for OneLane<T> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(T::from_f64(self.0.into() - other.0.into()))
    }
}

impl<T: Scalar> Add for OneLane<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl<T: Scalar> Mul for OneLane<T> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0)
    }
}

macro_rules! impl_vector {
    ($vector:ty, $scalar:ty, $token:expr) => {
        impl Lanes for $vector {
            type Scalar = $scalar;

            #[inline(always)]
            fn vectorize<R>(work: impl FnOnce() -> R) -> R {
                $token.vectorize(work)
            }

            #[inline(always)]
            fn splat(value: $scalar) -> Self {
                SimdBase::splat($token, value)
            }

            #[inline(always)]
            fn times_plus(self, factor: Self, sum: Self) -> Self {
                self.mul_add(factor, sum)
            }
        }

        impl Vector for $vector {
            #[inline(always)]
            fn sum_of_lanes(self) -> $scalar {
                self.reduce_sum()
            }

            #[inline(always)]
            fn unless_zero(self, weight: Self) -> Self {
                weight.simd_eq(0.0).select(Self::zero(), self)
            }
        }
    };
}

cfg_select! {
    target_feature = "sse2" => {
        use fearless_simd::Sse2 as Baseline;
    }
    all(target_arch = "aarch64", target_feature = "neon") => {
        use fearless_simd::Neon as Baseline;
    }
    _ => {
        use fearless_simd::Fallback as Baseline;
    }
}

#[inline(always)]
fn baseline() -> Baseline {
    cfg_select! {
        any(target_feature = "sse2", all(target_arch = "aarch64", target_feature = "neon")) => {
            // SAFETY: every processor of the target has it.
            unsafe { Baseline::assume_supported() }
        }
        _ => Baseline::new(),
    }
}

pub(super) type Narrow64 = f64x2<Baseline>;
pub(super) type Narrow32 = f32x4<Baseline>;

impl_vector!(Narrow64, f64, baseline());
impl_vector!(Narrow32, f32, baseline());

#[cfg(target_arch = "x86_64")]
pub(super) mod x86 {
    use fearless_simd::{Avx2, Avx512, f32x8, f32x16, f64x4, f64x8};

    use super::{Lanes, Select, Simd, SimdBase, SimdFloat, Vector};

    macro_rules! wide {
        ($name:ident, $vector:ident, $scalar:ty, $token:ty) => {
            pub type $name = $vector<$token>;
            // SAFETY: see the module's comment.
            impl_vector!($name, $scalar, unsafe { <$token>::assume_supported() });
        };
    }

    wide!(Wide64, f64x4, f64, Avx2);
    wide!(Wide32, f32x8, f32, Avx2);
    wide!(Widest64, f64x8, f64, Avx512);
    wide!(Widest32, f32x16, f32, Avx512);
}
