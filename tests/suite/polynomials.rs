//! Lagrange bases are exact on polynomials, for every family of nodes.

use basisjit::{Device, Nodes, Quadrature, Scalar, Shape, TensorBasis};

use crate::harness::{Suite, assert_close, tests};
use crate::oracle::{digits, evaluate, shape, standard_basis, tolerance};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing):
        every_family_is_exact, highest_orders_are_exact, callers_nodes_may_be_anywhere, weights_integrate_exactly,
    );
}

const WELL_CONDITIONED: [Nodes; 4] =
    [Nodes::Lobatto, Nodes::Gauss, Nodes::ChebyshevGauss, Nodes::ChebyshevLobatto];

fn every_family_is_exact(device: &Device) {
    for nodes in WELL_CONDITIONED.into_iter().chain([Nodes::Uniform]) {
        for quadrature in [Quadrature::Gauss, Quadrature::Lobatto] {
            for shape in [shape(1, 4, 5, 1), shape(2, 7, 7, 1), shape(3, 6, 7, 1), shape(2, 1, 1, 1)] {
                check::<f64>(device, shape, &nodes, &quadrature);
                check::<f32>(device, shape, &nodes, &quadrature);
            }
        }
    }
}

fn highest_orders_are_exact(device: &Device) {
    for nodes in WELL_CONDITIONED {
        for shape in [shape(1, 32, 31, 1), shape(2, 31, 32, 1), shape(3, 20, 20, 1)] {
            check::<f64>(device, shape, &nodes, &Quadrature::Gauss);
            check::<f32>(device, shape, &nodes, &Quadrature::Gauss);
        }
    }
}

fn callers_nodes_may_be_anywhere(device: &Device) {
    let nodes = Nodes::Custom(vec![0.0, 1.0, 0.55, 0.1, 0.8, 0.3, 0.95]);
    let quadrature =
        Quadrature::Custom { points: vec![0.9, 0.3, 0.0, 0.41, 0.2, 0.77, 0.6], weights: vec![1.0; 7] };
    check::<f64>(device, shape(2, 7, 7, 1), &nodes, &quadrature);
}

/// A product of one polynomial of full degree for each axis, and its derivative along `dir`.
fn field(x: impl Iterator<Item = f64>, p: usize, dir: Option<usize>) -> f64 {
    let factor = |(axis, x): (usize, f64)| {
        let terms = (0..p as i32).map(|k| {
            let coefficient = f64::from(3 * k + axis as i32 + 1).cos();
            coefficient * if dir == Some(axis) { f64::from(k) * x.powi((k - 1).max(0)) } else { x.powi(k) }
        });
        terms.sum::<f64>()
    };
    x.enumerate().map(factor).product()
}

fn check<T: Scalar>(device: &Device, shape: Shape, nodes: &Nodes, quadrature: &Quadrature) {
    let Shape { dim, p, q, .. } = shape;
    let basis = TensorBasis::<T>::lagrange(device, shape, nodes.clone(), quadrature.clone()).unwrap();
    let (nodes, (points, _)) = (nodes.points(p).unwrap(), quadrature.points_and_weights(q).unwrap());
    let sample = |at: &[f64], dir| -> Vec<f64> {
        (0..at.len().pow(dim as u32))
            .map(|i| field(digits(i, at.len(), dim).map(|k| at[k]), p, dir))
            .collect()
    };
    let u = sample(&nodes, None);

    let largest = u.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    let row_sum =
        |table: &[f64]| table.chunks(p).map(|row| row.iter().map(|v| v.abs()).sum()).fold(0.0, f64::max);
    let (interp_sum, grad_sum) =
        (row_sum(&basis.tables().interp), row_sum(basis.tables().grad.as_ref().unwrap()));
    let bound = tolerance(T::PRECISION) * largest * interp_sum.powi(dim as i32 - 1);

    assert_close(&evaluate(device, &basis.interp().unwrap(), &u), &sample(&points, None), bound * interp_sum);
    let gradient: Vec<_> = (0..dim).flat_map(|dir| sample(&points, Some(dir))).collect();
    assert_close(&evaluate(device, &basis.grad().unwrap(), &u), &gradient, bound * grad_sum);
}

/// ∫ x² y⁴ z⁶ over the cube, in each of enough elements to fill several tiles.
fn weights_integrate_exactly(device: &Device) {
    fn check<T: Scalar>(device: &Device, dim: usize, q: usize) {
        let shape = shape(dim, 2, q, 3);
        let (points, _) = Quadrature::Gauss.points_and_weights(q).unwrap();
        let num_elem = 10_000 / shape.num_points() + 2;
        let mut weights = device.zeros::<T>(num_elem * shape.num_points()).unwrap();
        standard_basis(device, shape).weights(&mut weights).unwrap();

        let power = |axis: usize| 2 * axis as i32 + 2;
        let monomial =
            |i| digits(i, q, dim).enumerate().map(|(axis, k)| points[k].powi(power(axis))).product::<f64>();
        let integral = |elem: &[T]| elem.iter().enumerate().map(|(i, &w)| w.into() * monomial(i)).sum();
        let integrals: Vec<f64> =
            weights.to_vec().unwrap().chunks(shape.num_points()).map(integral).collect();
        let exact = (0..dim).map(|axis| 2.0 / f64::from(power(axis) + 1)).product();
        assert_close(&integrals, &vec![exact; num_elem], tolerance(T::PRECISION) * exact);
    }
    for (dim, q) in [(1, 32), (2, 3), (3, 5), (3, 20)] {
        check::<f64>(device, dim, q);
        check::<f32>(device, dim, q);
    }
}
