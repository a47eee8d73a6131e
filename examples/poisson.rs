//! Solves −Δu = f on a twisted sector of a thick pipe, by conjugate gradients with Jacobi's preconditioner. The vectors
//! stay on the device. The error in L² falls as h^P.

use std::f64::consts::PI;

use basisjit::{
    AtPoint, Buffer, BuiltIn, Device, Nodes, Number, Operator, Physics, Quadrature, Restriction, Result,
    Shape, TensorBasis, Vectors,
};

fn exact<N: Number>([x, y, z]: [N; 3]) -> N {
    (x * 2.0).sin() * y.cos() * z.exp()
}

/// The weak form of −Δu − f. Its data are the points' coordinates.
struct Residual;

impl Physics for Residual {
    fn integrand<N: Number, const DIM: usize>(&self, at: &mut AtPoint<N, DIM>) {
        at.test_grad(0, at.grad(0));
        at.test_value(0, exact([0, 1, 2].map(|axis| at.data(axis))) * -4.0);
    }
}

/// The test functions sum to 1, so this operator's outputs sum to the square of the error.
struct SquaredError;

impl Physics for SquaredError {
    fn integrand<N: Number, const DIM: usize>(&self, at: &mut AtPoint<N, DIM>) {
        at.test_value(0, (at.value(0) - exact([0, 1, 2].map(|axis| at.data(axis)))).powi(2));
    }
}

struct Mesh {
    /// Of the global nodes.
    positions: Vec<[f64; 3]>,
    /// `[elem][node]`.
    offsets: Vec<i32>,
    boundary: Vec<i32>,
}

impl Mesh {
    fn new(side: usize, p: usize) -> Result<Self> {
        let (line, row) = (Nodes::Lobatto.points(p)?, side * (p - 1) + 1);
        let digits = |index: usize, len: usize| [index % len, index / len % len, index / len / len];
        let position = |node| {
            let [r, s, t] = digits(node, row)
                .map(|k| ((k / (p - 1)) as f64 + line[k % (p - 1)].midpoint(1.0)) / side as f64);
            let angle = PI / 4.0 * (s + t / 2.0);
            [(1.0 + r) * angle.cos(), (1.0 + r) * angle.sin(), t]
        };
        let offset = |index: usize| {
            let (cell, node) = (digits(index / p.pow(3), side), digits(index % p.pow(3), p));
            (0..3).rev().fold(0, |offset, axis| offset * row + cell[axis] * (p - 1) + node[axis]) as i32
        };
        let is_outermost = |&node: &usize| digits(node, row).iter().any(|&k| k == 0 || k == row - 1);
        Ok(Self {
            positions: (0..row.pow(3)).map(position).collect(),
            offsets: (0..(side * p).pow(3)).map(offset).collect(),
            boundary: (0..row.pow(3)).filter(is_outermost).map(|node| node as i32).collect(),
        })
    }
}

/// Subtracts A⁻¹ r from u, and gives the number of iterations.
fn correct(a: &Operator<f64>, mut r: Buffer<f64>, u: &mut Buffer<f64>) -> Result<usize> {
    let (device, diagonal) = (a.device(), a.diagonal()?);
    let mut vectors = Vectors::new(device)?;
    let (mut z, mut direction) = (device.zeros(r.len())?, device.zeros(r.len())?);
    let (mut first, mut last) = (None, f64::INFINITY);
    for iteration in 0..1000 {
        vectors.divide(&r, &diagonal, &mut z)?;
        let size = vectors.dot(&r, &z)?;
        if size <= 1e-20 * *first.get_or_insert(size) {
            return Ok(iteration);
        }
        vectors.axpby(1.0, &z, size / last, &mut direction)?;
        a.apply(&direction, &mut z)?;
        let step = size / vectors.dot(&direction, &z)?;
        vectors.axpby(-step, &direction, 1.0, &mut *u)?;
        vectors.axpby(-step, &z, 1.0, &mut r)?;
        last = size;
    }
    panic!("conjugate gradients have not converged");
}

/// Gives the unknowns, the iterations and the error.
fn solve(device: &Device, side: usize, p: usize) -> Result<(usize, usize, f64)> {
    let Mesh { positions, offsets, boundary } = Mesh::new(side, p)?;
    let lagrange = |num_comp| {
        TensorBasis::<f64>::lagrange(
            device,
            Shape { dim: 3, p, q: p + 1, num_comp },
            Nodes::Lobatto,
            Quadrature::Gauss,
        )
    };
    let (basis, mesh) = (lagrange(1)?, lagrange(3)?);
    let restriction = Restriction::new(device, p.pow(3), positions.len(), &offsets)?;
    let xyz = restriction.with_comps(3, basisjit::Components::Interleaved)?;
    let coords = xyz.gather().evaluate(&device.upload(positions.as_flattened())?)?;
    let points = mesh.interp()?.evaluate(&coords)?;

    let stiffness = Operator::builder(BuiltIn::Diffusion, &basis, &restriction).build(&mesh, &coords)?;
    let residual = Operator::builder(Residual, &basis, &restriction).data(&points).build(&mesh, &coords)?;
    let error = Operator::builder(SquaredError, &basis, &restriction).data(&points).build(&mesh, &coords)?;

    // The guess is right on the boundary, so the correction is to be 0 there.
    let mut guess = vec![0.0; positions.len()];
    boundary.iter().for_each(|&node| guess[node as usize] = exact(positions[node as usize]));
    let (mut u, stiffness) = (device.upload(&guess)?, stiffness.with_dirichlet(&boundary)?);
    let mut r = residual.evaluate(&u)?;
    stiffness.zero_dirichlet(&mut r)?;
    let iterations = correct(&stiffness, r, &mut u)?;
    Ok((u.len(), iterations, error.evaluate(&u)?.to_vec()?.iter().sum::<f64>().sqrt()))
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    println!("On {}:\n P  elements  unknowns  iterations  L² error  order", device.name());
    for p in 2..=4 {
        let (mut coarser, mut order) = (f64::NAN, f64::NAN);
        for side in [2, 4, 8_usize] {
            let (unknowns, iterations, error) = solve(&device, side, p)?;
            (coarser, order) = (error, (coarser / error).log2());
            let shown = if side > 2 { format!("{order:7.2}") } else { String::new() };
            println!("{p:2} {:9} {unknowns:9} {iterations:11} {error:9.2e}{shown}", side.pow(3));
        }
        assert!((order - p as f64).abs() < 0.2, "the order should be {p}");
    }
    Ok(())
}
