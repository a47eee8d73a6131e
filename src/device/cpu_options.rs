//! The settings of the CPU device, and their environment variables.

use std::sync::LazyLock;

use crate::cpu::Cpu;
use crate::error::{Error, Result, require};
use crate::jit::parsed;

const MAX_THREADS: usize = 1024;

/// How the CPU device runs. The default reads no variables.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct CpuOptions {
    /// The most that share one call: 1 to 1024. By default, one for each core that the process may use. Results do not
    /// depend on it.
    pub threads: usize,
    /// The widest SIMD vectors to use, if the processor has them: 128, 256 or, by default, 512.
    pub vector_bits: usize,
}

impl Default for CpuOptions {
    fn default() -> Self {
        // Asking reads several files.
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        Self { threads: MAX_THREADS.min(*CORES), vector_bits: 512 }
    }
}

impl CpuOptions {
    /// The default, changed by `BASISJIT_THREADS` and `BASISJIT_VECTOR_BITS`.
    pub fn from_env() -> Result<Self> {
        let count = |text: &str| {
            text.parse().map_err(|_| Error::InvalidArgument("expected a whole number".to_owned()))
        };
        let default = Self::default();
        Ok(Self {
            threads: parsed("BASISJIT_THREADS", |text| check_threads(count(text)?))?
                .unwrap_or(default.threads),
            vector_bits: parsed("BASISJIT_VECTOR_BITS", |text| check_bits(count(text)?))?
                .unwrap_or(default.vector_bits),
        })
    }

    pub(super) fn open(self) -> Result<Cpu> {
        Ok(Cpu::new(check_threads(self.threads)?, check_bits(self.vector_bits)?))
    }
}

fn check_threads(threads: usize) -> Result<usize> {
    require!(
        (1..=MAX_THREADS).contains(&threads),
        "the count of threads must be from 1 to {MAX_THREADS}, not {threads}"
    );
    Ok(threads)
}

fn check_bits(bits: usize) -> Result<usize> {
    require!([128, 256, 512].contains(&bits), "a vector must have 128, 256 or 512 bits, not {bits}");
    Ok(bits)
}
