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
pub(super) trait Lanes: Copy + Add<Output = Self> + Mul<Output = Self> {
    type Scalar: Scalar;
    const LEN: usize = size_of::<Self>() / size_of::<Self::Scalar>();
    const REGISTERS: usize = if size_of::<Self>() == 64 || cfg!(target_arch = "aarch64") { 32 } else { 16 };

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

pub(super) trait Vector:
    Lanes + Halves + Sub<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    /// Whether the processors in use have these as their widest. Only then is it worth compiling every special case.
    const IS_COMMON: bool = size_of::<Self>() > 16 || cfg!(target_arch = "aarch64");

    /// 0 where the weight is, even in place of a NaN.
    fn unless_zero(self, weight: Self) -> Self;
    fn sum_of_lanes(self) -> Self::Scalar;
}

/// The steps of a transposition.
pub(super) trait Halves: Lanes {
    unsafe fn load_halves(from: [*const Self::Scalar; 2]) -> Self;
    /// Within each half: lanes of the two in turn, from the start and from the middle.
    fn interleave_halves(self, other: Self) -> [Self; 2];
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
            fn unless_zero(self, weight: Self) -> Self {
                weight.simd_eq(0.0).select(Self::zero(), self)
            }

            #[inline(always)]
            fn sum_of_lanes(self) -> $scalar {
                self.reduce_sum()
            }
        }
    };
}

cfg_select! {
    target_arch = "x86_64" => {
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
        any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")) => {
            // SAFETY: every processor of the target has it.
            unsafe { Baseline::assume_supported() }
        }
        _ => Baseline::new(),
    }
}

pub(super) type Narrow64 = f64x2<Baseline>;
pub(super) type Narrow32 = f32x4<Baseline>;

macro_rules! impl_narrow {
    ($vector:ty, $scalar:ty, $half:literal) => {
        impl_vector!($vector, $scalar, baseline());

        impl Halves for $vector {
            #[inline(always)]
            unsafe fn load_halves(from: [*const $scalar; 2]) -> Self {
                // SAFETY: the caller vouches for the halves, and two make a vector.
                unsafe { Self::load(from.map(|half| *half.cast::<[$scalar; $half]>()).as_ptr().cast()) }
            }

            #[inline(always)]
            fn interleave_halves(self, other: Self) -> [Self; 2] {
                let (firsts, seconds) = self.deinterleave(other);
                let order = |lane: usize| lane % 2 * $half + lane / 2;
                [firsts, seconds].map(|lanes| Self::from_fn(baseline(), |lane| lanes[order(lane)]))
            }
        }
    };
}
impl_narrow!(Narrow64, f64, 1);
impl_narrow!(Narrow32, f32, 2);

#[cfg(target_arch = "x86_64")]
pub(super) mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use fearless_simd::{Avx2, Avx512, f32x8, f32x16, f64x4, f64x8};

    use super::{Halves, Lanes, Select, Simd, SimdBase, SimdFloat, Vector};

    pub type Wide64 = f64x4<Avx2>;
    pub type Wide32 = f32x8<Avx2>;
    pub type Widest64 = f64x8<Avx512>;
    pub type Widest32 = f32x16<Avx512>;

    /// The halves of either scalar move as those of `f64`.
    macro_rules! impl_wide {
        ($vector:ty, $scalar:ty, $token:ty, $load:ident, |$a:ident, $b:ident| $interleaved:expr) => {
            // SAFETY: see the module's comment.
            impl_vector!($vector, $scalar, unsafe { <$token>::assume_supported() });

            #[allow(clippy::missing_transmute_annotations)]
            impl Halves for $vector {
                #[inline(always)]
                unsafe fn load_halves([low, high]: [*const $scalar; 2]) -> Self {
                    // SAFETY: the caller vouches for the halves, and the sizes are the same.
                    unsafe { transmute($load(low.cast(), high.cast())) }
                }

                #[inline(always)]
                fn interleave_halves(self, other: Self) -> [Self; 2] {
                    let ($a, $b) = (self.into(), other.into());
                    // SAFETY: the vectors prove that the processor has their instructions.
                    unsafe { transmute($interleaved) }
                }
            }
        };
    }

    impl_wide!(Wide64, f64, Avx2, load_256, |a, b| [_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)]);
    impl_wide!(Wide32, f32, Avx2, load_256, |a, b| [_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)]);
    impl_wide!(Widest64, f64, Avx512, load_512, |a, b| [
        _mm512_permutex2var_pd(a, _mm512_setr_epi64(0, 8, 1, 9, 4, 12, 5, 13), b),
        _mm512_permutex2var_pd(a, _mm512_setr_epi64(2, 10, 3, 11, 6, 14, 7, 15), b),
    ]);
    impl_wide!(Widest32, f32, Avx512, load_512, |a, b| {
        let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 8, 24, 9, 25, 10, 26, 11, 27);
        let high = _mm512_add_epi32(low, _mm512_set1_epi32(4));
        [_mm512_permutex2var_ps(a, low, b), _mm512_permutex2var_ps(a, high, b)]
    });

    #[inline]
    #[target_feature(enable = "avx")]
    unsafe fn load_256(low: *const f64, high: *const f64) -> __m256d {
        // SAFETY: the caller vouches for the halves.
        unsafe { _mm256_loadu2_m128d(high, low) }
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn load_512(low: *const f64, high: *const f64) -> __m512d {
        // SAFETY: the caller vouches for the halves.
        unsafe { _mm512_insertf64x4(_mm512_castpd256_pd512(_mm256_loadu_pd(low)), _mm256_loadu_pd(high), 1) }
    }
}
