//! The name and the bytes of an entry: a header, and then the image.

use super::FORMAT;
use crate::jit::Version;

pub(super) const HEADER_LEN: usize =
    FORMAT.len() + blake3::OUT_LEN + 2 * size_of::<u32>() + size_of::<u64>() + blake3::OUT_LEN;

pub(super) fn file_name(version: Version) -> String {
    format!("nvrtc-{version}.bin")
}

/// The inverse of [`file_name`].
pub(super) fn version_of(name: &str) -> Option<Version> {
    let version = Version::parse(name.strip_prefix("nvrtc-")?.strip_suffix(".bin")?)?;
    (file_name(version) == name).then_some(version)
}

pub(super) fn encode(key: &blake3::Hash, version: Version, image: &[u8]) -> Vec<u8> {
    [&header(key, version, image), image].concat()
}

/// The image, if the entry is whole and is the one that it should be.
pub(super) fn decode<'a>(key: &blake3::Hash, version: Version, entry: &'a [u8]) -> Option<&'a [u8]> {
    let (found, image) = entry.split_at_checked(HEADER_LEN)?;
    (found == header(key, version, image)).then_some(image)
}

/// What an entry of this length takes of a disk: whole blocks, and one more for its folder.
pub(super) fn disk_bytes(len: u64) -> u64 {
    const BLOCK: u64 = 4096;
    len.next_multiple_of(BLOCK) + BLOCK
}

fn header(key: &blake3::Hash, version: Version, image: &[u8]) -> Vec<u8> {
    [
        FORMAT.as_bytes(),
        key.as_bytes(),
        &version.major.to_le_bytes(),
        &version.minor.to_le_bytes(),
        &(image.len() as u64).to_le_bytes(),
        blake3::hash(image).as_bytes(),
    ]
    .concat()
}
