//! Nodes and quadrature rules have their defining properties, and the caller's tables are taken as they are.

use std::f64::consts::PI;

use basisjit::{Device, Nodes, Quadrature, Tables, TensorBasis};

use crate::harness::{Suite, assert_close, tests};
use crate::oracle::{evaluate, shape, standard_basis};

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Nothing): rules_have_their_degree, nodes_match_their_closed_forms);
    tests!(suite.on_devices(Nothing): slight_asymmetry_is_kept, callers_weights_keep_their_order);
}

/// Only one rule of its size has each degree, so this pins the points and the weights.
fn rules_have_their_degree() {
    for q in 1..=32 {
        for (rule, degree) in [(Quadrature::Gauss, 2 * q - 1), (Quadrature::Lobatto, (2 * q - 1).max(3) - 2)]
        {
            let (points, weights) = rule.points_and_weights(q).unwrap();
            assert!(points.windows(2).all(|pair| pair[0] < pair[1]));
            assert!(rule == Quadrature::Gauss || q == 1 || (points[0], points[q - 1]) == (-1.0, 1.0));
            for k in (0..=degree).map(|k| k as f64) {
                let chebyshev = points.iter().zip(&weights).map(|(x, w)| w * (k * x.acos()).cos()).sum();
                assert_close(&[chebyshev], &[if k % 2.0 == 0.0 { 2.0 / (1.0 - k * k) } else { 0.0 }], 1e-14);
            }
        }
    }
}

fn nodes_match_their_closed_forms() {
    let (lobatto, gauss, chebyshev) = ((3.0_f64 / 7.0).sqrt(), 0.6_f64.sqrt(), (PI / 6.0).cos());
    let families: [(Nodes, &[f64]); 5] = [
        (Nodes::Lobatto, &[-1.0, -lobatto, 0.0, lobatto, 1.0]),
        (Nodes::Gauss, &[-gauss, 0.0, gauss]),
        (Nodes::ChebyshevGauss, &[-chebyshev, 0.0, chebyshev]),
        (Nodes::ChebyshevLobatto, &[-1.0, -0.5, 0.5, 1.0]),
        (Nodes::Uniform, &[-1.0, -0.6, -0.2, 0.2, 0.6, 1.0]),
    ];
    for (nodes, expected) in families {
        assert_close(&nodes.points(expected.len()).unwrap(), expected, 3e-16);
        assert_eq!(nodes.points(1).unwrap(), [0.0]);
    }
}

/// The kernel for symmetric tables would spread this entry over two points.
fn slight_asymmetry_is_kept(device: &Device) {
    let shape = shape(1, 12, 13, 1);
    let mut interp = standard_basis::<f64>(device, shape).tables().interp.clone();
    interp[0] += 1e-11;
    let basis = TensorBasis::<f64>::from_tables(device, shape, Tables::new(interp)).unwrap();
    let mut expected = [1.0; 13];
    expected[0] += 1e-11;
    assert_close(&evaluate(device, &basis.interp().unwrap(), &[1.0; 12]), &expected, 1e-14);
}

fn callers_weights_keep_their_order(device: &Device) {
    let tables = Tables::new([1.0; 3]).with_weights([2.0, 3.0, 5.0]);
    let basis = TensorBasis::<f64>::from_tables(device, shape(2, 1, 3, 1), tables).unwrap();
    let mut weights = device.zeros(18).unwrap();
    basis.weights(&mut weights).unwrap();
    assert_eq!(weights.to_vec().unwrap(), [4.0, 6.0, 10.0, 6.0, 9.0, 15.0, 10.0, 15.0, 25.0].repeat(2));
}
