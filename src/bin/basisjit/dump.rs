//! `basisjit dump`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use basisjit::{Arch, Binary, Format, Jit, JitOptions, Kernel, Resources};
use itertools::Itertools;
use rayon::prelude::*;

use crate::WrongCall;
use crate::files::write_whole;
use crate::kernels::Kernels;

/// So many kernels are compiled side by side, and then written in order.
const BATCH: usize = 32;

#[derive(clap::Args)]
pub struct Args {
    /// What to write
    #[arg(long, ignore_case = true, default_value = "cuda")]
    emit: Emit,
    /// The architecture [default: the manifest's first, else this machine's newest GPU, else sm_90]
    #[arg(long)]
    arch: Option<Arch>,
    /// A folder that gets a file for each kernel, in place of standard output
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Do not compile each kernel to tell its registers, spills and shared bytes
    #[arg(long)]
    no_resources: bool,
    #[command(flatten)]
    kernels: Kernels,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// The rendered source
    Cuda,
    /// The launch shape and the planner's choices
    Plan,
    /// It needs NVRTC
    Ptx,
    /// It needs NVRTC and -o
    Cubin,
    /// The kernels' templates, to edit for BASISJIT_TEMPLATE_DIR. It needs -o, and replaces no file
    Templates,
}

/// One kernel's file. Its source is written even if it does not compile.
struct Dump {
    extension: &'static str,
    bytes: Vec<u8>,
    resources: basisjit::Result<Option<Resources>>,
}

pub fn run(args: &Args) -> Result<()> {
    let manifest = args.kernels.read()?;
    let folder = args.output.as_deref();
    if matches!(args.emit, Emit::Cubin | Emit::Templates) && folder.is_none() {
        return Err(WrongCall::new("cubins and templates are written as files; name a folder with -o").into());
    }
    let (arch, jit) = (manifest.choose_arch(args.arch), Jit::new(JitOptions::from_env()?));
    let mut kernels = manifest.render(&jit, arch);
    if let (Emit::Templates, Some(folder)) = (args.emit, folder) {
        return kernels.try_for_each(|kernel| save_templates(&jit.templates_of(&kernel?)?, folder));
    }

    let has_resources = !args.no_resources
        && match jit.format_for(arch, None) {
            Ok(format) => format == Format::Cubin,
            Err(reason) if matches!(args.emit, Emit::Cuda | Emit::Plan) => {
                eprintln!("registers and spills are not known: {reason}");
                false
            }
            Err(reason) => return Err(reason.into()),
        };
    for batch in &kernels.chunks(BATCH) {
        let batch: Vec<_> = batch.try_collect()?;
        let dumps: Vec<_> =
            batch.par_iter().map(|kernel| dump(&jit, kernel, args.emit, has_resources)).collect();
        for (kernel, dump) in batch.iter().zip(dumps) {
            let Dump { extension, bytes, resources } = dump?;
            match folder {
                None => std::io::stdout().write_all(&[&bytes[..], b"\n"].concat())?,
                Some(folder) => save(&folder.join(kernel.file_name(extension)), &bytes)?,
            }
            resources?.inspect(|resources| eprintln!("{}: {resources}", kernel.name()));
        }
    }
    Ok(())
}

fn dump(jit: &Jit, kernel: &Kernel, emit: Emit, has_resources: bool) -> Result<Dump> {
    let cubin =
        (has_resources || emit == Emit::Cubin).then(|| jit.compile(kernel, Format::Cubin)).transpose();
    let resources =
        cubin.as_ref().map(|cubin| cubin.as_ref()?.resources.filter(|_| has_resources)).map_err(Clone::clone);
    let (extension, bytes) = match (emit, cubin) {
        (Emit::Cubin, cubin) => ("cubin", cubin?.map(|Binary { image, .. }| image).unwrap_or_default()),
        (Emit::Ptx, cubin) => ("ptx", cubin.and_then(|_| jit.compile(kernel, Format::Ptx))?.image),
        (Emit::Plan, _) => {
            let mut plan = kernel.plan().to_owned();
            if let Ok(Some(resources)) = &resources {
                plan += &format!("\n[resources]\n{}", toml::to_string(resources)?);
            }
            ("toml", plan.into())
        }
        _ => ("cu", kernel.source().into()),
    };
    Ok(Dump { extension, bytes, resources })
}

fn save_templates(templates: &[(&str, &str)], folder: &Path) -> Result<()> {
    let files = templates.iter().map(|(name, text)| (folder.join(format!("{name}.tera")), text));
    files.filter(|(path, _)| !path.exists()).try_for_each(|(path, text)| save(&path, text.as_bytes()))
}

fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    write_whole(path, |file| file.write_all(bytes))?;
    Ok(writeln!(std::io::stdout(), "{}", path.display())?)
}
