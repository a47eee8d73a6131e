//! The disk cache spares compilations, and nothing that happens to it gives a wrong result or an error.

use std::fs;

use basisjit::{Device, JitOptions};

use crate::harness::{Suite, tests};
use crate::oracle::{evaluate, shape, standard_basis};
use crate::process::Sandbox;

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Cuda):
        a_device_loads_each_kernel_once, later_processes_hit, damage_is_repaired, cold_processes_race_safely, an_unwritable_cache_only_warns,
        a_warm_cache_needs_no_nvrtc, counts_and_tables_compile_nothing,
    );
    tests!(suite.once(Emulator): architectures_and_versions_have_their_own_entries);
    #[cfg(unix)]
    tests!(suite.once(Cuda): the_cache_is_private);
}

const NO_NVRTC: (&str, &str) = ("BASISJIT_NVRTC", "missing/libnvrtc.so");

fn a_device_loads_each_kernel_once() {
    let (sandbox, mut options) = (Sandbox::new(), JitOptions::from_env());
    options.cache_dir = Some(sandbox.path("cache"));
    // Closing it would wait for the whole GPU, and so break another test's graph capture.
    let device = std::mem::ManuallyDrop::new(Device::cuda_with(0, options).unwrap());
    let entries_after_use = |q| {
        let interp = standard_basis::<f64>(&device, shape(1, 1, q, 1)).interp().unwrap();
        assert_eq!(evaluate(&device, &interp, &[3.0]), vec![3.0; q]);
        sandbox.entries().into_iter().map(|entry| fs::remove_file(entry).unwrap()).count()
    };
    assert_eq!([2, 2, 3, 2].map(entries_after_use), [1, 0, 1, 0]);
}

fn later_processes_hit() {
    let sandbox = Sandbox::new();
    let compiled: Vec<_> = (0..4).map(|_| sandbox.differentiate(&[]).compiled()).collect();
    assert_eq!((compiled, sandbox.entries().len()), (vec![true, false, false, false], 1));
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

fn cold_processes_race_safely() {
    let sandbox = Sandbox::new();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| sandbox.differentiate(&[]).expect(0, &[]));
        }
    });
    assert_eq!(sandbox.entries().len(), 1);
    assert!(!sandbox.differentiate(&[]).compiled());
}

fn an_unwritable_cache_only_warns() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("cache"), "not a folder").unwrap();
    sandbox.differentiate(&[]).expect(0, &["cannot write to the cache folder", "in memory only"]);
    assert_eq!(fs::read(sandbox.path("cache")).unwrap(), b"not a folder");
    // A warm-up has no other purpose, so for it this is a failure.
    sandbox.run("warmup tensor --p 2 --op weights").expect(1, &["cannot write to the cache folder"]);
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
fn the_cache_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    sandbox.differentiate(&[]).expect(0, &[]);
    assert_eq!(fs::metadata(sandbox.path("cache")).unwrap().permissions().mode() & 0o777, 0o700);
}
