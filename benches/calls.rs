//! Microseconds for each apply, on `Device::auto`: what `bindings/bench/compare.py` holds the bindings against.

use std::time::Instant;

use basisjit::{
    BuiltIn, Device, Nodes, Operator, Points, Quadrature, Restriction, Result, Shape, TensorBasis,
};

const SHAPE: Shape = Shape { dim: 3, p: 6, q: 7, num_comp: 1 };
const POINTS_PER_ELEM: usize = 64;

fn main() -> Result<()> {
    let device = Device::auto()?;
    let lagrange = |shape| TensorBasis::<f64>::lagrange(&device, shape, Nodes::Lobatto, Quadrature::Gauss);
    let (basis, corners) = (lagrange(SHAPE)?, lagrange(Shape { p: 2, num_comp: 3, ..SHAPE })?);
    let waves = |len: usize| -> Vec<f64> { (0..len).map(|index| (index as f64).sin()).collect() };
    for num_elem in [1, 32_768, 131_072] {
        let (num_nodes, num_points) = (num_elem * SHAPE.num_nodes(), num_elem * POINTS_PER_ELEM);
        let elements: Vec<_> = (0..num_points).map(|point| (point / POINTS_PER_ELEM) as i32).collect();
        let points = Points::builder(&device, 3, num_elem)
            .point_major()
            .elements(&elements, &waves(3 * num_points))?;
        let restriction =
            Restriction::new(&device, SHAPE.num_nodes(), num_nodes, &Vec::from_iter(0..num_nodes as i32))?;
        let cubes: Vec<_> =
            (0..24 * num_elem).map(|index| (index >> (index / (8 * num_elem)) & 1) as f64).collect();
        let operator = Operator::builder(BuiltIn::Diffusion, &basis, &restriction).build(&corners, &cubes)?;

        let u = device.upload(&waves(num_nodes))?;
        for (name, map) in [("grad", basis.grad()?), ("points", basis.at(&points).interp()?)] {
            let mut output = map.evaluate(&u)?;
            println!("{name} {num_elem} {}", microseconds(&device, || map.apply(&u, &mut output))?);
        }
        let mut output = operator.evaluate(&u)?;
        println!("operator {num_elem} {}", microseconds(&device, || operator.apply(&u, &mut output))?);
    }
    Ok(())
}

/// The best of some batches, each of at least 20 ms.
fn microseconds(device: &Device, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let (mut calls, mut batches, mut best) = (1, 0, f64::INFINITY);
    while batches < 10 {
        let start = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        device.synchronize()?;
        match start.elapsed().as_secs_f64() {
            ..0.02 => calls *= 2,
            seconds => (batches, best) = (batches + 1, best.min(1e6 * seconds / f64::from(calls))),
        }
    }
    Ok(best)
}
