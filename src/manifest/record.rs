//! Adding the specs that a run uses to a manifest file.
//!
//! Each is appended at its first use, so a run that crashes has recorded what it got to. Any number of processes
//! can share the file, and whatever it already holds stays as it is.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use dashmap::DashSet;

use super::Manifest;
use super::entry::entry;
use crate::codegen::KernelId;
use crate::error::{Error, Result};
use crate::lock::Lock;
use crate::spec::KernelSpec;

const HEADING: &str = "# Recorded by basisjit, for `basisjit warmup --manifest`.\n";

#[derive(Debug)]
pub(crate) struct Recorder {
    path: PathBuf,
    done: DashSet<KernelSpec>,
    known: Mutex<Known>,
}

/// What the file's first bytes name. Only those after them have to be read again.
#[derive(Debug, Default)]
struct Known {
    len: u64,
    kernels: HashSet<KernelId>,
}

impl Recorder {
    pub fn new(path: &Path) -> Self {
        Self { path: crate::files::absolute(path), done: DashSet::new(), known: Mutex::default() }
    }

    pub fn record(&self, spec: KernelSpec) -> Result<()> {
        if !self.done.contains(&spec) {
            let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
            // The file may have been edited meanwhile.
            let anew = |known: &mut Known| {
                *known = Known::default();
                self.append(known, &spec)
            };
            self.append(&mut known, &spec).or_else(|_| anew(&mut known)).map_err(|error| {
                Error::InvalidArgument(format!("cannot record kernels in {}: {error}", self.path.display()))
            })?;
            self.done.insert(spec);
        }
        Ok(())
    }

    fn append(&self, known: &mut Known, spec: &KernelSpec) -> io::Result<()> {
        let lock = Lock::wait(File::options().read(true).append(true).create(true).open(&self.path)?);
        let mut file = lock.file();
        if file.metadata()?.len() < known.len {
            *known = Known::default();
        }
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(known.len))?;
        file.read_to_end(&mut bytes)?;
        if encoding_rs::Encoding::for_bom(&bytes).is_some_and(|(encoding, _)| encoding != encoding_rs::UTF_8)
        {
            return Err(io::Error::other("it is in UTF-16; save it as UTF-8"));
        }
        let (unread, len) = (String::from_utf8_lossy(&bytes), known.len + bytes.len() as u64);

        let parse = |text: &str| Manifest::parse(text).map_err(io::Error::other);
        known.kernels.extend(parse(&unread)?.named.kernels);
        let (entry, kernels) = (entry(spec), KernelId::all_of(spec));
        // Not all TOML can be continued. That is checked now, since these bytes are not read again.
        parse(&format!("{unread}{entry}")).map_err(|error| {
            io::Error::other(format!("a [[kernels]] table cannot be added to it ({error})"))
        })?;
        let mut addition = String::new();
        if !kernels.iter().all(|id| known.kernels.contains(id)) {
            addition = format!("{}{entry}", if len == 0 { HEADING } else { "" });
            // One write, so that even without a lock no other process's entry gets in between.
            file.write_all(addition.as_bytes()).inspect_err(|_| _ = file.set_len(len))?;
            known.kernels.extend(kernels);
        }
        // Without a lock, another entry may have come first. Then the next call reads both.
        let grown = len + addition.len() as u64;
        known.len = if file.metadata()?.len() == grown { grown } else { len };
        Ok(())
    }
}
