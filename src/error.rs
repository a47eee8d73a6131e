//! The one error type of the crate.

use std::path::PathBuf;

/// The result of every fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A call that refuses its arguments leaves its output untouched.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is wrong or past a limit. The text says what was expected and what came.
    #[error("{0}")]
    InvalidArgument(String),
    /// The machine has no NVIDIA driver, or the driver sees no GPU.
    #[error("{0}")]
    NoGpu(String),
    /// The GPU, its driver or NVRTC is missing a part or has the wrong version. The text gives the fix.
    #[error("{0}")]
    Toolchain(String),
    /// The disk cache cannot be read or written, or in strict mode it lacks a kernel. An apply fails only for the last.
    #[error("{0}")]
    Cache(String),
    /// An allocation failed.
    #[error("{device} has no room for {bytes} more bytes")]
    OutOfMemory {
        /// The device that is full.
        device: String,
        /// The size that was asked for.
        bytes: u128,
    },
    /// A template could not be parsed or rendered.
    #[error("cannot render a kernel: {0}")]
    Template(String),
    /// NVRTC rejected a kernel.
    #[error("NVRTC cannot compile {kernel} with {options}:\n{log}{}", whereabouts(source_file))]
    Compile {
        /// The kernel's name.
        kernel: String,
        /// The options that NVRTC was given.
        options: String,
        /// What NVRTC said, with the lines around each error.
        log: String,
        /// Where the whole source has been saved.
        source_file: Option<PathBuf>,
    },
    /// A collective call failed on another MPI rank.
    #[error("on rank {rank}: {message}")]
    OtherRank {
        /// The lowest that failed.
        rank: usize,
        /// Its error.
        message: String,
    },
    /// The CUDA driver failed.
    #[error("CUDA cannot {action}: {reason}")]
    Driver {
        /// What was being done.
        action: &'static str,
        /// The driver's error and its description.
        reason: String,
    },
}

fn whereabouts(source_file: &Option<PathBuf>) -> String {
    source_file.as_ref().map_or(String::new(), |path| format!("\nThe full source is {}", path.display()))
}

/// Returns [`Error::InvalidArgument`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::InvalidArgument(format!($($message)+)));
        }
    };
}
pub(crate) use require;
