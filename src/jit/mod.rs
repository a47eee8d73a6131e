//! From source to a binary: NVRTC behind a disk cache. It needs no GPU.

mod disk;
mod library;
mod memory;
mod nvrtc;
mod version;

pub(crate) use memory::MemoryCache;
pub use nvrtc::Format;
pub use version::Version;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use etcetera::BaseStrategy;

use self::disk::{DiskCache, Slot};
use self::nvrtc::Nvrtc;
use crate::codegen::{Arch, Kernel};
use crate::error::{Error, Result};

/// Where the compiler and its cache are.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct JitOptions {
    /// The disk cache, or `None` to keep kernels in memory only.
    pub cache_dir: Option<PathBuf>,
    /// The NVRTC library, or `None` for the one on the system's search path.
    pub nvrtc: Option<PathBuf>,
}

impl JitOptions {
    /// `BASISJIT_CACHE_DIR`, else `basisjit` in the user's cache folder; and `BASISJIT_NVRTC`.
    pub fn from_env() -> Self {
        let path = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let user_cache = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("basisjit"));
        Self { cache_dir: path("BASISJIT_CACHE_DIR").or_else(user_cache), nvrtc: path("BASISJIT_NVRTC") }
    }
}

/// How a warm-up came by a kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Warmed {
    /// It was in the disk cache already.
    Found,
    /// It was compiled and stored.
    Compiled,
}

/// The compiler and the disk cache. A CUDA [`Device`](crate::Device) has its own; this is for warm-ups and dumps.
///
/// ```no_run
/// use basisjit::{Arch, Jit, JitOptions, Kernel, KernelSpec, Precision, WeightsSpec};
///
/// let jit = Jit::new(JitOptions::from_env());
/// let spec = KernelSpec::Weights(WeightsSpec { dim: 3, q: 5, precision: Precision::F64 });
/// for kernel in Kernel::render_all(&spec, Arch::SM_90)? {
///     jit.warm(&kernel)?;
/// }
/// # Ok::<(), basisjit::Error>(())
/// ```
#[derive(Debug)]
pub struct Jit {
    nvrtc_path: Option<PathBuf>,
    nvrtc: OnceLock<Result<Nvrtc>>,
    disk: DiskCache,
}

impl Jit {
    /// Nothing is loaded or created until it is needed.
    pub fn new(options: JitOptions) -> Self {
        // The program may change its working directory later.
        let cache_dir = options.cache_dir.map(|dir| std::path::absolute(&dir).unwrap_or(dir));
        Self { nvrtc_path: options.nvrtc, nvrtc: OnceLock::new(), disk: DiskCache::new(cache_dir) }
    }

    /// The folder of the disk cache.
    pub fn cache_dir(&self) -> Option<&Path> {
        self.disk.root()
    }

    /// NVRTC's version, or why it cannot be loaded.
    pub fn nvrtc_version(&self) -> Result<Version> {
        Ok(self.nvrtc()?.version)
    }

    /// What the cache stores for `arch`: a cubin, or PTX if NVRTC is too old to know it. With a driver's version,
    /// it also checks that this driver can run the result.
    pub fn format_for(&self, arch: Arch, driver: Option<Version>) -> Result<Format> {
        driver.map_or(self.nvrtc(), |driver| self.nvrtc_for(arch, driver))?.best_format(arch)
    }

    /// Compiles the kernel without the cache.
    pub fn compile(&self, kernel: &Kernel, format: Format) -> Result<Vec<u8>> {
        let mut image = self.nvrtc()?.compile(kernel, format)?;
        if format == Format::Ptx {
            image.pop_if(|last| *last == 0);
        }
        Ok(image)
    }

    /// Makes sure that the disk cache holds the kernel. Here, a cache that cannot be written is an error.
    pub fn warm(&self, kernel: &Kernel) -> Result<Warmed> {
        let nvrtc = self.nvrtc()?;
        let slot = self.disk.slot(kernel);
        if find(kernel, &slot, &[nvrtc.version], |_| Ok(())).is_some() {
            return Ok(Warmed::Found);
        }
        slot.write(nvrtc.version, &build(kernel, nvrtc)?).map_err(Error::Cache)?;
        Ok(Warmed::Compiled)
    }

    /// Checks that a GPU can get kernels, from NVRTC or else from a warmed cache.
    pub(crate) fn check_serves(&self, arch: Arch, driver: Version) -> Result<()> {
        match self.nvrtc_for(arch, driver) {
            Err(error) if !self.disk.has_kernels_for(arch, driver) => Err(error),
            _ => Ok(()),
        }
    }

    /// Gives `load` the kernel's binary, from the cache if that loads, else compiled anew.
    pub(crate) fn load<T>(
        &self,
        kernel: &Kernel,
        driver: Version,
        load: impl Fn(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let slot = self.disk.slot(kernel);
        let nvrtc = self.nvrtc_for(kernel.arch(), driver);
        let versions = nvrtc.as_ref().map_or_else(|_| slot.versions_for(driver), |nvrtc| vec![nvrtc.version]);
        if let Some(loaded) = find(kernel, &slot, &versions, &load) {
            return Ok(loaded);
        }
        let nvrtc = nvrtc.map_err(|error| {
            Error::Toolchain(format!("{} is not in the cache and cannot be compiled: {error}", kernel.name()))
        })?;
        let image = build(kernel, nvrtc)?;
        if let Err(problem) = slot.write(nvrtc.version, &image) {
            self.disk.warn_once(&problem);
        }
        load(&image)
    }

    fn nvrtc(&self) -> Result<&Nvrtc> {
        self.nvrtc.get_or_init(|| Nvrtc::load(self.nvrtc_path.as_deref())).as_ref().map_err(Error::clone)
    }

    /// NVRTC, if what it makes can run on this GPU and driver.
    fn nvrtc_for(&self, arch: Arch, driver: Version) -> Result<&Nvrtc> {
        let nvrtc = self.nvrtc()?;
        if !nvrtc.version.runs_on(driver) {
            return Err(Error::Toolchain(format!(
                "NVRTC is {}, but the driver runs only CUDA {driver}. Update the driver, or set BASISJIT_NVRTC to NVRTC {}",
                nvrtc.version, driver.major
            )));
        }
        nvrtc.target(arch)?;
        Ok(nvrtc)
    }
}

/// The first of these versions' entries that is whole and that `load` accepts.
fn find<T>(
    kernel: &Kernel,
    slot: &Slot,
    versions: &[Version],
    load: impl Fn(&[u8]) -> Result<T>,
) -> Option<T> {
    versions.iter().find_map(|&version| {
        let image = slot.read(version)?;
        let _span =
            tracing::debug_span!("hit", cache = "disk", kernel = kernel.name(), nvrtc = %version).entered();
        load(&image)
            .inspect_err(|error| tracing::warn!("a cached {} does not load: {error}", kernel.name()))
            .ok()
    })
}

fn build(kernel: &Kernel, nvrtc: &Nvrtc) -> Result<Vec<u8>> {
    let _span = tracing::debug_span!("miss", kernel = kernel.name()).entered();
    nvrtc.compile(kernel, nvrtc.best_format(kernel.arch())?)
}
