//! Filling the disk cache ahead of a run.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::{fmt, thread};

use bytesize::ByteSize;
use itertools::{Itertools, iproduct};

use super::cache::Slot;
use super::nvrtc::{Nvrtc, Outcome, Request};
use super::worker::Worker;
use super::{Cache, Jit};
use crate::codegen::{Arch, Kernel, KernelId};
use crate::error::{Error, Result};
use crate::spec::KernelSpec;

/// A warm-up that is about to [`run`](Self::run), from [`Jit::warm_up`].
#[must_use]
pub struct WarmUp<'a> {
    jit: &'a Jit,
    tasks: Result<Vec<Task<'a>>>,
    jobs: Option<NonZero<usize>>,
    worker: Option<PathBuf>,
    progress: Box<dyn Fn(usize, usize) + Sync + 'a>,
    /// What the kernels so far take of the cache.
    disk_bytes: AtomicU64,
    /// Once the cache takes no more, nothing further is compiled.
    refusal: OnceLock<Error>,
}

enum Task<'a> {
    Named(KernelId, Arch),
    Rendered(&'a Kernel),
}

/// What became of a warm-up's kernels.
#[derive(Debug, Clone, Default)]
#[must_use = "some kernels may have failed"]
#[non_exhaustive]
pub struct Warmed {
    /// Those that were compiled and stored.
    pub compiled: usize,
    /// Those that were there, or that another process stored meanwhile.
    pub found: usize,
    /// Those that are not in the cache.
    pub failed: Vec<Failed>,
}

/// A kernel that a warm-up could not put in the cache.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Failed {
    /// Its name.
    pub kernel: String,
    /// Its architecture.
    pub arch: Arch,
    /// Why not.
    pub error: Error,
}

/// A kernel that is in the cache.
struct Stored {
    path: PathBuf,
    is_new: bool,
}

impl Jit {
    /// Makes sure that the disk cache holds every kernel of these specs, for each architecture. It needs no GPU, and
    /// compiles in strict mode too.
    pub fn warm_up(&self, specs: &[KernelSpec], archs: &[Arch]) -> WarmUp<'_> {
        let tasks = specs.iter().try_for_each(KernelSpec::validate).map(|()| {
            let ids = specs.iter().flat_map(KernelId::all_of).unique();
            iproduct!(ids, archs.iter().unique()).map(|(id, &arch)| Task::Named(id, arch)).collect()
        });
        WarmUp::new(self, tasks)
    }

    /// The same for kernels that have been rendered already.
    pub fn warm_up_kernels<'a>(&'a self, kernels: impl IntoIterator<Item = &'a Kernel>) -> WarmUp<'a> {
        WarmUp::new(self, Ok(kernels.into_iter().map(Task::Rendered).collect()))
    }
}

impl<'a> WarmUp<'a> {
    /// Kernels to compile at once. By default, one for each core.
    pub fn jobs(self, jobs: NonZero<usize>) -> Self {
        Self { jobs: Some(jobs), ..self }
    }

    /// Each job compiles in a process of `program`, which is the `basisjit` command. Otherwise jobs are threads, of
    /// which NVRTC keeps only five to eight busy.
    pub fn workers(self, program: impl Into<PathBuf>) -> Self {
        Self { worker: Some(program.into()), ..self }
    }

    /// `report` is told how many kernels are done and how many there are, from any thread.
    pub fn progress(self, report: impl Fn(usize, usize) + Sync + 'a) -> Self {
        Self { progress: Box::new(report), ..self }
    }

    /// A kernel that does not compile does not stop the others. It is an error only if a spec is invalid or there is no cache.
    pub fn run(self) -> Result<Warmed> {
        let (tasks, cache) = (self.tasks.as_ref().map_err(Error::clone)?, self.jit.cache()?);
        let done = AtomicUsize::new(0);
        let outcomes: Vec<_> = tasks.iter().map(|_| OnceLock::new()).collect();
        // What another process is compiling is put off, so that several share the work.
        for waits in [false, true] {
            // Orders mostly ascend, and the slowest kernels should not come last.
            let pending = tasks.iter().zip(&outcomes).rev().filter(|(_, outcome)| outcome.get().is_none());
            self.in_parallel(&pending.collect_vec(), |(task, outcome), worker| {
                if let Some(result) = self.warm(cache, task, waits, worker).transpose() {
                    outcome.get_or_init(|| result);
                    (self.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, tasks.len());
                }
            });
        }

        let mut warmed = Warmed::default();
        for (task, outcome) in tasks.iter().zip(outcomes) {
            match outcome.into_inner().expect("the second pass puts nothing off") {
                Ok(Stored { path, .. }) if !path.exists() => {
                    warmed.failed.push(task.failed(self.refusal.get().cloned().unwrap_or_else(dropped)));
                }
                Ok(Stored { is_new: true, .. }) => warmed.compiled += 1,
                Ok(_) => warmed.found += 1,
                Err(error) => warmed.failed.push(task.failed(error)),
            }
        }
        Ok(warmed)
    }

    fn new(jit: &'a Jit, tasks: Result<Vec<Task<'a>>>) -> Self {
        Self {
            jit,
            tasks,
            jobs: None,
            worker: None,
            progress: Box::new(|_, _| {}),
            disk_bytes: AtomicU64::new(0),
            refusal: OnceLock::new(),
        }
    }

    /// Each job has a place for its worker.
    fn in_parallel<T: Sync>(&self, items: &[T], work: impl Fn(&T, &mut Option<Worker>) + Sync) {
        let jobs = self.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let next = AtomicUsize::new(0);
        let job = || {
            let mut worker = None;
            while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
                work(item, &mut worker);
            }
        };
        thread::scope(|scope| {
            for _ in 1..jobs.min(items.len()) {
                // Where threads are rationed, fewer do the work.
                let _ = thread::Builder::new().spawn_scoped(scope, job);
            }
            job();
        });
    }

    /// `None` if it is put off.
    fn warm(
        &self,
        cache: &Cache,
        task: &Task,
        waits: bool,
        worker: &mut Option<Worker>,
    ) -> Result<Option<Stored>> {
        let jit = self.jit;
        let rendered;
        let kernel = match *task {
            Task::Rendered(kernel) => kernel,
            Task::Named(ref id, arch) => {
                rendered = jit.render_one(id.clone(), arch)?;
                &rendered
            }
        };
        let (slot, nvrtc) = (cache.slot(kernel), jit.nvrtc());
        let versions = nvrtc.as_ref().map_or_else(|_| slot.versions(), |nvrtc| vec![nvrtc.version]);
        let stored = |version, image: &[u8], is_new| {
            let bytes = Slot::disk_bytes(image);
            if self.disk_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > cache.max_bytes() {
                let cap = ByteSize(cache.max_bytes());
                self.refuse(Error::Cache(format!(
                    "the kernels need more than the cache's {cap}; raise BASISJIT_CACHE_SIZE"
                )));
            }
            Stored { path: slot.path(version), is_new }
        };
        let find = || jit.find(kernel, &slot, &versions, |version, image| Ok(stored(version, image, false)));
        if let Some(found) = find() {
            return Ok(Some(found));
        }
        let nvrtc = self.refusal.get().map_or(nvrtc, |refusal| Err(refusal.clone()))?;
        let claim = slot.claim(nvrtc.version, waits);
        if let Some(found) = find() {
            return Ok(Some(found));
        }
        let Ok(_claim) = claim else { return Ok(None) };
        let image = jit.build(kernel, nvrtc, |request| self.compile(nvrtc, request, worker))?;
        slot.write(nvrtc.version, &image).map_err(|error| self.refuse(error))?;
        Ok(Some(stored(nvrtc.version, &image, true)))
    }

    /// Gives the first such error.
    fn refuse(&self, error: Error) -> Error {
        self.refusal.get_or_init(|| error).clone()
    }

    fn compile(&self, nvrtc: &Nvrtc, request: &Request, worker: &mut Option<Worker>) -> Result<Outcome> {
        let Some(program) = &self.worker else { return nvrtc.run(request) };
        let start = || Worker::start(program, self.jit.nvrtc_path.as_deref(), nvrtc.version);
        // One that has failed is not put back.
        let mut running = worker.take().map_or_else(start, Ok)?;
        running.run(request).inspect(|_| *worker = Some(running))
    }
}

impl Task<'_> {
    fn failed(&self, error: Error) -> Failed {
        let (id, arch) = match *self {
            Self::Named(ref id, arch) => (id, arch),
            Self::Rendered(kernel) => (&kernel.id, kernel.arch()),
        };
        Failed { kernel: id.name(), arch, error }
    }
}

fn dropped() -> Error {
    Error::Cache("another process has removed kernels meanwhile, by `cache clear` or to stay under its BASISJIT_CACHE_SIZE".to_owned())
}

impl Warmed {
    /// The first kernel's error, if any has failed.
    pub fn check(&self) -> Result<()> {
        self.failed.first().map_or(Ok(()), |failed| Err(failed.error.clone()))
    }
}

impl fmt::Display for Warmed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} compiled, {} found, {} failed", self.compiled, self.found, self.failed.len())
    }
}
