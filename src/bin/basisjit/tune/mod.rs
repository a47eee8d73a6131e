//! `basisjit tune`.

mod probes;
mod search;
mod trial;

use std::collections::HashSet;
use std::io::{Write, stdout};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use basisjit::{Choices, Device, Jit, JitOptions, Kernel, Operation, Precision, Scalar, Tuned, Tuning};
use itertools::Itertools;

use self::search::{Verdict, search};
use self::trial::Lab;
use crate::kernels::Kernels;
use crate::warmup::Jobs;
use crate::workload::Sizes;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    sizes: Sizes,
    #[command(flatten)]
    kernels: Kernels,
}

pub fn run(args: &Args) -> Result<()> {
    let (start, manifest) = (Instant::now(), args.kernels.read()?);
    let device = Device::auto()?;
    let Some(gpu) = device.gpu() else {
        let reason = device.fallback_reason().map_or("the device is the CPU".to_owned(), ToString::to_string);
        bail!("tuning needs a GPU: {reason}");
    };
    let (arch, jit) = (gpu.arch()?, Jit::new(JitOptions::from_env()?));
    let cache = jit.cache()?;
    // What would stop the first winner from being stored should show now.
    jit.nvrtc_version().context("tuning needs NVRTC")?;
    cache.edit_tuning(arch, |_| {})?;
    let lab = Lab::new(&device, &args.jobs)?;

    writeln!(
        stdout(),
        "{}: plans, wrong ones, ms before and after, and what differs from the default",
        gpu.name
    )?;
    let (mut names, mut stored, mut wrong) = (HashSet::new(), 0, 0);
    for operation in manifest.operations() {
        let kernels = jit.render(&operation.spec(), arch)?;
        for kernel in &kernels {
            let probes = probes::sizes_for(operation, kernel, &kernels, &args.sizes);
            if kernel.knobs().is_empty() || probes.is_empty() || names.contains(kernel.name()) {
                continue;
            }
            let judge = if operation.precision == Precision::F64 { judge::<f64> } else { judge::<f32> };
            let verdict = judge(&lab, operation, kernel, &kernels, &probes)
                .with_context(|| format!("cannot tune {}", kernel.name()))?;
            let Some(verdict) = verdict else { continue };
            names.insert(kernel.name().to_owned());
            if let Some(winner) = &verdict.winner {
                let tuned =
                    Tuned { gpu: gpu.name.clone(), speedup: verdict.speedup, choices: winner.choices() };
                // The kernel comes first, so that a strict run never meets a plan that has not been compiled.
                jit.warm_up_kernels([winner]).run()?.check()?;
                cache.edit_tuning(arch, |tuning: &mut Tuning| {
                    _ = tuning.kernels.insert(kernel.name().to_owned(), tuned)
                })?;
                stored += 1;
            }
            wrong += verdict.wrong;
            print_row(kernel, &verdict)?;
        }
    }
    ensure!(!names.is_empty(), "these operations have only one plan each, so there is nothing to tune");
    let (path, seconds) = (cache.tuning_path(arch), start.elapsed().as_secs_f64());
    writeln!(
        stdout(),
        "{stored} of {} kernels got a new plan in {seconds:.1} s; the table is {}",
        names.len(),
        path.display()
    )?;
    ensure!(wrong == 0, "{wrong} plans gave wrong results, and were passed over");
    Ok(())
}

fn judge<T: Scalar>(
    lab: &Lab,
    operation: &Operation,
    current: &Kernel,
    all: &[Kernel],
    probes: &[Sizes],
) -> Result<Option<Verdict>> {
    lab.set_up::<T>(operation, current, all, probes)?
        .map_or(Ok(None), |mut trials| search(&mut trials, current))
}

fn print_row(kernel: &Kernel, verdict: &Verdict) -> Result<()> {
    let Verdict { tried, wrong, seconds: [before, after], winner, .. } = verdict;
    let describe =
        |choices: Choices| match choices.iter().map(|(knob, value)| format!("{knob} = {value}")).join(", ") {
            text if text.is_empty() => "default".to_owned(),
            text => text,
        };
    let (fate, plan) = winner.as_ref().map_or(("kept", kernel), |winner| ("stored", winner));
    let (before, after, gain) = (1e3 * before, 1e3 * after, before / after);
    let (name, choices) = (kernel.name(), describe(plan.choices()));
    Ok(writeln!(
        stdout(),
        "{name:48} {tried:3} {wrong:2} {before:8.4} {after:8.4} {gain:5.2}x {fate:6} {choices}"
    )?)
}
