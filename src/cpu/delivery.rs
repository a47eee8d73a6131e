//! From a tile's buffer to the caller's output: adding to it, or writing it past the caches.
//!
//! A plain store first reads its cache line, which doubles the traffic of a large output. A streaming store does not, but it
//! only pays if it fills whole lines, which a kernel's own stores do not.

use super::lookahead::LINE_BYTES;
use super::simd::Lanes;

/// A smaller output may still be in the last level of the cache when the caller reads it.
const MIN_BYTES: usize = 16 << 20;

/// For so many values, in arrays that are apart.
pub(super) type Deliver<T> = unsafe fn(*const T, *mut T, usize);

pub(super) fn should_stream<T>(output: &[T]) -> bool {
    cfg!(target_arch = "x86_64") && size_of_val(output) > MIN_BYTES
}

pub(super) unsafe fn add<V: Lanes>(from: *const V::Scalar, to: *mut V::Scalar, len: usize) {
    // SAFETY: the caller vouches for the arrays.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let whole = len - len % V::LEN;
            for first in (0..whole).step_by(V::LEN) {
                (V::load(to.add(first)) + V::load(from.add(first))).store(to.add(first));
            }
            for index in whole..len {
                *to.add(index) += *from.add(index);
            }
        },
    );
}

/// The thread must call [`finish_streaming`] before the output is used again.
pub(super) unsafe fn stream<V: Lanes>(from: *const V::Scalar, to: *mut V::Scalar, len: usize) {
    // SAFETY: the caller vouches for the arrays, and the lines between the head and the tail are whole.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let line = LINE_BYTES / size_of::<V::Scalar>();
            let head = (to.addr().wrapping_neg() % LINE_BYTES / size_of::<V::Scalar>()).min(len);
            let tail = len - (len - head) % line;
            to.copy_from_nonoverlapping(from, head);
            for first in (head..tail).step_by(V::LEN) {
                store_streaming(V::load(from.add(first)), to.add(first));
            }
            to.add(tail).copy_from_nonoverlapping(from.add(tail), len - tail);
        },
    );
}

/// Orders the thread's streaming stores before all that follows.
pub(super) fn finish_streaming() {
    // SAFETY: every processor of the target has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
}

/// To a place that is aligned for the vector.
#[inline(always)]
unsafe fn store_streaming<V: Lanes>(vector: V, to: *mut V::Scalar) {
    // SAFETY: the caller vouches for the place, and a vector's type proves that the processor has its width.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{_mm_stream_pd, _mm256_stream_pd, _mm512_stream_pd};
            use std::mem::transmute_copy;
            match size_of::<V>() {
                64 => return _mm512_stream_pd(to.cast(), transmute_copy(&vector)),
                32 => return _mm256_stream_pd(to.cast(), transmute_copy(&vector)),
                16 => return _mm_stream_pd(to.cast(), transmute_copy(&vector)),
                _ => {}
            }
        }
        vector.store(to);
    }
}
