//! What all handles to one CUDA device share: the context, a stream, the compiler, the loaded kernels and tables.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use cudarc::driver::{result, sys};
use dashmap::DashMap;

use super::context::Context;
use super::driver::{During, GpuInfo, driver_version, gpus};
use super::faults::FaultWord;
use super::function::Function;
use super::memory::Address;
use super::tables::Tables;
use crate::codegen::{Arch, KernelId};
use crate::error::{Error, Result};
use crate::jit::{Jit, JitOptions, MemoryCache, Version};

pub(super) struct Gpu {
    pub info: GpuInfo,
    pub arch: Arch,
    driver: Version,
    pub jit: Jit,
    functions: MemoryCache<KernelId, Arc<Function>>,
    /// By stream.
    pub fault_words: DashMap<usize, FaultWord>,
    pub tables: Tables,
    pub own_stream: sys::CUstream,
    /// For ordering streams.
    pub event: Mutex<sys::CUevent>,
    pub context: Arc<Context>,
}

// SAFETY: the driver lets any thread use a stream.
unsafe impl Send for Gpu {}
// SAFETY: as above.
unsafe impl Sync for Gpu {}

impl Gpu {
    pub fn open(ordinal: usize, options: JitOptions) -> Result<Self> {
        let gpus = gpus()?;
        let info = gpus.get(ordinal).cloned().ok_or_else(|| match gpus.len() {
            0 => Error::NoGpu("the NVIDIA driver sees no GPU".to_owned()),
            count => Error::InvalidArgument(format!("there is no GPU {ordinal}; the last is {}", count - 1)),
        })?;
        let (arch, driver, jit) = (info.arch()?, driver_version()?, Jit::new(options));
        jit.check_serves(arch, driver)?;

        let context = Arc::new(Context::retain(ordinal)?);
        // A blocking stream is ordered with the default stream, where plain CUDA calls put their work.
        let create = || result::stream::create(result::stream::StreamKind::Default).during("create a stream");
        let own_stream = context.enter(create)?;
        let flags = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING;
        let event = context.enter(|| result::event::create(flags).during("create an event"))?;
        Ok(Self {
            info,
            arch,
            driver,
            jit,
            functions: MemoryCache::new(),
            fault_words: DashMap::new(),
            tables: Tables::default(),
            own_stream,
            event: Mutex::new(event),
            context,
        })
    }

    /// Waits for all streams, and then frees memory that nothing new will use. If the wait fails, it is leaked.
    pub fn free_when_idle(&self, addresses: Vec<Address>) -> Result<()> {
        self.context.enter(|| {
            result::ctx::synchronize().during("finish its work")?;
            // SAFETY: no kernel is running.
            addresses
                .into_iter()
                .try_for_each(|address| unsafe { result::free_sync(address) }.during("free memory"))
        })
    }

    /// Renders, compiles and loads the kernel, as far as that has not been done.
    pub fn function(&self, id: KernelId) -> Result<Arc<Function>> {
        self.functions.get_or_build(id.clone(), || {
            let kernel = self.jit.render_one(id, self.arch)?;
            // Before 12.3, an overlapped launch cannot be captured in a graph.
            let overlaps = self.arch >= Arch::SM_90 && self.driver >= Version::new(12, 3);
            let load = |image: &[u8]| Function::load(&self.context, &kernel, image, overlaps);
            self.jit.load(&kernel, self.driver, load).map(Arc::new)
        })
    }

    pub fn take_launched(&self, id: &KernelId) -> bool {
        self.functions.get(id).is_some_and(|function| function.was_launched.swap(false, Ordering::Relaxed))
    }

    /// Several kernels. Those that have to be built are built side by side.
    pub fn functions(&self, ids: &[KernelId]) -> Result<Vec<Arc<Function>>> {
        std::thread::scope(|scope| {
            for id in ids.iter().filter(|id| self.functions.get(id).is_none()).skip(1) {
                // If a thread cannot start or its build fails, the loop below builds the kernel and tells why not.
                let _ = std::thread::Builder::new().spawn_scoped(scope, move || self.function(id.clone()));
            }
            ids.iter().map(|id| self.function(id.clone())).collect()
        })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let fault_words = self.fault_words.iter().map(|word| word.address);
        // The modules are about to be unloaded too, and their kernels may be running on any stream.
        if self.free_when_idle(fault_words.chain(self.tables.addresses()).collect()).is_err() {
            std::mem::forget(std::mem::replace(&mut self.functions, MemoryCache::new()));
        }
        let event = *self.event.get_mut().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: every handle to the stream is gone, and the driver lets its queued work finish.
        let _ = self.context.enter(|| unsafe {
            result::event::destroy(event)
                .and(result::stream::destroy(self.own_stream))
                .during("destroy a stream")
        });
    }
}
