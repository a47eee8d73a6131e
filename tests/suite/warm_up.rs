//! After a warm-up, a program compiles nothing.

use std::collections::BTreeSet;
use std::fs;
use std::num::NonZero;
use std::sync::Mutex;

use basisjit::{Arch, Family, Jit, JitOptions, Manifest};

use crate::harness::{Need, Suite, assert_error, tests};
use crate::process::{DERIVATIVE, DERIVATIVE_NAME, NO_NVRTC, ON_CPU, ON_GPU, Outcome, STRICT, Sandbox};
use crate::specs::render;

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Nothing): every_template_belongs_to_a_family);
    for &family in Family::ALL {
        suite.once(&format!("warm_up::serves_{}", family.name()), Need::Cuda, move || serves(family));
    }
    tests!(suite.once(Cuda): strict_mode_refuses_to_compile);
    tests!(suite.once(RealNvrtc): programs_warm_up_too, failures_do_not_stop_the_rest, without_nvrtc_it_only_checks);
    tests!(suite.once(Emulator): warm_ups_share_their_work, a_dead_worker_fails_one_kernel, strict_mode_takes_any_version);
}

const SMALL: [(&str, &str); 2] = [("dim", "2"), ("p", "2")];

/// So a new kernel is among those that [`serves`] runs.
fn every_template_belongs_to_a_family() {
    let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/templates")).unwrap();
    let files = folders
        .flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap())
        .map(|file| file.unwrap().path());
    let templates: Vec<_> = files.map(|path| (fs::read_to_string(&path).unwrap(), path)).collect();
    let manifests = Family::ALL.iter().map(|&family| Manifest::from_flags(family, SMALL).unwrap());
    let kernels = manifests.flat_map(|manifest| manifest.specs().to_vec()).flat_map(|spec| render(&spec, 90));
    let plans: BTreeSet<_> = kernels.map(|kernel| kernel.plan().to_owned()).collect();
    for (_, path) in templates.iter().filter(|(text, _)| text.contains("{% extends")) {
        let [folder, stem] =
            [path.parent().unwrap().file_name(), path.file_stem()].map(|name| name.unwrap().display());
        let quoted = format!("\"{folder}/{stem}\"");
        assert!(
            plans.iter().chain(templates.iter().map(|(text, _)| text)).any(|text| text.contains(&quoted)),
            "{quoted}"
        );
    }
}

/// All of a family's operations: recorded on the CPU, warmed without a GPU, and run from a read-only copy without NVRTC.
fn serves(family: Family) {
    let (sandbox, kernels) = (Sandbox::new(), format!("{} --dim 2 --p 2", family.name()));
    let bench =
        format!("bench {kernels} --update overwrite,add --num-elem 6 --levels 3 --targets 5 --fields 2");
    sandbox
        .run_with(&format!("{bench} --points-per-elem 4"), &[ON_CPU, ("BASISJIT_RECORD", "used.toml")])
        .expect(0, &[]);

    let arch = basisjit::gpus().unwrap()[0].arch().unwrap();
    let warm = |kernels: &str| {
        sandbox.run_with(
            &format!("warmup {kernels} --arch {arch}"),
            &[("EMULATOR_GPUS", ""), ("CUDA_VISIBLE_DEVICES", "")],
        )
    };
    warm("--manifest used.toml").printed(&[" 0 found, 0 failed"]);
    warm(&kernels).printed(&[&format!("0 compiled, {} found, 0 failed", sandbox.entries().len())]);

    sandbox.shell("cp -R cache copy");
    sandbox.shell("chmod -R a-w copy");
    sandbox.shell("rm -R cache");
    for (points, mode) in [("--points-per-elem 1", NO_NVRTC), ("--points-per-elem 40", STRICT)] {
        let outcome =
            sandbox.run_with(&format!("{bench} {points}"), &[ON_GPU, mode, ("BASISJIT_CACHE_DIR", "copy")]);
        assert_eq!(outcome.expect(0, &[]).stderr, "");
    }
}

fn strict_mode_refuses_to_compile() {
    let sandbox = Sandbox::new();
    sandbox.differentiate(&[STRICT]).expect(1, &[DERIVATIVE_NAME, "not in the cache", "strict mode"]);
    // Nor does it turn to the CPU.
    sandbox.run_with("apply --q 2 u.npy -o v.npy", &[STRICT, NO_NVRTC]).expect(1, &["strict mode"]);
    assert!(sandbox.entries().is_empty());
    sandbox.run_with(&format!("warmup {DERIVATIVE}"), &[STRICT]).printed(&["0 found, 0 failed"]);
    assert!(!sandbox.differentiate(&[STRICT]).compiled());
    sandbox.entries().iter().for_each(|entry| fs::write(entry, "torn").unwrap());
    sandbox.differentiate(&[STRICT]).expect(1, &["is damaged", "nvrtc-"]);
    sandbox.shell("chmod -R a-r cache/kernels-v1");
    sandbox.differentiate(&[STRICT]).expect(1, &["cannot be read", "Permission denied"]);
}

fn strict_mode_takes_any_version() {
    let (sandbox, version) = (Sandbox::new(), |version| ("EMULATOR_NVRTC_VERSION", version));
    for older in ["13.0", "12.2", "12.4"] {
        if older == "12.2" {
            sandbox
                .differentiate(&[STRICT, ("EMULATOR_DRIVER_VERSION", "12.6")])
                .expect(1, &["NVRTC 13.0", "CUDA 12.6"]);
        }
        sandbox
            .run_with(&format!("warmup {DERIVATIVE} --arch sm_90"), &[version(older)])
            .printed(&["1 compiled"]);
    }
    assert!(
        !sandbox
            .differentiate(&[STRICT, ("EMULATOR_DRIVER_VERSION", "12.6")])
            .expect(0, &["nvrtc=12.4"])
            .compiled()
    );
}

fn programs_warm_up_too() {
    let (sandbox, mut options) = (Sandbox::new(), JitOptions::from_env().unwrap());
    options.cache_dir = Some(sandbox.path("cache"));
    let (jit, reports) = (Jit::new(options), Mutex::new(BTreeSet::new()));
    let orders = |list| Manifest::from_flags(Family::Tensor, [("op", "weights"), ("q", list)]).unwrap();
    let (archs, jobs) = ([Arch::new(80).unwrap(), Arch::SM_90, Arch::SM_90], NonZero::new(3).unwrap());

    let progress = |done, total| assert!(reports.lock().unwrap().insert((done, total)));
    let first = jit.warm_up(orders("2-3").specs(), &archs).jobs(jobs).progress(progress).run().unwrap();
    assert_eq!(first.to_string(), "4 compiled, 0 found, 0 failed");
    assert_eq!(reports.into_inner().unwrap(), [(1, 4), (2, 4), (3, 4), (4, 4)].into());
    let second =
        jit.warm_up(orders("3-4").specs(), &archs).workers(env!("CARGO_BIN_EXE_basisjit")).run().unwrap();
    assert_eq!((second.compiled, second.found, second.check()), (2, 2, Ok(())));
    let stats = jit.stats();
    assert_eq!((stats.hits, stats.misses, stats.compilations), (2, 6, 6));

    for program in ["no-such-program", "true"] {
        let warmed = jit.warm_up(orders("5").specs(), &archs).workers(program).run().unwrap();
        assert_error(warmed.check(), &["cannot start the worker", program]);
    }
    assert_error(Jit::new(JitOptions::default()).warm_up(&[], &archs).run(), &["no cache folder"]);
}

fn failures_do_not_stop_the_rest() {
    let sandbox = Sandbox::new();
    let broken = sandbox.edit_template(
        "tensor/apply.cu",
        "{% block body %}",
        "{% block body %}static_assert(BASIS_P_1D != 3);",
    );
    sandbox.write("m.toml", "arch = 'sm_86'\n[[kernels]]\nfamily = 'tensor'\ndim = 1\np = '2-4'\nq = 2\nop = 'grad'\nupdate = 'overwrite'");
    let outcome = sandbox.run_with("warmup --manifest m.toml", &[broken]);
    assert!(outcome.stdout.starts_with("2 compiled, 0 found, 1 failed"), "{outcome:#?}");
    outcome.expect(1, &[&format!("failed: {DERIVATIVE_NAME} for sm_86"), "static assertion failed"]);
}

fn without_nvrtc_it_only_checks() {
    let (sandbox, warmup) = (Sandbox::new(), "warmup tensor --op weights --arch sm_90 --q");
    sandbox.run(&format!("{warmup} 2")).printed(&["1 compiled"]);
    sandbox.run_with(&format!("{warmup} 2"), &[NO_NVRTC]).printed(&["1 found, 0 failed"]);
    sandbox
        .run_with(&format!("{warmup} 2-3"), &[NO_NVRTC])
        .expect(1, &["failed: tensor_weights_3d_q3_f64", "cannot load NVRTC"]);
}

fn warm_ups_share_their_work() {
    let (sandbox, warmup) = (Sandbox::new(), "warmup tensor --op weights --q 1-12 --arch sm_90 --jobs 1");
    let children: Vec<_> = (0..64).map(|_| sandbox.command(warmup, &[]).spawn().unwrap()).collect();
    let compiled = |child: std::process::Child| {
        let outcome = Outcome::from(child.wait_with_output().unwrap()).printed(&["0 failed"]);
        outcome.stdout.split(' ').next().unwrap().parse::<usize>().unwrap()
    };
    assert_eq!((children.into_iter().map(compiled).sum::<usize>(), sandbox.entries().len()), (12, 12));
}

fn a_dead_worker_fails_one_kernel() {
    let sandbox = Sandbox::new();
    let stalled = sandbox.stall("warmup tensor --op weights --q 1-3 --arch sm_90 --jobs 1", &[]);
    // SAFETY: the call has no preconditions, and the process is this test's.
    assert_eq!(unsafe { libc::kill(stalled.compiler().parse().unwrap(), libc::SIGKILL) }, 0);
    let outcome = stalled.resume().expect(1, &["a worker ended", "SIGKILL"]);
    assert!(outcome.stdout.starts_with("2 compiled, 0 found, 1 failed"), "{outcome:#?}");
}
