//! A GPU's primary context, which the CUDA runtime and other libraries share.

use std::ptr::null_mut;

use cudarc::driver::{result, sys};

use super::driver::During;
use crate::error::Result;

pub(super) struct Context {
    device: sys::CUdevice,
    pub raw: sys::CUcontext,
}

// SAFETY: a context may be current in any number of threads.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn retain(ordinal: usize) -> Result<Self> {
        let device = result::device::get(ordinal as i32).during("find the GPU")?;
        // SAFETY: the driver has just given this handle.
        let raw = unsafe { result::primary_ctx::retain(device) }.during("create a context")?;
        Ok(Self { device, raw })
    }

    /// Runs `work` with this context current, and leaves the thread's current context as it was.
    #[inline]
    pub fn enter<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if result::ctx::get_current().during("tell the current context")? == Some(self.raw) {
            return work();
        }
        // SAFETY: the context is retained.
        unsafe { sys::cuCtxPushCurrent_v2(self.raw) }.result().during("enter the context")?;
        let _pushed = Pushed;
        work()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this pairs with `retain`. Nothing can be done about a failure.
        let _ = unsafe { result::primary_ctx::release(self.device) };
    }
}

struct Pushed;

impl Drop for Pushed {
    fn drop(&mut self) {
        let mut popped = null_mut();
        // SAFETY: this pairs with the push, in the same thread.
        unsafe { sys::cuCtxPopCurrent_v2(&mut popped) };
    }
}
