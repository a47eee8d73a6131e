//! `basisjit dump`.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use basisjit::{Arch, Format, Jit, JitOptions, Kernel, Update};

use crate::WrongCall;
use crate::files::write_whole;
use crate::kernels::{Kernels, local_archs};

#[derive(clap::Args)]
pub struct Args {
    /// What to write; ptx and cubin need NVRTC
    #[arg(long, ignore_case = true, default_value = "cuda")]
    emit: Emit,
    /// The architecture [default: this machine's newest GPU, else sm_90]
    #[arg(long)]
    arch: Option<Arch>,
    /// A folder that gets a file for each kernel, in place of standard output
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    kernels: Kernels,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    Cuda,
    Plan,
    Ptx,
    Cubin,
}

pub fn run(args: &Args) -> Result<()> {
    let specs = args.kernels.specs(&[Update::Overwrite])?;
    if args.emit == Emit::Cubin && args.output.is_none() {
        return Err(WrongCall::new("cubins are binary; name a folder for them with -o").into());
    }
    let arch = args.arch.or_else(|| local_archs().ok()?.pop()).unwrap_or(Arch::SM_90);
    let jit = Jit::new(JitOptions::from_env());
    if let Some(folder) = &args.output {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    }

    let mut out = std::io::stdout().lock();
    let mut names = HashSet::new();
    for spec in &specs {
        // Specs share their helpers.
        for kernel in Kernel::render_all(spec, arch)?
            .into_iter()
            .filter(|kernel| names.insert(kernel.name().to_owned()))
        {
            let (extension, bytes) = match args.emit {
                Emit::Cuda => ("cu", kernel.source().into()),
                Emit::Plan => ("toml", kernel.plan().into()),
                Emit::Ptx => ("ptx", jit.compile(&kernel, Format::Ptx)?),
                Emit::Cubin => ("cubin", jit.compile(&kernel, Format::Cubin)?),
            };
            match &args.output {
                None => out.write_all(&[&bytes[..], b"\n"].concat())?,
                Some(folder) => {
                    let path = folder.join(format!("{}.{arch}.{extension}", kernel.name()));
                    write_whole(&path, |file| file.write_all(&bytes))?;
                    writeln!(out, "{}", path.display())?;
                }
            }
        }
    }
    Ok(())
}
