//! Running the command as a user would, in a folder and with a cache of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use tempfile::TempDir;

pub const NO_NVRTC: (&str, &str) = ("BASISJIT_NVRTC", "missing/libnvrtc.so");
pub const STRICT: (&str, &str) = ("BASISJIT_STRICT", "1");
pub const ON_GPU: (&str, &str) = ("BASISJIT_DEVICE", "cuda");
pub const ON_CPU: (&str, &str) = ("BASISJIT_DEVICE", "cpu");
/// The kernel of [`Sandbox::differentiate`].
pub const DERIVATIVE: &str = "tensor --dim 1 --p 3 --q 2 --op grad --update overwrite";
pub const DERIVATIVE_NAME: &str = "tensor_grad_1d_p3_q2_c1_f64";

pub struct Sandbox {
    folder: TempDir,
}

/// A process that is held in the middle of a compilation.
pub struct Stalled {
    pub child: Child,
    gate: PathBuf,
}

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// It holds `u.npy`: two 1D elements of three nodes, with x² and 2x.
    pub fn new() -> Self {
        let sandbox = Self { folder: TempDir::new().unwrap() };
        let values = [1.0_f64, 0.0, 1.0, -2.0, 0.0, 2.0].map(f64::to_le_bytes);
        sandbox.write_npy("u.npy", "<f8", false, &[1, 2, 3], values.as_flattened());
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, arguments: &str, variables: &[(&str, &str)]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_basisjit"));
        command.args(arguments.split_whitespace()).current_dir(self.folder.path());
        for (name, _) in std::env::vars_os() {
            if name.to_str().is_some_and(|name| name.starts_with("BASISJIT_") && name != "BASISJIT_NVRTC") {
                command.env_remove(name);
            }
        }
        command.env("BASISJIT_CACHE_DIR", self.path("cache")).env("TMPDIR", self.folder.path());
        command.envs(variables.iter().copied()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(target_os = "linux")]
        obey_permissions(&mut command);
        command
    }

    /// It needs the emulator.
    pub fn stall(&self, arguments: &str, variables: &[(&str, &str)]) -> Stalled {
        let gate = self.path("gate");
        let mut child = self.command(arguments, variables).env("EMULATOR_NVRTC_GATE", &gate).spawn().unwrap();
        while !gate.exists() {
            assert!(child.try_wait().unwrap().is_none(), "it has ended without compiling");
            std::thread::sleep(Duration::from_millis(2));
        }
        Stalled { child, gate }
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies the derivative's templates to the folder `templates`, and changes one of them.
    pub fn edit_template(&self, name: &str, old: &str, new: &str) -> (&'static str, &'static str) {
        self.run(&format!("dump {DERIVATIVE} --emit templates -o templates")).expect(0, &[]);
        let name = format!("templates/{name}.tera");
        assert!(self.read(&name).contains(old));
        self.write(&name, self.read(&name).replacen(old, new, 1));
        ("BASISJIT_TEMPLATE_DIR", "templates")
    }

    /// Runs a program such as `chmod` or `cp`.
    pub fn shell(&self, line: &str) {
        let mut words = line.split_whitespace();
        assert!(
            Command::new(words.next().unwrap())
                .args(words)
                .current_dir(self.folder.path())
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        self.run_with(arguments, &[])
    }

    pub fn run_with(&self, arguments: &str, variables: &[(&str, &str)]) -> Outcome {
        self.command(arguments, variables).output().unwrap().into()
    }

    /// Differentiates `u.npy` on the GPU, with the log on, and checks the result if there is one.
    pub fn differentiate(&self, variables: &[(&str, &str)]) -> Outcome {
        let result = tempfile::NamedTempFile::new_in(self.folder.path()).unwrap();
        let name = result.path().file_name().unwrap().display();
        let variables = [&[ON_GPU, ("BASISJIT_LOG", "debug")], variables].concat();
        let outcome =
            self.run_with(&format!("apply --op grad --q 2 --quadrature lobatto u.npy -o {name}"), &variables);
        if outcome.status == Some(0) {
            assert_eq!(read_npy::<f64>(result.path()), (vec![1, 1, 2, 2], vec![-2.0, 2.0, 2.0, 2.0]));
        }
        outcome
    }

    /// The names of the kernels that the flags stand for.
    pub fn dumped(&self, flags: &str) -> Vec<String> {
        let listed =
            self.run(&format!("dump {flags} --arch sm_90 --no-resources -o out")).expect(0, &[]).stdout;
        listed.lines().map(|line| line["out/".len()..].trim_end_matches(".sm_90.cu").to_owned()).collect()
    }

    /// The rows of a benchmark on the CPU, up to their megabytes.
    pub fn bench_rows(&self, flags: &str) -> Vec<String> {
        self.run_with(&format!("bench {flags} --csv out.csv"), &[ON_CPU]).expect(0, &[]);
        let csv = std::fs::read_to_string(self.path("out.csv")).unwrap();
        csv.lines().skip(1).map(|line| line.split(',').take(12).collect::<Vec<_>>().join(",")).collect()
    }

    /// Asserts that after a warm-up, running the kernels at these sizes compiles nothing.
    pub fn assert_warmed(&self, kernels: &str, sizes: &[&str]) {
        self.run(&format!("warmup {kernels} --update overwrite")).printed(&["0 failed"]);
        let warmed = self.entries();
        for sizes in sizes {
            self.run_with(&format!("bench {kernels} --num-elem 3 {sizes}"), &[ON_GPU]).expect(0, &[]);
        }
        assert_eq!(self.entries(), warmed);
    }

    /// The cache's kernels, in order.
    pub fn entries(&self) -> Vec<PathBuf> {
        self.files("cache")
            .into_iter()
            .filter(|path| path.extension().is_some_and(|end| end == "bin"))
            .collect()
    }

    /// All that are below a folder, in order.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        fn files_below(path: PathBuf) -> Vec<PathBuf> {
            match fs::read_dir(&path) {
                Ok(children) => children.flat_map(|child| files_below(child.unwrap().path())).collect(),
                Err(_) => path.is_file().then_some(path).into_iter().collect(),
            }
        }
        let mut entries = files_below(self.path(folder));
        entries.sort();
        entries
    }

    /// Format 1.0, written by hand so that the reader under test has no part in it.
    pub fn write_npy(&self, name: &str, dtype: &str, fortran_order: bool, shape: &[usize], data: &[u8]) {
        let order = if fortran_order { "True" } else { "False" };
        let shape: String = shape.iter().map(|extent| format!("{extent}, ")).collect();
        let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}");
        let header = format!("{header:117}\n");
        let file = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
            .concat();
        fs::write(self.path(name), file).unwrap();
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // A test may have left a folder read-only.
        let _ = Command::new("chmod").args(["-R", "u+rwX"]).arg(self.folder.path()).status();
    }
}

/// The superuser's processes would write to read-only folders. For other users the call fails, harmlessly.
#[cfg(target_os = "linux")]
fn obey_permissions(command: &mut Command) {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    const CAP_DAC_READ_SEARCH: libc::c_ulong = 2;
    // SAFETY: the closure only makes system calls.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_READ_SEARCH);
            Ok(())
        })
    };
}

impl Stalled {
    /// The process that is compiling, which may be a worker.
    pub fn compiler(&self) -> String {
        fs::read_to_string(&self.gate).unwrap()
    }

    /// Lets it through this and any later compilation.
    pub fn resume(mut self) -> Outcome {
        while self.child.try_wait().unwrap().is_none() {
            let _ = fs::remove_file(&self.gate);
            std::thread::sleep(Duration::from_millis(2));
        }
        self.child.wait_with_output().unwrap().into()
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Outcome {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// Asserts the exit status, and that standard error has all of these words.
    #[track_caller]
    pub fn expect(self, status: i32, words: &[&str]) -> Self {
        assert!(
            self.status == Some(status) && words.iter().all(|word| self.stderr.contains(word)),
            "{self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn printed(self, words: &[&str]) -> Self {
        assert!(words.iter().all(|word| self.stdout.contains(word)), "{self:#?}");
        self.expect(0, &[])
    }

    /// Whether a successful run logged a compilation. Otherwise it must have logged a hit.
    #[track_caller]
    pub fn compiled(self) -> bool {
        let compiled = self.stderr.contains("compile{");
        self.expect(0, &["render{", if compiled { "miss{" } else { "hit{" }]);
        compiled
    }
}

pub fn read_npy<T: npyz::Deserialize>(path: &Path) -> (Vec<usize>, Vec<T>) {
    let bytes = fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let file = npyz::NpyFile::new(&bytes[..]).unwrap();
    assert_eq!(file.order(), npyz::Order::C);
    (file.shape().iter().map(|&extent| extent as usize).collect(), file.into_vec().unwrap())
}
