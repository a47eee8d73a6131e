//! The settings of the compiler and its cache, and their environment variables.

use std::ffi::OsString;
use std::path::PathBuf;

use etcetera::BaseStrategy;

use super::{Cache, Tuning};
use crate::error::{Error, Result};

/// Where the compiler and its cache are, and how they behave. The default has no folders and reads no variables.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct JitOptions {
    /// The disk cache, or `None` to keep kernels in memory only.
    pub cache_dir: Option<PathBuf>,
    /// The cache's cap, past which the least recently used kernels are dropped. By default 1 GiB.
    pub cache_bytes: u64,
    /// Whether a device fails on a kernel that is not in the cache, rather than compile it.
    pub strict: bool,
    /// The NVRTC library, or `None` for the one on the system's search path.
    pub nvrtc: Option<PathBuf>,
    /// A folder that gets the source, plan and compiler log of each kernel that a device loads.
    pub dump_dir: Option<PathBuf>,
    /// A folder of templates that replace the embedded ones.
    pub template_dir: Option<PathBuf>,
    /// A table for every architecture, in place of the stored and the built-in ones.
    pub tuning: Option<Tuning>,
}

impl Default for JitOptions {
    fn default() -> Self {
        Self {
            cache_dir: None,
            cache_bytes: 1 << 30,
            strict: false,
            nvrtc: None,
            dump_dir: None,
            template_dir: None,
            tuning: None,
        }
    }
}

impl JitOptions {
    /// From `BASISJIT_CACHE_DIR`, else `basisjit` in the user's cache folder, and from `BASISJIT_CACHE_SIZE`,
    /// `BASISJIT_STRICT`, `BASISJIT_NVRTC`, `BASISJIT_DUMP_DIR` and `BASISJIT_TEMPLATE_DIR`.
    pub fn from_env() -> Result<Self> {
        let path = |name| variable(name).map(PathBuf::from);
        let user_cache = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("basisjit"));
        let switch = |text: &str| match text.to_ascii_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Ok(true),
            "0" | "false" | "no" | "off" => Ok(false),
            _ => Err(Error::InvalidArgument("expected 1 or 0".to_owned())),
        };
        Ok(Self {
            cache_dir: path("BASISJIT_CACHE_DIR").or_else(user_cache),
            cache_bytes: parsed("BASISJIT_CACHE_SIZE", Cache::parse_size)?
                .unwrap_or(Self::default().cache_bytes),
            strict: parsed("BASISJIT_STRICT", switch)?.unwrap_or(false),
            nvrtc: path("BASISJIT_NVRTC"),
            dump_dir: path("BASISJIT_DUMP_DIR"),
            template_dir: path("BASISJIT_TEMPLATE_DIR"),
            tuning: None,
        })
    }
}

/// An empty variable counts as unset.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub(crate) fn parsed<T>(name: &str, parse: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    let read = |value: OsString| {
        parse(value.to_string_lossy().trim())
            .map_err(|error| Error::InvalidArgument(format!("{name} is {value:?}; {error}")))
    };
    variable(name).map(read).transpose()
}
