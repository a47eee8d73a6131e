//! Memory that is aligned for vectors. Each thread's scratch is kept from call to call, so that an apply does not allocate.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use super::lookahead::LINE_BYTES;
use crate::spec::Value;

thread_local! {
    static SPARE: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

/// Lends `len` values from the start of a cache line. They hold anything. Within the work, only a loan of none is free.
pub(super) fn with_scratch<T: Value, R>(len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
    // It is taken out, since the work may run a user's code.
    let mut words = SPARE.try_with(Cell::take).unwrap_or_default();
    let needed = if len == 0 { 0 } else { (len * size_of::<T>() + LINE_BYTES).div_ceil(size_of::<u64>()) };
    if words.len() < needed {
        words = vec![0; needed];
    }
    let start = words.as_ptr().align_offset(LINE_BYTES).min(words.len());
    let result = work(&mut bytemuck::cast_slice_mut(&mut words[start..])[..len]);
    _ = SPARE.try_with(|spare| spare.set(words));
    result
}

/// The distance between buffers of this length. It leaves room for a vector to pass the end. It is an odd number of cache
/// lines, so the same place in different buffers is in different sets of the cache.
pub(super) fn buffer_stride<T>(len: usize) -> usize {
    (((len * size_of::<T>()).div_ceil(LINE_BYTES) + 1) | 1) * LINE_BYTES / size_of::<T>()
}

/// Values from the start of a cache line.
pub(crate) struct Aligned<T> {
    values: Vec<T>,
    start: usize,
}

impl<T: Value> Aligned<T> {
    /// None if there is no room.
    pub fn zeros(len: usize) -> Option<Self> {
        let mut values: Vec<T> =
            bytemuck::allocation::try_zeroed_vec(len.checked_add(LINE_BYTES / size_of::<T>())?).ok()?;
        let start = values.as_ptr().addr().wrapping_neg() % LINE_BYTES / size_of::<T>();
        values.truncate(start + len);
        Some(Self { values, start })
    }

    pub fn copy_of(values: &[T]) -> Self {
        let mut copy = Self::zeros(values.len()).expect("there is room for a table");
        copy.copy_from_slice(values);
        copy
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.start..]
    }
}
