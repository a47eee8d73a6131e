//! Running the command as a user would, in a folder and with a cache of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub struct Sandbox {
    folder: TempDir,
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

    fn command(&self, arguments: &str, variables: &[(&str, &str)]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_basisjit"));
        command.args(arguments.split_whitespace()).current_dir(self.folder.path());
        command
            .env("BASISJIT_CACHE_DIR", self.path("cache"))
            .env_remove("BASISJIT_DEVICE")
            .env_remove("BASISJIT_LOG");
        command.envs(variables.iter().copied());
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        self.run_with(arguments, &[])
    }

    pub fn run_with(&self, arguments: &str, variables: &[(&str, &str)]) -> Outcome {
        let output = self.command(arguments, variables).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Outcome { status: output.status.code(), stdout, stderr }
    }

    /// Differentiates `u.npy` on the GPU, with the log on, and checks the result if there is one.
    pub fn differentiate(&self, variables: &[(&str, &str)]) -> Outcome {
        let result = tempfile::NamedTempFile::new_in(self.folder.path()).unwrap();
        let name = result.path().file_name().unwrap().display();
        let variables = [&[("BASISJIT_DEVICE", "cuda"), ("BASISJIT_LOG", "debug")], variables].concat();
        let outcome =
            self.run_with(&format!("apply --op grad --q 2 --quadrature lobatto u.npy -o {name}"), &variables);
        if outcome.status == Some(0) {
            assert_eq!(read_npy::<f64>(result.path()), (vec![1, 1, 2, 2], vec![-2.0, 2.0, 2.0, 2.0]));
        }
        outcome
    }

    /// The names of the kernels that the flags stand for.
    pub fn dumped(&self, flags: &str) -> Vec<String> {
        let listed = self.run(&format!("dump {flags} --arch sm_90 -o out")).expect(0, &[]).stdout;
        listed.lines().map(|line| line["out/".len()..].trim_end_matches(".sm_90.cu").to_owned()).collect()
    }

    /// The rows of a benchmark on the CPU, up to their megabytes.
    pub fn bench_rows(&self, flags: &str) -> Vec<String> {
        self.run_with(&format!("bench {flags} --csv out.csv"), &[("BASISJIT_DEVICE", "cpu")]).expect(0, &[]);
        let csv = std::fs::read_to_string(self.path("out.csv")).unwrap();
        csv.lines().skip(1).map(|line| line.split(',').take(12).collect::<Vec<_>>().join(",")).collect()
    }

    /// Asserts that after a warm-up, running the kernels at these sizes compiles nothing.
    pub fn assert_warmed(&self, kernels: &str, sizes: &[&str]) {
        self.run(&format!("warmup {kernels} --update overwrite")).printed(&["0 failed"]);
        let warmed = self.entries();
        for sizes in sizes {
            self.run_with(&format!("bench {kernels} --num-elem 3 {sizes}"), &[("BASISJIT_DEVICE", "cuda")])
                .expect(0, &[]);
        }
        assert_eq!(self.entries(), warmed);
    }

    /// The files in the cache, in order.
    pub fn entries(&self) -> Vec<PathBuf> {
        fn files_below(path: PathBuf) -> Vec<PathBuf> {
            match fs::read_dir(&path) {
                Ok(children) => children.flat_map(|child| files_below(child.unwrap().path())).collect(),
                Err(_) => path.is_file().then_some(path).into_iter().collect(),
            }
        }
        let mut entries = files_below(self.path("cache"));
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

impl Outcome {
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
