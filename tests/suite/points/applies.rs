//! Every map to points equals its matrix, however the points are spread.

use basisjit::{Device, Direction, Layout, PointEval, PointWeights, Points, PointsSpec, Precision, Update};
use fastrand::Rng;

use super::oracle::{Case, EVALS, grouped, shuffled};
use crate::harness::{Suite, tests};
use crate::oracle::{evaluate, random, shape, standard_basis};
use crate::specs::points_spec;

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing):
        every_mode, random_cases, large_orders, many_components, lopsided_sets, empty_sets, scattered_results,
        transposes_repeat_their_bits,
    );
    tests!(suite.on_devices(RealGpu): sets_that_fill_the_gpu, offsets_pass_32_bits);
}

const DIRECTIONS: [Direction; 2] = [Direction::Forward, Direction::Transpose];

fn ragged(num_elem: usize, most: usize, seed: u64) -> Vec<usize> {
    let mut generator = Rng::with_seed(seed);
    (0..num_elem).map(|_| generator.usize(..=most)).collect()
}

fn check(device: &Device, spec: PointsSpec, counts: &[usize], arrange: fn(&[usize]) -> Vec<i32>) {
    Case { spec, num_elem: counts.len(), elements: arrange(counts) }.check(device);
}

/// The other choices rotate, so that each meets every evaluation without their full product.
fn every_mode(device: &Device) {
    let modes = EVALS.into_iter().flat_map(|eval| {
        DIRECTIONS.into_iter().flat_map(move |direction| [2, 5].map(|p| (eval, direction, p)))
    });
    for (turn, (eval, direction, p)) in modes.enumerate() {
        let given = if eval.has_grad() { PointWeights::Lagrange } else { PointWeights::Given };
        let spec = PointsSpec {
            weights: [given, PointWeights::Lagrange, PointWeights::Tables { q: p + turn % 2 }][turn % 3],
            update: [Update::Overwrite, Update::Add][turn % 5 / 3],
            precision: [Precision::F64, Precision::F32][turn % 7 / 5],
            layout: [Layout::CompMajor, Layout::ElemMajor][turn / 4 % 2],
            ..points_spec([3, 2, 3, 1, 3][turn % 5], p, 1 + turn % 3, eval, direction)
        };
        check(device, spec, &ragged(40, 3, 1), shuffled);
        check(device, spec, &ragged(5, 150, 2), grouped);
    }
}

fn random_cases(device: &Device) {
    let cases = crate::harness::num_cases() / 4;
    let mut generator = Rng::with_seed(5 + device.name().len() as u64);
    for _ in 0..cases {
        let (dim, eval) = (generator.usize(1..=3), EVALS[generator.usize(..6)]);
        let is_large = generator.usize(..5) == 0;
        let p = generator.usize(1..=if is_large { [32, 32, 20] } else { [32, 12, 8] }[dim - 1]);
        let weights = [
            PointWeights::Lagrange,
            PointWeights::Lagrange,
            PointWeights::Tables { q: (p + 1).min([32, 32, 20][dim - 1]) },
            PointWeights::Given,
        ];
        let spec = PointsSpec {
            weights: weights[generator.usize(..4 - usize::from(eval.has_grad()))],
            update: [Update::Overwrite, Update::Add][generator.usize(..2)],
            precision: [Precision::F64, Precision::F32][generator.usize(..2)],
            layout: [Layout::CompMajor, Layout::ElemMajor][generator.usize(..2)],
            ..points_spec(dim, p, generator.usize(1..=5), eval, DIRECTIONS[generator.usize(..2)])
        };
        // A constant's derivative is zero, and a fitted one only to rounding.
        let spec = if p == 1 && eval.has_grad() {
            PointsSpec { weights: PointWeights::Lagrange, ..spec }
        } else {
            spec
        };
        let most = [1, 4, 20, 200][generator.usize(..4)];
        let counts = ragged(
            generator.usize(1..=(if is_large { 100 } else { 1200 } / (most + 4)).max(2)),
            most,
            generator.u64(..),
        );
        check(device, spec, &counts, [grouped, shuffled][generator.usize(..2)]);
    }
}

/// libCEED does not compile from 3D P = 13 on. On sm_75, P = 20 does not fit shared memory.
fn large_orders(device: &Device) {
    for (dim, p, eval, precision) in [
        (3, 13, PointEval::Interp, Precision::F64),
        (3, 20, PointEval::InterpGrad, Precision::F64),
        (2, 32, PointEval::Grad, Precision::F32),
    ] {
        for direction in DIRECTIONS {
            check(
                device,
                PointsSpec { precision, ..points_spec(dim, p, 1, eval, direction) },
                &[3, 0, 37],
                shuffled,
            );
        }
    }
}

fn many_components(device: &Device) {
    for (p, num_comp) in [(2, 1021), (5, 11)] {
        for direction in DIRECTIONS {
            check(device, points_spec(2, p, num_comp, PointEval::Grad, direction), &[2, 0, 40], shuffled);
        }
    }
}

fn lopsided_sets(device: &Device) {
    let mut mostly_empty = vec![0; 3000];
    (mostly_empty[1], mostly_empty[700], mostly_empty[701], mostly_empty[2998]) = (1, 300, 2, 65);
    for counts in [&[0, 1, 5000][..], &[9000, 1, 1, 3000, 4000], &mostly_empty] {
        for direction in DIRECTIONS {
            check(device, points_spec(2, 3, 2, PointEval::Interp, direction), counts, shuffled);
            check(
                device,
                PointsSpec { update: Update::Add, ..points_spec(3, 5, 1, PointEval::Interp, direction) },
                counts,
                grouped,
            );
        }
    }
}

fn empty_sets(device: &Device) {
    for counts in [&[][..], &[0; 70]] {
        for direction in DIRECTIONS {
            for arrange in [grouped, shuffled] {
                check(device, points_spec(2, 3, 2, PointEval::Interp, direction), counts, arrange);
            }
        }
    }
}

/// Past 8 MB, results reach shuffled points by way of scratch memory.
fn scattered_results(device: &Device) {
    for (update, arrange) in [
        (Update::Overwrite, shuffled as fn(&[usize]) -> _),
        (Update::Add, shuffled),
        (Update::Overwrite, grouped),
    ] {
        let spec = PointsSpec { update, ..points_spec(1, 2, 64, PointEval::InterpGrad, Direction::Forward) };
        check(device, spec, &[30; 280], arrange);
    }
}

fn transposes_repeat_their_bits(device: &Device) {
    let crowd = if device.name().starts_with("Emulated") { 3000 } else { 1_000_000 };
    let (elements, mut generator) = (shuffled(&[crowd, 0, 7, crowd / 3]), Rng::with_seed(1));
    let (coords, values) =
        (random(&mut generator, 2 * elements.len()), random(&mut generator, 2 * elements.len()));
    let run = || {
        let points = Points::new(device, 2, 4, &elements, &coords).unwrap();
        let map = standard_basis::<f64>(device, shape(2, 3, 1, 2)).at(&points).interp().unwrap().transpose();
        [evaluate(device, &map, &values), evaluate(device, &map, &values)]
    };
    let runs = [run(), run(), run()].concat();
    assert!(runs[0][0].abs() > 0.0 && runs.iter().all(|sums| *sums == runs[0]));
}

/// Only now does a block walk through many steps, and the sort take three passes.
fn sets_that_fill_the_gpu(device: &Device) {
    let mut skewed = ragged(70_000, 1, 3);
    skewed[12_345] = 500_000;
    for (turn, counts) in [ragged(100_000, 12, 1), ragged(5000, 250, 2), skewed].iter().enumerate() {
        for direction in DIRECTIONS {
            check(
                device,
                points_spec(3, 2, 3, PointEval::Grad, direction),
                counts,
                [shuffled, grouped][turn % 2],
            );
            check(
                device,
                points_spec(3, 5, 1, PointEval::Interp, direction),
                counts,
                [grouped, shuffled][turn % 2],
            );
        }
    }
}

/// Both the nodal values and the values at the points number more than 2³².
fn offsets_pass_32_bits(device: &Device) {
    let (count, num_comp) = (4_200_000, 1024);
    let points =
        Points::<f32>::new(device, 1, count, &(0..count as i32).rev().collect::<Vec<_>>(), &vec![0.0; count])
            .unwrap();
    let interp = standard_basis::<f32>(device, shape(1, 1, 1, num_comp)).at(&points).interp().unwrap();
    let (mut nodal, last) = (device.zeros::<f32>(count * num_comp).unwrap(), count * num_comp - 1);
    device.copy(&[3.0], nodal.slice_mut(last..).unwrap()).unwrap();
    let values = interp.evaluate(&nodal).unwrap();
    assert_eq!(device.download(values.slice(last + 1 - count..).unwrap()).unwrap()[..2], [3.0, 0.0]);
    interp.transpose().apply_add(&values, &mut nodal).unwrap();
    assert_eq!(device.download(nodal.slice(last - 1..).unwrap()).unwrap(), [0.0, 6.0]);
}
