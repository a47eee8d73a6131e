//! Locks between processes. They only spare work, so one that cannot be had is done without.
//!
//! The system releases a lock when its process dies, but not when it is stopped. So every wait has an end.

use std::convert::Infallible;
use std::fs::{File, TryLockError};
use std::time::{Duration, Instant};

/// Far longer than any kernel takes to compile.
const PATIENCE: Duration = Duration::from_secs(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// An open file, which is locked unless its file system has no locks or its holder has stalled.
pub(crate) struct Lock(File);

impl Lock {
    pub fn wait(file: File) -> Self {
        let Ok(lock) = Self::wait_unless(file, || None::<Infallible>);
        lock
    }

    /// While another holds the lock, `instead` is asked whether to stop waiting.
    pub fn wait_unless<T>(file: File, mut instead: impl FnMut() -> Option<T>) -> Result<Self, T> {
        let start = Instant::now();
        while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) && start.elapsed() < PATIENCE {
            if let Some(reason) = instead() {
                return Err(reason);
            }
            std::thread::sleep((start.elapsed() / 16).clamp(Duration::from_micros(200), LONGEST_PAUSE));
        }
        Ok(Self(file))
    }

    pub fn file(&self) -> &File {
        &self.0
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough, since a child that was forked meanwhile shares the lock.
        let _ = self.0.unlock();
    }
}
