//! `basisjit bench`.

mod cublas;
mod dense;
mod libceed;
mod peers;
mod points;
mod remap;
mod report;
mod tensor;
mod timing;
mod zeroing;

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use basisjit::{
    Buffer, Device, KernelSpec, LinearMap, Nodes, Precision, Quadrature, Scalar, Shape, TensorBasis, Update,
    View,
};
use clap::builder::RangedU64ValueParser;

use self::cublas::Cublas;
use self::libceed::Backend;
use self::peers::{Library, Work};
use self::report::{Case, Peer, Report, Timing};
use self::timing::seconds_per_call;
use crate::files::is_stream;
use crate::kernels::{Family, Job, Kernels};

/// By default a field has this many values at its nodes or points, far more than a cache holds.
const GPU_VALUES: usize = 32_000_000;
const CPU_VALUES: usize = 4_000_000;
/// An output is compared with the peer's in this many stretches, spread from its start to its end.
const WINDOWS: usize = 64;
const WINDOW_LEN: usize = 4096;

#[derive(clap::Args)]
pub struct Args {
    /// Elements [default: enough for 32 million values on a GPU, 4 million on the CPU; for remap, 5400]
    #[arg(long, value_parser = count())]
    num_elem: Option<usize>,
    /// Points for each element [default: as many as nodes; for remap, 48]
    #[arg(long, value_parser = count())]
    points_per_elem: Option<usize>,
    /// Points in all, in place of that [default for deltas: 16]
    #[arg(long, value_parser = count(), conflicts_with = "points_per_elem")]
    num_points: Option<usize>,
    /// Also write the results here
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// A built libceed.so to check and time on the same GPU arrays, where it supports the case
    #[arg(long, value_name = "FILE")]
    libceed: Option<PathBuf>,
    /// Its back ends, of which the fastest counts [default: /gpu/cuda/shared, and magma, or ref for points]
    #[arg(long, value_name = "RESOURCES", value_delimiter = ',', requires = "libceed")]
    libceed_backend: Vec<String>,
    /// Check and time cuBLAS too, for dense
    #[arg(long)]
    cublas: bool,
    #[command(flatten)]
    points: points::Args,
    #[command(flatten)]
    remap: remap::Args,
    #[command(flatten)]
    kernels: Kernels,
}

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=i32::MAX as u64)
}

struct Bench<'a> {
    args: &'a Args,
    device: Device,
    libceed: Vec<Backend>,
    cublas: Option<Cublas>,
}

pub fn run(args: &Args) -> Result<()> {
    let jobs = args.kernels.jobs(&[Update::Overwrite])?;
    // SAFETY: the driver, which starts threads, is not loaded yet.
    unsafe { libceed::return_errors() };
    let device = Device::auto()?;
    let second_backend = if matches!(args.kernels.family, Family::Tensor | Family::Dense) {
        "/gpu/cuda/magma"
    } else {
        "/gpu/cuda/ref"
    };
    let load = |path| libceed::load(path, &args.libceed_backend, second_backend, &device);
    let libceed = args.libceed.as_deref().map(load).transpose()?.unwrap_or_default();
    let cublas = args.cublas.then(|| Cublas::load(&device)).transpose()?;
    let bench = Bench { args, device, libceed, cublas };
    let mut report = Report::start(bench.device.name(), bench.copy_rate()?)?;
    for (index, job) in jobs.iter().enumerate() {
        let cases =
            if job.precision == Precision::F64 { bench.cases::<f64>(job) } else { bench.cases::<f32>(job) };
        cases?.into_iter().try_for_each(|case| report.add(case))?;
        // A file is saved after each case, so that a bad path shows at once and a long run can be interrupted.
        if let Some(path) = args.csv.as_ref().filter(|path| index + 1 == jobs.len() || !is_stream(path)) {
            report.save(path)?;
        }
    }
    Ok(())
}

impl Bench<'_> {
    fn cases<T: Scalar>(&self, job: &Job) -> Result<Vec<Case>> {
        match &job.spec {
            KernelSpec::Tensor(spec) => Ok(vec![self.tensor::<T>(job, spec)?]),
            KernelSpec::Weights(spec) => Ok(vec![self.weights::<T>(job, spec)?]),
            KernelSpec::Dense(spec) => Ok(vec![self.dense::<T>(job, spec)?]),
            KernelSpec::DenseWeights(_) => Ok(vec![self.dense_weights::<T>(job)?]),
            KernelSpec::Points(spec) => self.points::<T>(job, spec),
            KernelSpec::Remap(spec) => Ok(vec![self.remap::<T>(job, spec)?]),
            _ => unreachable!("the flags name no other family"),
        }
    }

    /// Bytes read and written in a second.
    fn copy_rate(&self) -> Result<f64> {
        let source = self.random::<f64>(2 * self.default_values())?;
        let mut target = self.device.zeros(source.len())?;
        let seconds = seconds_per_call(&self.device, || Ok(self.device.copy(&source, &mut target)?))?;
        Ok(2.0 * (source.len() * size_of::<f64>()) as f64 / seconds)
    }

    /// Times the map on random input, and the peer too if it is given the same work.
    fn time_map<T: Scalar>(
        &self,
        map: &LinearMap<T>,
        update: Update,
        input_len: usize,
        peer_work: Option<Work<'_, T>>,
    ) -> Result<Timing> {
        let input = self.random::<T>(input_len)?;
        let mut output = self.device.zeros(map.output_len(input_len)?)?;
        let apply = |output: &mut Buffer<T>| match update {
            Update::Overwrite => map.apply(&input, output),
            Update::Add => map.apply_add(&input, output),
        };
        apply(&mut output)?;
        let expected = self.sample(output.view())?;
        let seconds = seconds_per_call(&self.device, || Ok(apply(&mut output)?))?;

        let mut peers = Vec::new();
        let libraries = self
            .libceed
            .iter()
            .map(|backend| backend as &dyn Library<T>)
            .chain(self.cublas.iter().map(|cublas| cublas as _));
        for (library, work) in libraries.filter_map(|library| Some((library, peer_work.as_ref()?))) {
            let (name, mut output) = (library.name().to_owned(), self.device.zeros(output.len())?);
            // SAFETY: it is read only once the library has finished, and before the array is dropped.
            let written = unsafe { View::from_raw(&self.device, output.view().as_ptr(), output.len()) }?;
            let bound = library.bind(work, input.view(), output.view_mut());
            let call = match bound.and_then(|call| call.map(|call| call().map(|()| call)).transpose()) {
                Ok(Some(call)) => call,
                Ok(None) => continue,
                Err(error) => {
                    eprintln!("{name} cannot run {map:?}: {error:#}");
                    continue;
                }
            };
            library.device().synchronize()?;
            check_agreement::<T>(&expected, &self.sample(written)?)
                .with_context(|| format!("{name} disagrees on {map:?}"))?;
            peers.push(Peer { name, seconds: seconds_per_call(library.device(), &call)? });
        }

        let bytes = bytes::<T>(update, input.len(), output.len());
        Ok(Timing { bytes, seconds, peer: peers.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)) })
    }

    fn basis<T: Scalar>(&self, shape: Shape) -> basisjit::Result<TensorBasis<T>> {
        TensorBasis::lagrange(&self.device, shape, Nodes::Lobatto, Quadrature::Gauss)
    }

    fn default_values(&self) -> usize {
        if self.device.is_cuda() { GPU_VALUES } else { CPU_VALUES }
    }

    fn num_elem(&self, values_per_elem: usize) -> usize {
        self.args.num_elem.unwrap_or((self.default_values() / values_per_elem).max(1))
    }

    /// Zeros can run faster than real data.
    fn random<T: Scalar>(&self, len: usize) -> Result<Buffer<T>> {
        self.random_in(-1.0..1.0, len)
    }

    /// A random stretch is repeated on the device.
    fn random_in<T: Scalar>(&self, Range { start, end }: Range<f64>, len: usize) -> Result<Buffer<T>> {
        const PRIME_PERIOD: usize = 262_139;
        let mut generator = fastrand::Rng::with_seed(1);
        let stretch: Vec<_> = (0..len.min(PRIME_PERIOD))
            .map(|_| T::from_f64(start + (end - start) * generator.f64()))
            .collect();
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

/// That a call moves, from its arrays' values.
fn bytes<T>(update: Update, input_len: usize, output_len: usize) -> usize {
    let passes_over_output = if update == Update::Add { 2 } else { 1 };
    (input_len + passes_over_output * output_len) * size_of::<T>()
}

fn check_agreement<T: Scalar>(ours: &[f64], theirs: &[f64]) -> Result<()> {
    let tolerance = if T::PRECISION == Precision::F64 { 1e-11 } else { 2e-5 }
        * ours.iter().fold(1.0, |largest: f64, value| largest.max(value.abs()));
    for (ours, theirs) in ours.iter().zip(theirs) {
        ensure!((ours - theirs).abs() <= tolerance, "it gives {theirs} where basisjit gives {ours}");
    }
    Ok(())
}
