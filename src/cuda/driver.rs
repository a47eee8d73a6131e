//! Loading the driver, and what it says about the machine.

use std::sync::LazyLock;

use cudarc::driver::result::{self, DriverError};
use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use libloading::Library;

use crate::codegen::Arch;
use crate::error::{Error, Result};
use crate::jit::Version;

/// A name that cudarc looks for. It panics if it finds none, so this is tried first.
const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// A GPU, as the driver describes it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct GpuInfo {
    /// The argument of [`Device::cuda`](crate::Device::cuda).
    pub ordinal: usize,
    /// The product's name.
    pub name: String,
    /// Ten times the major compute capability plus the minor.
    pub compute_capability: u32,
    /// How many streaming multiprocessors it has.
    pub multiprocessors: usize,
    /// The size of its memory.
    pub memory_bytes: usize,
}

impl GpuInfo {
    /// Its architecture, unless that is too old.
    pub fn arch(&self) -> Result<Arch> {
        Arch::new(self.compute_capability)
            .map_err(|error| Error::Toolchain(format!("{}: {error}", self.name)))
    }
}

/// The newest CUDA release that the driver runs, or why there is no usable driver.
pub fn driver_version() -> Result<Version> {
    static DRIVER: LazyLock<Result<(Library, Version)>> = LazyLock::new(initialize);
    DRIVER.as_ref().map(|(_, version)| *version).map_err(Error::clone)
}

/// Every GPU that the driver sees. It creates no context.
pub fn gpus() -> Result<Vec<GpuInfo>> {
    driver_version()?;
    let describe = |ordinal| {
        let device = result::device::get(ordinal)?;
        // SAFETY: the driver has just given this handle.
        let (major, minor, multiprocessors, memory_bytes) = unsafe {
            let attribute = |name| result::device::get_attribute(device, name);
            (
                attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
                attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
                result::device::total_mem(device)?,
            )
        };
        let name = result::device::get_name(device)?;
        Ok(GpuInfo {
            ordinal: ordinal as usize,
            name,
            compute_capability: (10 * major + minor) as u32,
            multiprocessors: multiprocessors as usize,
            memory_bytes,
        })
    };
    result::device::get_count().and_then(|count| (0..count).map(describe).collect()).during("list the GPUs")
}

fn initialize() -> Result<(Library, Version)> {
    // SAFETY: the driver's initializers have no preconditions.
    let library = unsafe { Library::new(LIBRARY) }.map_err(|_| {
        Error::NoGpu(format!(
            "no NVIDIA driver was found ({LIBRARY}). To use a GPU, install driver 530 or later"
        ))
    })?;
    match result::init() {
        Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            return Err(Error::NoGpu("the NVIDIA driver sees no GPU. Check CUDA_VISIBLE_DEVICES".to_owned()));
        }
        Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => {
            let message =
                "the NVIDIA driver found is the toolkit's stub. Take `stubs` out of LD_LIBRARY_PATH";
            return Err(Error::Toolchain(message.to_owned()));
        }
        status => status.during("start the driver")?,
    }
    let mut number = 0;
    // SAFETY: the pointer is valid.
    unsafe { sys::cuDriverGetVersion(&mut number) }.result().during("tell its version")?;
    let (version, oldest) =
        (Version::new(number as u32 / 1000, number as u32 % 1000 / 10), Version::OLDEST_SUPPORTED);
    if version < oldest {
        let message =
            format!("the driver runs only CUDA {version}; basisjit needs {oldest} (driver 530) or later");
        return Err(Error::Toolchain(message));
    }
    Ok((library, version))
}

/// Names what the driver was asked to do when it failed.
pub(super) trait During<T> {
    fn during(self, action: &'static str) -> Result<T>;
}

impl<T> During<T> for Result<T, DriverError> {
    #[inline]
    fn during(self, action: &'static str) -> Result<T> {
        self.map_err(|error| {
            let [name, text] = [error.error_name(), error.error_string()].map(Result::unwrap_or_default);
            Error::Driver {
                action,
                reason: format!("{} ({})", text.to_string_lossy(), name.to_string_lossy()),
            }
        })
    }
}
