//! GPU architectures, and the limits that plans must respect.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, require};

/// A compute capability from 7.0 on, written like `sm_90`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch(u32);

impl Arch {
    /// Hopper: the H100 and H200.
    pub const SM_90: Self = Self(90);

    /// The architecture with this number: 90 for compute capability 9.0.
    pub fn new(number: u32) -> Result<Self> {
        require!(number >= 70, "sm_{number} is too old; basisjit needs sm_70 or later");
        Ok(Self(number))
    }

    /// Ten times the major version plus the minor.
    pub fn number(self) -> u32 {
        self.0
    }

    /// The most shared memory that a block can opt in to.
    pub(crate) fn shared_bytes_per_block(self) -> usize {
        let kilobytes = match self.0 {
            70 | 72 => 96,
            80 | 87 => 163,
            86 | 88 | 89 | 120 | 121 => 99,
            90 | 100 | 101 | 103 | 110 => 227,
            // sm_75, which has the least of all, and whatever is not known yet.
            _ => 64,
        };
        kilobytes * 1024
    }

    /// Whether its tensor cores are faster in `f64` than its multiply-adds.
    pub(crate) fn has_f64_tensor_cores(self) -> bool {
        matches!(self.0, 80 | 90 | 100)
    }

    /// How many blocks of this size a multiprocessor holds, if registers allow.
    pub(crate) fn blocks_by_size(self, threads: usize, shared_bytes: usize) -> usize {
        const MAX_BLOCKS: usize = 16;
        let max_threads = match self.0 {
            70 | 72 | 80 | 90 | 100 | 103 => 2048,
            86..=89 | 101 | 110 | 120 | 121 => 1536,
            _ => 1024,
        };
        // From sm_80 on, the driver keeps 1 KB of each block's shared memory, on top of the block's limit.
        let reserved = if self.0 >= 80 { 1024 } else { 0 };
        let by_shared = (self.shared_bytes_per_block() + reserved) / (shared_bytes + reserved).max(1);
        by_shared.min(max_threads / threads).min(MAX_BLOCKS)
    }

    /// How many blocks a multiprocessor's registers hold. A thread gets them in eights.
    pub(crate) fn blocks_by_registers(self, threads: usize, registers: usize) -> usize {
        (64 << 10) / (threads * registers.next_multiple_of(8))
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.0)
    }
}

impl FromStr for Arch {
    type Err = Error;

    /// Reads `sm_90`, `sm90` or `90`.
    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        let number = lower.strip_prefix("sm_").or(lower.strip_prefix("sm")).unwrap_or(&lower).parse();
        Self::new(number.map_err(|_| {
            Error::InvalidArgument(format!("the architecture is {text:?}; expected a name like sm_90"))
        })?)
    }
}
