//! Particles to the grid and back, over 100 steps: a cloud of charge drifts in a vortex.
//!
//! Each step gathers the grid's velocity at the particles, moves them, and deposits their charge on the grid. Here
//! the host moves them and knows their elements. In `tracers`, nothing leaves the GPU.

use std::array::from_fn;
use std::f64::consts::PI;

use basisjit::{Device, Nodes, Points, Quadrature, Shape, TensorBasis};

const ELEMS_1D: usize = 8;
const NUM_ELEM: usize = ELEMS_1D * ELEMS_1D;
const P: usize = 5;
const NUM_PARTICLES: usize = 2000;
const STEPS: usize = 100;
const TIME_STEP: f64 = 0.01;

type Vector = [f64; 2];

fn main() -> basisjit::Result<()> {
    let device = Device::auto()?;
    let basis = |num_comp| {
        TensorBasis::<f64>::lagrange(
            &device,
            Shape { dim: 2, p: P, q: P, num_comp },
            Nodes::Lobatto,
            Quadrature::Lobatto,
        )
    };
    let nodes = node_positions(&Nodes::Lobatto.points(P)?);
    let velocity = device
        .upload(&[0, 1].map(|axis| nodes.iter().map(|&x| vortex(x)[axis]).collect::<Vec<_>>()).concat())?;

    let mut particles: Vec<Vector> = (0..NUM_PARTICLES).map(in_cloud).collect();
    let start = particles.clone();
    let (elements, coords) = locate(&particles);
    let mut points = Points::builder(&device, 2, NUM_ELEM).point_major().elements(&elements, &coords)?;
    // The maps are made once, and follow the points.
    let gather = basis(2)?.at(&points).interp()?;
    let deposit = basis(1)?.at(&points).interp()?.transpose();

    let charges = device.upload(&vec![1.0 / NUM_PARTICLES as f64; NUM_PARTICLES])?;
    let (mut speeds, mut grid_charge) = (device.zeros(2 * NUM_PARTICLES)?, device.zeros(nodes.len())?);
    for _ in 0..STEPS {
        // The midpoint rule.
        let before = particles.clone();
        for share in [0.5, 1.0] {
            gather.apply(&velocity, &mut speeds)?;
            let speeds = speeds.to_vec()?;
            for (k, particle) in particles.iter_mut().enumerate() {
                *particle =
                    from_fn(|axis| before[k][axis] + share * TIME_STEP * speeds[axis * NUM_PARTICLES + k]);
            }
            let (elements, coords) = locate(&particles);
            points.update(&elements, &coords)?;
        }
        deposit.apply(&charges, &mut grid_charge)?;
    }

    let grid_charge = grid_charge.to_vec()?;
    let total: f64 = grid_charge.iter().sum();
    let centre: f64 = grid_charge.iter().zip(&nodes).map(|(charge, x)| charge * x[0]).sum();
    let mean = particles.iter().map(|x| x[0]).sum::<f64>() / NUM_PARTICLES as f64;
    let drift = particles
        .iter()
        .zip(start)
        .map(|(&now, then)| (stream(now) - stream(then)).abs())
        .fold(0.0, f64::max);
    println!("device: {}", device.name());
    println!("charge on the grid after {STEPS} steps: {total:.14}");
    println!("its centre along x: {centre:.12} (the particles': {mean:.12})");
    println!("largest drift from a streamline: {drift:.1e}");
    assert!(
        (total - 1.0).abs() < 1e-12 && (centre - mean).abs() < 1e-12 && drift < 1e-5,
        "the results are wrong"
    );
    Ok(())
}

/// The stream function on the unit square.
fn stream([x, y]: Vector) -> f64 {
    (PI * x).sin() * (PI * y).sin() / PI
}

fn vortex([x, y]: Vector) -> Vector {
    [(PI * x).sin() * (PI * y).cos(), -(PI * x).cos() * (PI * y).sin()]
}

/// A sunflower's seeds fill a disc evenly.
fn in_cloud(index: usize) -> Vector {
    let (radius, angle) = (0.15 * (index as f64 / NUM_PARTICLES as f64).sqrt(), 2.4 * index as f64);
    [0.3 + radius * angle.cos(), 0.5 + radius * angle.sin()]
}

/// As `[elem][node]`.
fn node_positions(nodes: &[f64]) -> Vec<Vector> {
    let along = |cell: usize, node: usize| (cell as f64 + (nodes[node] + 1.0) / 2.0) / ELEMS_1D as f64;
    let in_elem = |elem: usize| {
        (0..P * P).map(move |node| [along(elem % ELEMS_1D, node % P), along(elem / ELEMS_1D, node / P)])
    };
    (0..NUM_ELEM).flat_map(in_elem).collect()
}

/// Each particle's element, and its reference coordinates as `[point][dim]`.
fn locate(particles: &[Vector]) -> (Vec<i32>, Vec<f64>) {
    let cell = |x: f64| (x * ELEMS_1D as f64) as i32;
    let elements = particles.iter().map(|&[x, y]| cell(y) * ELEMS_1D as i32 + cell(x));
    let coords = particles.as_flattened().iter().map(|x| 2.0 * (x * ELEMS_1D as f64).fract() - 1.0);
    (elements.collect(), coords.collect())
}
