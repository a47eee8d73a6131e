//! Files for people to read: those of the dump folder, and the sources that did not compile.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use once_cell::sync::OnceCell;

use crate::codegen::Kernel;
use crate::error::{Error, Result};

#[derive(Debug)]
pub(super) struct Dumps {
    folder: Option<PathBuf>,
    /// For failed sources without that folder. It is left for the user.
    spare_folder: OnceCell<PathBuf>,
}

impl Dumps {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, spare_folder: OnceCell::new() }
    }

    /// Gives the file's path, or `None` if there is no dump folder.
    pub fn save(&self, kernel: &Kernel, extension: &str, bytes: &[u8]) -> Result<Option<PathBuf>> {
        let Some(folder) = &self.folder else { return Ok(None) };
        write(folder, &kernel.file_name(extension), bytes).map(Some).map_err(|error| {
            Error::InvalidArgument(format!("cannot write to the dump folder {}: {error}", folder.display()))
        })
    }

    pub fn save_failed_source(&self, kernel: &Kernel) -> Option<PathBuf> {
        let spare = || tempfile::Builder::new().prefix("basisjit-").tempdir().map(tempfile::TempDir::keep);
        let folder = self.folder.as_ref().or_else(|| self.spare_folder.get_or_try_init(spare).ok())?;
        write(folder, &kernel.file_name("cu"), kernel.source().as_bytes()).ok()
    }
}

/// Several processes may write the same file while a profiler reads it.
fn write(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(folder.join(name))?;
    Ok(folder.join(name))
}
