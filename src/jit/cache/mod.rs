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

use std::io::Write;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use bytesize::ByteSize;
use tempfile::NamedTempFile;

use super::Version;
use crate::codegen::Arch;
use crate::error::{Error, Result};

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
    opened: SystemTime,
}

impl Cache {
    pub(super) fn new(root: PathBuf, max_bytes: u64) -> Self {
        Self { root, max_bytes, opened: SystemTime::now() }
    }

    /// Its folder, which may not exist yet.
    pub fn path(&self) -> &Path {
        &self.root
    }

    /// Its cap, for the sum of [`CacheEntry::disk_bytes`].
    pub fn max_bytes(&self) -> u64 {
        self.max_bytes
    }

    /// Reads a cap such as `500MB` or `4GiB`. A small number without a unit is refused, since it would empty the cache.
    pub fn parse_size(text: &str) -> Result<u64> {
        let lacks_unit = text.trim().parse().is_ok_and(|bytes: f64| bytes > 0.0 && bytes < 8192.0);
        let size = text.trim().parse::<ByteSize>().ok().filter(|_| !lacks_unit);
        size.map(|size| size.0)
            .ok_or_else(|| Error::InvalidArgument("expected a size such as 500MB or 4GiB".to_owned()))
    }

    pub(super) fn has_kernels_for(&self, arch: Arch, driver: Version) -> bool {
        let slots = fs::read_dir(self.arch_folder(arch)).into_iter().flatten().flatten();
        slots.flat_map(|slot| slot::versions_in(&slot.path())).any(|version| version.runs_on(driver))
    }

    pub(super) fn failure(&self, action: &str, error: io::Error) -> Error {
        Error::Cache(format!("cannot {action} the cache folder {}: {error}", self.root.display()))
    }

    pub(super) fn create_folder(&self, path: &Path) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        builder.mode(self.folder_mode());
        builder.recursive(true).create(path)
    }

    /// A file with these bytes, to be published by a rename.
    pub(super) fn unfinished_file(&self, folder: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(fs::Permissions::from_mode(self.folder_mode() & 0o666));
        let file = builder.prefix(UNFINISHED.0).suffix(UNFINISHED.1).tempfile_in(folder)?;
        file.as_file().write_all(bytes).map(|()| file)
    }

    /// Others may read what is new only if the user has let them read the kernels. They may never write it, since
    /// whoever can write an entry can run code on this user's GPU.
    #[cfg(unix)]
    fn folder_mode(&self) -> u32 {
        0o700 | fs::metadata(self.kernels_folder()).map_or(0, |folder| folder.permissions().mode() & 0o055)
    }

    fn kernels_folder(&self) -> PathBuf {
        self.root.join(FORMAT)
    }

    fn arch_folder(&self, arch: Arch) -> PathBuf {
        self.kernels_folder().join(arch.to_string())
    }
}

/// For reading, writing and locking.
pub(super) fn open_private(path: &Path) -> io::Result<fs::File> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path)
}
