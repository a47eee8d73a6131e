//! What all handles to one CUDA device share: the context, a stream, the compiler and the loaded kernels.

use std::sync::Arc;

use cudarc::driver::{result, sys};

use super::context::Context;
use super::driver::{During, GpuInfo, driver_version, gpus};
use super::function::Function;
use crate::codegen::{Arch, Kernel, Variant};
use crate::error::{Error, Result};
use crate::jit::{Jit, JitOptions, MemoryCache, Version};
use crate::spec::KernelSpec;

pub(super) struct Gpu {
    pub info: GpuInfo,
    arch: Arch,
    driver: Version,
    jit: Jit,
    functions: MemoryCache<(KernelSpec, Variant), Arc<Function>>,
    pub own_stream: sys::CUstream,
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
        Ok(Self { info, arch, driver, jit, functions: MemoryCache::new(), own_stream, context })
    }

    /// Renders, compiles and loads the kernel, as far as that has not been done.
    pub fn function(&self, spec: KernelSpec, variant: Variant) -> Result<Arc<Function>> {
        self.functions.get_or_build((spec, variant), || {
            let kernel = Kernel::render(&spec, variant, self.arch)?;
            // Before 12.3, an overlapped launch cannot be captured in a graph.
            let overlaps = self.arch >= Arch::SM_90 && self.driver >= Version::new(12, 3);
            let load = |image: &[u8]| Function::load(&self.context, &kernel, image, overlaps);
            self.jit.load(&kernel, self.driver, load).map(Arc::new)
        })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // The modules are about to be unloaded, and their kernels may be running on any stream.
        if self.context.enter(|| result::ctx::synchronize().during("finish its work")).is_err() {
            std::mem::forget(std::mem::replace(&mut self.functions, MemoryCache::new()));
        }
        // SAFETY: every handle to the stream is gone, and the driver lets its queued work finish.
        let _ = self
            .context
            .enter(|| unsafe { result::stream::destroy(self.own_stream) }.during("destroy a stream"));
    }
}
