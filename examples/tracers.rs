//! Carries particles through a flow on a curved mesh, and draws their paths. No step copies anything to or from the host.
//!
//! `tracers [PICTURE.svg [COORDS.npy FIELDS.npy]]`. The files are `float64` on Lobatto nodes, of shape
//! `[comp, elem, (z,) y, x]`, and the first fields are the velocity. Without them, the flow is four vortices.

use std::error::Error;
use std::f64::consts::{PI, TAU};
use std::time::Instant;

use basisjit::{Device, Locator, Nodes, Quadrature, Shape, Status, TensorBasis};
use plotters::prelude::{Color, HSLColor, IntoDrawingArea, LineSeries, SVGBackend, WHITE};

const NUM_PARTICLES: usize = 300;
const STEPS: usize = 400;
/// The fastest particle would cross this much of the mesh in all.
const JOURNEY: f64 = 0.7;

struct Flow {
    shape: Shape,
    /// Both are `[axis][elem][node]`.
    coords: Vec<f64>,
    velocity: Vec<f64>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let flow = match &arguments[..] {
        [] | [_] => vortices()?,
        [_, coords, fields] => read_flow(coords, fields)?,
        _ => return Err("expected [PICTURE.svg [COORDS.npy FIELDS.npy]]".into()),
    };
    let extent =
        |axis: &[f64]| axis.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
    let bounds: Vec<_> = flow.coords.chunks(flow.coords.len() / flow.shape.dim).map(extent).collect();
    let (lowest, highest) = extent(&flow.velocity);
    let time_step = JOURNEY * (bounds[0].1 - bounds[0].0) / highest.max(-lowest) / STEPS as f64;
    // Multiples of irrational numbers fill a box evenly.
    let seed = |axis: usize, particle: usize| {
        let (low, high) = bounds[axis];
        low + (high - low)
            * (0.5 + particle as f64 * [0.754_877_666, 0.569_840_291, 0.414_213_562][axis]).fract()
    };
    let start: Vec<_> =
        (0..bounds.len() * NUM_PARTICLES).map(|k| seed(k / NUM_PARTICLES, k % NUM_PARTICLES)).collect();

    let device = Device::auto()?;
    let basis = TensorBasis::<f64>::lagrange(&device, flow.shape, Nodes::Lobatto, Quadrature::Gauss)?;
    let locator = Locator::new(&basis, &flow.coords)?;
    let times =
        |time: f64| device.upload(&flow.velocity.iter().map(|speed| time * speed).collect::<Vec<_>>());
    let (half_stride, stride) = (times(time_step / 2.0)?, times(time_step)?);
    let (mut particles, mut halfway) = (device.upload(&start)?, device.zeros(start.len())?);
    let mut paths = device.zeros(STEPS * start.len())?;
    let mut found = locator.find(&particles)?;
    // The map follows the particles. Adding skips those that have left the mesh, so they stop.
    let interp = basis.at(&found).interp()?;
    interp.prepare()?;

    let clock = Instant::now();
    for step in 0..STEPS {
        // The midpoint rule.
        device.copy(&particles, paths.slice_mut(step * start.len()..(step + 1) * start.len())?)?;
        device.copy(&particles, &mut halfway)?;
        interp.apply_add(&half_stride, &mut halfway)?;
        locator.find_again(&halfway, &mut found)?;
        interp.apply_add(&stride, &mut particles)?;
        locator.find_again(&particles, &mut found)?;
    }
    let inside = found.statuses()?.into_iter().filter(|&status| status == Status::Inside).count();
    println!("device: {}", device.name());
    println!(
        "{STEPS} steps in {:.1?}; {inside} of {NUM_PARTICLES} particles are in the mesh",
        clock.elapsed()
    );

    if arguments.len() < 3 {
        let (end, level) = (particles.to_vec()?, |x: &[f64], k: usize| stream(x[k], x[NUM_PARTICLES + k]));
        let drift = (0..NUM_PARTICLES).map(|k| (level(&end, k) - level(&start, k)).abs()).fold(0.0, f64::max);
        println!("largest drift from a streamline: {drift:.1e}");
        assert!(inside == NUM_PARTICLES && drift < 1e-5 && end != start, "the results are wrong");
    }
    let picture = arguments.first().map_or("tracers.svg", String::as_str);
    draw(picture, &bounds, &paths.to_vec()?)?;
    println!("paths: {picture}");
    Ok(())
}

/// The stream function on the unit square.
fn stream(x: f64, y: f64) -> f64 {
    (TAU * x).sin() * (TAU * y).sin() / TAU
}

/// On a square of wavy elements.
fn vortices() -> basisjit::Result<Flow> {
    const ELEMS_1D: usize = 10;
    const P: usize = 8;
    let nodes = Nodes::Lobatto.points(P)?;
    let along = |cell: usize, node: usize| (cell as f64 + nodes[node].midpoint(1.0)) / ELEMS_1D as f64;
    let place = |index: usize| {
        let (elem, node) = (index / (P * P), index % (P * P));
        let (x, y) = (along(elem % ELEMS_1D, node % P), along(elem / ELEMS_1D, node / P));
        (x + 0.08 * (PI * x).sin() * (TAU * y).sin(), y + 0.08 * (TAU * x).sin() * (PI * y).sin())
    };
    let by_axis = |vector: fn(f64, f64) -> (f64, f64)| {
        let (x, y): (Vec<_>, Vec<_>) =
            (0..(ELEMS_1D * P).pow(2)).map(place).map(|(x, y)| vector(x, y)).unzip();
        [x, y].concat()
    };
    Ok(Flow {
        shape: Shape { dim: 2, p: P, q: P, num_comp: 2 },
        coords: by_axis(|x, y| (x, y)),
        velocity: by_axis(|x, y| ((TAU * x).sin() * (TAU * y).cos(), -(TAU * x).cos() * (TAU * y).sin())),
    })
}

fn read_flow(coords: &str, fields: &str) -> Result<Flow, Box<dyn Error>> {
    let read = |path: &str| -> Result<(Vec<u64>, Vec<f64>), Box<dyn Error>> {
        let file = npyz::NpyFile::new(std::io::BufReader::new(std::fs::File::open(path)?))?;
        if file.order() != npyz::Order::C {
            return Err("it is not in C order".into());
        }
        Ok((file.shape().to_vec(), file.into_vec()?))
    };
    let named = |path| read(path).map_err(|error| format!("cannot read {path}: {error}"));
    let ((mesh, coords), (field, mut velocity)) = (named(coords)?, named(fields)?);
    let dim = mesh.len().saturating_sub(2);
    if dim < 2
        || mesh[0] != dim as u64
        || field.get(1..) != Some(&mesh[1..])
        || field[0] < mesh[0]
        || coords.is_empty()
    {
        return Err(
            format!("the shapes {mesh:?} and {field:?} are not those of a mesh and its velocity").into()
        );
    }
    velocity.truncate(coords.len());
    Ok(Flow { shape: Shape { dim, p: mesh[2] as usize, q: 1, num_comp: dim }, coords, velocity })
}

/// As seen along z. The paths are `[step][axis][particle]`.
fn draw(picture: &str, bounds: &[(f64, f64)], paths: &[f64]) -> Result<(), Box<dyn Error>> {
    let [x, y] = [0, 1].map(|axis| bounds[axis].0..bounds[axis].1);
    let height = (900.0 * (y.end - y.start) / (x.end - x.start)).clamp(100.0, 2000.0);
    let area = SVGBackend::new(picture, (900, height as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = plotters::chart::ChartBuilder::on(&area).margin(10).build_cartesian_2d(x, y)?;
    for particle in 0..NUM_PARTICLES {
        let steps = paths.chunks(bounds.len() * NUM_PARTICLES).step_by(4);
        let colour = HSLColor(particle as f64 / NUM_PARTICLES as f64, 0.7, 0.4).stroke_width(1);
        chart.draw_series(LineSeries::new(
            steps.map(|x| (x[particle], x[NUM_PARTICLES + particle])),
            colour,
        ))?;
    }
    Ok(area.present()?)
}
