//! One kernel's place in the cache, which holds an entry for each version of NVRTC.
//!
//! An entry is published by a rename, so readers take no lock. Any damage makes it a miss.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::survey::unless_gone;
use super::{Cache, FORMAT, LOCK_NAME, entry, open_private};
use crate::codegen::Kernel;
use crate::error::Result;
use crate::jit::Version;
use crate::jit::nvrtc::CODE_OPTIONS;
use crate::lock::Lock;

pub(in crate::jit) struct Slot<'a> {
    cache: &'a Cache,
    key: blake3::Hash,
    folder: PathBuf,
}

/// While it lives, others wait for this kernel rather than compile it too.
pub(in crate::jit) struct Claim {
    path: PathBuf,
    _lock: Lock,
}

impl Cache {
    pub(in crate::jit) fn slot(&self, kernel: &Kernel) -> Slot<'_> {
        let mut hasher = blake3::Hasher::new();
        let arch = kernel.arch().to_string();
        for part in [FORMAT, &arch, &CODE_OPTIONS.join(" "), kernel.source()] {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
        }
        let key = hasher.finalize();
        Slot {
            cache: self,
            key,
            folder: self.arch_folder(kernel.arch()).join(format!("{}-{key}", kernel.name())),
        }
    }
}

impl Slot<'_> {
    /// Those that seem to have an entry, newest first.
    pub fn versions(&self) -> Vec<Version> {
        let mut versions: Vec<_> = versions_in(&self.folder).collect();
        versions.sort_by(|a, b| b.cmp(a));
        versions
    }

    /// The image, if its entry is whole. That counts as a use.
    pub fn read(&self, version: Version) -> Option<Vec<u8>> {
        let (mut file, mut bytes) = (File::open(self.path(version)).ok()?, Vec::new());
        file.read_to_end(&mut bytes).ok()?;
        let image = entry::decode(&self.key, version, &bytes)?;
        // Clusters seldom keep access times. In a cache that is not ours to write, this fails harmlessly.
        let _ = file.set_modified(SystemTime::now());
        Some(image.to_vec())
    }

    /// If another thread or process is compiling the kernel, this waits for its entry of that version, or else is
    /// [`Busy`]. There is no claim if the folder cannot be written. Nor is there after a wait: if the other could not
    /// store the kernel, all that have waited would otherwise compile it in turn.
    pub fn claim(&self, version: Version, waits: bool) -> Result<Option<Claim>, Busy> {
        let (path, mut is_contended) = (self.folder.join(LOCK_NAME), false);
        let Ok(file) = self.in_folder(|| open_private(&path)) else { return Ok(None) };
        let lock = Lock::wait_unless(file, || {
            is_contended = true;
            tracing::trace!("waiting for another process");
            (!waits || self.read(version).is_some()).then_some(())
        });
        match lock {
            Ok(lock) if !is_contended => Ok(Some(Claim { path, _lock: lock })),
            _ if waits => Ok(None),
            _ => Err(Busy),
        }
    }

    /// Why no entry has served this driver, unless there is none.
    pub fn obstacle(&self, driver: Version) -> Option<String> {
        let unreadable = |error: io::Error| format!("cannot be read from {}: {error}", self.folder.display());
        let versions = match unless_gone(fs::read_dir(&self.folder)) {
            Ok(_) => self.versions(),
            Err(error) => return Some(unreadable(error)),
        };
        let Some(&version) = versions.iter().find(|version| version.runs_on(driver)) else {
            let (stored, major) = (versions.last()?, driver.major);
            return Some(format!(
                "was warmed with NVRTC {stored}, but the driver runs only CUDA {driver}, which needs NVRTC {major}"
            ));
        };
        let damaged = |_| format!("is damaged or does not load, in {}", self.path(version).display());
        Some(File::open(self.path(version)).map_or_else(unreadable, damaged))
    }

    pub fn write(&self, version: Version, image: &[u8]) -> Result<()> {
        let bytes = entry::encode(&self.key, version, image);
        let publish = || {
            let file = self.cache.unfinished_file(&self.folder, &bytes)?;
            // The system's own clock for files is too coarse to order uses.
            let _ = file.as_file().set_modified(SystemTime::now());
            self.cache.with_room(Self::disk_bytes(image), || {
                file.persist(self.path(version)).map(drop).map_err(Into::into)
            })
        };
        self.in_folder(publish).map_err(|error| self.cache.failure("write to", error))
    }

    /// What an entry with this image counts as against the cap.
    pub fn disk_bytes(image: &[u8]) -> u64 {
        entry::disk_bytes((entry::HEADER_LEN + image.len()) as u64)
    }

    pub fn path(&self, version: Version) -> PathBuf {
        self.folder.join(entry::file_name(version))
    }

    /// Others may remove the folder at any time.
    fn in_folder<T>(&self, work: impl Fn() -> io::Result<T>) -> io::Result<T> {
        let attempt = || self.cache.create_folder(&self.folder).and_then(|()| work());
        let again = |result: io::Result<T>, _| match result {
            Err(error) if error.kind() == io::ErrorKind::NotFound => attempt(),
            result => result,
        };
        (0..4).fold(attempt(), again)
    }
}

/// Another has the claim.
pub(in crate::jit) struct Busy;

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = remove_from_slot(&self.path);
    }
}

/// The slot's folder goes too if nothing else is in it.
pub(super) fn remove_from_slot(path: &Path) -> io::Result<()> {
    unless_gone(fs::remove_file(path))?;
    let _ = path.parent().map(fs::remove_dir);
    Ok(())
}

pub(super) fn versions_in(slot: &Path) -> impl Iterator<Item = Version> + use<> {
    let files = fs::read_dir(slot).into_iter().flatten().flatten();
    files.filter_map(|file| entry::version_of(file.file_name().to_str()?))
}
