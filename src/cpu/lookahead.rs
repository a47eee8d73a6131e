//! Fetching the next tile's arrays while this one is computed.
//!
//! A tile is read and written in bursts, with arithmetic between them, so the processor's own prefetchers leave memory idle
//! for most of the time. Here each loop asks for a few cache lines in every iteration.

const LINE_BYTES: usize = 64;
const MAX_STRETCHES: usize = 4;
/// Arrays up to this size are taken to be in the core's own cache.
const CACHED_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
pub(super) struct Lookahead {
    cursor: Cursor,
    waiting: Waiting,
}

/// What a loop keeps in registers.
#[derive(Clone, Copy, Default)]
struct Cursor {
    address: usize,
    end: usize,
    bytes_per_step: usize,
}

#[derive(Clone, Copy, Default)]
struct Waiting {
    /// Their first and end addresses. The last comes first.
    stretches: [(usize, usize); MAX_STRETCHES],
    len: usize,
}

impl Lookahead {
    /// Whether it pays for a call that touches so many bytes.
    pub fn is_needed(bytes: usize) -> bool {
        bytes > CACHED_BYTES
    }

    /// Spreads these stretches, which need not be valid, over so many steps.
    pub fn new<T>(stretches: impl IntoIterator<Item = (*const T, usize)>, steps: usize) -> Self {
        let (mut waiting, mut lines) = (Waiting::default(), 0);
        for (start, len) in stretches.into_iter().filter(|&(_, len)| len > 0).take(MAX_STRETCHES) {
            let (first, end) = (start.addr() / LINE_BYTES * LINE_BYTES, start.wrapping_add(len).addr());
            waiting.stretches[waiting.len] = (first, end);
            (waiting.len, lines) = (waiting.len + 1, lines + (end - first).div_ceil(LINE_BYTES));
        }
        waiting.stretches[..waiting.len].reverse();
        let bytes_per_step = lines.div_ceil(steps.max(1)) * LINE_BYTES;
        Self { cursor: Cursor { address: 0, end: 0, bytes_per_step }, waiting }
    }

    #[inline(always)]
    pub fn stepper(&mut self) -> Stepper<'_> {
        Stepper { cursor: self.cursor, owner: self }
    }
}

pub(super) struct Stepper<'a> {
    cursor: Cursor,
    owner: &'a mut Lookahead,
}

impl Stepper<'_> {
    #[inline(always)]
    pub fn step(&mut self) {
        let (cursor, waiting) = (&mut self.cursor, &mut self.owner.waiting);
        if cursor.bytes_per_step == 0 {
            return;
        }
        if cursor.address >= cursor.end {
            std::hint::cold_path();
            let Some(last) = waiting.len.checked_sub(1) else { return cursor.bytes_per_step = 0 };
            ((cursor.address, cursor.end), waiting.len) = (waiting.stretches[last % MAX_STRETCHES], last);
        }
        let stop = cursor.address + cursor.bytes_per_step;
        while cursor.address < stop {
            prefetch(cursor.address);
            cursor.address += LINE_BYTES;
        }
    }
}

impl Drop for Stepper<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.owner.cursor = self.cursor;
    }
}

/// Into the second level.
#[inline(always)]
pub(super) fn prefetch(address: usize) {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            // SAFETY: any address will do.
            unsafe { _mm_prefetch(std::ptr::without_provenance(address), _MM_HINT_T1) }
        }
        target_arch = "aarch64" => {
            // SAFETY: any address will do.
            unsafe { std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) }
        }
        _ => _ = address,
    }
}
