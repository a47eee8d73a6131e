//! The innermost loop of every family: a block of a matrix product, in registers.

use super::simd::Lanes;

/// For each of R rows and L lines, Σₖ entry(row, k) × line(k, line) over k < `len`, which is at least 1.
///
/// It is inlined, so a caller whose length is a constant gets it unrolled.
#[inline(always)]
pub(super) fn contract<V: Lanes, const R: usize, const L: usize>(
    len: usize,
    entry: impl Fn(usize, usize) -> V + Copy,
    line: impl Fn(usize, usize) -> V + Copy,
) -> [[V; L]; R] {
    let mut sums = [[V::zero(); L]; R];
    add_terms::<V, R, L, true>(&mut sums, 0..1, entry, line);
    add_terms::<V, R, L, false>(&mut sums, 1..len, entry, line);
    sums
}

/// The same over these k, added to the sums unless they are the first.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "iterators take longer to compile, for each of many instances")]
pub(super) fn add_terms<V: Lanes, const R: usize, const L: usize, const IS_FIRST: bool>(
    sums: &mut [[V; L]; R],
    terms: std::ops::Range<usize>,
    entry: impl Fn(usize, usize) -> V,
    line: impl Fn(usize, usize) -> V,
) {
    for k in terms {
        let mut values = [V::zero(); L];
        for l in 0..L {
            values[l] = line(k, l);
        }
        for row in 0..R {
            let entry = entry(row, k);
            for l in 0..L {
                sums[row][l] =
                    if IS_FIRST { entry * values[l] } else { entry.times_plus(values[l], sums[row][l]) };
            }
        }
    }
}

/// A closure that is always inlined. Any other would be compiled without the vectors' instructions.
macro_rules! inlined {
    ($($closure:tt)*) => {
        std::convert::identity(#[inline(always)] $($closure)*)
    };
}
pub(super) use inlined;

/// Evaluates the body with a value from the list as the constant that is named, or else the fallback.
macro_rules! with_const {
    ($value:expr, $name:ident in [$($choice:literal),+] => $body:expr, else $fallback:expr) => {
        match $value {
            $($choice => {
                const $name: usize = $choice;
                $body
            })+
            _ => $fallback,
        }
    };
}
pub(super) use with_const;
