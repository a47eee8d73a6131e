//! The vector operations of a solver.

use basisjit::{Device, Scalar, Vectors};
use fastrand::Rng;

use super::problem::dot;
use crate::harness::{Suite, assert_close, assert_error, tests};
use crate::oracle::{fenced, narrow, random, tolerance};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing): they_follow_their_formulas, lengths_must_agree);
}

fn they_follow_their_formulas(device: &Device) {
    for len in [0, 1, 257, 5000 * device.gpu().map_or(2, |gpu| gpu.multiprocessors) + 3] {
        check::<f64>(device, len);
        check::<f32>(device, len);
    }
}

fn check<T: Scalar>(device: &Device, len: usize) {
    let (mut vectors, mut generator) = (Vectors::<T>::new(device).unwrap(), Rng::with_seed(1));
    let ([x, y], unset) = ([(); 2].map(|()| random(&mut generator, len)), vec![f64::NAN; len]);
    let upload = |values: &[f64]| device.upload(&narrow::<T>(values)).unwrap();
    let assert_gives = |actual: Vec<f64>, formula: fn(f64, f64) -> f64| {
        let expected: Vec<_> = x.iter().zip(&y).map(|(&x, &y)| formula(x, y)).collect();
        assert_close(&actual, &expected, tolerance(T::PRECISION));
    };
    let axpby = |b, old| {
        fenced(device, &x, old, |x, y| vectors.axpby(T::from_f64(2.0), x, T::from_f64(b), y).unwrap())
    };
    assert_gives(axpby(-3.0, &y), |x, y| 2.0 * x - 3.0 * y);
    assert_gives(axpby(0.0, &unset), |x, _| 2.0 * x);
    let divisors = upload(&y.iter().map(|y| y + 2.0).collect::<Vec<_>>());
    assert_gives(fenced(device, &x, &unset, |x, y| vectors.divide(x, &divisors, y).unwrap()), |x, y| {
        x / (y + 2.0)
    });
    assert_close(&[vectors.dot(&upload(&x), &upload(&y)).unwrap()], &[dot(&x, &y)], 1e-16 * len as f64);
}

fn lengths_must_agree(device: &Device) {
    let (mut vectors, [x, mut y, z]) =
        (Vectors::<f64>::new(device).unwrap(), [3, 3, 4].map(|len| device.zeros(len).unwrap()));
    assert_error(vectors.axpby(1.0, &z, 1.0, &mut y), &["3 values in y", "4 in x"]);
    assert_error(vectors.divide(&x, &z, &mut y), &["4 values in the divisors"]);
    assert_error(vectors.dot(&x, &z), &["4 values in y"]);
}
