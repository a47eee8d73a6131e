//! Filling arrays, and comparing results.

use std::ops::Range;

use anyhow::{Result, ensure};
use basisjit::{Buffer, Device, Scalar, View};

/// A sample has this many stretches, spread from an array's start to its end.
const WINDOWS: usize = 64;
const WINDOW_LEN: usize = 4096;

/// Zeros can run faster than real data.
pub fn random<T: Scalar>(device: &Device, len: usize) -> Result<Buffer<T>> {
    random_in(device, -1.0..1.0, len)
}

/// A random stretch is repeated on the device.
pub fn random_in<T: Scalar>(
    device: &Device,
    Range { start, end }: Range<f64>,
    len: usize,
) -> Result<Buffer<T>> {
    const PRIME_PERIOD: usize = 262_139;
    let mut generator = fastrand::Rng::with_seed(1);
    let stretch: Vec<_> =
        (0..len.min(PRIME_PERIOD)).map(|_| T::from_f64(start + (end - start) * generator.f64())).collect();
    let (stretch, mut buffer) = (device.upload(&stretch)?, device.zeros(len)?);
    for start in (0..len).step_by(PRIME_PERIOD) {
        let count = PRIME_PERIOD.min(len - start);
        device.copy(stretch.slice(..count)?, buffer.slice_mut(start..start + count)?)?;
    }
    Ok(buffer)
}

pub fn sample<T: Scalar>(device: &Device, array: View<'_, T>) -> Result<Vec<T>> {
    if array.len() <= WINDOWS * WINDOW_LEN {
        return Ok(device.download(array)?);
    }
    let mut values = Vec::new();
    for start in (0..WINDOWS).map(|window| window * (array.len() - WINDOW_LEN) / (WINDOWS - 1)) {
        values.extend(device.download(array.slice(start..start + WINDOW_LEN)?)?);
    }
    Ok(values)
}

/// The tolerances, for `f64` and `f32`, are relative to the largest value.
pub fn check_agreement<T: Scalar>(expected: &[T], actual: &[T], tolerances: [f64; 2]) -> Result<()> {
    let largest = expected.iter().fold(1.0, |largest: f64, &value| largest.max(value.into().abs()));
    let tolerance = largest * tolerances[usize::from(size_of::<T>() < size_of::<f64>())];
    for (&expected, &actual) in expected.iter().zip(actual) {
        let (expected, actual): (f64, f64) = (expected.into(), actual.into());
        ensure!((expected - actual).abs() <= tolerance, "it gives {actual} in place of {expected}");
    }
    Ok(())
}
