//! A GPU together with the stream that work is queued on.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, PoisonError};

use cudarc::driver::{result, sys};

use super::driver::{During, GpuInfo};
use super::function::Function;
use super::gpu::Gpu;
use crate::codegen::{Helper, Kernel, KernelId};
use crate::error::{Result, require};
use crate::jit::{Jit, JitOptions};
use crate::spec::Precision;

/// `CU_STREAM_LEGACY`, the default stream's other name.
const LEGACY_STREAM: usize = 1;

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

    /// Work that is queued from now on starts once `other`, on the same GPU, has run what it has now.
    pub fn wait_for(&self, other: &Self) -> Result<()> {
        let is_legacy = |stream: sys::CUstream| stream.is_null() || stream.addr() == LEGACY_STREAM;
        let are_ordered = |first, second| first == self.gpu.own_stream && is_legacy(second);
        if self.raw == other.raw || are_ordered(self.raw, other.raw) || are_ordered(other.raw, self.raw) {
            return Ok(());
        }
        // A wait is for the event's latest record, so no other thread may record it in between.
        let event = self.gpu.event.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the event and both streams are live, and in this context.
        self.gpu.context.enter(|| unsafe {
            result::event::record(*event, other.raw).during("record an event")?;
            result::stream::wait_event(self.raw, *event, sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT)
                .during("order two streams")
        })
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is live.
        self.gpu.context.enter(|| unsafe { result::stream::synchronize(self.raw) }.during("finish its work"))
    }
}
