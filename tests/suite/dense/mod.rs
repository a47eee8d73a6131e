//! Non-tensor bases, and the built-in elements.

pub mod applies;
mod bad_input;
mod basix;
mod command;
mod elements;
mod points;
mod streams;

use basisjit::{Cell, CellQuadrature, DenseBasis, DenseTables, Device, Element};
use fastrand::Rng;

pub const CELLS: [Cell; 3] = [Cell::Triangle, Cell::Tetrahedron, Cell::Prism];

pub fn register(suite: &mut crate::harness::Suite) {
    applies::register(suite);
    bad_input::register(suite);
    elements::register(suite);
    basix::register(suite);
    points::register(suite);
    streams::register(suite);
    command::register(suite);
}

/// Every built-in one.
fn all_elements() -> impl Iterator<Item = Element> {
    let lagrange =
        CELLS.into_iter().flat_map(|cell| (0..=10).map(move |degree| Element::lagrange(cell, degree)));
    let vector = CELLS[..2].iter().flat_map(|&cell| {
        (1..=4)
            .flat_map(move |degree| [Element::raviart_thomas(cell, degree), Element::nedelec(cell, degree)])
    });
    lagrange.chain(vector).map(Result::unwrap)
}

/// `[dim][point]`, evenly over the cell. Both precisions hold them exactly.
pub fn random_points(generator: &mut Rng, cell: Cell, count: usize) -> Vec<f64> {
    let summed = if cell == Cell::Tetrahedron { 3 } else { 2 };
    let in_cube = std::iter::repeat_with(|| [(); 3].map(|()| f64::from(generator.f32())));
    by_axis(
        cell,
        &in_cube.filter(|point| point[..summed].iter().sum::<f64>() <= 1.0).take(count).collect::<Vec<_>>(),
    )
}

fn by_axis(cell: Cell, points: &[[f64; 3]]) -> Vec<f64> {
    (0..cell.dim()).flat_map(|axis| points.iter().map(move |point| point[axis])).collect()
}

fn by_point(cell: Cell, coords: &[f64]) -> Vec<[f64; 3]> {
    let count = coords.len() / cell.dim();
    (0..count)
        .map(|point| std::array::from_fn(|axis| *coords.get(axis * count + point).unwrap_or(&0.0)))
        .collect()
}

pub fn tabulate(element: &Element, coords: &[f64]) -> DenseTables {
    let points = CellQuadrature::at_points(element.cell(), coords).unwrap();
    DenseBasis::<f64>::new(&Device::cpu(), element, &points, 1).unwrap().tables().clone()
}
