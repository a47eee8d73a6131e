//! The `basisjit` command. Results go to standard output; progress and logs go to standard error.

mod apply;
mod bench;
mod cache;
mod dump;
mod files;
mod info;
mod kernels;
mod npy;
mod sample;
mod timing;
mod tune;
mod values;
mod warmup;
mod workload;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::Parser;

/// What starts the command, where the process is an interpreter's.
static SCRIPT: OnceLock<PathBuf> = OnceLock::new();

/// Finite and spectral element bases on the GPU, by CUDA kernels specialized at run time
#[derive(Parser)]
#[command(name = "basisjit", version)]
enum Command {
    /// Show the GPUs, driver, NVRTC and cache, or what is missing and how to get it
    Info,
    /// Print or save kernels' source, plans, PTX or cubins, with their registers, spills and shared bytes
    Dump(dump::Args),
    /// Compile kernels into the disk cache; it needs no GPU
    Warmup(warmup::Args),
    /// Time kernels against the device's copy rate, and against other libraries
    Bench(bench::Args),
    /// Try kernels' other plans on this GPU, and store those that are clearly faster
    Tune(tune::Args),
    /// Look into the disk cache, check it or remove kernels from it
    Cache(cache::Args),
    /// Apply a tensor basis to a NumPy file
    Apply(apply::Args),
    /// Evaluate a field on a curved mesh at physical points, from NumPy files
    Sample(sample::Args),
    /// Compile for the warm-up that has started this process
    #[command(hide = true)]
    Worker,
}

/// The arguments parse, but make no sense together or are past a limit.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WrongCall(String);

/// For a shape or spec that the flags name.
impl From<basisjit::Error> for WrongCall {
    fn from(error: basisjit::Error) -> Self {
        Self::new(error)
    }
}

impl WrongCall {
    fn new(message: impl ToString) -> Self {
        Self(message.to_string())
    }
}

/// Runs the command as a program.
pub fn main() -> ExitCode {
    run(Command::parse()).into()
}

/// Runs it in an interpreter's process, and gives the exit status. The first argument is the script's path.
pub fn run_as_script(arguments: Vec<OsString>) -> u8 {
    SCRIPT.get_or_init(|| arguments.first().cloned().unwrap_or_default().into());
    run(Command::parse_from(arguments))
}

fn run(command: Command) -> u8 {
    basisjit::log_to_stderr();
    let outcome = match command {
        Command::Info => info::run(),
        Command::Dump(args) => dump::run(&args),
        Command::Warmup(args) => warmup::run(&args),
        Command::Bench(args) => bench::run(&args),
        Command::Tune(args) => tune::run(&args),
        Command::Cache(args) => cache::run(&args),
        Command::Apply(args) => apply::run(&args),
        Command::Sample(args) => sample::run(&args),
        Command::Worker => warmup::serve(),
    };
    match outcome {
        Ok(()) => 0,
        // The reader, such as `head`, has all that it wants. But files may be missing, so this is no success.
        Err(error)
            if error.downcast_ref().is_some_and(|io: &std::io::Error| io.kind() == ErrorKind::BrokenPipe) =>
        {
            1
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            if error.is::<WrongCall>() { 2 } else { 1 }
        }
    }
}
