//! Writing a file whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use atomic_write_file::AtomicWriteFile;

/// The file appears, or replaces an older one, only once `write` has succeeded. On Linux it has no name until
/// then, so even a killed process leaves nothing behind. `-` is standard output.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || -> io::Result<()> {
        if is_stdout(path) {
            return write_to(io::stdout().lock(), write);
        }
        if is_stream(path) {
            return write_to(std::fs::File::create(path)?, write);
        }
        // A link keeps pointing at the file, also if that does not exist yet.
        let target =
            path.canonicalize().or_else(|_| Ok::<_, io::Error>(path.with_file_name(path.read_link()?)));
        let mut file = AtomicWriteFile::open(target.as_deref().unwrap_or(path))?;
        write_to(&mut file, write)?;
        file.commit()
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Whether what is written there cannot be replaced: standard output, a pipe or a device.
pub fn is_stream(path: &Path) -> bool {
    is_stdout(path) || (path.exists() && !path.is_file())
}

fn is_stdout(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout"
}

fn write_to(file: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 20, file);
    write(&mut writer)?;
    writer.flush()
}
