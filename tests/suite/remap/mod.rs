//! Remapping extruded fields.

pub mod applies;
mod bad_input;
mod rules;

use basisjit::{Device, FieldLayout, Horizontal, Levels, Points, Remapper};

use crate::oracle::{evaluate, shape, standard_basis};

pub fn register(suite: &mut crate::harness::Suite) {
    applies::register(suite);
    rules::register(suite);
    bad_input::register(suite);
}

/// Points in one element that has a single node. They get -1 outside the column.
fn in_one_column(device: &Device, num_points: usize) -> Remapper<f64> {
    let points = Points::builder(device, 1, 1)
        .fill(-1.0)
        .elements(&vec![0; num_points], &vec![0.0; num_points])
        .unwrap();
    Remapper::new(&standard_basis(device, shape(1, 1, 1, 1)), points, Horizontal::Spectral).unwrap()
}

fn remap(device: &Device, remapper: &Remapper<f64>, levels: &Levels<f64>, field: &[f64]) -> Vec<f64> {
    evaluate(device, &remapper.map(levels, FieldLayout::Vijfh).unwrap(), field)
}
