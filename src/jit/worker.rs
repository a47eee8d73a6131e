//! NVRTC in another process.
//!
//! Parts of NVRTC run on one thread at a time, so threads gain at most five to eight times. A worker
//! only compiles what it is sent, and so it need not be of the same release.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::nvrtc::{Outcome, Request};
use super::{Jit, Version, variable};
use crate::error::{Error, Result};

const GREETING: &str = "basisjit worker 1";
/// NVRTC frees all its memory after each kernel. If glibc keeps it, and in huge pages, a busy machine compiles a fifth
/// faster. Other C libraries ignore this.
const MALLOC_SETTINGS: &str = "glibc.malloc.top_pad=67108864:glibc.malloc.trim_threshold=1073741824:\
    glibc.malloc.mmap_threshold=33554432:glibc.malloc.hugetlb=1";

pub(super) struct Worker(Child);

impl Worker {
    pub fn start(program: &Path, library: Option<&Path>, version: Version) -> Result<Self> {
        let mut command = Command::new(program);
        command.arg("worker").stdin(Stdio::piped()).stdout(Stdio::piped());
        command.env("GLIBC_TUNABLES", variable("GLIBC_TUNABLES").unwrap_or(MALLOC_SETTINGS.into()));
        match library {
            Some(path) => command.env("BASISJIT_NVRTC", path),
            None => command.env_remove("BASISJIT_NVRTC"),
        };
        let mut greeted = || {
            let mut worker = Self(command.spawn()?);
            let (expected, mut greeting) = (greeting(version), Vec::new());
            worker.pipes().1.take(expected.len() as u64).read_to_end(&mut greeting)?;
            let stranger =
                || io::Error::other(format!("it is not the basisjit command with NVRTC {version}"));
            (greeting == expected.as_bytes()).then_some(worker).ok_or_else(stranger)
        };
        greeted().map_err(|error| {
            Error::Toolchain(format!("cannot start the worker {}: {error}", program.display()))
        })
    }

    pub fn run(&mut self, request: &Request) -> Result<Outcome> {
        let (input, output) = self.pipes();
        let mut exchange = || {
            send(
                input,
                [&request.file, &request.source, &request.options.join("\n")].map(|text| text.as_bytes()),
            )?;
            let [image, log] = receive(output)?;
            Ok(Outcome { image, log: text(log) })
        };
        exchange().map_err(|error: io::Error| {
            let status = self.0.kill().and_then(|()| self.0.wait());
            let reason = status.map_or(error.to_string(), |status| status.to_string());
            Error::Toolchain(format!("a worker ended while it compiled ({reason})"))
        })
    }

    fn pipes(&mut self) -> (&mut impl Write, &mut impl Read) {
        self.0.stdin.as_mut().zip(self.0.stdout.as_mut()).expect("both are piped")
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Jit {
    /// The whole of `basisjit worker`: it compiles for the warm-up that started it, until its input ends.
    #[doc(hidden)]
    pub fn serve(&self, mut input: impl Read, mut output: impl Write) -> Result<()> {
        let nvrtc = self.nvrtc()?;
        let mut is_heard = output.write_all(greeting(nvrtc.version).as_bytes()).and_then(|()| output.flush());
        while let Ok(parts) = is_heard.and_then(|()| receive(&mut input)) {
            let [file, source, options] = parts.map(text);
            let Outcome { image, log } = nvrtc.run(&Request {
                file,
                source,
                options: options.lines().map(str::to_owned).collect(),
            })?;
            is_heard = send(&mut output, [&image, log.as_bytes()]);
        }
        Ok(())
    }
}

fn greeting(nvrtc: Version) -> String {
    format!("{GREETING}, NVRTC {nvrtc}\n")
}

/// Each part follows its length.
fn send<const N: usize>(pipe: &mut impl Write, parts: [&[u8]; N]) -> io::Result<()> {
    for part in parts {
        pipe.write_all(&[&(part.len() as u32).to_le_bytes(), part].concat())?;
    }
    pipe.flush()
}

fn receive<const N: usize>(pipe: &mut impl Read) -> io::Result<[Vec<u8>; N]> {
    let mut parts = [const { Vec::new() }; N];
    for part in &mut parts {
        let mut len = [0; size_of::<u32>()];
        pipe.read_exact(&mut len)?;
        part.resize(u32::from_le_bytes(len) as usize, 0);
        pipe.read_exact(part)?;
    }
    Ok(parts)
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}
