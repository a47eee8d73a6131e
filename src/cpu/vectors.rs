//! Work on whole arrays, entry by entry.

use super::threads::{Threads, moving};
use crate::spec::{Scalar, Value};

/// A dot product has at most so many partial sums, whatever the threads.
const MAX_PARTS: usize = 512;
const MIN_PART_LEN: usize = 4096;
/// Independent sums, which the compiler vectorizes.
const CHAINS: usize = 16;

pub(crate) fn copy<T: Value>(threads: Threads, input: &[T], output: &mut [T]) {
    // The C library bypasses the cache only for long stretches, so each thread gets one.
    let each = output.len().div_ceil(threads.0).max(1);
    threads.split_array((output, each), moving::<T>(2 * each), |parts, output| {
        output.copy_from_slice(&input[parts.start * each..][..output.len()]);
    });
}

/// Writes the pattern at the start of every `stride` values.
pub(crate) fn repeat<T: Value>(threads: Threads, pattern: &[T], stride: usize, output: &mut [T]) {
    threads.split_array((output, stride), moving::<T>(stride), |_, output| {
        output.chunks_mut(stride).for_each(|elem| elem[..pattern.len()].copy_from_slice(pattern));
    });
}

/// y = a x + b y, where x may be divided first. If b is 0, y is not read.
pub(crate) fn combine<T: Scalar>(
    threads: Threads,
    [a, b]: [T; 2],
    x: &[T],
    divisors: Option<&[T]>,
    y: &mut [T],
) {
    threads.split_array((y, 1), moving::<T>(3), |range, y| {
        let (pairs, reads) = (x[range.clone()].iter().zip(y), b != T::default());
        let write = |x: T, y: &mut T| *y = if reads { a * x + b * *y } else { a * x };
        match divisors {
            None => pairs.for_each(|(&x, y)| write(x, y)),
            Some(divisors) => pairs
                .zip(&divisors[range])
                .for_each(|((&x, y), &divisor)| write(T::from_f64(x.into() / divisor.into()), y)),
        }
    });
}

pub(crate) fn dot<T: Scalar>(threads: Threads, x: &[T], y: &[T]) -> f64 {
    let each = x.len().div_ceil(MAX_PARTS).max(MIN_PART_LEN);
    if x.len() <= each {
        return partial_dot(x, y);
    }
    let sums = &mut [0.0; MAX_PARTS][..x.len().div_ceil(each)];
    threads.split_array((sums, 1), moving::<T>(2 * each), |parts, sums| {
        let pairs = x.chunks(each).zip(y.chunks(each)).skip(parts.start);
        sums.iter_mut().zip(pairs).for_each(|(sum, (x, y))| *sum = partial_dot(x, y));
    });
    sums.iter().sum()
}

fn partial_dot<T: Scalar>(x: &[T], y: &[T]) -> f64 {
    let mut sums = [0.0; CHAINS];
    let mut add = |x: &[T], y: &[T]| {
        sums.iter_mut().zip(x.iter().zip(y)).for_each(|(sum, (&x, &y))| *sum += x.into() * y.into());
    };
    let ((xs, x_rest), (ys, y_rest)) = (x.as_chunks::<CHAINS>(), y.as_chunks::<CHAINS>());
    xs.iter().zip(ys).for_each(|(x, y)| add(x, y));
    add(x_rest, y_rest);
    sums.iter().sum()
}
