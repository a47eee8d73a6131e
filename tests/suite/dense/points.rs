//! The built-in Lagrange elements at arbitrary points.

use basisjit::{
    Cell, CellQuadrature, DenseBasis, Device, Direction, Element, Layout, PointEval, PointWeights, Points,
    PointsSpec, Precision, Update,
};
use fastrand::Rng;

use super::{CELLS, by_axis, by_point, random_points};
use crate::harness::{Suite, assert_close, tests};
use crate::oracle::evaluate;
use crate::points::oracle::{Case, EVALS, grouped, shuffled};
use crate::specs::points_spec;

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing):
        every_mode, large_orders, lopsided_sets, nodes_give_their_own_values, maps_follow_points_on_a_curved_mesh,
    );
    tests!(suite.on_devices(RealGpu): every_degree, sets_that_fill_the_gpu);
}

const DIRECTIONS: [Direction; 2] = [Direction::Forward, Direction::Transpose];

fn on(cell: Cell, degree: usize, eval: PointEval, direction: Direction) -> PointsSpec {
    PointsSpec {
        weights: PointWeights::Cell(cell),
        ..points_spec(cell.dim(), degree + 1, 1, eval, direction)
    }
}

fn check(device: &Device, spec: PointsSpec, counts: &[usize], arrange: fn(&[usize]) -> Vec<i32>) {
    Case { spec, num_elem: counts.len(), elements: arrange(counts) }.check(device);
}

/// The other choices are drawn, and each spec meets a sparse and a crowded set.
fn check_degrees(device: &Device, degrees: impl Iterator<Item = usize> + Clone) {
    let mut generator = Rng::with_seed(device.name().len() as u64);
    for (cell, direction) in CELLS.into_iter().flat_map(|cell| DIRECTIONS.map(|direction| (cell, direction)))
    {
        for degree in degrees.clone() {
            let spec = PointsSpec {
                num_comp: [1, 1, 2, 3, 7][generator.usize(..5)],
                update: [Update::Overwrite, Update::Add][generator.usize(..2)],
                precision: [Precision::F64, Precision::F32][generator.usize(..2)],
                layout: [Layout::CompMajor, Layout::ElemMajor][generator.usize(..2)],
                ..on(cell, degree, EVALS[generator.usize(..5)], direction)
            };
            check(device, spec, &[2, 0, 0, 1, 0, 0, 0, 3, 0, 0].repeat(4), shuffled);
            check(device, spec, &[90, 0, 7, 130], grouped);
        }
    }
}

fn every_mode(device: &Device) {
    check_degrees(device, 0..=4);
}

fn every_degree(device: &Device) {
    check_degrees(device, 5..=10);
}

fn large_orders(device: &Device) {
    for (cell, direction) in CELLS.into_iter().flat_map(|cell| DIRECTIONS.map(|direction| (cell, direction)))
    {
        for precision in [Precision::F64, Precision::F32] {
            check(
                device,
                PointsSpec { precision, ..on(cell, 10, PointEval::InterpGrad, direction) },
                &[3, 0, 37],
                shuffled,
            );
        }
    }
}

fn lopsided_sets(device: &Device) {
    for direction in DIRECTIONS {
        for counts in [&[0, 1, 5000][..], &[0, 0], &[]] {
            check(device, on(Cell::Tetrahedron, 3, PointEval::Interp, direction), counts, grouped);
        }
        check(device, on(Cell::Tetrahedron, 3, PointEval::Interp, direction), &[0; 5], shuffled);
        check(
            device,
            PointsSpec { num_comp: 1021, ..on(Cell::Prism, 3, PointEval::Interp, direction) },
            &[0, 2],
            grouped,
        );
    }
}

fn sets_that_fill_the_gpu(device: &Device) {
    let counts: Vec<_> = (0..40_000).map(|elem| if elem == 777 { 100_000 } else { elem * 7 % 11 }).collect();
    for (cell, degree) in [(Cell::Triangle, 2), (Cell::Prism, 3)] {
        for direction in DIRECTIONS {
            check(device, on(cell, degree, PointEval::InterpGrad, direction), &counts, shuffled);
        }
    }
}

fn basis(device: &Device, element: &Element, num_comp: usize) -> DenseBasis<f64> {
    DenseBasis::new(device, element, &CellQuadrature::of_degree(element.cell(), 1).unwrap(), num_comp)
        .unwrap()
}

/// These include the vertices, where collapsed coordinates would be singular.
fn nodes_give_their_own_values(device: &Device) {
    for cell in CELLS {
        let element = Element::lagrange(cell, 4).unwrap();
        let (p, values) = (
            element.num_unknowns(),
            element.interpolate(|[x, y, z]| [x.powi(4) + 3.0 * x * y - z * z, 0.0, 0.0]),
        );
        let nodes = element.nodes().unwrap();
        let points = Points::new(device, cell.dim(), 1, &vec![0; p], &nodes).unwrap();
        let slopes: Vec<_> = by_point(cell, &nodes)
            .iter()
            .map(|&[x, y, z]| [4.0 * x.powi(3) + 3.0 * y, 3.0 * x, -2.0 * z])
            .collect();
        let output =
            evaluate(device, &basis(device, &element, 1).at(&points).interp_grad().unwrap(), &values);
        assert_close(&output, &[values, by_axis(cell, &slopes)].concat(), 1e-13);
    }
}

/// A field that is linear in space has a constant physical gradient, however the elements are bent.
fn maps_follow_points_on_a_curved_mesh(device: &Device) {
    let (cell, num_elem, mut generator) = (Cell::Tetrahedron, 30, Rng::with_seed(6));
    let element = Element::lagrange(cell, 3).unwrap();
    let place = |elem: usize, [x, y, z]: [f64; 3]| {
        [1e3 + x + 0.1 * y.powi(3), y + 0.01 * elem as f64 * x * z, 2.0 * z + elem as f64]
    };
    let nodes = by_point(cell, &element.nodes().unwrap());
    let placed: Vec<_> =
        (0..num_elem).flat_map(|elem| nodes.iter().map(move |&node| place(elem, node))).collect();
    let field: Vec<_> = placed.iter().map(|[x, y, z]| (x - 1e3) + 2.0 * y - 3.0 * z).collect();

    let mut points = Points::new(device, 3, num_elem, &[4], &[0.1; 3]).unwrap();
    let geometry = basis(device, &element, 3).at(&points).geometry(&by_axis(cell, &placed)).unwrap();
    let grad = basis(device, &element, 1).at(&points).physical_grad(&geometry).unwrap();
    for count in [3, 400, 0, 20] {
        let elements: Vec<_> = (0..count).map(|_| generator.i32(0..num_elem as i32)).collect();
        points.update(&elements, &random_points(&mut generator, cell, count)).unwrap();
        assert_close(
            &evaluate(device, &grad, &field),
            &[1.0, 2.0, -3.0].map(|slope| vec![slope; count]).concat(),
            1e-10,
        );
    }
}
