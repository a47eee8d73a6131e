//! The cache of loaded kernels.

use std::hash::Hash;
use std::sync::Arc;

use dashmap::DashMap;
use once_cell::sync::OnceCell;

use crate::error::Result;

/// Builds each key's value once, however many threads ask. A failed build is tried again by the next caller.
pub(crate) struct MemoryCache<K, V> {
    cells: DashMap<K, Arc<OnceCell<V>>>,
}

impl<K: Eq + Hash, V: Clone> MemoryCache<K, V> {
    pub fn new() -> Self {
        Self { cells: DashMap::new() }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.cells.get(key)?.get().cloned()
    }

    pub fn get_or_build(&self, key: K, build: impl FnOnce() -> Result<V>) -> Result<V> {
        // The cell is cloned out, since building under the map's lock would stall unrelated keys.
        let cell = Arc::clone(&self.cells.entry(key).or_default());
        if let Some(value) = cell.get() {
            let _span = tracing::trace_span!("hit", cache = "memory").entered();
            return Ok(value.clone());
        }
        cell.get_or_try_init(build).cloned()
    }
}
