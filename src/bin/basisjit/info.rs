//! `basisjit info`.

use std::io::Write;

use anyhow::Result;
use basisjit::{CpuOptions, Device, Jit, JitOptions};

pub fn run() -> Result<()> {
    let mut out = std::io::stdout().lock();
    let mut line = |label: &str, text: String| writeln!(out, "{label:<9} {text}");
    let jit = Jit::new(JitOptions::from_env()?);

    line("basisjit", env!("CARGO_PKG_VERSION").to_owned())?;
    line("driver", or_reason(basisjit::driver_version().map(|version| format!("CUDA {version}"))))?;
    for gpu in basisjit::gpus().unwrap_or_default() {
        let gibibytes = gpu.memory_bytes as f64 / f64::from(1 << 30);
        let text = format!("{}, sm_{}, {gibibytes:.1} GiB", gpu.name, gpu.compute_capability);
        line(&format!("GPU {}", gpu.ordinal), text)?;
    }
    line("NVRTC", or_reason(jit.nvrtc_version().map(|version| version.to_string())))?;
    line("cache", or_reason(jit.cache().map(|cache| cache.path().display().to_string())))?;
    line(
        "CPU",
        or_reason(Device::from_name("cpu").map(|cpu| cpu.cpu_options().map(describe).unwrap_or_default())),
    )?;
    let explain = |device: Device| match device.fallback_reason() {
        None => device.name().to_owned(),
        Some(reason) => format!("{}, since the GPU cannot be used: {reason}", device.name()),
    };
    line("device", or_reason(Device::auto().map(explain)))?;
    Ok(())
}

pub fn describe(CpuOptions { threads, vector_bits, .. }: CpuOptions) -> String {
    format!("{threads} thread{}, {vector_bits}-bit vectors", if threads == 1 { "" } else { "s" })
}

fn or_reason(found: basisjit::Result<String>) -> String {
    found.unwrap_or_else(|reason| format!("none: {reason}"))
}
