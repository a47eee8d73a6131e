//! The stable radix sort of `templates/grouping`, for items that are a key and an index.

use std::sync::Arc;

use super::function::{Function, arguments};
use super::memory::Address;
use super::stream::Stream;
use crate::codegen::{Helper, MAX_DIGIT_BITS};
use crate::error::Result;
use crate::spec::Precision;

pub(super) const ITEM_BYTES: usize = 8;

/// The `Digit` of `grouping/stretch.cu`.
#[repr(C)]
struct Digit {
    shift: u32,
    bits: u32,
}

/// The `Amount` of `grouping/stretch.cu`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Amount {
    /// Unless it is null, a count of descents. Without any, the kernels do nothing.
    pub descents: Address,
    /// Unless it is null, the number of items.
    pub len: Address,
    pub most: usize,
}

pub(super) struct Sorter {
    count: Arc<Function>,
    scan: Arc<Function>,
    scatter: Arc<Function>,
}

impl Sorter {
    pub fn new(stream: &Stream, precision: Precision) -> Result<Self> {
        let [count, scan, scatter] =
            stream.helpers([Helper::Count, Helper::Scan, Helper::Scatter], precision)?;
        Ok(Self { count, scan, scatter })
    }

    /// Of the counts that a sort needs.
    pub fn scratch_bytes(&self, stream: &Stream, num_items: usize) -> usize {
        ((self.scatter.grid_for(stream, num_items).blocks + 1) << MAX_DIGIT_BITS) * size_of::<i32>()
    }

    /// Sorts the first array, and gives the two with the sorted one first.
    ///
    /// # Safety
    /// The arrays have room for the most items, and are valid until the stream has run the kernels.
    pub unsafe fn sort(
        &self,
        stream: &Stream,
        amount: Amount,
        key_bits: u32,
        [mut from, mut to]: [Address; 2],
        counts: Address,
    ) -> Result<[Address; 2]> {
        let (blocks, passes) =
            (self.scatter.grid_for(stream, amount.most).blocks, key_bits.div_ceil(MAX_DIGIT_BITS));
        for pass in 0..passes {
            let bits = key_bits.div_ceil(passes);
            let digit = Digit { shift: pass * bits, bits };
            // SAFETY: these are the parameters of `count.cu` and `scatter.cu`.
            unsafe {
                self.count.launch(stream, blocks, arguments![amount, digit, from, counts])?;
                self.scan(stream, counts, 1 << bits, blocks)?;
                self.scatter.launch(stream, blocks, arguments![amount, digit, from, counts, to])?;
            }
            (from, to) = (to, from);
        }
        Ok([from, to])
    }

    /// # Safety
    /// `counts` has the rows, and then room for their totals.
    pub unsafe fn scan(&self, stream: &Stream, counts: Address, rows: usize, row_len: usize) -> Result<()> {
        // SAFETY: these are the parameters of `scan.cu`.
        unsafe { self.scan.launch(stream, rows, arguments![counts, row_len as i32]) }
    }
}
