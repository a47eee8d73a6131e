//! Devices, and their order with a framework's streams.

use std::path::PathBuf;

use basisjit::{JitOptions, Result};
use pyo3::prelude::*;

use crate::arguments::{pointer, released};

#[pyclass(frozen)]
pub struct Device(pub basisjit_erased::Device);

#[pymethods]
impl Device {
    /// A negative number means the CPU.
    #[new]
    fn new(py: Python, gpu: i64, nvrtc: Option<PathBuf>) -> PyResult<Self> {
        let open = || match usize::try_from(gpu) {
            Ok(ordinal) => basisjit::Device::cuda_with(ordinal, jit_options(nvrtc)?),
            Err(_) => basisjit::Device::from_name("cpu"),
        };
        released(py, || basisjit_erased::Device::open(open, false).map(Self))
    }

    fn follow(&self, py: Python, stream: usize) -> PyResult<()> {
        released(py, || self.0.inner().wait_for(self.on(stream)?.inner()))
    }

    fn precede(&self, py: Python, stream: usize) -> PyResult<()> {
        released(py, || self.on(stream)?.inner().wait_for(self.0.inner()))
    }

    fn synchronize(&self, py: Python) -> PyResult<()> {
        released(py, || self.0.inner().synchronize())
    }
}

impl Device {
    fn on(&self, stream: usize) -> Result<basisjit_erased::Device> {
        // SAFETY: it is a framework's current stream, and the handle ends with the call.
        unsafe { self.0.with_stream(pointer(stream)) }
    }
}

/// The major version of CUDA that the driver supports, if there is one.
#[pyfunction]
pub fn driver_major(py: Python) -> Option<u32> {
    py.detach(basisjit::driver_version).ok().map(|version| version.major)
}

/// The package has looked at `BASISJIT_NVRTC` already.
pub fn jit_options(nvrtc: Option<PathBuf>) -> Result<JitOptions> {
    let mut options = JitOptions::from_env()?;
    options.nvrtc = nvrtc;
    Ok(options)
}
