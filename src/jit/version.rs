//! Versions of the CUDA driver and of NVRTC.

use std::fmt;

/// A CUDA release, such as 12.4.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The 12 of 12.4.
    pub major: u32,
    /// The 4 of 12.4.
    pub minor: u32,
}

impl Version {
    /// Earlier releases allow only 4 KB of kernel parameters, too little for the largest tables.
    pub(crate) const OLDEST_SUPPORTED: Self = Self::new(12, 1);

    pub(crate) const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// Whether this NVRTC's cubins run on that driver. Within a major release, any minor one will do.
    pub(super) fn runs_on(self, driver: Self) -> bool {
        self.major <= driver.major
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self::new(major.parse().ok()?, minor.parse().ok()?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
