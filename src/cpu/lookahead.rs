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

#[derive(Default)]
pub(super) struct Lookahead<'a> {
    /// Zeros once there is no more.
    current: Stretch,
    waiting: &'a [Stretch],
    pace: Pace,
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
    #[inline]
    pub fn new(mut stretches: &'a [Stretch], pace: Pace) -> Self {
        Self { current: stretches.split_off_first().copied().unwrap_or_default(), waiting: stretches, pace }
    }

    #[inline(always)]
    pub fn stepper(&mut self) -> Stepper<'_, 'a> {
        Stepper { current: self.current, pace: self.pace.0, owner: self }
    }
}

/// What a loop keeps in registers.
pub(super) struct Stepper<'a, 'b> {
    current: Stretch,
    pace: usize,
    owner: &'a mut Lookahead<'b>,
}

impl Stepper<'_, '_> {
    #[inline(always)]
    pub fn step<const IS_NEAR: bool>(&mut self, weight: usize) {
        let ([address, end], mut line) = (self.current, 0);
        if end == 0 {
            return;
        }
        while line < weight {
            prefetch::<IS_NEAR>(address + line * LINE_BYTES);
            line += 1;
        }
        self.current[0] += weight * self.pace;
        if self.current[0] >= end {
            std::hint::cold_path();
            (self.current, self.owner.waiting) = match self.owner.waiting {
                [next, rest @ ..] => (*next, rest),
                none => ([0; 2], none),
            };
        }
    }
}

impl Drop for Stepper<'_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.owner.current = self.current;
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
