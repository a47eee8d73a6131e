//! Writing a file whole or not at all.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// The file appears, or replaces an older one, only once `write` has succeeded.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let existing = std::fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            // A pipe or a device, such as /dev/stdout, must not be replaced.
            return write_to(std::fs::File::create(path)?, write);
        }
        // A link keeps pointing at the file.
        let path = if existing.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
        let mut builder = tempfile::Builder::new();
        // As for any new file, the umask decides.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let file = builder.tempfile_in(path.parent().unwrap_or(&path))?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        write_to(file.as_file(), write)?;
        file.persist(&path)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

fn write_to(file: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 20, file);
    write(&mut writer)?;
    writer.flush()
}
