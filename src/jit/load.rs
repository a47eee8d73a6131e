//! Getting a kernel's binary: from the disk cache if it is there, else from NVRTC.

use std::time::Instant;

use super::cache::Slot;
use super::nvrtc::{Nvrtc, Outcome, Request};
use super::{Binary, Format, Jit, Resources, Version, log};
use crate::codegen::{Arch, Kernel};
use crate::error::{Error, Result};

impl Jit {
    /// Checks that a GPU can get kernels, from NVRTC or else from a warmed cache. In strict mode each kernel tells.
    pub(crate) fn check_serves(&self, arch: Arch, driver: Version) -> Result<()> {
        let is_warm = || self.cache().is_ok_and(|cache| cache.has_kernels_for(arch, driver));
        match (!self.strict).then(|| self.nvrtc_for(arch, driver)) {
            Some(Err(error)) if !is_warm() => Err(error),
            _ => Ok(()),
        }
    }

    /// Gives `load` the kernel's binary.
    pub(crate) fn load<T>(
        &self,
        kernel: &Kernel,
        driver: Version,
        load: impl Fn(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let nvrtc = (!self.strict).then(|| self.nvrtc_for(kernel.arch(), driver));
        self.dumps.save(kernel, "toml", kernel.plan().as_bytes())?;
        let dumped = self.dumps.save(kernel, "cu", kernel.source().as_bytes())?;
        let (Some(path), Some(Ok(nvrtc))) = (dumped, &nvrtc) else {
            return self.obtain(kernel, driver, nvrtc, load);
        };

        // The cache is the same with and without dumps. So what runs is a copy that knows its lines in the dump.
        self.obtain(kernel, driver, Some(Ok(nvrtc)), |_| Ok(()))?;
        let format = nvrtc.best_format(kernel.arch())?;
        let request = nvrtc.request(kernel, format)?.with_lines_of(&path);
        let binary = self.run(kernel, &request, |request| nvrtc.run(request))?;
        self.dumps.save(kernel, "log", binary.log.as_bytes())?;
        load(&binary.image)
    }

    /// The first of these versions' entries that is whole and that `accept` accepts.
    pub(super) fn find<T>(
        &self,
        kernel: &Kernel,
        slot: &Slot,
        versions: &[Version],
        accept: impl Fn(Version, &[u8]) -> Result<T>,
    ) -> Option<T> {
        let found = versions.iter().find_map(|&version| {
            let image = slot.read(version)?;
            let _span = tracing::debug_span!("hit", cache = "disk", kernel = kernel.name(), nvrtc = %version)
                .entered();
            accept(version, &image)
                .inspect_err(|error| tracing::warn!("a cached {} does not load: {error}", kernel.name()))
                .ok()
        });
        found.inspect(|_| self.count(|stats| stats.hits += 1))
    }

    /// The image for the cache, after a miss.
    pub(super) fn build(
        &self,
        kernel: &Kernel,
        nvrtc: &Nvrtc,
        compile: impl FnOnce(&Request) -> Result<Outcome>,
    ) -> Result<Vec<u8>> {
        let _span = tracing::debug_span!("miss", kernel = kernel.name()).entered();
        self.count(|stats| stats.misses += 1);
        Ok(self.run(kernel, &nvrtc.request(kernel, nvrtc.best_format(kernel.arch())?)?, compile)?.image)
    }

    /// Compiles the kernel without the cache.
    pub fn compile(&self, kernel: &Kernel, format: Format) -> Result<Binary> {
        let nvrtc = self.nvrtc()?;
        let mut binary = self.run(kernel, &nvrtc.request(kernel, format)?, |request| nvrtc.run(request))?;
        binary.image.pop_if(|last| format == Format::Ptx && *last == 0);
        Ok(binary)
    }

    /// `nvrtc` is `None` in strict mode.
    fn obtain<T>(
        &self,
        kernel: &Kernel,
        driver: Version,
        nvrtc: Option<Result<&Nvrtc>>,
        load: impl Fn(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let slot = self.cache().map(|cache| cache.slot(kernel));
        let versions = match (&nvrtc, &slot) {
            (Some(Ok(nvrtc)), _) => vec![nvrtc.version],
            (_, slot) => {
                slot.iter().flat_map(Slot::versions).filter(|version| version.runs_on(driver)).collect()
            }
        };
        let find = || self.find(kernel, slot.as_ref().ok()?, &versions, |_, image| load(image));
        if let Some(loaded) = find() {
            return Ok(loaded);
        }
        let Some(Ok(nvrtc)) = nvrtc else {
            return Err(self.refuse(kernel, driver, nvrtc.and_then(Result::err)));
        };

        let _claim = slot.as_ref().map(|slot| {
            let _span = tracing::debug_span!("claim", kernel = kernel.name()).entered();
            slot.claim(nvrtc.version, true)
        });
        if let Some(loaded) = find() {
            return Ok(loaded);
        }
        let image = self.build(kernel, nvrtc, |request| nvrtc.run(request))?;
        if let Err(error) =
            slot.as_ref().map_err(Error::clone).and_then(|slot| slot.write(nvrtc.version, &image))
        {
            self.warned.call_once(|| tracing::warn!("{error}; kernels are kept in memory only"));
        }
        load(&image)
    }

    /// For a miss that cannot be compiled, or in strict mode must not be.
    fn refuse(&self, kernel: &Kernel, driver: Version, lack_of_nvrtc: Option<Error>) -> Error {
        self.count(|stats| stats.misses += 1);
        let folder = self.cache().map_or(String::new(), |cache| format!(" {}", cache.path().display()));
        let (state, advice) = match self.cache().ok().and_then(|cache| cache.slot(kernel).obstacle(driver)) {
            Some(obstacle) => (obstacle, ""),
            None => (
                format!("is not in the cache{folder} for {}", kernel.arch()),
                ". BASISJIT_RECORD lists a run's kernels for `basisjit warmup`",
            ),
        };
        match lack_of_nvrtc {
            Some(error) => {
                Error::Toolchain(format!("{} {state}, and cannot be compiled: {error}", kernel.name()))
            }
            None => {
                Error::Cache(format!("{} {state}, and strict mode compiles nothing{advice}", kernel.name()))
            }
        }
    }

    fn run(
        &self,
        kernel: &Kernel,
        request: &Request,
        compile: impl FnOnce(&Request) -> Result<Outcome>,
    ) -> Result<Binary> {
        let _span = tracing::debug_span!("compile", kernel = kernel.name(), arch = %kernel.arch()).entered();
        let start = Instant::now();
        let Outcome { image, log } = compile(request)?;
        self.count(|stats| {
            stats.compilations += 1;
            stats.compile_time += start.elapsed();
        });
        if image.is_empty() {
            // The error has the log anyway.
            let _ = self.dumps.save(kernel, "log", log.as_bytes());
            return Err(Error::Compile {
                kernel: kernel.name().to_owned(),
                options: request.options.join(" "),
                log: log::beside_source(&log, kernel.source()),
                source_file: self.dumps.save_failed_source(kernel),
            });
        }
        Ok(Binary { image, resources: Resources::from_log(&log, kernel), log })
    }
}
