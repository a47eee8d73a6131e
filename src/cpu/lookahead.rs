//! Fetching the next tile's arrays while this one is computed.
//!
//! A tile is read and written in bursts, with arithmetic between them, so the processor's own prefetchers leave memory idle
//! for most of the time. Here each loop asks for a few cache lines in every iteration.

pub(super) const LINE_BYTES: usize = 64;
/// Arrays up to this size are taken to be in the core's own cache.
const CACHED_BYTES: usize = 1 << 20;

/// So many fit the first level of the cache.
const NEAR_LINES: usize = 512;

/// The first and the end address of some memory, which need not be valid.
pub(super) type Stretch = [usize; 2];

#[derive(Default)]
pub(super) struct Lookahead<'a> {
    cursor: Cursor,
    waiting: &'a [Stretch],
}

/// What a loop keeps in registers.
#[derive(Clone, Copy, Default)]
struct Cursor {
    address: usize,
    end: usize,
    lines_per_step: usize,
    is_near: bool,
}

pub(super) fn stretch<T>(start: *const T, len: usize) -> Stretch {
    [start.addr() / LINE_BYTES * LINE_BYTES, start.wrapping_add(len).addr()]
}

impl<'a> Lookahead<'a> {
    /// Whether it pays for a call that touches so many bytes.
    pub fn is_needed(bytes: usize) -> bool {
        bytes > CACHED_BYTES
    }

    /// Spreads the stretches over so many steps.
    #[inline]
    pub fn new(stretches: &'a [Stretch], steps: usize) -> Self {
        let lines: usize =
            stretches.iter().map(|[first, end]| (end - first).div_ceil(LINE_BYTES).max(1)).sum();
        Self {
            cursor: Cursor {
                is_near: lines <= NEAR_LINES,
                lines_per_step: lines.div_ceil(steps.max(1)),
                ..Cursor::default()
            },
            waiting: stretches,
        }
    }

    #[inline(always)]
    pub fn stepper(&mut self) -> Stepper<'_, 'a> {
        Stepper { cursor: self.cursor, owner: self }
    }
}

pub(super) struct Stepper<'a, 'b> {
    cursor: Cursor,
    owner: &'a mut Lookahead<'b>,
}

impl Stepper<'_, '_> {
    #[inline(always)]
    pub fn step(&mut self) {
        let cursor = &mut self.cursor;
        for _ in 0..cursor.lines_per_step {
            if cursor.address >= cursor.end {
                std::hint::cold_path();
                let Some(&[first, end]) = self.owner.waiting.split_off_first() else {
                    return cursor.lines_per_step = 0;
                };
                (cursor.address, cursor.end) = (first, end);
            }
            if cursor.is_near {
                prefetch::<true>(cursor.address)
            } else {
                prefetch::<false>(cursor.address)
            }
            cursor.address += LINE_BYTES;
        }
    }
}

impl Drop for Stepper<'_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.owner.cursor = self.cursor;
    }
}

/// Into the first level of the cache if it IS_NEAR, else the second.
#[inline(always)]
pub(super) fn prefetch<const IS_NEAR: bool>(address: usize) {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
            let place = std::ptr::without_provenance(address);
            // SAFETY: any address will do.
            unsafe { if IS_NEAR { _mm_prefetch(place, _MM_HINT_T0) } else { _mm_prefetch(place, _MM_HINT_T1) } }
        }
        _ => _ = address,
    }
}
