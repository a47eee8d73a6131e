//! Checking and timing one plan.

use anyhow::{Context, Result};
use basisjit::{
    Buffer, Choices, Device, Jit, JitOptions, Kernel, KernelSpec, Operation, Scalar, Tuned, Tuning, Update,
};
use itertools::Itertools;
use tempfile::TempDir;

use crate::timing::Method;
use crate::warmup::Jobs;
use crate::workload::{
    Cloud, Cube, Globe, Map, Sizes, check_agreement, dense_basis, dense_map, random, sample, tensor_map,
};

/// The small problem, which the CPU solves too, has this many times fewer elements. They still fill the GPU.
const SMALL_FRACTION: usize = 32;
/// The last of the large problems is the first with this many times fewer. There, a kernel's start and tail count.
const MIDDLE_FRACTION: usize = 6;
/// Plans differ in the order of their sums. A wrong one is off by about the values' own size.
const TOLERANCES: [f64; 2] = [1e-10, 1e-3];

/// Candidates are compiled into a cache of their own, and each runs on a device that has only its plan.
pub struct Lab<'a> {
    device: &'a Device,
    jobs: &'a Jobs,
    options: JitOptions,
    jit: Jit,
    _folder: TempDir,
}

/// The problems on which one kernel's plans are tried, the small one first.
pub struct Trials<'a, T: Scalar> {
    lab: &'a Lab<'a>,
    default: Kernel,
    /// The operation's kernels, with their current plans.
    all: &'a [Kernel],
    probes: Vec<Probe<'a, T>>,
}

/// Seconds for a call.
pub struct Times {
    pub small: f64,
    pub large: Vec<f64>,
}

type MakeMap<'a, T> = Box<dyn Fn(&Device) -> Result<Map<T>> + 'a>;

struct Problem<'a, T: Scalar> {
    num_elem: usize,
    update: Update,
    make_map: MakeMap<'a, T>,
    input: Buffer<T>,
}

struct Probe<'a, T: Scalar> {
    problem: Problem<'a, T>,
    /// What the output holds before a call.
    old: Buffer<T>,
    output: Buffer<T>,
    /// The CPU's whole result for the small problem. For the others, a sample of the default plan's.
    expected: Vec<T>,
}

impl<'a> Lab<'a> {
    pub fn new(device: &'a Device, jobs: &'a Jobs) -> Result<Self> {
        let (folder, mut options) = (TempDir::with_prefix("basisjit-tune-")?, JitOptions::from_env()?);
        options.cache_dir = Some(folder.path().to_owned());
        (options.cache_bytes, options.strict, options.dump_dir) =
            (JitOptions::default().cache_bytes, false, None);
        Ok(Self { device, jobs, jit: Jit::new(options.clone()), options, _folder: folder })
    }

    /// `None` if none of the sizes launches the kernel.
    pub fn set_up<T: Scalar>(
        &'a self,
        operation: &'a Operation,
        kernel: &Kernel,
        all: &'a [Kernel],
        sizes: &[Sizes],
    ) -> Result<Option<Trials<'a, T>>> {
        let default = self.jit.render_with(kernel, &Choices::new())?;
        self.jobs.share(self.jit.warm_up_kernels(all.iter().chain([&default])))?.run()?.check()?;
        let device = self.device_with(&default, all)?;
        let if_launched = |sizes: &Sizes| -> Result<_> {
            let probe = Probe::solved(&device, operation, sizes)?;
            let expected = sample(&device, probe.output.view())?;
            Ok(device.take_launched(&default).then(|| (sizes.clone(), Probe { expected, ..probe })))
        };
        let mut large: Vec<_> = sizes.iter().map(if_launched).flatten_ok().try_collect()?;
        let Some((first, Probe { problem: Problem { num_elem, .. }, .. })) = large.first() else {
            return Ok(None);
        };
        let [middle, small, whole] = [MIDDLE_FRACTION, SMALL_FRACTION, 1].map(|fraction| {
            // An odd count leaves the last tile partly filled.
            let shrink = |count: usize| if fraction > 1 { (count / fraction) | 1 } else { count };
            Sizes {
                num_elem: Some(shrink(*num_elem)),
                num_points: first.num_points.map(shrink),
                ..first.clone()
            }
        });
        large.extend(if_launched(&middle)?);
        // Rounding tiny counts can lead to another kernel.
        let launching = [&small, &whole].into_iter().map(if_launched).flatten_ok().next();
        let Some((small, probe)) = launching.transpose()? else { return Ok(None) };

        let on_cpu = Probe::<T>::solved(&Device::cpu(), operation, &small)?;
        let checked = Probe { expected: on_cpu.output.to_vec()?, ..probe };
        let probes = [checked].into_iter().chain(large.into_iter().map(|(_, probe)| probe)).collect();
        Ok(Some(Trials { lab: self, default, all, probes }))
    }

    /// The plan takes the place of its namesake among the others.
    fn device_with(&self, plan: &Kernel, others: &[Kernel]) -> Result<Device> {
        let (gpu, stream) = self.device.gpu().zip(self.device.stream()).context("tuning needs a GPU")?;
        let row = |kernel: &Kernel| {
            (kernel.name().to_owned(), Tuned { choices: kernel.choices(), ..Tuned::default() })
        };
        let mut options = self.options.clone();
        options.tuning = Some(Tuning { kernels: others.iter().chain([plan]).map(row).collect() });
        // SAFETY: the lab's device, which owns the stream, outlives all trials.
        Ok(unsafe { Device::cuda_with(gpu.ordinal, options)?.with_stream(stream) }?)
    }
}

impl<T: Scalar> Trials<'_, T> {
    pub fn plan(&self, choices: &Choices) -> Result<Kernel> {
        Ok(self.lab.jit.render_with(&self.default, choices)?)
    }

    pub fn compile(&self, plans: &[Kernel]) -> Result<()> {
        // One that does not compile fails again, and is passed over, when it is tried.
        self.lab.jobs.share(self.lab.jit.warm_up_kernels(plans))?.run().map(drop).map_err(Into::into)
    }

    /// Each problem is checked before it is timed. The inner error says how the plan is wrong. There are no times if
    /// the first large problem takes longer than `hopeless`, or if the plan leaves that or the small one to another kernel.
    pub fn measure(&mut self, plan: &Kernel, hopeless: f64) -> Result<Result<Option<Times>, String>> {
        let device = self.lab.device_with(plan, self.all)?;
        let (mut maps, mut large) = (Vec::new(), Vec::new());
        for (index, probe) in self.probes.iter_mut().enumerate() {
            let map = match probe.run(&device) {
                Err(error) if matches!(error.downcast_ref(), Some(basisjit::Error::Compile { .. })) => {
                    return Ok(Err(error.to_string()));
                }
                map => map?,
            };
            if !device.take_launched(plan) && index <= 1 {
                return Ok(Ok(None));
            }
            let actual =
                if index == 0 { probe.output.to_vec()? } else { sample(&device, probe.output.view())? };
            if let Err(difference) = check_agreement(&probe.expected, &actual, TOLERANCES) {
                return Ok(Err(difference.to_string()));
            }
            if index > 0 {
                large.push(probe.time(&device, &map)?);
                if large[0] > hopeless {
                    return Ok(Ok(None));
                }
            }
            maps.push(map);
        }
        Ok(Ok(Some(Times { small: self.probes[0].time(&device, &maps[0])?, large })))
    }
}

impl<'a, T: Scalar> Problem<'a, T> {
    fn new(device: &Device, operation: &'a Operation, sizes: &Sizes) -> Result<Self> {
        let (num_elem, input_len, update, make_map): (_, _, _, MakeMap<T>) = match operation.spec() {
            KernelSpec::Tensor(spec) => {
                let (num_elem, sizes) = (sizes.tensor_elems(device, spec.shape), sizes.clone());
                let make_map = move |device: &Device| Ok(Map::Linear(tensor_map(device, &spec, &sizes)?));
                (num_elem, num_elem * spec.values_per_elem().0, spec.update, Box::new(make_map))
            }
            KernelSpec::Dense(spec) => {
                let num_elem = sizes.dense_elems(device, &spec);
                let make_map = move |device: &Device| {
                    Ok(Map::Linear(dense_map(&dense_basis(device, operation)?, operation, &spec)?))
                };
                (num_elem, num_elem * spec.values_per_elem().0, spec.update, Box::new(make_map))
            }
            KernelSpec::Points(spec) | KernelSpec::Geometry(spec) => {
                let cloud = Cloud::new(device, &spec, sizes, sizes.spread[0])?;
                (
                    cloud.num_elem,
                    cloud.input_len(),
                    spec.update,
                    Box::new(move |device| cloud.map(device).map(Map::Linear)),
                )
            }
            KernelSpec::Remap(spec) => {
                let globe = Globe::new(&spec, sizes)?;
                (
                    globe.num_elem,
                    globe.input_len(),
                    spec.update,
                    Box::new(move |device| globe.map(device).map(Map::Linear)),
                )
            }
            KernelSpec::Operator(spec) => {
                let cube = Cube::new(device, spec.shape(), sizes)?;
                let (medium, num_elem, len) = (
                    cube.medium(&spec, sizes.geometry[0])?,
                    cube.num_elem,
                    cube.num_nodes * cube.shape.num_comp,
                );
                let make_map = move |device: &Device| {
                    cube.operator(&spec, &cube.restriction::<T>(device)?, &medium).map(Map::Operator)
                };
                (num_elem, len, operation.update, Box::new(make_map))
            }
            spec => unreachable!("{spec:?} has no sizes to be tuned on"),
        };
        Ok(Self { num_elem, update, make_map, input: random(device, input_len)? })
    }
}

impl<'a, T: Scalar> Probe<'a, T> {
    /// With the device's result in its output, and nothing expected yet.
    fn solved(device: &Device, operation: &'a Operation, sizes: &Sizes) -> Result<Self> {
        let problem = Problem::new(device, operation, sizes)?;
        let map = (problem.make_map)(device)?;
        let len = map.output_len(problem.input.len())?;
        let mut probe =
            Self { problem, old: random(device, len)?, output: device.zeros(len)?, expected: Vec::new() };
        probe.run_map(device, &map).map(|()| probe)
    }

    /// Applies the map once, on that device.
    fn run(&mut self, device: &Device) -> Result<Map<T>> {
        let map = (self.problem.make_map)(device)?;
        self.run_map(device, &map).map(|()| map)
    }

    fn run_map(&mut self, device: &Device, map: &Map<T>) -> Result<()> {
        device.copy(&self.old, &mut self.output)?;
        map.apply(self.problem.update, &self.problem.input, &mut self.output)
    }

    fn time(&mut self, device: &Device, map: &Map<T>) -> Result<f64> {
        Method::QUICK.seconds_per_call(device, || {
            map.apply(self.problem.update, &self.problem.input, &mut self.output)
        })
    }
}
