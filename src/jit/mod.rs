//! From a spec to a binary: tuned plans, and NVRTC behind a disk cache. It needs no GPU.

mod cache;
mod dumps;
mod library;
mod load;
mod log;
mod memory;
mod nvrtc;
mod options;
mod tuning;
mod version;
mod warm_up;
mod worker;

pub use cache::{Cache, CacheEntry, Removed};
pub use log::Resources;
pub(crate) use memory::MemoryCache;
pub use nvrtc::Format;
pub use options::JitOptions;
pub(crate) use options::{parsed, variable};
pub use tuning::{Tuned, Tuning};
pub use version::Version;
pub use warm_up::{Failed, WarmUp, Warmed};

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Once, OnceLock, PoisonError};
use std::time::Duration;

use dashmap::DashMap;

use self::dumps::Dumps;
use self::nvrtc::Nvrtc;
use crate::codegen::{Arch, Choices, Kernel, KernelId, Templates};
use crate::error::{Error, Result};
use crate::files::absolute;
use crate::spec::KernelSpec;

/// The templates, the tuning tables, the compiler and the disk cache. A CUDA [`Device`](crate::Device) has its own.
///
/// ```no_run
/// use basisjit::{Arch, Jit, JitOptions, Manifest};
///
/// let jit = Jit::new(JitOptions::from_env()?);
/// let warmed = jit.warm_up(Manifest::read("kernels.toml")?.specs(), &[Arch::SM_90]).run()?;
/// println!("{warmed}");
/// warmed.check()?;
/// # Ok::<(), basisjit::Error>(())
/// ```
#[derive(Debug)]
pub struct Jit {
    nvrtc_path: Option<PathBuf>,
    nvrtc: OnceLock<Result<Nvrtc>>,
    template_dir: Option<PathBuf>,
    templates: OnceLock<Result<Arc<Templates>>>,
    given_tuning: Option<Tuning>,
    tunings: DashMap<Arch, Tuning>,
    cache: Option<Cache>,
    strict: bool,
    dumps: Dumps,
    stats: Mutex<JitStats>,
    /// That the cache cannot be written.
    warned: Once,
}

/// What a [`Jit`] has done so far. A device asks it only once for each kernel.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct JitStats {
    /// Kernels that came from the disk cache.
    pub hits: u64,
    /// Kernels that were not in it.
    pub misses: u64,
    /// Calls of NVRTC, for misses and for dumps.
    pub compilations: u64,
    /// The sum of their wall times.
    pub compile_time: Duration,
}

/// What NVRTC made of a kernel.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Binary {
    /// The cubin or the PTX.
    pub image: Vec<u8>,
    /// What NVRTC said.
    pub log: String,
    /// Of a cubin.
    pub resources: Option<Resources>,
}

impl Jit {
    /// Nothing is loaded or created until it is needed.
    pub fn new(options: JitOptions) -> Self {
        let JitOptions { cache_dir, cache_bytes, strict, nvrtc, dump_dir, template_dir, tuning } = options;
        Self {
            nvrtc_path: nvrtc,
            nvrtc: OnceLock::new(),
            template_dir: template_dir.as_deref().map(absolute),
            templates: OnceLock::new(),
            given_tuning: tuning,
            tunings: DashMap::new(),
            cache: cache_dir.map(|folder| Cache::new(absolute(&folder), cache_bytes)),
            strict,
            dumps: Dumps::new(dump_dir.as_deref().map(absolute)),
            stats: Mutex::default(),
            warned: Once::new(),
        }
    }

    /// The disk cache, or an error if there is none.
    pub fn cache(&self) -> Result<&Cache> {
        self.cache
            .as_ref()
            .ok_or_else(|| Error::Cache("there is no cache folder (set BASISJIT_CACHE_DIR)".to_owned()))
    }

    /// Its counters.
    pub fn stats(&self) -> JitStats {
        *self.stats.lock().unwrap_or_else(PoisonError::into_inner)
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

    /// Renders every kernel that using `spec` can launch on `arch`, whatever the data. Its own come first.
    /// Helpers follow, which other specs may share.
    pub fn render(&self, spec: &KernelSpec, arch: Arch) -> Result<Vec<Kernel>> {
        spec.validate()?;
        KernelId::all_of(spec).into_iter().map(|id| self.render_one(id, arch)).collect()
    }

    /// The same kernel with other choices in its plan. One that its [`knobs`](Kernel::knobs) do not offer is ignored.
    pub fn render_with(&self, kernel: &Kernel, choices: &Choices) -> Result<Kernel> {
        Kernel::render(kernel.id.clone(), kernel.arch(), self.templates()?, choices)
    }

    /// The names and texts of the templates that a kernel may use. A template's file has `.tera` after its name.
    pub fn templates_of(&self, kernel: &Kernel) -> Result<Vec<(&str, &str)>> {
        Ok(self.templates()?.used_by(kernel.template))
    }

    pub(crate) fn render_one(&self, id: KernelId, arch: Arch) -> Result<Kernel> {
        let choices_in = |tuning: &Tuning| tuning.kernels.get(&id.name()).map(|tuned| tuned.choices.clone());
        let choices = match &self.given_tuning {
            Some(tuning) => choices_in(tuning),
            None => choices_in(&self.tunings.entry(arch).or_insert_with(|| self.read_tuning(arch))),
        };
        Kernel::render(id, arch, self.templates()?, &choices.unwrap_or_default())
    }

    /// The built-in table, overruled by the stored one.
    fn read_tuning(&self, arch: Arch) -> Tuning {
        let mut tuning = Tuning::built_in(arch);
        match self.cache.as_ref().map(|cache| cache.tuning(arch)) {
            Some(Ok(stored)) => tuning.kernels.extend(stored.kernels),
            Some(Err(error)) => tracing::warn!("{error}; it is not used"),
            None => {}
        }
        tuning
    }

    fn templates(&self) -> Result<&Templates> {
        self.templates
            .get_or_init(|| Templates::new(self.template_dir.as_deref()))
            .as_deref()
            .map_err(Error::clone)
    }

    fn count(&self, change: impl FnOnce(&mut JitStats)) {
        change(&mut self.stats.lock().unwrap_or_else(PoisonError::into_inner));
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
