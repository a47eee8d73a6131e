//! Keeping the cache under its cap, and removing entries on request.
//!
//! Adding up a full cache takes far longer than a compilation. So writers keep a tally in a small file, under a lock,
//! and survey the cache only when that passes the cap or is old. The tally may be too high, which costs only a survey.

use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{cmp, fs};

use bytesize::ByteSize;

use super::slot::remove_from_slot;
use super::survey::{Survey, unless_gone};
use super::{Cache, CacheEntry, open_private};
use crate::error::Result;
use crate::lock::Lock;

/// No process writes or compiles for this long.
const SCRAP_AGE: Duration = Duration::from_secs(3600);
/// The tally misses entries that are copied in.
const TALLY_SECONDS: u64 = 24 * 3600;

/// What [`Cache::prune`] or [`Cache::clear`] has done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Removed {
    /// The entries that were removed.
    pub entries: usize,
    /// The sum of their [`CacheEntry::disk_bytes`].
    pub disk_bytes: u64,
    /// The same sum for those that are left.
    pub disk_bytes_left: u64,
}

/// The file `usage`: the bytes, and the second of their last survey.
struct Tally {
    lock: Lock,
    bytes: u64,
    surveyed: u64,
}

impl Cache {
    /// Removes damaged entries, what killed processes left over an hour ago, and then the least recently used
    /// entries until the rest take at most `max_bytes`.
    pub fn prune(&self, max_bytes: u64) -> Result<Removed> {
        let is_damaged = |entry: &CacheEntry| entry.is_whole().is_ok_and(|is_whole| !is_whole);
        self.on_request(|survey| survey.remove(max_bytes, SCRAP_AGE, is_damaged))
    }

    /// Removes all kernels. Tuning tables stay, and so does any file that the cache did not write.
    pub fn clear(&self) -> Result<Removed> {
        self.on_request(|survey| survey.remove(0, Duration::ZERO, |_| false))
    }

    /// Makes room for an entry, which `publish` adds before any other can be.
    pub(super) fn with_room(&self, bytes: u64, publish: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let Some(room) = self.max_bytes.checked_sub(bytes) else {
            let (bytes, cap) = (ByteSize(bytes), ByteSize(self.max_bytes));
            return Err(io::Error::other(format!(
                "a kernel takes {bytes}, and BASISJIT_CACHE_SIZE is {cap}"
            )));
        };
        let (mut tally, now) = (Tally::open(&self.tally_path())?, seconds_now());
        if tally.bytes > room || tally.surveyed.abs_diff(now) > TALLY_SECONDS {
            let survey = self.survey()?;
            // With a tenth to spare, the next survey is far off. But what is in use, as by a warm-up, goes only if it must.
            let in_use = survey.entries.iter().filter(|entry| entry.last_used >= self.opened);
            let keep = match survey.disk_bytes() {
                bytes if bytes <= room => room,
                _ => in_use.map(CacheEntry::disk_bytes).sum::<u64>().clamp(room - room / 10, room),
            };
            (tally.bytes, tally.surveyed) = (survey.remove(keep, SCRAP_AGE, |_| false)?.disk_bytes_left, now);
        }
        tally.bytes += bytes;
        tally.save()?;
        publish()
    }

    /// The next writer finds no tally, and surveys what is left.
    fn on_request(&self, remove: impl FnOnce(Survey) -> io::Result<Removed>) -> Result<Removed> {
        let attempt = || {
            let removed = remove(self.survey()?)?;
            unless_gone(fs::remove_file(self.tally_path())).map(|_| removed)
        };
        attempt().map_err(|error| self.failure("remove kernels from", error))
    }

    fn tally_path(&self) -> PathBuf {
        self.kernels_folder().join("usage")
    }
}

impl Survey {
    fn disk_bytes(&self) -> u64 {
        self.entries.iter().map(CacheEntry::disk_bytes).sum()
    }

    fn remove(
        mut self,
        keep_bytes: u64,
        scrap_age: Duration,
        is_useless: impl Fn(&CacheEntry) -> bool,
    ) -> io::Result<Removed> {
        for (path, time) in &self.scraps {
            if time.elapsed().unwrap_or_default() >= scrap_age {
                remove_from_slot(path)?;
            }
        }
        self.entries.sort_by_key(|entry| cmp::Reverse(entry.last_used));
        let (mut removed, mut is_full) = (Removed::default(), false);
        for entry in &self.entries {
            let (bytes, is_useless) = (entry.disk_bytes(), !is_full && is_useless(entry));
            is_full |= !is_useless && removed.disk_bytes_left + bytes > keep_bytes;
            if is_full || is_useless {
                remove_from_slot(&entry.path)?;
                (removed.entries, removed.disk_bytes) = (removed.entries + 1, removed.disk_bytes + bytes);
            } else {
                removed.disk_bytes_left += bytes;
            }
        }
        self.idle_folders.iter().for_each(|folder| _ = fs::remove_dir(folder));
        Ok(removed)
    }
}

impl Tally {
    /// A new or damaged one was never surveyed.
    fn open(path: &Path) -> io::Result<Self> {
        let (lock, mut text) = (Lock::wait(open_private(path)?), String::new());
        let _ = lock.file().read_to_string(&mut text);
        let numbers = text.trim().split_once(' ').and_then(|(a, b)| Some((a.parse().ok()?, b.parse().ok()?)));
        let (bytes, surveyed) = numbers.unwrap_or_default();
        Ok(Self { lock, bytes, surveyed })
    }

    fn save(&self) -> io::Result<()> {
        let (mut file, text) = (self.lock.file(), format!("{:020} {:020}\n", self.bytes, self.surveyed));
        file.rewind()?;
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)
    }
}

fn seconds_now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
