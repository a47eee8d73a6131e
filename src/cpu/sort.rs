//! Sorting by a small number.

/// It is stable, and takes a pass for each 11 bits in which the keys differ.
pub(super) fn sort_by_key<I: Copy>(items: &mut Vec<I>, key: impl Fn(&I) -> u32) {
    const DIGIT_BITS: u32 = 11;
    const FEW: usize = 256;
    if items.len() < FEW || items.is_sorted_by_key(&key) {
        return items.sort_by_key(key);
    }
    let bits = items.iter().fold(0, |bits, item| bits | key(item)).ilog2() + 1;
    let (passes, mut spare) = (bits.div_ceil(DIGIT_BITS), items.clone());
    let width = bits.div_ceil(passes);
    for shift in (0..passes).map(|pass| pass * width) {
        let (digit, mut starts) =
            (|item: &I| (key(item) >> shift) as usize % (1 << width), vec![0; (1 << width) + 1]);
        items.iter().for_each(|item| starts[digit(item) + 1] += 1_u32);
        (1..starts.len()).for_each(|value| starts[value] += starts[value - 1]);
        for item in items.iter() {
            let start = &mut starts[digit(item)];
            spare[*start as usize] = *item;
            *start += 1;
        }
        std::mem::swap(items, &mut spare);
    }
}
