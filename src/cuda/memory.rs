//! Device memory, and copies.

use cudarc::driver::result::{self, DriverError};
use cudarc::driver::sys::{self, CUresult};

use super::driver::During;
use super::stream::Stream;
use crate::error::{Error, Result};

/// Host and device memory share one address space, so the driver tells them apart by itself.
pub(crate) type Address = sys::CUdeviceptr;

/// Device memory that is used on one stream only.
pub(crate) struct Allocation {
    stream: Stream,
    address: Address,
}

impl Allocation {
    pub fn zeroed(stream: &Stream, bytes: usize) -> Result<Self> {
        // The driver refuses to allocate nothing.
        let bytes = bytes.max(1);
        // SAFETY: the memory is set before anything later on the stream can read it.
        stream.gpu.context.enter(|| unsafe {
            let address = match result::malloc_sync(bytes) {
                Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => {
                    return Err(Error::OutOfMemory {
                        device: stream.info().name.clone(),
                        bytes: bytes as u128,
                    });
                }
                address => address.during("allocate memory")?,
            };
            let allocation = Self { stream: stream.clone(), address };
            result::memset_d8_async(address, 0, bytes, stream.raw()).during("clear memory")?;
            Ok(allocation)
        })
    }

    pub fn address(&self) -> Address {
        self.address
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // Queued work may still use the memory, so it is leaked if that cannot be waited for.
        let _ = self.stream.synchronize().and_then(|()| {
            // SAFETY: the stream has finished, and every view of the memory has ended.
            self.stream.gpu.context.enter(|| unsafe { result::free_sync(self.address) }.during("free memory"))
        });
    }
}

impl Stream {
    /// Queues a copy.
    ///
    /// # Safety
    /// The ranges are apart, on the host or this GPU, and valid until the stream has made the copy.
    pub unsafe fn copy(&self, source: Address, target: Address, bytes: usize) -> Result<()> {
        self.gpu.context.enter(|| {
            // SAFETY: the caller vouches for the ranges.
            unsafe { sys::cuMemcpyAsync(target, source, bytes, self.raw()) }.result().during("copy memory")
        })
    }
}
