//! The paths and text files that users give.

use std::io;
use std::path::{Path, PathBuf};

/// A byte-order mark picks the encoding and is dropped, and lines end in `\n` alone.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&std::fs::read(path)?).0.replace("\r\n", "\n"))
}

/// The number, from 1, of the line that has this byte.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// The program may change its working directory later.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
