//! Warm-ups and dumps.

use std::num::NonZero;
use std::sync::Once;

use basisjit::{Arch, Format, Jit, JitOptions, Manifest, Result, Warmed};

use crate::{count, invalid};

/// What a dump holds.
#[derive(Debug, Clone, Copy)]
pub enum Emit {
    /// The rendered source.
    Cuda,
    /// The launch shape and the planner's choices.
    Plan,
    /// It needs NVRTC.
    Ptx,
    /// So does this.
    Cubin,
}

/// Puts the kernels in the disk cache, for a list of architectures such as `sm_80,sm_90`. One that fails is an error.
/// With 0 jobs there is one for each core.
pub fn warm_up(options: JitOptions, manifest: &Manifest, archs: Option<&str>, jobs: i64) -> Result<Warmed> {
    start_log();
    let named = archs.iter().flat_map(|list| list.split(',')).map(parse_arch).collect::<Result<Vec<_>>>()?;
    let (jit, archs) = (Jit::new(options), manifest.choose_archs(&named));
    if archs.is_empty() {
        return Err(invalid("this machine has no usable GPU; name the architectures, such as sm_90"));
    }
    let jobs = NonZero::new(count("jobs", jobs)?).into_iter();
    let warmed = jobs.fold(jit.warm_up(manifest.specs(), &archs), basisjit::WarmUp::jobs).run()?;
    warmed.check().map(|()| warmed)
}

/// Gives `save` the name and the contents of each kernel's file.
pub fn dump(
    options: JitOptions,
    manifest: &Manifest,
    (arch, emit): (Option<&str>, Emit),
    mut save: impl FnMut(String, Vec<u8>) -> Result<()>,
) -> Result<()> {
    start_log();
    let (jit, arch) = (Jit::new(options), manifest.choose_arch(arch.map(parse_arch).transpose()?));
    manifest.render(&jit, arch).try_for_each(|kernel| {
        let kernel = kernel?;
        let (extension, bytes) = match emit {
            Emit::Cuda => ("cu", kernel.source().into()),
            Emit::Plan => ("toml", kernel.plan().into()),
            Emit::Ptx => ("ptx", jit.compile(&kernel, Format::Ptx)?.image),
            Emit::Cubin => ("cubin", jit.compile(&kernel, Format::Cubin)?.image),
        };
        save(kernel.file_name(extension), bytes)
    })
}

pub(crate) fn start_log() {
    static STARTED: Once = Once::new();
    STARTED.call_once(basisjit::log_to_stderr);
}

fn parse_arch(name: &str) -> Result<Arch> {
    name.trim().parse()
}
