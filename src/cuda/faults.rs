//! Where kernels record bad items, and how the record comes back.

use std::sync::atomic::{AtomicBool, Ordering};

use super::memory::{Address, Allocation};
use super::stream::Stream;
use crate::error::Result;
use crate::spec::Fault;

/// A stream's word for the faults of calls that do not wait. The GPU frees it.
pub(super) struct FaultWord {
    pub address: Address,
    /// Until a kernel has been given the word, waiting for the stream need not read it.
    is_in_use: AtomicBool,
}

impl Stream {
    /// Runs kernels that may report to the word which `work` is given, and waits for their first fault.
    pub fn catch_fault(&self, work: impl FnOnce(Address) -> Result<()>) -> Result<Option<Fault>> {
        let word = Allocation::zeroed(self, size_of::<u64>())?;
        work(word.address())?;
        // SAFETY: the word is this stream's own.
        Ok(Fault::from_word(unsafe { self.read::<u64>(word.address(), 1) }?[0]))
    }

    /// Allocates the stream's word now, so that [`fault_word`](Self::fault_word) need not.
    pub fn reserve_fault_word(&self) -> Result<()> {
        let allocate = || {
            let address = Allocation::zeroed(self, size_of::<u64>())?.leak();
            Ok(FaultWord { address, is_in_use: AtomicBool::new(false) })
        };
        self.gpu.fault_words.entry(self.raw().addr()).or_try_insert_with(allocate).map(drop)
    }

    /// The word that [`take_fault`](Self::take_fault) reads.
    pub fn fault_word(&self) -> Result<Address> {
        loop {
            if let Some(word) = self.gpu.fault_words.get(&self.raw().addr()) {
                word.is_in_use.store(true, Ordering::Relaxed);
                return Ok(word.address);
            }
            self.reserve_fault_word()?;
        }
    }

    /// The first fault since the last time, of the work that has been queued.
    pub fn take_fault(&self) -> Result<Option<Fault>> {
        let word = self.gpu.fault_words.get(&self.raw().addr());
        let in_use = word.and_then(|word| word.is_in_use.load(Ordering::Relaxed).then_some(word.address));
        let Some(address) = in_use else { return Ok(None) };
        // SAFETY: the word lives as long as the GPU, and only this stream uses it.
        unsafe {
            let fault = Fault::from_word(self.read::<u64>(address, 1)?[0]);
            fault.map_or(Ok(()), |_| self.zero(address, size_of::<u64>()))?;
            Ok(fault)
        }
    }
}
