//! The volume of a curved high-order mesh, and a field's gradient on it, against their exact values.
//!
//! The mesh is a quarter of a thick ring, twisted about its axis: 1 ≤ r ≤ 2 and 0 ≤ z ≤ 1.

use std::array::from_fn;
use std::f64::consts::PI;
use std::time::Instant;

use basisjit::{Device, Nodes, Quadrature, Shape, TensorBasis};

const ELEMS_1D: usize = 12;
const NUM_ELEM: usize = ELEMS_1D.pow(3);
/// x, y, z and the field are the four components of one array, so one gradient serves them all.
const SHAPE: Shape = Shape { dim: 3, p: 6, q: 7, num_comp: 4 };
const EXACT_VOLUME: f64 = 0.75 * PI;

type Vector = [f64; 3];

fn main() -> basisjit::Result<()> {
    let device = Device::auto()?;
    println!("device: {}", device.name());
    if let Some(reason) = device.fallback_reason() {
        println!("the GPU cannot be used: {reason}");
    }
    println!("mesh: {NUM_ELEM} curved hexahedra of degree {}", SHAPE.p - 1);

    let basis = TensorBasis::<f64>::lagrange(&device, SHAPE, Nodes::Lobatto, Quadrature::Gauss)?;
    let nodal = device.upload(&mesh_and_field(&Nodes::Lobatto.points(SHAPE.p)?))?;
    let values = basis.interp()?.evaluate(&nodal)?;
    let mut weights = device.zeros(NUM_ELEM * SHAPE.num_points())?;
    basis.weights(&mut weights)?;

    // The first call builds the kernel, or finds it on disk. Later calls only launch it.
    let grad = basis.grad()?;
    let mut derivatives = grad.evaluate(&nodal)?;
    device.synchronize()?;
    let start = Instant::now();
    grad.apply(&nodal, &mut derivatives)?;
    device.synchronize()?;
    let seconds = start.elapsed().as_secs_f64();

    let (volume, error) = integrate(&weights.to_vec()?, &values.to_vec()?, &derivatives.to_vec()?);
    println!("volume: {volume:.12} (exact: {EXACT_VOLUME:.12})");
    println!("largest error in the gradient: {error:.1e}");
    let gigabytes = ((nodal.len() + derivatives.len()) * size_of::<f64>()) as f64 / 1e9;
    println!("time for the gradient: {:.3} ms, {:.0} GB/s", 1e3 * seconds, gigabytes / seconds);
    assert!((volume - EXACT_VOLUME).abs() < 1e-10 && error < 1e-6, "the results are wrong");
    Ok(())
}

fn field([x, y, z]: Vector) -> f64 {
    x.sin() * y.cos() * z.exp()
}

fn exact_gradient([x, y, z]: Vector) -> Vector {
    [x.cos() * y.cos(), -x.sin() * y.sin(), x.sin() * y.cos()].map(|factor| factor * z.exp())
}

/// `[comp][elem][node]`, with x fastest among an element's nodes.
fn mesh_and_field(nodes: &[f64]) -> Vec<f64> {
    let digit = |index: usize, base: usize, axis: usize| index / base.pow(axis as u32) % base;
    let at_node = |index: usize| {
        let (elem, node) = (index / SHAPE.num_nodes(), index % SHAPE.num_nodes());
        let [s, t, z]: Vector = from_fn(|axis| {
            let within = (nodes[digit(node, SHAPE.p, axis)] + 1.0) / 2.0;
            (digit(elem, ELEMS_1D, axis) as f64 + within) / ELEMS_1D as f64
        });
        let (radius, angle) = (1.0 + s, PI / 2.0 * t + 0.5 * z);
        let (x, y) = (radius * angle.cos(), radius * angle.sin());
        [x, y, z, field([x, y, z])]
    };
    let all: Vec<_> = (0..NUM_ELEM * SHAPE.num_nodes()).map(at_node).collect();
    (0..SHAPE.num_comp).flat_map(|comp| all.iter().map(move |node| node[comp])).collect()
}

/// The volume, and the largest error in the physical gradient at any quadrature point.
fn integrate(weights: &[f64], values: &[f64], derivatives: &[f64]) -> (f64, f64) {
    let cross = |a: Vector, b: Vector| -> Vector {
        from_fn(|k| a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3])
    };
    let (mut volume, mut error) = (0.0, 0.0_f64);
    for (point, weight) in weights.iter().enumerate() {
        let derivative =
            |dir: usize, comp: usize| derivatives[(dir * SHAPE.num_comp + comp) * weights.len() + point];
        // The tangents are the Jacobian's columns, and their cross products over det J its inverse's rows.
        let tangents: [Vector; 3] = from_fn(|dir| from_fn(|comp| derivative(dir, comp)));
        let normals: [Vector; 3] = from_fn(|dir| cross(tangents[(dir + 1) % 3], tangents[(dir + 2) % 3]));
        let det: f64 = (0..3).map(|k| tangents[0][k] * normals[0][k]).sum();
        volume += weight * det;

        let exact = exact_gradient(from_fn(|comp| values[comp * weights.len() + point]));
        for (k, exact) in exact.into_iter().enumerate() {
            let computed = (0..3).map(|dir| derivative(dir, 3) * normals[dir][k]).sum::<f64>() / det;
            error = error.max((computed - exact).abs());
        }
    }
    (volume, error)
}
