//! Compiling a kernel's source with NVRTC.

use std::ffi::{CString, c_char, c_int};
use std::path::Path;
use std::ptr::{null, null_mut};

use cudarc::nvrtc::sys::{nvrtcProgram, nvrtcResult};

use super::Version;
use super::library::{HOW_TO_INSTALL, NvrtcLibrary};
use crate::codegen::{Arch, Kernel};
use crate::error::{Error, Result};

/// The options that affect the code, besides the architecture. There is no fast-math.
pub(super) const CODE_OPTIONS: [&str; 2] = ["--std=c++17", "--fmad=true"];

/// A compiled form of a kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Machine code for one architecture.
    Cubin,
    /// Text that the driver compiles further.
    Ptx,
}

/// All that one compilation needs.
pub(super) struct Request {
    /// What the log calls the source.
    pub file: String,
    pub source: String,
    pub options: Vec<String>,
}

pub(super) struct Outcome {
    /// Empty if it failed. PTX ends with a zero byte, as the driver wants it.
    pub image: Vec<u8>,
    pub log: String,
}

#[derive(Debug)]
pub(super) struct Nvrtc {
    library: NvrtcLibrary,
    pub version: Version,
    archs: Vec<u32>,
}

impl Nvrtc {
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let library = NvrtcLibrary::load(path)?;
        let (version, oldest) = (library.version(), Version::OLDEST_SUPPORTED);
        if version < oldest {
            let message = format!("NVRTC is {version}; basisjit needs {oldest} or later. {HOW_TO_INSTALL}");
            return Err(Error::Toolchain(message));
        }
        let mut count = 0;
        // SAFETY: the list has room for the count that NVRTC gave.
        let archs = unsafe {
            check(library.nvrtcGetNumSupportedArchs(&mut count))?;
            let mut archs = vec![0; count as usize];
            check(library.nvrtcGetSupportedArchs(archs.as_mut_ptr()))?;
            archs
        };
        Ok(Self { library, version, archs: archs.into_iter().map(|arch| arch as u32).collect() })
    }

    /// The newest target whose PTX runs on `arch`: `arch` itself, unless the GPU is newer than NVRTC.
    pub fn target(&self, arch: Arch) -> Result<u32> {
        self.archs.iter().copied().filter(|&target| target <= arch.number()).max().ok_or_else(|| {
            Error::Toolchain(format!(
                "NVRTC {} cannot compile for a GPU as old as {arch}; NVRTC 12 can. {HOW_TO_INSTALL}",
                self.version
            ))
        })
    }

    pub fn best_format(&self, arch: Arch) -> Result<Format> {
        Ok(if self.target(arch)? == arch.number() { Format::Cubin } else { Format::Ptx })
    }

    pub fn request(&self, kernel: &Kernel, format: Format) -> Result<Request> {
        let target = match format {
            Format::Cubin if self.best_format(kernel.arch())? == Format::Ptx => {
                let message = format!(
                    "NVRTC {} does not know {}, so it can give only PTX",
                    self.version,
                    kernel.arch()
                );
                return Err(Error::Toolchain(message));
            }
            Format::Cubin => format!("--gpu-architecture={}", kernel.arch()),
            Format::Ptx => format!("--gpu-architecture=compute_{}", self.target(kernel.arch())?),
        };
        let mut options = Vec::from(CODE_OPTIONS);
        options.push(&target);
        // A kernel states its whole shape, also where it has no use for it.
        options.push("--diag-suppress=177");
        options.extend((format == Format::Cubin).then_some("--ptxas-options=-v"));
        if self.version >= Version::new(12, 4) {
            // Without the declarations of textures and the like, the same code comes about 5 ms sooner.
            options.push("--minimal");
        }
        if self.version >= Version::new(12, 9) {
            // NVRTC's own cache would store every kernel a second time.
            options.push("--no-cache");
        }
        let options = options.into_iter().map(str::to_owned).collect();
        Ok(Request { file: kernel.file_name("cu"), source: kernel.source().to_owned(), options })
    }

    pub fn run(&self, request: &Request) -> Result<Outcome> {
        let program = Program::new(&self.library, request)?;
        let status = program.compile(&request.options);
        let log = program.read(NvrtcLibrary::nvrtcGetProgramLogSize, NvrtcLibrary::nvrtcGetProgramLog)?;
        let log = String::from_utf8_lossy(&log).trim_end_matches('\0').to_owned();
        if let Err(failure) = status {
            return Ok(Outcome { image: Vec::new(), log: format!("{}\n{failure}", log.trim_end()) });
        }
        // A virtual architecture gives an empty cubin.
        let cubin = program.read(NvrtcLibrary::nvrtcGetCUBINSize, NvrtcLibrary::nvrtcGetCUBIN)?;
        let ptx = || program.read(NvrtcLibrary::nvrtcGetPTXSize, NvrtcLibrary::nvrtcGetPTX);
        Ok(Outcome { image: if cubin.is_empty() { ptx()? } else { cubin }, log })
    }
}

impl Request {
    /// The image then tells profilers which line of that file each instruction is from.
    pub fn with_lines_of(mut self, path: &Path) -> Self {
        // NVRTC copies the name into a string of its PTX, and escapes all but a quote.
        self.file = path.display().to_string().replace('"', "_");
        self.options.push("--generate-line-info".to_owned());
        self
    }
}

type Getter<T> = unsafe fn(&NvrtcLibrary, nvrtcProgram, *mut T) -> nvrtcResult;

struct Program<'a> {
    library: &'a NvrtcLibrary,
    raw: nvrtcProgram,
}

impl<'a> Program<'a> {
    fn new(library: &'a NvrtcLibrary, request: &Request) -> Result<Self> {
        let (source, name) = (c_string(&request.source)?, c_string(&request.file)?);
        let mut raw = null_mut();
        // SAFETY: both strings end with a zero, NVRTC copies them, and there are no headers.
        check(unsafe {
            library.nvrtcCreateProgram(&mut raw, source.as_ptr(), name.as_ptr(), 0, null(), null())
        })?;
        Ok(Self { library, raw })
    }

    fn compile(&self, options: &[String]) -> Result<()> {
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let pointers: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the program is live, and so are the strings.
        check(unsafe {
            self.library.nvrtcCompileProgram(self.raw, pointers.len() as c_int, pointers.as_ptr())
        })
    }

    fn read(&self, get_size: Getter<usize>, get_bytes: Getter<c_char>) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live, and the getters are a pair, so the bytes fit.
        unsafe {
            check(get_size(self.library, self.raw, &mut size))?;
            let mut bytes = vec![0_u8; size];
            check(get_bytes(self.library, self.raw, bytes.as_mut_ptr().cast()))?;
            Ok(bytes)
        }
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is live, and not used again.
        unsafe { self.library.nvrtcDestroyProgram(&mut self.raw) };
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|error| Error::Template(error.to_string()))
}

fn check(status: nvrtcResult) -> Result<()> {
    status.result().map_err(|_| Error::Toolchain(format!("NVRTC failed with {status:?}")))
}
