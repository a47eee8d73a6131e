//! Sorting by a small number.

use super::threads::{Shared, Threads, moving};

const DIGIT_BITS: u32 = 11;
const FEW: usize = 256;
/// Of a thread's part, which has counts of its own.
const MIN_PART_ITEMS: usize = 1 << 14;

/// It is stable, and takes a pass for each 11 bits of the keys, which are at most `most`.
pub(super) fn sort_by_key<I: Copy + Send + Sync>(
    threads: Threads,
    items: &mut Vec<I>,
    most: u32,
    key: impl Fn(&I) -> u32 + Sync,
) {
    if items.len() < FEW || items.is_sorted_by_key(&key) {
        return items.sort_by_key(key);
    }
    let (len, bits) = (items.len(), most.ilog2() + 1);
    let (passes, mut spare) = (bits.div_ceil(DIGIT_BITS), Vec::with_capacity(len));
    let (width, part_len) = (bits.div_ceil(passes), len.div_ceil(threads.0).max(MIN_PART_ITEMS));
    let (num_digits, nanos) = (1 << width, moving::<I>(8 * part_len.min(len)));
    for shift in (0..passes).map(|pass| pass * width) {
        let digit = |item: &I| (key(item) >> shift) as usize % num_digits;
        let part = |index: usize| &items[index * part_len..len.min((index + 1) * part_len)];
        // `[part][digit]`.
        let mut starts = vec![0; len.div_ceil(part_len) * num_digits];
        threads.split_array((&mut starts, num_digits), nanos, |parts, counts| {
            for (index, counts) in parts.zip(counts.chunks_mut(num_digits)) {
                part(index).iter().for_each(|item| counts[digit(item)] += 1);
            }
        });
        let mut total = 0;
        for digit in 0..num_digits {
            for start in starts[digit..].iter_mut().step_by(num_digits) {
                total += std::mem::replace(start, total);
            }
        }
        spare.clear();
        let sorted = Shared::new(spare.spare_capacity_mut());
        threads.split_array((&mut starts, num_digits), nanos, |parts, starts| {
            for (index, starts) in parts.zip(starts.chunks_mut(num_digits)) {
                for item in part(index) {
                    let start = &mut starts[digit(item)];
                    // SAFETY: each item has a place of its own.
                    unsafe { sorted.at(*start) }.write(*item);
                    *start += 1;
                }
            }
        });
        // SAFETY: each of those places has been written.
        unsafe { spare.set_len(len) };
        std::mem::swap(items, &mut spare);
    }
}
