//! A GPU together with the stream that work is queued on.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::{result, sys};

use super::driver::{During, GpuInfo};
use super::function::Function;
use super::gpu::Gpu;
use crate::codegen::{Helper, Kernel, KernelId};
use crate::error::{Result, require};
use crate::jit::{Jit, JitOptions};
use crate::spec::Precision;

#[derive(Clone)]
pub(crate) struct Stream {
    pub(super) gpu: Arc<Gpu>,
    raw: sys::CUstream,
}

// SAFETY: the driver lets any thread use a stream.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    pub fn open(ordinal: usize, options: JitOptions) -> Result<Self> {
        let gpu = Arc::new(Gpu::open(ordinal, options)?);
        Ok(Self { raw: gpu.own_stream, gpu })
    }

    /// # Safety
    /// `raw` is a stream, and outlives the result and its clones.
    pub unsafe fn borrow(&self, raw: *mut c_void) -> Result<Self> {
        let mut owner = null_mut();
        // SAFETY: the caller vouches for the stream.
        let ask = || unsafe { sys::cuStreamGetCtx(raw.cast(), &mut owner) }.result().during("use the stream");
        self.gpu.context.enter(ask)?;
        require!(
            owner == self.gpu.context.raw,
            "the stream belongs to another context than the primary one of GPU {}",
            self.info().ordinal
        );
        Ok(Self { gpu: Arc::clone(&self.gpu), raw: raw.cast() })
    }

    pub fn info(&self) -> &GpuInfo {
        &self.gpu.info
    }

    pub fn jit(&self) -> &Jit {
        &self.gpu.jit
    }

    pub fn take_launched(&self, kernel: &Kernel) -> bool {
        self.gpu.take_launched(&kernel.id)
    }

    /// Those that have to be built are built side by side.
    pub(super) fn helpers<const N: usize>(
        &self,
        helpers: [Helper; N],
        precision: Precision,
    ) -> Result<[Arc<Function>; N]> {
        let functions = self.gpu.functions(&KernelId::of_helpers(helpers, precision))?;
        Ok(std::array::from_fn(|index| Arc::clone(&functions[index])))
    }

    pub fn shares_gpu_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.gpu, &other.gpu)
    }

    pub fn raw(&self) -> sys::CUstream {
        self.raw
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is live.
        self.gpu.context.enter(|| unsafe { result::stream::synchronize(self.raw) }.during("finish its work"))
    }
}
