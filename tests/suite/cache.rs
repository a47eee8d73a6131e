//! The disk cache spares compilations, and nothing that happens to it gives a wrong result or an error.

use std::fs;
use std::io::{BufRead, BufReader};
use std::time::Duration;

use basisjit::{Device, JitOptions};

use crate::harness::{Suite, tests};
use crate::oracle::{evaluate, shape, standard_basis};
use crate::process::{DERIVATIVE, DERIVATIVE_NAME, NO_NVRTC, ON_GPU, Outcome, Sandbox};

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Cuda):
        a_device_loads_each_kernel_once, later_processes_hit, damage_is_repaired, cold_processes_compile_once,
        an_unwritable_cache_only_warns, a_failed_rename_only_warns, a_warm_cache_needs_no_nvrtc,
        counts_and_tables_compile_nothing, an_included_template_is_in_the_key,
    );
    tests!(suite.once(Emulator):
        architectures_and_versions_have_their_own_entries, entries_have_the_documented_form, the_folder_may_vanish,
        nobody_waits_for_the_dead, a_stalled_process_is_given_up_on, waiters_do_not_compile_in_turn, a_full_disk_or_no_home_only_warns,
    );
    #[cfg(unix)]
    tests!(suite.once(Cuda): the_cache_is_private_until_it_is_lent, a_read_only_cache_still_hits);
}

const DIFFERENTIATE: &str = "apply --op grad --q 2 u.npy -o v.npy";
/// It uses several kernels.
const SEVERAL: &str = "bench tensor --dim 1 --p 2 --num-elem 1";

#[track_caller]
fn assert_warns_once(outcome: Outcome, cause: &str) {
    let outcome = outcome.expect(0, &[cause]);
    assert_eq!(outcome.stderr.matches("kernels are kept in memory only").count(), 1, "{outcome:#?}");
}

fn a_device_loads_each_kernel_once() {
    let (sandbox, mut options) = (Sandbox::new(), JitOptions::from_env().unwrap());
    options.cache_dir = Some(sandbox.path("cache"));
    // Closing it would wait for the whole GPU, and so break another test's graph capture.
    let device = std::mem::ManuallyDrop::new(Device::cuda_with(0, options).unwrap());
    let entries_after_use = |q| {
        let interp = standard_basis::<f64>(&device, shape(1, 1, q, 1)).interp().unwrap();
        assert_eq!(evaluate(&device, &interp, &[3.0]), vec![3.0; q]);
        sandbox.entries().into_iter().map(|entry| fs::remove_file(entry).unwrap()).count()
    };
    assert_eq!([2, 2, 3, 2].map(entries_after_use), [1, 0, 1, 0]);
    let stats = device.jit().unwrap().stats();
    assert!(
        (stats.hits, stats.misses, stats.compilations) == (0, 2, 2) && !stats.compile_time.is_zero(),
        "{stats:?}"
    );
}

fn later_processes_hit() {
    let sandbox = Sandbox::new();
    let compiled: Vec<_> = (0..20).filter(|_| sandbox.differentiate(&[]).compiled()).collect();
    assert_eq!((compiled, sandbox.entries().len()), (vec![0], 1));
}

fn damage_is_repaired() {
    let sandbox = Sandbox::new();
    sandbox.run("apply --q 3 u.npy -o v.npy").expect(0, &[]);
    let other_path = sandbox.entries().remove(0);
    let other = fs::read(&other_path).unwrap();
    fs::remove_file(other_path).unwrap();
    sandbox.differentiate(&[]).expect(0, &[]);
    let path = sandbox.entries().remove(0);
    let whole = fs::read(&path).unwrap();

    let flipped = |index: usize| {
        let mut bytes = whole.clone();
        bytes[index] ^= 1;
        bytes
    };
    let cut = |len: usize| whole[..len].to_vec();
    for damaged in
        [cut(0), cut(whole.len() / 2), cut(whole.len() - 1), flipped(20), flipped(whole.len() / 2), other]
    {
        fs::write(&path, damaged).unwrap();
        assert!(sandbox.differentiate(&[]).compiled());
        assert_eq!(fs::read(&path).unwrap(), whole);
    }
}

fn cold_processes_compile_once() {
    let sandbox = Sandbox::new();
    // A real GPU holds only so many contexts.
    let count = if sandbox.run("info").stdout.contains("Emulated") { 64 } else { 16 };
    let compiled = std::thread::scope(|scope| {
        let runs: Vec<_> =
            (0..count).map(|_| scope.spawn(|| sandbox.differentiate(&[]).compiled())).collect();
        runs.into_iter().map(|run| usize::from(run.join().unwrap())).sum::<usize>()
    });
    // The other file is the tally.
    assert_eq!((compiled, sandbox.entries().len(), sandbox.files("cache").len()), (1, 1, 2));
}

fn an_unwritable_cache_only_warns() {
    let sandbox = Sandbox::new();
    sandbox.write("cache", "not a folder");
    assert_warns_once(sandbox.differentiate(&[]), "cannot write to the cache folder");
    assert_warns_once(sandbox.run_with(SEVERAL, &[ON_GPU]), "cannot write to the cache folder");
    assert_eq!(sandbox.read("cache"), "not a folder");
    // A warm-up has no other purpose, so for it this is a failure.
    sandbox.run("warmup tensor --p 2 --op weights").expect(1, &["cannot write to the cache folder"]);
}

#[cfg(unix)]
fn a_read_only_cache_still_hits() {
    let sandbox = Sandbox::new();
    assert!(sandbox.differentiate(&[]).compiled());
    sandbox.shell("chmod -R a-w cache");
    assert!(!sandbox.differentiate(&[]).compiled());
    assert_warns_once(sandbox.run_with(SEVERAL, &[ON_GPU]), "Permission denied");
    assert_eq!(sandbox.entries().len(), 1);
}

fn a_full_disk_or_no_home_only_warns() {
    let sandbox = Sandbox::new();
    let (cache, preload) = (sandbox.path("cache"), ("LD_PRELOAD", "libhardships.so"));
    let full = [preload, ("EMULATOR_FULL_DISK", cache.to_str().unwrap()), ON_GPU];
    assert!(sandbox.differentiate(&[]).compiled());
    let before = sandbox.files("cache");
    assert!(!sandbox.differentiate(&full).compiled());
    assert_warns_once(sandbox.run_with(SEVERAL, &full), "No space left");
    assert_eq!(sandbox.files("cache"), before);

    let mut homeless = sandbox.command(SEVERAL, &[preload, ON_GPU]);
    let homeless = homeless.env_remove("BASISJIT_CACHE_DIR").env_remove("HOME").env_remove("XDG_CACHE_HOME");
    assert_warns_once(homeless.output().unwrap().into(), "there is no cache folder");
}

fn a_failed_rename_only_warns() {
    let sandbox = Sandbox::new();
    sandbox.differentiate(&[]).expect(0, &[]);
    let entry = sandbox.entries().remove(0);
    fs::remove_file(&entry).and_then(|()| fs::create_dir(&entry)).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_warns_once(sandbox.differentiate(&[]), "cannot write to the cache folder"));
        }
    });
    assert_eq!(sandbox.files("cache"), [sandbox.path("cache/kernels-v1/usage")]);
}

fn the_folder_may_vanish() {
    let sandbox = Sandbox::new();
    let stalled = sandbox.stall(DIFFERENTIATE, &[ON_GPU]);
    fs::remove_dir_all(sandbox.path("cache")).unwrap();
    assert_eq!(stalled.resume().expect(0, &[]).stderr, "");
    assert!(!sandbox.differentiate(&[]).compiled());
    fs::remove_dir_all(sandbox.path("cache")).unwrap();
    assert!(sandbox.differentiate(&[]).compiled());
}

fn nobody_waits_for_the_dead() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.stall(DIFFERENTIATE, &[ON_GPU]).child;
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(sandbox.files("cache")[0].ends_with("compiling.lock"));
    let next = sandbox.differentiate(&[("BASISJIT_LOG", "trace")]);
    assert!(!next.stderr.contains("waiting") && next.compiled());
}

/// Both of them must be compiling at once, after the first has ended without an entry.
fn waiters_do_not_compile_in_turn() {
    let sandbox = Sandbox::new();
    let mut first = sandbox.stall(DIFFERENTIATE, &[ON_GPU]).child;
    let mut waiters = ["a", "b"].map(|gate| {
        let variables = [ON_GPU, ("BASISJIT_LOG", "trace"), ("EMULATOR_NVRTC_GATE", gate)];
        let mut child = sandbox.command(DIFFERENTIATE, &variables).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line.contains("waiting")));
        (child, std::thread::spawn(move || lines.count()))
    });
    first.kill().and_then(|()| first.wait()).unwrap();
    let both_compile = |_: &u32| {
        std::thread::sleep(Duration::from_millis(10));
        sandbox.path("a").exists() && sandbox.path("b").exists()
    };
    // That is half of the time after which one would give up on the other.
    let overlap = (0..1000).find(both_compile);
    waiters.iter_mut().for_each(|(child, _)| _ = child.kill().and_then(|()| child.wait()).unwrap());
    assert!(overlap.is_some());
}

fn a_stalled_process_is_given_up_on() {
    let sandbox = Sandbox::new();
    let stalled = sandbox.stall(DIFFERENTIATE, &[ON_GPU]);
    assert!(sandbox.differentiate(&[("BASISJIT_LOG", "trace")]).expect(0, &["waiting"]).compiled());
    stalled.resume().expect(0, &[]);
    assert_eq!(sandbox.entries().len(), 1);
}

fn an_included_template_is_in_the_key() {
    let sandbox = Sandbox::new();
    assert!(sandbox.differentiate(&[]).compiled());
    assert!(!sandbox.differentiate(&[sandbox.edit_template("common/lines.cu", "\n", "\n")]).compiled());
    assert!(
        sandbox
            .differentiate(&[sandbox.edit_template("common/lines.cu", "__device__", " __device__")])
            .compiled()
    );
    assert_eq!(sandbox.entries().len(), 2);
}

/// So the options are in the key, and a change to the format shows here.
fn entries_have_the_documented_form() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("warmup {DERIVATIVE} --arch sm_86")).expect(0, &[]);
    sandbox.run(&format!("dump {DERIVATIVE} --arch sm_86 -o .")).expect(0, &[]);
    let (source, mut hasher) = (sandbox.read(&format!("{DERIVATIVE_NAME}.sm_86.cu")), blake3::Hasher::new());
    for part in ["kernels-v1", "sm_86", "--std=c++17 --fmad=true", &source] {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
    }
    let key = hasher.finalize();
    let entry =
        fs::read(sandbox.path(&format!("cache/kernels-v1/sm_86/{DERIVATIVE_NAME}-{key}/nvrtc-12.7.bin")))
            .unwrap();
    let (header, image) = entry.split_at(90);
    let (len, hash) = ((image.len() as u64).to_le_bytes(), blake3::hash(image));
    assert_eq!(
        header,
        [&b"kernels-v1"[..], key.as_bytes(), &[12, 0, 0, 0, 7, 0, 0, 0], &len, hash.as_bytes()].concat()
    );
}

fn a_warm_cache_needs_no_nvrtc() {
    let sandbox = Sandbox::new();
    sandbox.run("warmup tensor --dim 1 --p 3 --q 2 --op grad").printed(&["0 found, 0 failed"]);
    sandbox.run("warmup tensor --dim 1 --p 3 --q 2 --op grad").printed(&["0 compiled"]);
    assert!(!sandbox.differentiate(&[NO_NVRTC]).compiled());
    let cold = sandbox.run_with("apply --q 9 u.npy -o v.npy", &[NO_NVRTC]);
    cold.expect(1, &["tensor_interp_1d_p3_q9_c1_f64 is not in the cache", "missing/libnvrtc.so"]);
    assert!(!sandbox.path("v.npy").exists());
}

fn counts_and_tables_compile_nothing() {
    let sandbox = Sandbox::new();
    let compiles = |num_elem: usize, nodes: &str| {
        sandbox.write_npy("w.npy", "<f8", false, &[1, num_elem, 8], &vec![0; 8 * 8 * num_elem]);
        sandbox
            .run_with(&format!("apply --q 9 --nodes {nodes} w.npy -o v.npy"), &[("BASISJIT_LOG", "debug")])
            .compiled()
    };
    assert_eq!(
        [compiles(1, "lobatto"), compiles(5000, "gauss"), compiles(0, "uniform")],
        [true, false, false]
    );
}

fn architectures_and_versions_have_their_own_entries() {
    let sandbox = Sandbox::new();
    // The source is the same for the two architectures.
    let machines = [("80", "12.7"), ("86", "12.7"), ("80", "12.4")];
    for expected in [true, false] {
        for (gpu, version) in machines {
            let outcome =
                sandbox.differentiate(&[("EMULATOR_GPUS", gpu), ("EMULATOR_NVRTC_VERSION", version)]);
            assert_eq!(outcome.compiled(), expected);
        }
    }
    assert_eq!(sandbox.entries().len(), 3);
    sandbox.differentiate(&[("EMULATOR_GPUS", "80"), NO_NVRTC]).expect(0, &["nvrtc=12.7"]);
}

#[cfg(unix)]
fn the_cache_is_private_until_it_is_lent() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    sandbox.differentiate(&[]).expect(0, &[]);
    for path in sandbox.files("cache").into_iter().chain([sandbox.path("cache")]) {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    sandbox.shell("chmod -R a+rwX cache");
    let older = sandbox.entries();
    sandbox.run("apply --q 3 u.npy -o v.npy").expect(0, &[]);
    let newer = sandbox.entries().into_iter().find(|entry| !older.contains(entry)).unwrap();
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    // The umask applies, as it has to this file.
    let allowed = mode(&sandbox.path("u.npy")) | 0o600;
    assert_eq!([mode(&newer), mode(newer.parent().unwrap()) & 0o666], [0o644 & allowed; 2]);
}
