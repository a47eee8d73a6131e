//! `basisjit bench`.

mod libceed;
mod report;
mod timing;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use basisjit::{
    Buffer, Device, KernelSpec, Nodes, Precision, Quadrature, Scalar, Shape, TensorBasis, TensorSpec, Update,
    View, WeightsSpec,
};

use self::libceed::LibCeed;
use self::report::{Case, Peer, Report};
use self::timing::seconds_per_call;
use crate::apply::select;
use crate::files::is_stream;
use crate::kernels::Kernels;

/// By default a field has this many values at its nodes or points, far more than a cache holds.
const GPU_VALUES: usize = 32_000_000;
const CPU_VALUES: usize = 4_000_000;
/// An output is compared with the peer's in this many stretches, spread from its start to its end.
const WINDOWS: usize = 64;
const WINDOW_LEN: usize = 4096;

#[derive(clap::Args)]
pub struct Args {
    /// Elements [default: enough for 32 million values on a GPU, 4 million on the CPU]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    num_elem: Option<u32>,
    /// Also write the results here
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// A built libceed.so to check and time on the same GPU arrays, where it supports the case
    #[arg(long, value_name = "FILE")]
    libceed: Option<PathBuf>,
    /// Its back ends, of which the fastest counts [default: /gpu/cuda/shared,/gpu/cuda/magma]
    #[arg(long, value_name = "RESOURCES", value_delimiter = ',', requires = "libceed")]
    libceed_backend: Vec<String>,
    #[command(flatten)]
    kernels: Kernels,
}

struct Bench<'a> {
    args: &'a Args,
    device: Device,
    peer: Option<LibCeed>,
}

pub fn run(args: &Args) -> Result<()> {
    let specs = args.kernels.specs(&[Update::Overwrite])?;
    // SAFETY: the driver, which starts threads, is not loaded yet.
    unsafe { libceed::return_errors() };
    let device = Device::auto()?;
    let peer = args
        .libceed
        .as_deref()
        .map(|path| LibCeed::load(path, &args.libceed_backend, &device))
        .transpose()?;
    let bench = Bench { args, device, peer };
    let mut report = Report::start(bench.device.name(), bench.copy_rate()?)?;
    let last = specs.len() - 1;
    for (index, spec) in specs.into_iter().enumerate() {
        report.add(match spec {
            KernelSpec::Tensor(spec) if spec.precision == Precision::F64 => bench.tensor::<f64>(&spec),
            KernelSpec::Tensor(spec) => bench.tensor::<f32>(&spec),
            KernelSpec::Weights(spec) if spec.precision == Precision::F64 => bench.weights::<f64>(&spec),
            KernelSpec::Weights(spec) => bench.weights::<f32>(&spec),
            _ => unreachable!("the flags name no other family"),
        }?)?;
        // A file is saved after each case, so that a bad path shows at once and a long run can be interrupted.
        if let Some(path) = args.csv.as_ref().filter(|path| index == last || !is_stream(path)) {
            report.save(path)?;
        }
    }
    Ok(())
}

impl Bench<'_> {
    /// Bytes read and written in a second.
    fn copy_rate(&self) -> Result<f64> {
        let source = self.random::<f64>(2 * self.default_values())?;
        let mut target = self.device.zeros(source.len())?;
        let seconds = seconds_per_call(&self.device, || Ok(self.device.copy(&source, &mut target)?))?;
        Ok(2.0 * (source.len() * size_of::<f64>()) as f64 / seconds)
    }

    fn tensor<T: Scalar>(&self, spec: &TensorSpec) -> Result<Case> {
        let map =
            select(&self.basis::<T>(spec.shape)?.with_layout(spec.layout), (spec.eval, spec.direction))?;
        let num_elem = self.num_elem(spec.shape);
        let (in_input, in_output) = spec.values_per_elem();
        let input = self.random::<T>(num_elem * in_input)?;
        let mut output = self.device.zeros(num_elem * in_output)?;
        let apply = |output: &mut Buffer<T>| match spec.update {
            Update::Overwrite => map.apply(&input, output),
            Update::Add => map.apply_add(&input, output),
        };
        apply(&mut output)?;
        let expected = self.sample(output.view())?;
        let seconds = seconds_per_call(&self.device, || Ok(apply(&mut output)?))?;

        let mut peers = Vec::new();
        for backend in self.peer.iter().flat_map(LibCeed::backends).filter(|_| libceed::supports(spec)) {
            let name = backend.name().to_owned();
            let mut output = self.device.zeros(output.len())?;
            let bound = backend.bind(spec, num_elem, input.view(), output.view_mut());
            let call = match bound.and_then(|call| call.run().map(|()| call)) {
                Ok(call) => call,
                Err(error) => {
                    eprintln!("{name} cannot run {:?}: {error:#}", spec.shape);
                    continue;
                }
            };
            let theirs = self.sample(call.output()?)?;
            check_agreement(&expected, &theirs).with_context(|| format!("{name} disagrees on {spec:?}"))?;
            peers.push(Peer { name, seconds: seconds_per_call(backend.device(), || call.run())? });
        }

        let passes_over_output = if spec.update == Update::Add { 2 } else { 1 };
        let bytes = (input.len() + passes_over_output * output.len()) * size_of::<T>();
        let peer = peers.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds));
        Ok(Case::tensor(spec, num_elem, bytes, seconds, peer))
    }

    fn weights<T: Scalar>(&self, spec: &WeightsSpec) -> Result<Case> {
        let shape = Shape { dim: spec.dim, p: 1, q: spec.q, num_comp: 1 };
        let (basis, num_elem) = (self.basis::<T>(shape)?, self.num_elem(shape));
        let mut output = self.device.zeros::<T>(num_elem * shape.num_points())?;
        let seconds = seconds_per_call(&self.device, || Ok(basis.weights(&mut output)?))?;
        Ok(Case::weights(spec, num_elem, output.len() * size_of::<T>(), seconds))
    }

    fn basis<T: Scalar>(&self, shape: Shape) -> basisjit::Result<TensorBasis<T>> {
        TensorBasis::lagrange(&self.device, shape, Nodes::Lobatto, Quadrature::Gauss)
    }

    fn default_values(&self) -> usize {
        if self.device.is_cuda() { GPU_VALUES } else { CPU_VALUES }
    }

    fn num_elem(&self, shape: Shape) -> usize {
        let per_elem = shape.num_comp * shape.num_nodes().max(shape.num_points());
        self.args.num_elem.map_or((self.default_values() / per_elem).max(1), |count| count as usize)
    }

    /// Values in [-1, 1], since zeros can run faster than real data. A random stretch is repeated on the device.
    fn random<T: Scalar>(&self, len: usize) -> Result<Buffer<T>> {
        const PRIME_PERIOD: usize = 262_139;
        let mut generator = fastrand::Rng::with_seed(1);
        let stretch: Vec<_> =
            (0..len.min(PRIME_PERIOD)).map(|_| T::from_f64(2.0 * generator.f64() - 1.0)).collect();
        let (stretch, mut buffer) = (self.device.upload(&stretch)?, self.device.zeros(len)?);
        for start in (0..len).step_by(PRIME_PERIOD) {
            let count = PRIME_PERIOD.min(len - start);
            self.device.copy(stretch.slice(..count)?, buffer.slice_mut(start..start + count)?)?;
        }
        Ok(buffer)
    }

    fn sample<T: Scalar>(&self, array: View<'_, T>) -> Result<Vec<f64>> {
        let len = WINDOW_LEN.min(array.len());
        let mut values = Vec::new();
        for start in (0..WINDOWS).map(|window| window * (array.len() - len) / (WINDOWS - 1)) {
            values
                .extend(self.device.download(array.slice(start..start + len)?)?.into_iter().map(Into::into));
        }
        Ok(values)
    }
}

fn check_agreement(ours: &[f64], theirs: &[f64]) -> Result<()> {
    let tolerance = 1e-11 * ours.iter().fold(1.0, |largest: f64, value| largest.max(value.abs()));
    for (ours, theirs) in ours.iter().zip(theirs) {
        ensure!((ours - theirs).abs() <= tolerance, "it gives {theirs} where basisjit gives {ours}");
    }
    Ok(())
}
