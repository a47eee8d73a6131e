//! Devices and their memory: the one place that chooses between the CPU and CUDA.

mod arrays;
mod basis;
mod buffer;
mod cpu_options;
mod dense;
mod locate;
mod operator;
mod point_set;
mod points;
mod remap;
mod resident;
mod restriction;
mod select;
mod tensor;
mod vectors;
mod view;

pub(crate) use arrays::Arrays;
pub(crate) use basis::BasisKernel;
pub use buffer::Buffer;
pub use cpu_options::CpuOptions;
pub(crate) use dense::{DenseKernel, DenseWeightsKernel};
pub(crate) use locate::{Findings, Hints, MeshIndex};
pub(crate) use operator::{Call, Compiled, Dirichlet, OperatorKernel, Row, Survey, chunks};
pub(crate) use point_set::{MetricSource, PointForm, PointSet};
pub(crate) use points::PointKernels;
pub(crate) use remap::{FieldArray, RemapKernels, TargetList};
pub(crate) use resident::Reporting;
pub(crate) use restriction::Offsets;
pub(crate) use tensor::{TensorKernel, WeightsKernel};
pub use vectors::Vectors;
pub use view::{View, ViewMut};

use std::ffi::c_void;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use self::view::Place;
use crate::codegen::Kernel;
use crate::cpu::{Cpu, Threads};
use crate::cuda::{GpuInfo, Stream};
use crate::error::{Error, Result, require};
use crate::jit::{Jit, JitOptions, variable};
use crate::manifest::Recorder;
use crate::spec::KernelSpec;

/// The CPU, or a GPU with the stream that work is queued on. Clones share everything.
///
/// Bases, maps and buffers keep their device alive. Dropping the last of them unloads the kernels, which waits
/// for the whole GPU.
#[derive(Clone)]
pub struct Device {
    backend: Backend,
    recorder: Option<Arc<Recorder>>,
}

#[derive(Clone)]
enum Backend {
    Cpu { cpu: Cpu, fallback_reason: Option<Arc<Error>> },
    Cuda(Stream),
}

impl Device {
    /// The CPU, under [`CpuOptions::from_env`]. Calls on it return when their work is done.
    ///
    /// A variable that is not valid gives a warning through `tracing`, and the default options.
    pub fn cpu() -> Self {
        let cpu = CpuOptions::from_env().and_then(CpuOptions::open).unwrap_or_else(|error| {
            tracing::warn!("using the CPU's default options, since {error}");
            let CpuOptions { threads, vector_bits } = CpuOptions::default();
            Cpu::new(threads, vector_bits)
        });
        Self::new(Backend::Cpu { cpu, fallback_reason: None })
    }

    /// As [`Device::cpu`], with the caller's options.
    pub fn cpu_with(options: CpuOptions) -> Result<Self> {
        Ok(Self::new(Backend::Cpu { cpu: options.open()?, fallback_reason: None }))
    }

    /// A GPU, in its primary context and with a new stream, under [`JitOptions::from_env`].
    ///
    /// It needs NVRTC, or else a disk cache that was warmed for its architecture.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Self::cuda_with(ordinal, JitOptions::from_env()?)
    }

    /// As [`Device::cuda`], with the caller's options.
    pub fn cuda_with(ordinal: usize, options: JitOptions) -> Result<Self> {
        Ok(Self::new(Backend::Cuda(Stream::open(ordinal, options)?)))
    }

    /// The same GPU and kernels, on the caller's `CUstream` or `cudaStream_t`. Null is the default stream.
    ///
    /// It is cheap, and so is moving a map there with [`LinearMap::on`](crate::LinearMap::on).
    ///
    /// # Safety
    /// The stream must outlive the result and all that is made from it. `cudaStreamPerThread` must not
    /// leave its thread. While the stream is being captured, only prepared maps may be applied, and no
    /// [`Buffer`] may be made or dropped. The graph may run only while this device, the maps and the arrays live
    /// and nothing else uses the outputs.
    pub unsafe fn with_stream(&self, stream: *mut c_void) -> Result<Self> {
        match &self.backend {
            Backend::Cpu { .. } => Err(Error::InvalidArgument("the CPU device has no streams".to_owned())),
            Backend::Cuda(own) => {
                // SAFETY: the caller vouches for the stream.
                let backend = Backend::Cuda(unsafe { own.borrow(stream) }?);
                Ok(Self { backend, recorder: self.recorder.clone() })
            }
        }
    }

    /// The same device, which adds every kernel that is used through it to a [`Manifest`](crate::Manifest) file. The CPU
    /// adds those that a GPU would use. `BASISJIT_RECORD` does the same for every new device.
    pub fn recording_to(&self, path: impl AsRef<Path>) -> Self {
        Self { backend: self.backend.clone(), recorder: Some(Arc::new(Recorder::new(path.as_ref()))) }
    }

    /// A GPU's compiler and cache, with their [`stats`](Jit::stats).
    pub fn jit(&self) -> Option<&Jit> {
        self.cuda_stream().map(Stream::jit)
    }

    /// Whether the kernel of this name has been launched since this was last asked. A call chooses among its spec's
    /// kernels by the counts, so a tuner has to know that it has timed the right one.
    pub fn take_launched(&self, kernel: &Kernel) -> bool {
        self.cuda_stream().is_some_and(|stream| stream.take_launched(kernel))
    }

    /// The `CUstream` that work is queued on, or `None` for the CPU.
    pub fn stream(&self) -> Option<*mut c_void> {
        self.cuda_stream().map(|stream| stream.raw().cast())
    }

    /// Whether this is a GPU.
    pub fn is_cuda(&self) -> bool {
        self.cuda_stream().is_some()
    }

    /// Which GPU this is, or `None` for the CPU.
    pub fn gpu(&self) -> Option<&GpuInfo> {
        self.cuda_stream().map(Stream::info)
    }

    /// The threads and vectors that the CPU uses, or `None` for a GPU.
    pub fn cpu_options(&self) -> Option<CpuOptions> {
        let cpu = (!self.is_cuda()).then(|| self.host())?;
        Some(CpuOptions { threads: cpu.threads.0, vector_bits: cpu.vector_bits() })
    }

    /// `CPU`, or the GPU's product name.
    pub fn name(&self) -> &str {
        self.gpu().map_or("CPU", |gpu| &gpu.name)
    }

    /// Waits for all work on this device's stream, and returns any error that it ran into. That includes the
    /// first bad item that an update, such as [`Points::update`](crate::Points::update), has met since the last wait.
    pub fn synchronize(&self) -> Result<()> {
        let Some(stream) = self.cuda_stream() else { return Ok(()) };
        stream.synchronize()?;
        stream.take_fault()?.map_or(Ok(()), |fault| Err(fault.error("in an earlier update on this stream")))
    }

    /// Makes the work that is queued on this stream from now on wait for what is queued on `other`, another handle to
    /// the same GPU. The caller does not wait, and the call can be captured in a graph. On the CPU it does nothing.
    pub fn wait_for(&self, other: &Self) -> Result<()> {
        self.check_same_processor(other)?;
        self.cuda_stream().zip(other.cuda_stream()).map_or(Ok(()), |(own, other)| own.wait_for(other))
    }

    /// Checks that what belongs to `owner` can be used in a call on this device.
    pub(crate) fn check_same_stream(&self, what: &str, owner: &Self) -> Result<()> {
        self.check_same_processor(owner)?;
        require!(
            self.place() == owner.place(),
            "{what} are on {}, but the call runs on {}",
            owner.place(),
            self.place()
        );
        Ok(())
    }

    /// Checks that what was prepared for this device can run on `other`.
    pub(crate) fn check_same_processor(&self, other: &Self) -> Result<()> {
        let same = match (&self.backend, &other.backend) {
            (Backend::Cpu { .. }, Backend::Cpu { .. }) => true,
            (Backend::Cuda(own), Backend::Cuda(other)) => own.shares_gpu_with(other),
            _ => false,
        };
        require!(same, "{} is neither {} nor made from it by `with_stream`", other.place(), self.place());
        Ok(())
    }

    /// Whatever can launch kernels calls this first, on any device.
    #[inline]
    pub(crate) fn record(&self, spec: impl FnOnce() -> KernelSpec) -> Result<()> {
        self.recorder.as_ref().map_or(Ok(()), |recorder| recorder.record(spec()))
    }

    fn new(backend: Backend) -> Self {
        Self {
            backend,
            recorder: variable("BASISJIT_RECORD").map(|path| Arc::new(Recorder::new(path.as_ref()))),
        }
    }

    fn cuda_stream(&self) -> Option<&Stream> {
        match &self.backend {
            Backend::Cpu { .. } => None,
            Backend::Cuda(stream) => Some(stream),
        }
    }

    /// What does the work on the host. For a GPU that is the calling thread.
    fn host(&self) -> Cpu {
        match self.backend {
            Backend::Cpu { cpu, .. } => cpu,
            Backend::Cuda(_) => Cpu::PLAIN,
        }
    }

    fn threads(&self) -> Threads {
        self.host().threads
    }

    fn place(&self) -> Place {
        let on_gpu =
            |stream: &Stream| Place::Gpu { ordinal: stream.info().ordinal, stream: stream.raw().addr() };
        self.cuda_stream().map_or(Place::Host, on_gpu)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({})", self.place())
    }
}
