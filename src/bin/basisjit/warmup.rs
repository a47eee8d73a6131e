//! `basisjit warmup`.

use std::io::Write;
use std::num::NonZero;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use basisjit::{Arch, Format, Jit, JitOptions, Kernel, Update, Warmed};
use dashmap::DashSet;
use itertools::{Itertools, iproduct};
use rayon::prelude::*;

use crate::WrongCall;
use crate::kernels::{Kernels, local_archs};

#[derive(clap::Args)]
pub struct Args {
    /// The architectures [default: those of this machine's GPUs]
    #[arg(long, value_delimiter = ',')]
    arch: Vec<Arch>,
    /// Kernels to compile at once [default: one for each core]
    #[arg(short, long)]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    kernels: Kernels,
}

pub fn run(args: &Args) -> Result<()> {
    let start = Instant::now();
    let specs = args.kernels.specs(&[Update::Overwrite, Update::Add])?;
    let archs = if args.arch.is_empty() { local_archs().unwrap_or_default() } else { args.arch.clone() };
    if archs.is_empty() {
        return Err(WrongCall::new(
            "this machine has no usable GPU; name the architectures, as in --arch sm_90",
        )
        .into());
    }
    let jit = Jit::new(JitOptions::from_env());
    let folder = jit.cache_dir().context("there is no cache folder; set BASISJIT_CACHE_DIR")?;
    // Named architectures are for other machines, whose drivers are not known.
    let driver = args.arch.is_empty().then(basisjit::driver_version).transpose()?;
    for &arch in &archs {
        if jit.format_for(arch, driver)? == Format::Ptx {
            eprintln!(
                "NVRTC {} does not know {arch}, so its kernels are stored as PTX",
                jit.nvrtc_version()?
            );
        }
    }

    let work: Vec<_> = iproduct!(archs.into_iter().unique(), specs).collect();
    // Specs share their helpers.
    let claimed = DashSet::new();
    let is_new = |kernel: &&Kernel| claimed.insert((kernel.arch(), kernel.name().to_owned()));
    let warm = |(arch, spec): &(Arch, _)| match Kernel::render_all(spec, *arch) {
        Ok(kernels) => kernels.iter().filter(is_new).map(|kernel| jit.warm(kernel)).collect(),
        Err(error) => vec![Err(error)],
    };
    let jobs = args.jobs.map_or(0, |jobs| jobs.get().min(work.len()));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build()?;
    let outcomes: Vec<_> = pool.install(|| work.par_iter().with_max_len(1).flat_map_iter(warm).collect());

    let errors: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    errors.iter().map(ToString::to_string).unique().for_each(|error| eprintln!("{error}"));
    let count = |warmed| outcomes.iter().filter(|outcome| **outcome == Ok(warmed)).count();
    writeln!(
        std::io::stdout(),
        "{} compiled, {} found, {} failed in {:.1} s; the cache is {}",
        count(Warmed::Compiled),
        count(Warmed::Found),
        errors.len(),
        start.elapsed().as_secs_f64(),
        folder.display()
    )?;
    ensure!(errors.is_empty(), "{} kernels are not in the cache", errors.len());
    Ok(())
}
