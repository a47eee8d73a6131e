//! The error bound holds where it is tightest: at high orders, and where nodes and points crowd together.

use basisjit::{Device, Nodes, Points, Quadrature, Scalar, TensorBasis};

use super::oracle::lagrange;
use crate::harness::{Suite, tests};
use crate::oracle::{evaluate, narrow, shape, tolerance};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing): weights_are_within_the_bound, graded_nodes_keep_their_digits);
}

fn weights_are_within_the_bound(device: &Device) {
    for nodes in [Nodes::Gauss, Nodes::Lobatto, Nodes::ChebyshevGauss] {
        for p in [10, 32] {
            check_weights::<f64>(device, &nodes, p);
            check_weights::<f32>(device, &nodes, p);
        }
    }
}

/// Each point is alone in its element, so the transpose of ones is its weights. In 1D they get half of the bound.
fn check_weights<T: Scalar>(device: &Device, family: &Nodes, p: usize) {
    let coords: Vec<_> =
        (0..=200).map(|k| f64::from((k as f32 * std::f32::consts::PI / 200.0).cos())).collect();
    let points =
        Points::<T>::new(device, 1, coords.len(), &(0..=200).collect::<Vec<_>>(), &narrow(&coords)).unwrap();
    let basis = TensorBasis::lagrange(device, shape(1, p, 1, 1), family.clone(), Quadrature::Gauss).unwrap();
    let nodes = family.points(p).unwrap();
    let weights =
        evaluate(device, &basis.at(&points).interp().unwrap().transpose(), &vec![1.0; coords.len()]);
    for (weights, &x) in weights.chunks(p).zip(&coords) {
        let exact = || (0..p).map(|j| lagrange(&nodes, j, x).0);
        let error: f64 = weights.iter().zip(exact()).map(|(weight, exact)| (weight - exact).abs()).sum();
        let bound = tolerance(T::PRECISION) / 2.0 * exact().map(f64::abs).sum::<f64>();
        assert!(
            error <= bound,
            "{family:?}, P = {p}, {}, x = {x}: {error:e} is past {bound:e}",
            T::PRECISION
        );
    }
}

/// Their polynomials are huge far from the points, which the kernels for crowded elements must not feel.
fn graded_nodes_keep_their_digits(device: &Device) {
    let nodes = [0.0, 1.0 / 1024.0, 1.0 / 128.0, 0.125, 0.5, 1.0];
    let quadrature = Quadrature::Custom { points: vec![0.0], weights: vec![1.0] };
    let basis =
        TensorBasis::<f32>::lagrange(device, shape(2, 6, 1, 1), Nodes::Custom(nodes.into()), quadrature)
            .unwrap();
    let (x, y, count) = (1.0 / 4096.0, 3.0 / 1024.0, 40);
    let points = Points::builder(device, 2, 1)
        .point_major()
        .elements(&vec![0; count], &narrow::<f32>(&[x, y].repeat(count)))
        .unwrap();
    let sums = evaluate(
        device,
        &basis.at(&points).grad().unwrap().transpose(),
        &[vec![1.0; count], vec![0.0; count]].concat(),
    );
    for (node, sum) in sums.iter().enumerate() {
        let exact = count as f64 * lagrange(&nodes, node % 6, x).1 * lagrange(&nodes, node / 6, y).0;
        assert!((sum - exact).abs() <= 1e-5 * exact.abs(), "node {node} has {sum}; expected {exact}");
    }
}
