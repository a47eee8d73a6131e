//! Tables that are too large to be arguments. Each is uploaded once, for all maps and streams.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::gpu::Gpu;
use super::memory::{Address, Allocation};
use super::stream::Stream;
use crate::codegen::TableOrder;
use crate::error::Result;
use crate::math::Matrix;

/// Any stream may still be reading a table that has been dropped, so freeing it must wait for the whole GPU. That would
/// break a graph capture on any thread, and so it is put off until this much is to be gained.
const MAX_DROPPED_BYTES: usize = 256 << 20;
/// Small tables count as this, which bounds their number too.
const MIN_COUNTED_BYTES: usize = 128 << 10;

/// By the address of the matrix, which its entry keeps from being used again.
type Entries = HashMap<(usize, Option<TableOrder>), Entry>;

#[derive(Default)]
pub(super) struct Tables(Mutex<Entries>);

struct Entry {
    matrix: Weak<Matrix>,
    address: Address,
    bytes: usize,
}

/// A matrix in device memory, in the form that some kernels read.
pub(super) struct Table {
    pub address: Address,
    _matrix: Arc<Matrix>,
}

impl Table {
    /// `pack` gives the same bytes whenever the matrix and the order are the same. An upload waits for the stream.
    pub fn new(
        stream: &Stream,
        matrix: &Arc<Matrix>,
        order: Option<TableOrder>,
        pack: impl FnOnce() -> Vec<u8>,
    ) -> Result<Self> {
        let (tables, key) = (&stream.gpu.tables, (Arc::as_ptr(matrix).addr(), order));
        let known = tables.lock().get(&key).map(|entry| entry.address);
        let address = match known {
            Some(address) => address,
            None => {
                tables.free_dropped(&stream.gpu)?;
                let bytes = pack();
                // If another thread has been faster, this copy is freed again.
                let mut copy = Some(Allocation::with_values(stream, &bytes)?);
                let entry = || Entry {
                    matrix: Arc::downgrade(matrix),
                    address: copy.take().map_or(0, Allocation::leak),
                    bytes: bytes.len(),
                };
                tables.lock().entry(key).or_insert_with(entry).address
            }
        };
        Ok(Self { address, _matrix: Arc::clone(matrix) })
    }
}

impl Tables {
    fn free_dropped(&self, gpu: &Gpu) -> Result<()> {
        let dropped: Vec<_> = {
            let (mut entries, is_dropped) = (self.lock(), |entry: &Entry| entry.matrix.strong_count() == 0);
            let sizes = entries
                .values()
                .filter(|entry| is_dropped(entry))
                .map(|entry| entry.bytes.max(MIN_COUNTED_BYTES));
            if sizes.sum::<usize>() < MAX_DROPPED_BYTES {
                return Ok(());
            }
            entries.extract_if(|_, entry| is_dropped(entry)).map(|(_, entry)| entry.address).collect()
        };
        gpu.free_when_idle(dropped)
    }

    pub fn addresses(&self) -> Vec<Address> {
        self.lock().values().map(|entry| entry.address).collect()
    }

    fn lock(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
