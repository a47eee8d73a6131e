//! Fetching the next tile's arrays while this one is computed.
//!
//! A tile is read and written in bursts, with arithmetic between them, so the processor's own prefetchers leave memory idle
//! for most of the time. Here each iteration of a loop is a *step*, which asks for a fixed count of cache lines. That count is
//! its *weight*. Steps overlap, so that together they just cover the arrays, and no loop has to count.

pub(super) const LINE_BYTES: usize = 64;

/// Where some arrays are taken to be, judging by their size.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    FirstLevel,
    SecondLevel,
    Beyond,
}

impl Reach {
    pub fn of(bytes: usize) -> Self {
        match bytes >> 10 {
            ..32 => Self::FirstLevel,
            32..1024 => Self::SecondLevel,
            _ => Self::Beyond,
        }
    }
}

/// The first and the end address of some memory, which need not be valid.
pub(super) type Stretch = [usize; 2];

#[inline]
pub(super) fn stretch<T>(start: *const T, len: usize) -> Stretch {
    [start.addr() / LINE_BYTES * LINE_BYTES, start.wrapping_add(len).addr()]
}

/// The cache lines that so many values fill.
#[inline(always)]
pub(super) const fn lines_in<T>(values: usize) -> usize {
    (values * size_of::<T>()).div_ceil(LINE_BYTES)
}

#[derive(Default)]
pub(super) struct Lookahead<'a> {
    cursor: Cursor,
    waiting: &'a [Stretch],
}

/// The two addresses are kept apart. Else the compiler copies them as one, which waits for every store before it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Cursor {
    address: usize,
    pace: Pace,
    /// 0 once there is no more.
    end: usize,
}

/// The bytes by which a step moves on, for each of its lines.
#[derive(Clone, Copy, Default)]
pub(super) struct Pace(usize);

impl Pace {
    /// For so many stretches with so many bytes in all. The end of each wastes a part of a step.
    #[inline]
    pub fn new(num_stretches: usize, bytes: usize, weight: usize) -> Self {
        Self((bytes + num_stretches * 2 * LINE_BYTES).div_ceil(weight.max(1)).min(LINE_BYTES))
    }
}

impl<'a> Lookahead<'a> {
    #[inline(always)]
    pub fn new(mut stretches: &'a [Stretch], pace: Pace) -> Self {
        let &[address, end] = stretches.split_off_first().unwrap_or(&[0; 2]);
        Self { cursor: Cursor { address, pace, end }, waiting: stretches }
    }

    #[inline(always)]
    pub fn stepper(&mut self) -> Stepper<'_, 'a> {
        Stepper { cursor: self.cursor, owner: self }
    }
}

/// What a loop keeps in registers.
pub(super) struct Stepper<'a, 'b> {
    cursor: Cursor,
    owner: &'a mut Lookahead<'b>,
}

impl Stepper<'_, '_> {
    #[inline(always)]
    pub fn step<const IS_NEAR: bool>(&mut self, weight: usize) {
        let (Cursor { address, pace, end }, mut line) = (&mut self.cursor, 0);
        if *end == 0 {
            return;
        }
        while line < weight {
            prefetch::<IS_NEAR>(*address + line * LINE_BYTES);
            line += 1;
        }
        *address += weight * pace.0;
        if *address >= *end {
            std::hint::cold_path();
            [*address, *end] = *self.owner.waiting.split_off_first().unwrap_or(&[0; 2]);
        }
    }
}

impl Drop for Stepper<'_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        (self.owner.cursor.address, self.owner.cursor.end) = (self.cursor.address, self.cursor.end);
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
