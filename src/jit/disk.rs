//! Compiled kernels on disk, at `ROOT/kernels-v1/ARCH/NAME-KEY/nvrtc-VERSION.bin`.
//!
//! An entry is a header and the image. It is published by a rename, so readers take no lock. Any damage
//! makes it a miss, and no failure here is an error.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;

use super::Version;
use super::nvrtc::CODE_OPTIONS;
use crate::codegen::{Arch, Kernel};

/// It names the folder and starts every key and entry, so formats never meet.
const FORMAT: &str = "kernels-v1";
const HEADER_LEN: usize =
    FORMAT.len() + blake3::OUT_LEN + 2 * size_of::<u32>() + size_of::<u64>() + blake3::OUT_LEN;

#[derive(Debug)]
pub(super) struct DiskCache {
    root: Option<PathBuf>,
    warned: Once,
}

/// A kernel's place in the cache. It holds an entry for each version of NVRTC.
pub(super) struct Slot<'a> {
    cache: &'a DiskCache,
    key: blake3::Hash,
    folder: Option<PathBuf>,
}

impl DiskCache {
    pub fn new(root: Option<PathBuf>) -> Self {
        Self { root, warned: Once::new() }
    }

    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    pub fn slot(&self, kernel: &Kernel) -> Slot<'_> {
        let mut hasher = blake3::Hasher::new();
        let arch = kernel.arch().to_string();
        for part in [FORMAT, &arch, &CODE_OPTIONS.join(" "), kernel.source()] {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
        }
        let key = hasher.finalize();
        let folder =
            self.arch_folder(kernel.arch()).map(|arch| arch.join(format!("{}-{key}", kernel.name())));
        Slot { cache: self, key, folder }
    }

    pub fn has_kernels_for(&self, arch: Arch, driver: Version) -> bool {
        let mut slots = children(self.arch_folder(arch).as_deref());
        slots.any(|slot| !versions_for(Some(&slot.path()), driver).is_empty())
    }

    pub fn warn_once(&self, problem: &str) {
        self.warned.call_once(|| tracing::warn!("{problem}; kernels are kept in memory only"));
    }

    fn arch_folder(&self, arch: Arch) -> Option<PathBuf> {
        self.root.as_ref().map(|root| root.join(FORMAT).join(arch.to_string()))
    }
}

impl Slot<'_> {
    /// The versions that seem to have an entry which this driver can run, newest first.
    pub fn versions_for(&self, driver: Version) -> Vec<Version> {
        versions_for(self.folder.as_deref(), driver)
    }

    /// The image, if its entry is whole.
    pub fn read(&self, version: Version) -> Option<Vec<u8>> {
        let entry = fs::read(self.folder.as_ref()?.join(file_name(version))).ok()?;
        let (header, image) = entry.split_at_checked(HEADER_LEN)?;
        (header == self.header(version, image)).then(|| image.to_vec())
    }

    /// Says why the image could not be stored.
    pub fn write(&self, version: Version, image: &[u8]) -> Result<(), String> {
        let (Some(root), Some(folder)) = (&self.cache.root, &self.folder) else {
            return Err("there is no cache folder (set BASISJIT_CACHE_DIR)".to_owned());
        };
        let publish = || -> io::Result<()> {
            let mut folders = fs::DirBuilder::new();
            // Whoever can write an entry can run code on this user's GPU.
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
            folders.recursive(true).create(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&self.header(version, image))?;
            file.write_all(image)?;
            file.persist(folder.join(file_name(version)))?;
            Ok(())
        };
        publish().map_err(|error| format!("cannot write to the cache folder {}: {error}", root.display()))
    }

    fn header(&self, version: Version, image: &[u8]) -> Vec<u8> {
        [
            FORMAT.as_bytes(),
            self.key.as_bytes(),
            &version.major.to_le_bytes(),
            &version.minor.to_le_bytes(),
            &(image.len() as u64).to_le_bytes(),
            blake3::hash(image).as_bytes(),
        ]
        .concat()
    }
}

fn versions_for(slot: Option<&Path>, driver: Version) -> Vec<Version> {
    let version = |name: &str| Version::parse(name.strip_prefix("nvrtc-")?.strip_suffix(".bin")?);
    let stored = children(slot).filter_map(|file| version(file.file_name().to_str()?));
    let mut versions: Vec<_> = stored.filter(|version| version.runs_on(driver)).collect();
    versions.sort_by(|a, b| b.cmp(a));
    versions
}

fn children(folder: Option<&Path>) -> impl Iterator<Item = fs::DirEntry> + use<> {
    folder.and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten()
}

fn file_name(version: Version) -> String {
    format!("nvrtc-{version}.bin")
}
