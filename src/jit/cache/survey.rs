//! Finding the files that the cache has written. They are known by their whole path, and no link is followed.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use super::{Cache, LOCK_NAME, UNFINISHED, entry};
use crate::codegen::Arch;
use crate::error::Result;
use crate::jit::Version;

/// One compiled kernel in a [`Cache`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CacheEntry {
    /// Its file.
    pub path: PathBuf,
    /// The kernel's name. Several entries have the same if its source has changed.
    pub kernel: String,
    /// What it was compiled for.
    pub arch: Arch,
    /// What compiled it.
    pub nvrtc: Version,
    /// The file's length.
    pub bytes: u64,
    /// When it was last written or found.
    pub last_used: SystemTime,
    key: blake3::Hash,
}

impl CacheEntry {
    /// What it counts as against the cap: whole blocks of 4 KiB, and one more for its folder.
    pub fn disk_bytes(&self) -> u64 {
        entry::disk_bytes(self.bytes)
    }

    /// Reads the file, and checks its key, length and checksum. That does not count as a use.
    pub fn is_whole(&self) -> io::Result<bool> {
        Ok(entry::decode(&self.key, self.nvrtc, &fs::read(&self.path)?).is_some())
    }
}

#[derive(Default)]
pub(super) struct Survey {
    pub entries: Vec<CacheEntry>,
    /// Locks and unfinished entries, with their times. A process that is killed leaves them behind.
    pub scraps: Vec<(PathBuf, SystemTime)>,
    /// Those that had no file of the cache's, and then those of the architectures.
    pub idle_folders: Vec<PathBuf>,
}

impl Cache {
    /// Its kernels, by architecture and name.
    pub fn entries(&self) -> Result<Vec<CacheEntry>> {
        let mut entries = self.survey().map_err(|error| self.failure("read", error))?.entries;
        entries.sort_by(|a, b| (a.arch, &a.kernel, &a.path).cmp(&(b.arch, &b.kernel, &b.path)));
        Ok(entries)
    }

    pub(super) fn survey(&self) -> io::Result<Survey> {
        let mut survey = Survey::default();
        for (name, path, _) in children(&self.kernels_folder(), fs::Metadata::is_dir)? {
            let Some(arch) = name.parse().ok().filter(|arch: &Arch| arch.to_string() == name) else {
                continue;
            };
            for (name, slot, _) in children(&path, fs::Metadata::is_dir)? {
                if let Some((kernel, Ok(key))) =
                    name.rsplit_once('-').map(|(kernel, key)| (kernel, key.parse()))
                {
                    survey.add_slot(slot, arch, kernel, key)?;
                }
            }
            survey.idle_folders.push(path);
        }
        Ok(survey)
    }
}

impl Survey {
    fn add_slot(&mut self, slot: PathBuf, arch: Arch, kernel: &str, key: blake3::Hash) -> io::Result<()> {
        let known = self.entries.len() + self.scraps.len();
        for (name, path, metadata) in children(&slot, fs::Metadata::is_file)? {
            let (bytes, last_used) = (metadata.len(), metadata.modified()?);
            if let Some(nvrtc) = entry::version_of(&name) {
                self.entries.push(CacheEntry {
                    path,
                    kernel: kernel.to_owned(),
                    arch,
                    nvrtc,
                    bytes,
                    last_used,
                    key,
                });
            } else if name == LOCK_NAME || (name.starts_with(UNFINISHED.0) && name.ends_with(UNFINISHED.1)) {
                self.scraps.push((path, last_used));
            }
        }
        self.idle_folders.extend((self.entries.len() + self.scraps.len() == known).then_some(slot));
        Ok(())
    }
}

/// Whatever vanishes meanwhile is left out.
fn children(
    folder: &Path,
    is_wanted: fn(&fs::Metadata) -> bool,
) -> io::Result<Vec<(String, PathBuf, fs::Metadata)>> {
    let with_path = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", folder.display()));
    let mut found = Vec::new();
    for child in unless_gone(fs::read_dir(folder)).map_err(with_path)?.into_iter().flatten() {
        let Some(child) = unless_gone(child)? else { break };
        if let (Ok(name), Some(metadata)) = (child.file_name().into_string(), unless_gone(child.metadata())?)
        {
            found.extend(is_wanted(&metadata).then(|| (name, child.path(), metadata)));
        }
    }
    Ok(found)
}

pub(super) fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
