//! The innermost loop of every family: a block of a matrix product, in registers.

use super::simd::Lanes;

/// For each of R rows and L lines, Σₖ entry(row, k) × line(k, line) over k < `len`, which is at least 1.
///
/// It is inlined, so a caller whose length is a constant gets it unrolled.
#[inline(always)]
pub(super) fn contract<V: Lanes, const R: usize, const L: usize>(
    len: usize,
    entry: impl Fn(usize, usize) -> V,
    line: impl Fn(usize, usize) -> V,
) -> [[V; L]; R] {
    let mut sums = [[V::zero(); L]; R];
    add_terms(&mut sums, true, inlined!(|row| entry(row, 0)), each_line(inlined!(|l| line(0, l))));
    for k in 1..len {
        add_terms(&mut sums, false, inlined!(|row| entry(row, k)), each_line(inlined!(|l| line(k, l))));
    }
    sums
}

/// One step of that, for a caller that has its own loop. The first ignores what the sums held.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "iterators take longer to compile, for each of many instances")]
pub(super) fn add_terms<V: Lanes, const R: usize, const L: usize>(
    sums: &mut [[V; L]; R],
    is_first: bool,
    entry: impl Fn(usize) -> V,
    values: [V; L],
) {
    for row in 0..R {
        let entry = entry(row);
        for l in 0..L {
            sums[row][l] =
                if is_first { entry * values[l] } else { entry.times_plus(values[l], sums[row][l]) };
        }
    }
}

/// As `std::array::from_fn`, but inlined.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
pub(super) fn each_line<V: Lanes, const L: usize>(value: impl Fn(usize) -> V) -> [V; L] {
    let mut values = [V::zero(); L];
    for l in 0..L {
        values[l] = value(l);
    }
    values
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
