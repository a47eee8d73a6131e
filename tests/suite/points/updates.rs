//! Points that move, and what follows them.

use basisjit::{Device, Points};
use fastrand::Rng;

use super::oracle::{grouped, shuffled};
use crate::harness::{Suite, assert_close, tests};
use crate::oracle::{evaluate, random, shape, standard_basis};
use crate::streams::{replay, with_own_stream};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing): maps_follow_their_points, metrics_follow_points_and_mesh, threads_share_points, points_are_read_back);
    tests!(suite.on_devices(Cuda): a_step_replays_from_a_graph, points_are_lent_to_a_stream);
}

fn points_are_read_back(device: &Device) {
    let points =
        Points::builder(device, 2, 3).one_based().elements(&[3, 0, 1], &[0.1, 0.2, 0.3, 0.4, 0.5, 0.6]);
    assert_eq!(points.unwrap().download().unwrap(), (vec![2, -1, 0], vec![0.1, 0.4, 0.0, 0.0, 0.3, 0.6]));
}

/// In 1D with P = 2, u = 10 × element + x.
fn ramps(num_elem: usize) -> Vec<f64> {
    (0..num_elem).flat_map(|elem| [-1.0, 1.0].map(|x| 10.0 * elem as f64 + x)).collect()
}

fn on_ramps(elements: &[i32], coords: &[f64]) -> Vec<f64> {
    elements
        .iter()
        .zip(coords)
        .map(|(&elem, x)| if elem < 0 { 0.0 } else { 10.0 * f64::from(elem) + x })
        .collect()
}

fn maps_follow_their_points(device: &Device) {
    let mut points = Points::builder(device, 1, 300).fill(0.0).elements(&[0], &[0.0]).unwrap();
    let interp = standard_basis::<f64>(device, shape(1, 2, 2, 1)).at(&points).interp().unwrap();
    let mut generator = Rng::with_seed(1);
    for elements in [
        shuffled(&[3; 300]),
        grouped(&[0, 1, 5000]),
        vec![],
        vec![-1; 5],
        shuffled(&[20; 299]),
        grouped(&[1; 300]),
    ] {
        let (first, second) =
            (random(&mut generator, elements.len()), random(&mut generator, elements.len()));
        points.update(&device.upload(&elements).unwrap(), &device.upload(&first).unwrap()).unwrap();
        assert_close(&evaluate(device, &interp, &ramps(300)), &on_ramps(&elements, &first), 1e-11);
        points.update(&elements, &second).unwrap();
        assert_close(&evaluate(device, &interp, &ramps(300)), &on_ramps(&elements, &second), 1e-11);
        let total: f64 = evaluate(device, &interp.transpose(), &vec![1.0; points.len()]).iter().sum();
        assert_close(&[total], &[elements.iter().filter(|&&elem| elem >= 0).count() as f64], 1e-9);
    }
}

/// The second element is x = 3 + 2ξ + ξ² / 2, so its J is 2 + ξ.
fn metrics_follow_points_and_mesh(device: &Device) {
    let basis = standard_basis::<f64>(device, shape(1, 3, 1, 1));
    let mut points = Points::new(device, 1, 2, &[0], &[0.0]).unwrap();
    let mut geometry = basis.at(&points).geometry(&[-1.0, 0.0, 1.0, 1.5, 3.0, 5.5]).unwrap();
    let mut sources = basis.at(&points).sources(&[1.0, 1.0, 1.0, 1.0, 2.0, 3.0], &[1.0, 4.0, 1.0]).unwrap();
    let (grad, sum, xi) = (
        basis.at(&points).physical_grad(&geometry).unwrap(),
        sources.sum(),
        [-1.0, 0.0, 1.0, -1.0, 0.0, 1.0],
    );
    assert_close(&evaluate(device, &grad, &xi), &[1.0], 1e-15);

    points.update(&[1, 0, 1], &[0.0, 1.0, -1.0]).unwrap();
    assert_close(&evaluate(device, &grad, &xi), &[0.5, 1.0, 1.0], 1e-15);
    assert_close(&evaluate(device, &sum, &[8.0, 3.0, 5.0]), &[0.0, 0.0, 3.0, 5.0, 1.0, 0.0], 1e-15);

    geometry.update(&device.upload(&[-2.0, 0.0, 2.0, 2.0, 6.0, 10.0]).unwrap()).unwrap();
    sources.update(&[0.5; 6]).unwrap();
    assert_close(&evaluate(device, &grad, &xi), &[0.25, 0.5, 0.25], 1e-15);
    assert_close(&evaluate(device, &sum, &[8.0, 3.0, 5.0]), &[0.0, 0.0, 6.0, 10.0, 4.0, 0.0], 1e-15);
}

/// Each apply sees the points as they are before or after an update, never between its kernels.
fn threads_share_points(device: &Device) {
    let states = [shuffled(&[400, 0, 200]), shuffled(&[0, 590, 10])];
    let coords = vec![0.5; states[0].len()];
    let mut points = Points::builder(device, 1, 3).fill(0.0).elements(&states[0], &coords).unwrap();
    let back = standard_basis::<f64>(device, shape(1, 1, 1, 1)).at(&points).interp().unwrap().transpose();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                for _ in 0..10 {
                    let sums = evaluate(device, &back, &coords);
                    assert!(sums == [200.0, 0.0, 100.0] || sums == [0.0, 295.0, 5.0], "{sums:?}");
                }
            });
        }
        (1..20).for_each(|turn| points.update(&states[turn % 2], &coords).unwrap());
    });
}

/// A capture fails on any allocation, load or wait, so this also shows that an update only launches.
fn a_step_replays_from_a_graph(gpu: &Device) {
    with_own_stream(gpu, |device, stream| {
        let (mut elements, mut coords) =
            (device.zeros::<i32>(603).unwrap(), device.zeros::<f64>(603).unwrap());
        let mut points = Points::builder(device, 1, 300).fill(0.0).elements(&[0], &[0.0]).unwrap();
        let interp = standard_basis::<f64>(gpu, shape(1, 2, 2, 1)).at(&points).interp().unwrap();
        interp.prepare().unwrap();
        interp.transpose().prepare().unwrap();
        // The maps' scratch memory grows here too.
        points.update(&elements, &coords).unwrap();
        let (u, mut values, mut r) =
            (device.upload(&ramps(300)).unwrap(), device.zeros(603).unwrap(), device.zeros(600).unwrap());

        let (new_elements, new_coords) = (shuffled(&[0, 600]), vec![0.5; 603]);
        device.copy(&new_elements, &mut elements).unwrap();
        device.copy(&new_coords, &mut coords).unwrap();
        replay(stream, 2, || {
            points.update(&elements, &coords).unwrap();
            interp.apply(&u, &mut values).unwrap();
            interp.transpose().apply_add(&values, &mut r).unwrap();
        });
        assert_close(&values.to_vec().unwrap(), &on_ramps(&new_elements, &new_coords), 1e-14);
        assert_close(&r.to_vec().unwrap()[..5], &[0.0, 0.0, 3150.0, 9450.0, 0.0], 1e-9);
    });
}

fn points_are_lent_to_a_stream(gpu: &Device) {
    let basis = standard_basis::<f64>(gpu, shape(1, 2, 2, 1));
    with_own_stream(gpu, |device, _| {
        let points = Points::new(gpu, 1, 2, &[1], &[0.5]).unwrap();
        crate::harness::assert_error(
            basis.at(&points).interp().unwrap().on(device),
            &["the points are on", "stream"],
        );
        // SAFETY: making the points has waited for their stream, and `evaluate` waits for the other.
        let lent = unsafe { points.on(device) }.unwrap();
        assert_eq!(evaluate(device, &basis.at(&lent).interp().unwrap(), &ramps(2)), [10.5]);
    });
}
