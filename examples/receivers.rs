//! A source and ten receivers: a pulse on a string, by spectral elements and the leapfrog rule.
//!
//! With unit wave speed, u_tt = u_xx + δ(x − s) f′(t) has the solution f(t − |x − s|) / 2.

use basisjit::{Device, Nodes, Points, Quadrature, Shape, TensorBasis};

const NUM_ELEM: usize = 40;
const P: usize = 7;
const LENGTH: f64 = 8.0;
const JACOBIAN: f64 = LENGTH / NUM_ELEM as f64 / 2.0;
const SOURCE: f64 = 3.93;
const TIME_STEP: f64 = 0.004;
const STEPS: usize = 750;

fn main() -> basisjit::Result<()> {
    let device = Device::auto()?;
    let basis = TensorBasis::<f64>::lagrange(
        &device,
        Shape { dim: 1, p: P, q: P, num_comp: 1 },
        Nodes::Lobatto,
        Quadrature::Lobatto,
    )?;
    let (weights, grad) = (Quadrature::Lobatto.points_and_weights(P)?.1, basis.grad()?);

    let stations: Vec<_> = (0..10).map(|k| 2.5 + 0.097 * f64::from(k)).collect();
    let record = basis.at(&locate(&device, &stations)?).interp()?;
    let inject = basis.at(&locate(&device, &[SOURCE])?).sources(&[JACOBIAN; NUM_ELEM * P], &weights)?.sum();

    let mut traces = device.zeros(STEPS * stations.len())?;
    let amplitudes =
        device.upload(&(0..STEPS).map(|step| pulse_rate(step as f64 * TIME_STEP)).collect::<Vec<_>>())?;
    let (mut u, mut velocity) = (vec![0.0; NUM_ELEM * P], vec![0.0; NUM_ELEM * P]);
    for step in 0..STEPS {
        let d_u = device.upload(&u)?;
        record.apply(&d_u, traces.slice_mut(step * stations.len()..(step + 1) * stations.len())?)?;

        // The weak form of u_xx over the diagonal mass, within each element, plus amplitude × delta.
        let weight = |node: usize| weights[node % P];
        let flux: Vec<_> = grad
            .evaluate(&d_u)?
            .to_vec()?
            .iter()
            .enumerate()
            .map(|(node, slope)| -weight(node) * slope / JACOBIAN)
            .collect();
        let force = grad.transpose().evaluate(&device.upload(&flux)?)?.to_vec()?;
        let mut acceleration = device.upload(
            &force
                .iter()
                .enumerate()
                .map(|(node, force)| force / (weight(node) * JACOBIAN))
                .collect::<Vec<_>>(),
        )?;
        inject.apply_add(amplitudes.slice(step..=step)?, &mut acceleration)?;

        // Neighbouring elements share a node, to which they bring equal masses.
        let mut acceleration = acceleration.to_vec()?;
        for shared in (P..NUM_ELEM * P).step_by(P) {
            let mean = acceleration[shared - 1].midpoint(acceleration[shared]);
            acceleration[shared - 1..=shared].fill(mean);
        }
        for node in 0..u.len() {
            velocity[node] += TIME_STEP * acceleration[node];
            u[node] += TIME_STEP * velocity[node];
        }
    }

    println!("device: {}\nstation  peak at  largest error", device.name());
    let traces = traces.to_vec()?;
    for (k, station) in stations.iter().enumerate() {
        let trace = || {
            traces[k..]
                .iter()
                .step_by(stations.len())
                .enumerate()
                .map(|(step, &value)| (step as f64 * TIME_STEP, value))
        };
        let peak = trace().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default().0;
        let error = trace()
            .map(|(time, value)| (value - pulse(time - (station - SOURCE).abs()) / 2.0).abs())
            .fold(0.0, f64::max);
        println!("{station:7.3} {peak:8.3} {error:14.1e}");
        assert!(error < 1e-3, "the results are wrong");
    }
    Ok(())
}

fn pulse(time: f64) -> f64 {
    (-25.0 * (time - 0.8).powi(2)).exp()
}

fn pulse_rate(time: f64) -> f64 {
    -50.0 * (time - 0.8) * pulse(time)
}

fn locate(device: &Device, places: &[f64]) -> basisjit::Result<Points<f64>> {
    let in_elems = places.iter().map(|x| x / LENGTH * NUM_ELEM as f64);
    let (elements, coords): (Vec<_>, Vec<_>) = in_elems.map(|x| (x as i32, 2.0 * x.fract() - 1.0)).unzip();
    Points::new(device, 1, NUM_ELEM, &elements, &coords)
}
