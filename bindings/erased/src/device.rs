//! Devices, the caller's streams, and memory.

use std::any::Any;
use std::ffi::c_void;

use basisjit::Result;

use crate::array::with_value;
use crate::{Array, Type};

/// A device, and how the caller counts. What is made from it has both.
#[derive(Clone)]
pub struct Device {
    pub(crate) inner: basisjit::Device,
    pub(crate) is_one_based: bool,
}

/// Memory that a device owns.
pub struct Buffer {
    array: Array,
    _memory: Box<dyn Any + Send + Sync>,
}

impl Device {
    /// The first one starts the log, before `open` can warn.
    pub fn open(open: impl FnOnce() -> Result<basisjit::Device>, is_one_based: bool) -> Result<Self> {
        crate::kernels::start_log();
        Ok(Self { inner: open()?, is_one_based })
    }

    /// For the calls that have no arrays.
    pub fn inner(&self) -> &basisjit::Device {
        &self.inner
    }

    /// The same on the caller's stream. The CPU takes a null one.
    ///
    /// # Safety
    /// As for [`basisjit::Device::with_stream`].
    #[inline]
    pub unsafe fn with_stream(&self, stream: *mut c_void) -> Result<Self> {
        if stream.is_null() && !self.inner.is_cuda() {
            return Ok(self.clone());
        }
        // SAFETY: the caller vouches for the stream.
        Ok(Self { inner: unsafe { self.inner.with_stream(stream) }?, is_one_based: self.is_one_based })
    }

    /// New memory, set to 0.
    pub fn zeros(&self, kind: Type, len: usize) -> Result<Buffer> {
        with_value!(kind, V => {
            let mut memory = self.inner.zeros::<V>(len)?;
            Ok(Buffer { array: Array::of::<V>((&memory.view_mut()).into(), self), _memory: Box::new(memory) })
        })
    }

    /// Between two arrays of one type.
    pub fn copy(&self, input: Array, output: Array) -> Result<()> {
        with_value!(input.kind(), V => {
            self.inner.copy(input.view::<V>("input", self)?, output.view_mut::<V>("output", self)?)
        })
    }

    /// Runs calls on this device's stream as if they were on the caller's.
    pub(crate) fn in_order_with(&self, caller: &Self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.inner.wait_for(&caller.inner)?;
        // Even a call that fails may have queued work.
        work().and(caller.inner.wait_for(&self.inner))
    }
}

impl Buffer {
    /// It is valid while the buffer lives.
    pub fn array(&self) -> Array {
        self.array
    }
}
