//! Compiled kernels on disk, at `ROOT/kernels-v1/ARCH/NAME-KEY/nvrtc-VERSION.bin`.
//!
//! [`slot`] reads and writes one kernel's entries, [`survey`] finds all that the cache has written, and [`upkeep`] keeps
//! it under its cap.

mod entry;
mod slot;
mod survey;
mod upkeep;

pub(super) use slot::Slot;
pub use survey::CacheEntry;
pub use upkeep::Removed;

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::NamedTempFile;

use super::Version;
use crate::codegen::Arch;
use crate::error::Error;

/// It names the folder and starts every key and entry, so formats never meet.
const FORMAT: &str = "kernels-v1";
const LOCK_NAME: &str = "compiling.lock";
/// Around the random part of a file's name while it is being written.
const UNFINISHED: (&str, &str) = ("writing-", ".tmp");

/// The disk cache of a [`Jit`](crate::Jit). Any number of processes can share its folder.
#[derive(Debug)]
pub struct Cache {
    root: PathBuf,
    max_bytes: u64,
}

impl Cache {
    pub(super) fn new(root: PathBuf, max_bytes: u64) -> Self {
        Self { root, max_bytes }
    }

    /// Its folder, which may not exist yet.
    pub fn path(&self) -> &Path {
        &self.root
    }

    /// Its cap, for the sum of [`CacheEntry::disk_bytes`].
    pub fn max_bytes(&self) -> u64 {
        self.max_bytes
    }

    pub(super) fn has_kernels_for(&self, arch: Arch, driver: Version) -> bool {
        let slots = fs::read_dir(self.arch_folder(arch)).into_iter().flatten().flatten();
        slots.flat_map(|slot| slot::versions_in(&slot.path())).any(|version| version.runs_on(driver))
    }

    pub(super) fn failure(&self, action: &str, error: io::Error) -> Error {
        Error::Cache(format!("cannot {action} the cache folder {}: {error}", self.root.display()))
    }

    fn kernels_folder(&self) -> PathBuf {
        self.root.join(FORMAT)
    }

    fn arch_folder(&self, arch: Arch) -> PathBuf {
        self.kernels_folder().join(arch.to_string())
    }
}

/// Whoever can write to the cache can run code on this user's GPU.
pub(super) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// For reading, writing and locking.
pub(super) fn open_private(path: &Path) -> io::Result<fs::File> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path)
}

/// A private file with these bytes, to be published by a rename.
pub(super) fn unfinished_file(folder: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let file = tempfile::Builder::new().prefix(UNFINISHED.0).suffix(UNFINISHED.1).tempfile_in(folder)?;
    io::Write::write_all(&mut file.as_file(), bytes).map(|()| file)
}
