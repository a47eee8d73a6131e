//! The built-in elements and rules have the properties that define them.

use std::array::from_fn;
use std::cell::RefCell;

use basisjit::{Cell, CellQuadrature, Element, Nodes, Space};
use fastrand::Rng;

use super::{CELLS, all_elements, by_axis, by_point, random_points, tabulate};
use crate::harness::{Suite, assert_close, tests};

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Nothing):
        rules_integrate_their_degree, elements_reproduce_their_polynomials, functions_are_dual_to_the_unknowns,
        traces_depend_on_their_facet_alone, nodes_are_well_conditioned, unknowns_come_in_the_documented_order,
    );
}

type Vector = [f64; 3];

fn cross(a: Vector, b: Vector) -> Vector {
    from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn vertex(index: usize) -> Vector {
    from_fn(|axis| f64::from(index == axis + 1))
}

fn rules_integrate_their_degree() {
    let factorial = |n: usize| (1..=n).map(|k| k as f64).product::<f64>();
    let mut generator = Rng::with_seed(1);
    for (cell, most) in CELLS.into_iter().zip([88, 22, 27]) {
        assert!(CellQuadrature::of_degree(cell, most + 1).is_err());
        for degree in 0..=most {
            let rule = CellQuadrature::of_degree(cell, degree).unwrap();
            let (points, weights) = (by_point(cell, rule.points()), rule.weights().unwrap());
            let summed = if cell == Cell::Tetrahedron { 3 } else { 2 };
            let is_inside = |x: &Vector| {
                x[..cell.dim()].iter().all(|x| (0.0..1.0).contains(x))
                    && x[..summed].iter().sum::<f64>() < 1.0
            };
            assert!(
                points.len() <= 2048
                    && points.iter().all(is_inside)
                    && weights.iter().all(|&weight| weight > 0.0)
            );
            for turn in 0..40 {
                let total = if turn == 0 { 0 } else { degree };
                let a = generator.usize(..=total);
                let b = if cell == Cell::Tetrahedron { generator.usize(..=total - a) } else { total - a };
                let (c, exact) = match cell {
                    Cell::Tetrahedron => (total - a - b, factorial(total - a - b) / factorial(total + 3)),
                    Cell::Prism => (total, 1.0 / factorial(total + 2) / (total + 1) as f64),
                    _ => (0, 1.0 / factorial(total + 2)),
                };
                let values: Vec<_> = points
                    .iter()
                    .map(|x| x[0].powi(a as i32) * x[1].powi(b as i32) * x[2].powi(c as i32))
                    .collect();
                let error = dot(&values, weights) / (exact * factorial(a) * factorial(b)) - 1.0;
                assert!(
                    error.abs() < 1e-13,
                    "{cell:?}, degree {degree}, powers {a}, {b}, {c}: off by {error}"
                );
            }
        }
    }
}

/// A field of the element's space that has all of its degrees, with its derivative.
fn closed_form(element: &Element, x: Vector) -> (Vector, Vector) {
    let (dim, k) = (element.cell().dim(), element.degree() as i32);
    let in_cell = |v: Vector| from_fn(|axis| if axis < dim { v[axis] } else { 0.0 });
    let power = |slope: Vector, offset: f64, n: i32| -> (f64, Vector) {
        let base = offset + dot(&slope, &x);
        (
            base.powi(n),
            in_cell(slope).map(|slope| if n == 0 { 0.0 } else { f64::from(n) * base.powi(n - 1) * slope }),
        )
    };
    let (a, b) = (in_cell([0.7, -0.4, 0.9]), if dim == 3 { [0.3, 0.8, -0.5] } else { [0.0, 0.0, 1.0] });
    let ((low, low_grad), (top, top_grad)) =
        (power([0.9, -0.6, 0.5], 0.3, (k - 1).max(0)), power([-0.5, 0.8, 1.0], 0.0, (k - 1).max(0)));
    match element.space() {
        Space::HDiv => (
            from_fn(|i| a[i] * low + x[i] * top),
            [dot(&a, &low_grad) + (dim as f64 + f64::from(k - 1)) * top, 0.0, 0.0],
        ),
        Space::HCurl => {
            let (turned, from_low) = (cross(x, b), cross(low_grad, a));
            let curl: Vector = from_fn(|i| from_low[i] + cross(top_grad, turned)[i] - 2.0 * top * b[i]);
            (from_fn(|i| a[i] * low + turned[i] * top), if dim == 3 { curl } else { [curl[2], 0.0, 0.0] })
        }
        _ => {
            let is_prism = element.cell() == Cell::Prism;
            let (f, df) = power([0.9, -0.6, if is_prism { 0.0 } else { 0.5 }], 0.2, k);
            let (g, dg) = power([0.0, 0.0, -1.5], 1.0, if is_prism { k } else { 0 });
            ([f * g, 0.0, 0.0], from_fn(|i| df[i] * g + f * dg[i]))
        }
    }
}

fn elements_reproduce_their_polynomials() {
    for element in all_elements() {
        let (cell, k) = (element.cell(), element.degree());
        let triangle = (k + 1) * (k + 2) / 2;
        let dimension = match (element.space(), cell) {
            (Space::H1, Cell::Triangle) => triangle,
            (Space::H1, Cell::Prism) => triangle * (k + 1),
            (Space::H1, _) => triangle * (k + 3) / 3,
            (_, Cell::Triangle) => k * (k + 2),
            (Space::HDiv, _) => k * (k + 1) * (k + 3) / 2,
            _ => k * (k + 2) * (k + 3) / 2,
        };
        assert_eq!(element.num_unknowns(), dimension, "{element:?}");

        let coords = random_points(&mut Rng::with_seed(2), cell, 9);
        let (tables, unknowns) =
            (tabulate(&element, &coords), element.interpolate(|x| closed_form(&element, x).0));
        for (is_derivative, table) in [(false, tables.interp), (true, tables.derivative.unwrap())] {
            for (row, entries) in table.chunks(dimension).enumerate() {
                let (value, derivative) = closed_form(&element, by_point(cell, &coords)[row % 9]);
                let error = dot(entries, &unknowns) - if is_derivative { derivative } else { value }[row / 9];
                assert!(error.abs() < 2e-12, "{element:?}, row {row}: off by {error}");
            }
        }
    }
}

fn functions_are_dual_to_the_unknowns() {
    for element in all_elements().filter(|element| element.num_unknowns() < 300) {
        let (p, points) = (element.num_unknowns(), RefCell::new(Vec::new()));
        element.interpolate(|x| {
            points.borrow_mut().push(x);
            [0.0; 3]
        });
        let mut points = points.into_inner();
        points.sort_by(|a, b| a.partial_cmp(b).unwrap());
        points.dedup();
        let table = tabulate(&element, &by_axis(element.cell(), &points)).interp;
        for function in 0..p {
            let unknowns = element.interpolate(|x| {
                let point = points.binary_search_by(|other| other.partial_cmp(&x).unwrap()).unwrap();
                from_fn(|comp| *table.get((comp * points.len() + point) * p + function).unwrap_or(&f64::NAN))
            });
            assert_close(
                &unknowns,
                &(0..p).map(|unknown| f64::from(unknown == function)).collect::<Vec<_>>(),
                1e-12,
            );
        }
    }
}

/// So two cells that order a facet's vertices alike, and share its unknowns, make a conforming field.
fn traces_depend_on_their_facet_alone() {
    for element in all_elements().filter(|element| element.cell() != Cell::Prism && element.degree() > 0) {
        let (dim, p) = (element.cell().dim(), element.num_unknowns());
        let traces = |opposite: usize| {
            let facet: Vec<_> = (0..=dim).filter(|&index| index != opposite).collect();
            let origin = vertex(facet[0]);
            let tangents: Vec<Vector> =
                facet[1..].iter().map(|&end| from_fn(|i| vertex(end)[i] - origin[i])).collect();
            let point = from_fn(|i| {
                origin[i] + tangents.iter().zip([0.23, 0.41]).map(|(tangent, s)| s * tangent[i]).sum::<f64>()
            });
            let directions = match element.space() {
                Space::HDiv => vec![cross(tangents[0], *tangents.get(1).unwrap_or(&vertex(3)))],
                Space::HCurl => tangents,
                _ => vec![vertex(1)],
            };
            let (table, mut own) =
                (tabulate(&element, &by_axis(element.cell(), &[point])).interp, Vec::new());
            for function in 0..p {
                let value: Vec<_> = table[function..].iter().step_by(p).copied().collect();
                let trace: Vec<_> = directions.iter().map(|direction| dot(direction, &value)).collect();
                if element.vertices_of(function).contains(&opposite) {
                    assert_close(&trace, &vec![0.0; trace.len()], 1e-12);
                } else {
                    own.extend(trace);
                }
            }
            own
        };
        (1..=dim).for_each(|opposite| assert_close(&traces(opposite), &traces(0), 1e-12));
    }
}

/// Evenly spaced nodes of this degree have Lebesgue constants of 71 and 126.
fn nodes_are_well_conditioned() {
    for (cell, most) in [(Cell::Triangle, 7.0), (Cell::Tetrahedron, 21.0), (Cell::Prism, 17.0)] {
        let element = Element::lagrange(cell, 10).unwrap();
        let table = tabulate(&element, &random_points(&mut Rng::with_seed(3), cell, 2000)).interp;
        let sums =
            table.chunks(element.num_unknowns()).map(|row| row.iter().map(|entry| entry.abs()).sum::<f64>());
        assert!(sums.fold(0.0, f64::max) < most, "{cell:?}");
        let lobatto: Vec<_> = Nodes::Lobatto.points(11).unwrap().iter().map(|x| (x + 1.0) / 2.0).collect();
        assert_close(&element.nodes().unwrap()[..11], &lobatto, 1e-15);
    }
}

fn unknowns_come_in_the_documented_order() {
    let owners = |element: &Element| {
        let name = |unknown| element.vertices_of(unknown).iter().map(usize::to_string).collect::<String>();
        (0..element.num_unknowns()).map(name).collect::<Vec<_>>().join(" ")
    };
    let quadratic = Element::lagrange(Cell::Triangle, 2).unwrap();
    assert_eq!(quadratic.nodes().unwrap(), [0.0, 0.5, 1.0, 0.0, 0.5, 0.0, 0.0, 0.0, 0.0, 0.5, 0.5, 1.0]);
    assert_eq!(owners(&quadratic), "0 01 1 02 12 2");
    assert_eq!(owners(&Element::lagrange(Cell::Prism, 0).unwrap()), "012345");
    assert_eq!(
        owners(&Element::lagrange(Cell::Prism, 2).unwrap()),
        "0 01 1 02 12 2 03 0134 14 0235 1245 25 3 34 4 35 45 5"
    );
    assert_eq!(owners(&Element::nedelec(Cell::Triangle, 2).unwrap()), "01 01 02 02 12 12 012 012");

    let (edges, faces) = (
        Element::nedelec(Cell::Tetrahedron, 1).unwrap(),
        Element::raviart_thomas(Cell::Tetrahedron, 1).unwrap(),
    );
    assert_eq!([owners(&edges), owners(&faces)], ["01 02 03 12 13 23", "012 013 023 123"]);
    assert_close(&edges.interpolate(|_| [1.0, 10.0, 100.0]), &[1.0, 10.0, 100.0, 9.0, 99.0, 90.0], 1e-13);
    assert_close(&faces.interpolate(|_| [1.0, 10.0, 100.0]), &[50.0, -5.0, 0.5, 55.5], 1e-13);
    let sides = Element::raviart_thomas(Cell::Triangle, 1).unwrap();
    assert_close(&sides.interpolate(|_| [1.0, 10.0, 0.0]), &[-10.0, 1.0, 11.0], 1e-13);
    assert!(sides.nodes().is_none() && sides.vertices_of(3).is_empty());
}
