//! `basisjit warmup`.

use std::io::Write;
use std::num::NonZero;
use std::time::Instant;

use anyhow::{Result, ensure};
use basisjit::{Arch, Error, Failed, Format, Jit, JitOptions, WarmUp};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use crate::WrongCall;
use crate::kernels::Kernels;

#[derive(clap::Args)]
pub struct Args {
    /// The architectures [default: the manifest's, else those of this machine's GPUs]
    #[arg(long, value_delimiter = ',')]
    arch: Vec<Arch>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    kernels: Kernels,
}

#[derive(clap::Args)]
pub struct Jobs {
    /// Kernels to compile at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

impl Jobs {
    /// Each job gets a process of this program.
    pub fn share<'a>(&self, warm_up: WarmUp<'a>) -> Result<WarmUp<'a>> {
        let program = crate::SCRIPT.get().cloned().map_or_else(std::env::current_exe, Ok)?;
        Ok(self.jobs.into_iter().fold(warm_up.workers(program), WarmUp::jobs))
    }
}

pub fn run(args: &Args) -> Result<()> {
    let start = Instant::now();
    let manifest = args.kernels.read()?;
    let archs = manifest.choose_archs(&args.arch);
    if archs.is_empty() {
        let message = "this machine has no usable GPU; name the architectures, as in --arch sm_90";
        return Err(WrongCall::new(message).into());
    }
    let jit = Jit::new(JitOptions::from_env()?);
    let folder = jit.cache()?.path();
    // Without NVRTC, a warm-up still tells what the cache lacks.
    if let Ok(version) = jit.nvrtc_version() {
        // Named architectures are for other machines, whose drivers are not known.
        let are_local = args.arch.is_empty() && manifest.archs().is_empty();
        let driver = are_local.then(basisjit::driver_version).transpose()?;
        for &arch in &archs {
            if jit.format_for(arch, driver)? == Format::Ptx {
                eprintln!("NVRTC {version} does not know {arch}, so its kernels are stored as PTX");
            }
        }
    }

    // It is drawn only on a terminal.
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} kernels, {eta} left")?);
    let advance = |_, total| {
        bar.set_length(total as u64);
        bar.inc(1);
    };
    let warmed = args.jobs.share(jit.warm_up(manifest.specs(), &archs))?.progress(advance).run()?;
    bar.finish_and_clear();

    report(&warmed.failed);
    let seconds = start.elapsed().as_secs_f64();
    writeln!(std::io::stdout(), "{warmed} in {seconds:.2} s; the cache is {}", folder.display())?;
    ensure!(warmed.failed.is_empty(), "{} of the kernels are not in the cache", warmed.failed.len());
    Ok(())
}

pub fn serve() -> Result<()> {
    Ok(Jit::new(JitOptions::from_env()?).serve(std::io::stdin().lock(), std::io::stdout().lock())?)
}

fn report(failed: &[Failed]) {
    failed.iter().for_each(|Failed { kernel, arch, .. }| eprintln!("failed: {kernel} for {arch}"));
    // One broken template can fail thousands of kernels, each with a log of its own.
    let kind = |error: &&Error| (!matches!(error, Error::Compile { .. })).then(|| error.to_string());
    failed.iter().map(|failed| &failed.error).unique_by(kind).for_each(|error| eprintln!("\n{error}"));
}
