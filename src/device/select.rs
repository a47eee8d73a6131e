//! Choosing a device by name, or by what the machine has.

use std::sync::Arc;

use super::{Backend, CpuOptions, Device};
use crate::error::{Error, Result};
use crate::jit::{JitOptions, variable};

impl Device {
    /// The device that `BASISJIT_DEVICE` names, as in [`Device::from_name`]. Without that variable, the
    /// first GPU, or the CPU if there is none.
    ///
    /// A GPU that is there but cannot be used also gives the CPU, with a warning through `tracing` and a
    /// [`fallback_reason`](Device::fallback_reason).
    pub fn auto() -> Result<Self> {
        let (options, cpu_options) = (JitOptions::from_env()?, CpuOptions::from_env()?);
        if let Some(name) = variable("BASISJIT_DEVICE") {
            return Self::from_name(&name.to_string_lossy()).map_err(|error| match error {
                Error::InvalidArgument(message) => {
                    Error::InvalidArgument(format!("BASISJIT_DEVICE: {message}"))
                }
                error => error,
            });
        }
        Ok(match Self::cuda_with(0, options) {
            Ok(device) => device,
            Err(Error::NoGpu(_)) => Self::cpu_with(cpu_options)?,
            Err(reason) => {
                tracing::warn!("running on the CPU, since the GPU cannot be used: {reason}");
                Self::new(Backend::Cpu { cpu: cpu_options.open()?, fallback_reason: Some(Arc::new(reason)) })
            }
        })
    }

    /// The device called `cpu`, `cuda` or `cuda:N`.
    pub fn from_name(name: &str) -> Result<Self> {
        match name.trim().to_ascii_lowercase().as_str() {
            "cpu" => Self::cpu_with(CpuOptions::from_env()?),
            "cuda" => Self::cuda(0),
            other => match other.strip_prefix("cuda:").map(str::parse) {
                Some(Ok(ordinal)) => Self::cuda(ordinal),
                _ => Err(Error::InvalidArgument(format!(
                    "the device is {name:?}; expected cpu, cuda or cuda:N"
                ))),
            },
        }
    }

    /// Why [`Device::auto`] passed over the machine's GPU, with the fix.
    pub fn fallback_reason(&self) -> Option<&Error> {
        match &self.backend {
            Backend::Cpu { fallback_reason, .. } => fallback_reason.as_deref(),
            Backend::Cuda(_) => None,
        }
    }
}
