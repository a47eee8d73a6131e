//! A missing or mismatched driver or NVRTC gives the CPU, or an error with the fix.

use crate::harness::{Suite, tests};
use crate::process::Sandbox;

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Emulator):
        no_gpu_gives_the_cpu_quietly, an_unusable_gpu_gives_the_cpu_and_a_reason, a_gpu_newer_than_nvrtc_gets_ptx,
        kernels_too_new_for_the_driver_do_not_count, the_named_nvrtc_wins, the_variable_picks_the_gpu,
    );
    tests!(suite.once(NoDriver): a_missing_driver_is_named);
}

const APPLY: &str = "apply --q 2 u.npy -o v.npy";

fn no_gpu_gives_the_cpu_quietly() {
    let (sandbox, machine) = (Sandbox::new(), [("EMULATOR_GPUS", "")]);
    assert_eq!(sandbox.run_with(APPLY, &machine).expect(0, &[]).stderr, "");
    sandbox.run_with("info", &machine).printed(&["sees no GPU", "device    CPU\n"]);
    sandbox.differentiate(&machine).expect(1, &["sees no GPU"]);
    sandbox.run_with("warmup tensor --p 2", &machine).expect(2, &["--arch"]);
    sandbox.run_with("warmup tensor --p 2 --op grad --arch sm_80,sm_90", &machine).printed(&["4 compiled"]);
}

fn an_unusable_gpu_gives_the_cpu_and_a_reason() {
    type Machine<'a> = &'a [(&'a str, &'a str)];
    let machines: [(Machine, &[&str]); 7] = [
        (&[("BASISJIT_NVRTC", "missing/libnvrtc.so")], &["cannot load NVRTC", "missing/libnvrtc.so"]),
        (&[("BASISJIT_NVRTC", "libm.so.6")], &["lacks nvrtcVersion"]),
        (&[("EMULATOR_NVRTC_VERSION", "11.8")], &["NVRTC is 11.8", "12.1"]),
        (
            &[("EMULATOR_NVRTC_VERSION", "13.0"), ("EMULATOR_DRIVER_VERSION", "12.4")],
            &["NVRTC is 13.0", "CUDA 12.4"],
        ),
        (&[("EMULATOR_NVRTC_VERSION", "13.0"), ("EMULATOR_GPUS", "70")], &["sm_70", "NVRTC 12 can"]),
        (&[("EMULATOR_DRIVER_VERSION", "12.0")], &["CUDA 12.0", "12.1"]),
        (&[("EMULATOR_GPUS", "61")], &["sm_61 is too old"]),
    ];
    for (machine, words) in machines {
        let sandbox = Sandbox::new();
        sandbox.differentiate(machine).expect(1, words);
        sandbox.run_with(APPLY, machine).expect(0, words).expect(0, &["running on the CPU"]);
        sandbox.run_with("info", machine).printed(words);
    }
}

/// The emulator refuses a cubin of another architecture.
fn a_gpu_newer_than_nvrtc_gets_ptx() {
    let (sandbox, machine) = (Sandbox::new(), [("EMULATOR_GPUS", "120")]);
    assert!(sandbox.differentiate(&machine).compiled());
    assert!(!sandbox.differentiate(&machine).compiled());
    sandbox.run_with("warmup tensor --p 2 --op weights", &machine).expect(0, &["sm_120", "stored as PTX"]);
    sandbox.run_with("dump tensor --p 2 --emit cubin -o .", &machine).expect(1, &["sm_120", "only PTX"]);
}

fn kernels_too_new_for_the_driver_do_not_count() {
    let sandbox = Sandbox::new();
    let machine =
        [("EMULATOR_GPUS", "90"), ("EMULATOR_NVRTC_VERSION", "13.0"), ("EMULATOR_DRIVER_VERSION", "12.4")];
    let warmup = "warmup tensor --dim 1 --p 3 --q 2 --op interp";
    sandbox.run_with(warmup, &machine).expect(1, &["NVRTC is 13.0", "CUDA 12.4"]);
    sandbox.run_with(&format!("{warmup} --arch sm_90"), &machine).printed(&["2 compiled"]);
    sandbox.run_with(APPLY, &machine).expect(0, &["running on the CPU"]);
}

/// With the copy on the search path ruled out, only the named one can have compiled.
fn the_named_nvrtc_wins() {
    let sandbox = Sandbox::new();
    let search_path = std::env::var_os("LD_LIBRARY_PATH").unwrap();
    let mut copies = std::env::split_paths(&search_path).map(|folder| folder.join("libnvrtc.so"));
    let emulator = copies.find(|copy| copy.exists()).unwrap();
    std::fs::copy(&emulator, sandbox.path("named.so")).unwrap();
    std::fs::create_dir(sandbox.path("lib")).unwrap();
    // A library that loads, but is not NVRTC.
    for name in ["libcuda.so.1", "libnvrtc.so"] {
        std::fs::copy(emulator.with_file_name("libcuda.so.1"), sandbox.path("lib").join(name)).unwrap();
    }
    sandbox.differentiate(&[("LD_LIBRARY_PATH", "lib")]).expect(1, &["lacks nvrtcVersion"]);
    assert!(
        sandbox.differentiate(&[("LD_LIBRARY_PATH", "lib"), ("BASISJIT_NVRTC", "./named.so")]).compiled()
    );
}

fn the_variable_picks_the_gpu() {
    let sandbox = Sandbox::new();
    let with_device = |name| [("EMULATOR_GPUS", "80,86"), ("BASISJIT_DEVICE", name)];
    sandbox
        .run_with("info", &with_device("cuda:1"))
        .printed(&["GPU 0     Emulated sm_80", "device    Emulated sm_86"]);
    sandbox.run_with("info", &with_device("cpu")).printed(&["device    CPU"]);
    sandbox.run_with(APPLY, &with_device("cuda:2")).expect(1, &["BASISJIT_DEVICE", "no GPU 2"]);
    sandbox.run_with(APPLY, &with_device("tpu")).expect(1, &["BASISJIT_DEVICE", "tpu"]);
}

fn a_missing_driver_is_named() {
    let sandbox = Sandbox::new();
    sandbox.differentiate(&[]).expect(1, &["no NVIDIA driver was found", "install driver"]);
    sandbox.run("info").printed(&["no NVIDIA driver", "device    CPU\n"]);
    assert_eq!(sandbox.run(APPLY).expect(0, &[]).stderr, "");
}
