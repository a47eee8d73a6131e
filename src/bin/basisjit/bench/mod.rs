//! `basisjit bench`.

mod cublas;
mod dense;
mod gslib;
mod libceed;
mod locate;
mod operator;
mod peers;
mod points;
mod remap;
mod report;
mod tensor;
mod zeroing;

use std::path::PathBuf;

use anyhow::{Context, Result};
use basisjit::{Device, Family, KernelSpec, LinearMap, Operation, Precision, Scalar, Update, View};

use self::cublas::Cublas;
use self::gslib::Gslib;
use self::libceed::Backend;
use self::peers::{Library, Work};
use self::report::{Case, Peer, Report, Timing};
use crate::files::is_stream;
use crate::kernels::Kernels;
use crate::timing::{Method, Timed, seconds_per_call};
use crate::workload::{Map, Sizes, check_agreement, default_values, random, sample};

#[derive(clap::Args)]
pub struct Args {
    /// Also write the results here
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// A built libceed.so to check and time on the same values, where it supports the case
    #[arg(long, value_name = "FILE")]
    libceed: Option<PathBuf>,
    /// Its back ends, of which the fastest counts [default: /gpu/cuda/shared, and magma, or ref for points; gen for operator; on the CPU, /cpu/self/avx/blocked and xsmm]
    #[arg(long, value_name = "RESOURCES", value_delimiter = ',', requires = "libceed")]
    libceed_backend: Vec<String>,
    /// Check and time cuBLAS too, for dense
    #[arg(long)]
    cublas: bool,
    /// A libgs.so, built without MPI, to check and time on one core, for locate
    #[arg(long, value_name = "FILE")]
    gslib: Option<PathBuf>,
    #[command(flatten)]
    sizes: Sizes,
    #[command(flatten)]
    kernels: Kernels,
}

struct Bench<'a> {
    sizes: &'a Sizes,
    device: Device,
    libceed: Vec<Backend>,
    cublas: Option<Cublas>,
    gslib: Option<Gslib>,
}

pub fn run(args: &Args) -> Result<()> {
    let manifest = args.kernels.read()?;
    let operations = manifest.operations();
    // SAFETY: the driver, which starts threads, is not loaded yet.
    unsafe { libceed::return_errors() };
    let device = Device::auto()?;
    let families = operations.iter().map(|operation| operation.family);
    let load = |path| libceed::load(path, &args.libceed_backend, families, &device);
    let libceed = args.libceed.as_deref().map(load).transpose()?.unwrap_or_default();
    let cublas = args.cublas.then(|| Cublas::load(&device)).transpose()?;
    let gslib = args.gslib.as_deref().map(Gslib::load).transpose()?;
    let bench = Bench { sizes: &args.sizes, device, libceed, cublas, gslib };
    let mut report = Report::start(&bench.device, bench.copy_rate()?)?;
    for (index, operation) in operations.iter().enumerate() {
        let cases = if operation.precision == Precision::F64 {
            bench.cases::<f64>(operation)
        } else {
            bench.cases::<f32>(operation)
        };
        cases?.into_iter().try_for_each(|case| report.add(case))?;
        // A file is saved after each case, so that a bad path shows at once and a long run can be interrupted.
        if let Some(path) = args.csv.as_ref().filter(|path| index + 1 == operations.len() || !is_stream(path))
        {
            report.save(path)?;
        }
    }
    Ok(())
}

impl Bench<'_> {
    fn cases<T: Scalar>(&self, operation: &Operation) -> Result<Vec<Case>> {
        match &operation.spec() {
            _ if operation.family == Family::Locate => self.locate::<T>(operation),
            KernelSpec::Tensor(spec) => Ok(vec![self.tensor::<T>(operation, spec)?]),
            KernelSpec::Weights(spec) => Ok(vec![self.weights::<T>(operation, spec)?]),
            KernelSpec::Dense(spec) => Ok(vec![self.dense::<T>(operation, spec)?]),
            KernelSpec::DenseWeights(_) => Ok(vec![self.dense_weights::<T>(operation)?]),
            KernelSpec::Points(spec) | KernelSpec::Geometry(spec) | KernelSpec::Deltas(spec) => {
                self.points::<T>(operation, spec)
            }
            KernelSpec::PointSet(_) => self.points::<T>(operation, &operation.interp_at_points()),
            KernelSpec::Levels(_) => Ok(vec![self.levels::<T>(operation)?]),
            KernelSpec::Remap(spec) => Ok(vec![self.remap::<T>(operation, spec)?]),
            KernelSpec::Operator(spec) => self.operator::<T>(operation, spec),
            KernelSpec::Restriction(_) => Ok(vec![self.restriction::<T>(operation)?]),
            KernelSpec::Vectors(_) => self.vectors::<T>(operation),
            _ => unreachable!("manifests name no other family"),
        }
    }

    /// Bytes read and written in a second.
    fn copy_rate(&self) -> Result<f64> {
        let source = random::<f64>(
            &self.device,
            2 * self.sizes.values(&self.device).max(default_values(&self.device)),
        )?;
        let mut target = self.device.zeros(source.len())?;
        let seconds = seconds_per_call(&self.device, || Ok(self.device.copy(&source, &mut target)?))?;
        Ok(2.0 * (source.len() * size_of::<f64>()) as f64 / seconds)
    }

    fn time_map<T: Scalar>(
        &self,
        map: &LinearMap<T>,
        update: Update,
        input_len: usize,
        peer_work: Option<Work<'_, T>>,
    ) -> Result<Timing> {
        self.time(&Map::Linear(map.clone()), update, input_len, peer_work)
    }

    /// Times the map on random input, and the peer too if it is given the same work.
    fn time<T: Scalar>(
        &self,
        map: &Map<T>,
        update: Update,
        input_len: usize,
        peer_work: Option<Work<'_, T>>,
    ) -> Result<Timing> {
        let input = random::<T>(&self.device, input_len)?;
        let mut output = self.device.zeros(map.output_len(input_len)?)?;
        map.apply(update, &input, &mut output)?;
        let expected = sample(&self.device, output.view())?;
        let bytes = bytes::<T>(update, input.len(), output.len());

        let libraries = self
            .libceed
            .iter()
            .map(|backend| backend as &dyn Library<T>)
            .chain(self.cublas.iter().map(|cublas| cublas as _));
        let libraries: Vec<_> =
            libraries.filter_map(|library| Some((library, peer_work.as_ref()?))).collect();
        let mut outputs =
            libraries.iter().map(|_| self.device.zeros(output.len())).collect::<Result<Vec<_>, _>>()?;
        let mut calls = Vec::new();
        for ((library, work), output) in libraries.into_iter().zip(&mut outputs) {
            let name = library.name();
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
            check_agreement(&expected, &sample(&self.device, written)?, work.basis.tolerances())
                .with_context(|| format!("{name} disagrees on {map:?}"))?;
            calls.push((library, call));
        }

        let mut own = || map.apply(update, &input, &mut output);
        let mut rivals: Vec<Timed> = vec![(&self.device, &mut own)];
        rivals.extend(calls.iter_mut().map(|(library, call)| (library.device(), call as _)));
        // A core's speed changes with what its neighbours do, so there the rivals take turns.
        let at_once = if self.device.is_cuda() { 1 } else { rivals.len() };
        let times = rivals.chunks_mut(at_once).map(|rivals| Method::THOROUGH.in_turns(rivals));
        let times = times.collect::<Result<Vec<_>>>()?.concat();
        let peers = calls
            .iter()
            .zip(&times[1..])
            .map(|((library, _), &seconds)| Peer { name: library.name().to_owned(), seconds });
        Ok(Timing { bytes, seconds: times[0], peer: peers.min_by(|a, b| a.seconds.total_cmp(&b.seconds)) })
    }

    fn num_elem(&self, values_per_elem: usize) -> usize {
        self.sizes.num_elem(&self.device, values_per_elem)
    }
}

/// That a call moves, from its arrays' values.
fn bytes<T>(update: Update, input_len: usize, output_len: usize) -> usize {
    let passes_over_output = if update == Update::Add { 2 } else { 1 };
    (input_len + passes_over_output * output_len) * size_of::<T>()
}
