//! Device memory, and copies.

use bytemuck::Pod;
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
            stream.zero(address, bytes)?;
            Ok(allocation)
        })
    }

    /// It waits for the copy.
    pub fn with_values<V: Pod>(stream: &Stream, values: &[V]) -> Result<Self> {
        let allocation = Self::zeroed(stream, size_of_val(values))?;
        // SAFETY: the allocation has just that size, and the values are waited for.
        unsafe {
            stream.copy(
                values.as_ptr().expose_provenance() as Address,
                allocation.address,
                size_of_val(values),
            )
        }?;
        stream.synchronize()?;
        Ok(allocation)
    }

    pub fn address(&self) -> Address {
        self.address
    }

    /// Leaves it to the caller to free the memory.
    pub fn leak(mut self) -> Address {
        std::mem::take(&mut self.address)
    }
}

/// Memory whose size follows a count. What it outgrows is kept, since freeing that would wait for the stream.
#[derive(Default)]
pub(super) struct Growing {
    allocations: Vec<Allocation>,
    bytes: usize,
}

impl Growing {
    /// If it has to grow, it holds zeros again.
    pub fn reserve(&mut self, stream: &Stream, bytes: usize) -> Result<Address> {
        if bytes > self.bytes {
            let bytes = bytes.max((self.bytes + self.bytes / 2).next_multiple_of(16));
            self.allocations.push(Allocation::zeroed(stream, bytes)?);
            self.bytes = bytes;
        }
        Ok(self.address())
    }

    /// Several arrays in one allocation, since each takes as long as a large kernel. The first is at its start.
    pub fn reserve_parts<const N: usize>(
        &mut self,
        stream: &Stream,
        bytes: [usize; N],
    ) -> Result<[Address; N]> {
        const ALIGNMENT: usize = 256;
        let mut end = 0_usize;
        let offsets = bytes.map(|bytes| {
            let start = end.next_multiple_of(ALIGNMENT);
            end = start + bytes;
            start
        });
        let first = self.reserve(stream, end.next_multiple_of(16))?;
        Ok(offsets.map(|offset| first + offset as Address))
    }

    pub fn address(&self) -> Address {
        self.allocations.last().map_or(0, Allocation::address)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.address == 0 {
            return;
        }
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
        if bytes == 0 {
            return Ok(());
        }
        self.gpu.context.enter(|| {
            // SAFETY: the caller vouches for the ranges.
            unsafe { sys::cuMemcpyAsync(target, source, bytes, self.raw()) }.result().during("copy memory")
        })
    }

    /// Queues the clearing of a range.
    ///
    /// # Safety
    /// The range is on this GPU, and valid until the stream has cleared it.
    pub unsafe fn zero(&self, target: Address, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for the range.
        self.gpu
            .context
            .enter(|| unsafe { result::memset_d8_async(target, 0, bytes, self.raw()) }.during("clear memory"))
    }

    /// Waits for the stream, and copies values to the host.
    ///
    /// # Safety
    /// `source` has `len` values on this GPU.
    pub(super) unsafe fn read<V: Pod>(&self, source: Address, len: usize) -> Result<Vec<V>> {
        let mut values = vec![V::zeroed(); len];
        // SAFETY: the caller vouches for the source, and the copy is waited for.
        unsafe {
            self.copy(source, values.as_mut_ptr().expose_provenance() as Address, len * size_of::<V>())
        }?;
        self.synchronize()?;
        Ok(values)
    }
}
