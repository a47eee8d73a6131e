//! Registers each test once for every device, and decides which can run here.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use basisjit::{CpuOptions, Device, Jit, JitOptions, Manifest};
use libtest_mimic::{Arguments, Trial};
use tempfile::TempDir;

/// What a test needs besides a device. `BASISJIT_TEST_REQUIRE` lists those whose absence is a failure.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Need {
    Nothing,
    /// A GPU, real or emulated.
    Cuda,
    RealGpu,
    RealNvrtc,
    /// A real NVRTC that `BASISJIT_NVRTC` names.
    NamedNvrtc,
    /// A machine without NVIDIA's driver.
    NoDriver,
    /// The stand-in driver and NVRTC, whose versions and GPUs a test can set.
    Emulator,
    /// The meshes in the folder `BASISJIT_TEST_DATA`.
    Data,
    /// A `python3` that can import Basix.
    Basix,
}

pub struct Suite {
    devices: Vec<(String, Device)>,
    available: Vec<Need>,
    trials: Vec<Trial>,
    /// What the devices record.
    manifest: PathBuf,
    /// It has the devices' disk cache, so that tests neither trust nor fill the user's.
    _folder: TempDir,
}

/// Registers functions under their module and name.
macro_rules! tests {
    ($suite:ident.$method:ident($need:ident): $($test:ident),+ $(,)?) => {
        $($suite.$method(concat!(module_path!(), "::", stringify!($test)), $crate::harness::Need::$need, $test);)+
    };
}
pub(crate) use tests;

impl Suite {
    pub fn new() -> Self {
        let (folder, mut options) = (TempDir::new().unwrap(), JitOptions::from_env().unwrap());
        let warmed = path_variable("BASISJIT_TEST_CACHE");
        options.strict = warmed.is_some();
        options.cache_dir = Some(warmed.unwrap_or(folder.path().join("cache")));
        let manifest = path_variable("BASISJIT_TEST_RECORD").unwrap_or(folder.path().join("used.toml"));
        let mut devices = vec![("cpu".to_owned(), Device::cpu())];
        let widest = devices[0].1.cpu_options().unwrap().vector_bits;
        devices.extend(
            [128, 256]
                .into_iter()
                .filter(|&bits| bits < widest)
                .map(|bits| (format!("cpu{bits}"), cpu_with(3, bits))),
        );
        for gpu in basisjit::gpus().unwrap_or_default() {
            match Device::cuda_with(gpu.ordinal, options.clone()) {
                Ok(device) => devices.push((format!("cuda{}", gpu.ordinal), device.recording_to(&manifest))),
                Err(error) => eprintln!("GPU {} cannot be tested: {error}", gpu.ordinal),
            }
        }

        let emulated = devices.iter().any(|(_, device)| device.name().starts_with("Emulated"));
        let has_gpu = devices.iter().any(|(_, device)| device.is_cuda());
        let found = [
            (Need::Nothing, true),
            (Need::Cuda, has_gpu),
            (Need::RealGpu, has_gpu && !emulated),
            (Need::NamedNvrtc, !emulated && options.nvrtc.is_some()),
            (Need::RealNvrtc, !emulated && Jit::new(options).nvrtc_version().is_ok()),
            (Need::NoDriver, !has_driver()),
            (Need::Emulator, emulated),
            (Need::Basix, has_basix()),
            (Need::Data, data_folder().is_some()),
        ];
        let available: Vec<_> = found.into_iter().filter_map(|(need, found)| found.then_some(need)).collect();
        for name in std::env::var("BASISJIT_TEST_REQUIRE").unwrap_or_default().split_whitespace() {
            assert!(
                available.iter().any(|need| format!("{need:?}") == name),
                "{name} is required, but missing"
            );
        }
        Self { devices, available, trials: Vec::new(), manifest, _folder: folder }
    }

    pub fn once(&mut self, name: &str, need: Need, test: impl FnOnce() + Send + 'static) {
        self.add(name.to_owned(), self.available.contains(&need), test);
    }

    /// On the CPU with each width of its vectors, unless the test needs a GPU, and on every GPU.
    pub fn on_devices(&mut self, name: &str, need: Need, test: fn(&Device)) {
        let needs_gpu = matches!(need, Need::Cuda | Need::RealGpu);
        for (label, device) in
            self.devices.clone().into_iter().filter(|(_, device)| device.is_cuda() || !needs_gpu)
        {
            self.add(format!("{name}::{label}"), self.available.contains(&need), move || test(&device));
        }
        if !self.available.contains(&Need::Cuda) {
            self.add(format!("{name}::cuda"), false, || unreachable!("there is no GPU"));
        }
    }

    pub fn on_cpus(&mut self, name: &str, need: Need, test: fn(&Device)) {
        for (label, device) in self.devices.clone().into_iter().filter(|(_, device)| !device.is_cuda()) {
            self.add(format!("{name}::{label}"), self.available.contains(&need), move || test(&device));
        }
    }

    pub fn run(mut self) -> ExitCode {
        let conclusion = libtest_mimic::run(&Arguments::from_args(), std::mem::take(&mut self.trials));
        self.check_recorded();
        conclusion.exit_code()
    }

    /// A warm-up of what the tests have recorded must build every kernel that they have loaded. This holds a new
    /// family to that, whichever of its tests have run.
    fn check_recorded(&self) {
        let used =
            self.devices.iter().filter_map(|(label, device)| Some((label, device.jit()?, device.gpu()?)));
        let used: Vec<_> = used.filter(|(_, jit, _)| jit.stats() != Default::default()).collect();
        let Some((_, jit, gpu)) = used.first() else { return };
        let manifest = Manifest::read_all(Some(&self.manifest).filter(|path| path.exists())).unwrap();
        let kernels = manifest.specs().iter().flat_map(|spec| jit.render(spec, gpu.arch().unwrap()).unwrap());
        let named: BTreeSet<_> = kernels.map(|kernel| kernel.name().to_owned()).collect();
        let (entries, mut seen) = (jit.cache().unwrap().entries().unwrap(), BTreeSet::new());
        for entry in entries.iter().filter(|_| path_variable("BASISJIT_TEST_CACHE").is_none()) {
            assert!(named.contains(&entry.kernel), "{} was loaded, but not recorded", entry.kernel);
            assert!(seen.insert((entry.arch, &entry.kernel)), "two kernels are called {}", entry.kernel);
        }
        used.iter().for_each(|(label, jit, _)| eprintln!("{label}: {:?}", jit.stats()));
    }

    fn add(&mut self, name: String, can_run: bool, test: impl FnOnce() + Send + 'static) {
        let run = move || {
            test();
            Ok(())
        };
        self.trials.push(Trial::test(name.trim_start_matches("suite::"), run).with_ignored_flag(!can_run));
    }
}

pub fn cpu_with(threads: usize, vector_bits: usize) -> Device {
    let mut options = CpuOptions::default();
    (options.threads, options.vector_bits) = (threads, vector_bits);
    Device::cpu_with(options).unwrap()
}

fn has_driver() -> bool {
    // SAFETY: the driver's initializers have no preconditions.
    unsafe { libloading::Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }) }.is_ok()
}

fn has_basix() -> bool {
    Command::new("python3")
        .args(["-c", "from basix import create_element"])
        .output()
        .is_ok_and(|output| output.status.success())
}

/// How many random cases the largest test takes.
pub fn num_cases() -> usize {
    std::env::var("BASISJIT_TEST_CASES").map_or(120, |cases| cases.parse().unwrap())
}

pub fn data_folder() -> Option<PathBuf> {
    path_variable("BASISJIT_TEST_DATA")
}

fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Asserts that the call fails, with all of these words in its message.
#[track_caller]
pub fn assert_error<T: std::fmt::Debug>(result: basisjit::Result<T>, words: &[&str]) {
    let message = result.expect_err("the call should fail").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance, "value {index} is {actual}; expected {expected}");
    }
}
