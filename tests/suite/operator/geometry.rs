//! Which form of geometry an operator takes, and which meshes it refuses.

use basisjit::GeometryForm::{Affine, Stored, Trilinear};
use basisjit::{BuiltIn, Device, Layout, Nodes, Quadrature, Scalar, Shape, TensorBasis};

use super::applies::{DIFFUSION, GEOMETRIES};
use super::forms::Form;
use super::problem::{Case, Problem};
use crate::harness::{Suite, assert_close, assert_error, tests};
use crate::oracle::{digits, narrow, shape, standard_basis};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing):
        one_node_decides_the_form, rounding_does_not, a_slanted_sliver_keeps_its_taper, a_dearer_form_can_be_asked_for, any_mesh_basis_serves,
        bad_elements_are_named,
    );
}

fn small(geometry: basisjit::GeometryForm) -> Problem {
    Case::new(DIFFUSION, shape(2, 3, 4, 1), geometry).problem()
}

fn one_node_decides_the_form(device: &Device) {
    // The last element's corner moves with the nodes that lie between it and the others, and then its middle alone.
    let mut problem = small(Affine);
    let last = problem.coords.len() - 9;
    for node in 0..9 {
        problem.coords[last + node] += 1e-11 * digits(node, 3, 2).product::<usize>() as f64;
    }
    for expected in [Trilinear, Stored] {
        let operator = problem.operator::<f64>(device);
        assert_eq!(operator.geometry_form(), expected);
        problem.check(&operator, &[]);
        problem.coords[last + 4] += 1e-11;
    }
}

/// Nor do the mesh's size and its distance from the origin.
fn rounding_does_not(device: &Device) {
    fn check<T: Scalar>(device: &Device, [scale, shift]: [f64; 2]) {
        for geometry in GEOMETRIES {
            let mut problem = small(geometry);
            problem.coords.iter_mut().for_each(|x| *x = (*x + shift) * scale);
            let operator = problem.operator::<T>(device);
            assert_eq!(operator.geometry_form(), geometry, "{scale}, {shift}");
            if shift == 0.0 {
                problem.check(&operator, &[]);
            }
        }
    }
    [[1e-100, 0.0], [1e100, 0.0], [0.1, 1e9]].into_iter().for_each(|change| check::<f64>(device, change));
    [[1e-9, 0.0], [1e9, 0.0], [0.1, 1e3]].into_iter().for_each(|change| check::<f32>(device, change));
}

fn a_slanted_sliver_keeps_its_taper(device: &Device) {
    let mut problem = Case { num_elem: 1, ..Case::new(DIFFUSION, shape(2, 3, 4, 1), Affine) }.problem();
    let (corners, (sin, cos)) = ([[0.0, 0.0], [1.0, 0.0], [0.0, 1e-4], [1.0, 1.1e-4]], 0.7_f64.sin_cos());
    problem.coords =
        [corners.map(|[x, y]| cos * x - sin * y), corners.map(|[x, y]| sin * x + cos * y)].concat();
    problem.mesh.p = 2;
    assert_eq!(problem.operator::<f32>(device).geometry_form(), Trilinear);
}

fn a_dearer_form_can_be_asked_for(device: &Device) {
    let problem = small(Trilinear);
    let operators = GEOMETRIES
        .map(|least| problem.finish(device, problem.builder::<f64>(device).geometry_form(least)).unwrap());
    assert_eq!(operators.each_ref().map(|operator| operator.geometry_form()), [Trilinear, Trilinear, Stored]);
    assert!(operators[2].kept_bytes() > 2 * operators[1].kept_bytes());
    problem.check(&operators[2], &[]);
}

/// The mass matrix sums to the area, and the trapezium's is 3.
fn any_mesh_basis_serves(device: &Device) {
    let problem =
        Case { num_elem: 2, ..Case::new(Form::BuiltIn(BuiltIn::Mass), shape(2, 3, 4, 1), Affine) }.problem();
    let ones = device.upload(&vec![1.0; problem.num_nodes]).unwrap();
    for (nodes, p) in [(Nodes::Gauss, 2), (Nodes::Uniform, 6), (Nodes::Custom(vec![0.9, -0.8, 0.1]), 3)] {
        let (line, mesh) = (nodes.points(p).unwrap(), Shape { p, ..problem.mesh });
        let mesh = TensorBasis::lagrange(device, mesh, nodes, Quadrature::Gauss)
            .unwrap()
            .with_layout(Layout::ElemMajor);
        let places = || (0..p * p).map(|node| [line[node % p], line[node / p]]);
        let trapezium = places().map(|[x, y]| x * (3.0 + y) / 4.0).chain(places().map(|[_, y]| y));
        let coords = device.upload(&trapezium.collect::<Vec<_>>().repeat(2)).unwrap();
        let operator = problem.builder::<f64>(device).build(&mesh, &coords).unwrap();
        assert_eq!(operator.geometry_form(), Trilinear);
        assert_close(&[operator.evaluate(&ones).unwrap().to_vec().unwrap().iter().sum()], &[6.0], 1e-13);
    }
}

fn bad_elements_are_named(device: &Device) {
    type Change = fn(f64) -> f64;
    for geometry in GEOMETRIES {
        let changes: [(Change, _); 3] =
            [(|x| -x, "is inverted"), (|_| 1.0, "is inverted or degenerate"), (|x| x / 0.0, "not finite")];
        for (change, words) in changes {
            let mut problem = small(geometry);
            for elem in [33, 36] {
                problem.coords[elem * 9..][..9].iter_mut().for_each(|x| *x = change(*x));
            }
            let built = problem
                .builder::<f64>(device)
                .build(&standard_basis(device, problem.mesh), &narrow::<f64>(&problem.coords));
            assert_error(built, &["element 33 ", words]);
        }
    }
    // Its corners are as they were.
    let mut problem = small(Affine);
    problem.coords[5 * 9 + 4] += 2.0;
    assert_error(problem.finish(device, problem.builder::<f64>(device)), &["element 5 is inverted"]);
}
