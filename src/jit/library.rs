//! Finding NVRTC, and its C functions.

use std::ffi::{c_char, c_int};
use std::path::Path;

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};
use libloading::Library;

use super::Version;
use crate::error::{Error, Result};

/// Names that cudarc looks for, in its order. It panics if there is none, so they are tried first.
#[cfg(not(windows))]
const NAMES: [&str; 3] = ["libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"];
#[cfg(windows)]
const NAMES: [&str; 1] = ["nvrtc64_130_0.dll"];

pub(super) const HOW_TO_INSTALL: &str = "Install the CUDA toolkit and put its lib64 folder in LD_LIBRARY_PATH, or \
    run `pip install nvidia-cuda-nvrtc` (`nvidia-cuda-nvrtc-cu12` for CUDA 12) and set BASISJIT_NVRTC to its libnvrtc.so.*";

/// NVRTC, loaded.
#[derive(Debug)]
pub(super) struct NvrtcLibrary {
    library: Library,
    /// cudarc cannot be told a path, so a library that the user named is called through `library`.
    named: bool,
    builtins: Option<Library>,
}

impl NvrtcLibrary {
    pub fn load(path: Option<&Path>) -> Result<Self> {
        // SAFETY: NVRTC's initializers have no preconditions, and a named file is NVRTC on the user's word.
        let open = |name: &Path| unsafe { Library::new(name) };
        let library = match path {
            Some(path) => open(path).map_err(|error| {
                let reason = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
                Error::Toolchain(format!("cannot load NVRTC from {}: {reason}", path.display()))
            }),
            None => NAMES.iter().find_map(|name| open(name.as_ref()).ok()).ok_or_else(|| {
                Error::Toolchain(format!("NVRTC was not found ({}). {HOW_TO_INSTALL}", NAMES.join(", ")))
            }),
        }?;
        let mut loaded = Self { library, named: path.is_some(), builtins: None };
        loaded.check_symbols()?;
        if let Some(path) = path {
            // NVRTC opens its companion by name, which outside the search path works only if it is loaded.
            let name = format!("libnvrtc-builtins.so.{}", loaded.version());
            let real_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            loaded.builtins = open(&real_path.with_file_name(name)).ok();
        }
        Ok(loaded)
    }

    pub fn version(&self) -> Version {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are valid, and the call fails only for null ones.
        unsafe { self.nvrtcVersion(&mut major, &mut minor) };
        Version::new(major as u32, minor as u32)
    }
}

macro_rules! functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        impl NvrtcLibrary {
            /// A missing symbol would otherwise panic at its first use.
            fn check_symbols(&self) -> Result<()> {
                for name in [$(stringify!($name)),*] {
                    // SAFETY: the symbol is only looked up.
                    if unsafe { self.library.get::<*const ()>(name) }.is_err() {
                        let oldest = Version::OLDEST_SUPPORTED;
                        let message = format!("the library loaded as NVRTC lacks {name}; basisjit needs NVRTC {oldest} or later");
                        return Err(Error::Toolchain(message));
                    }
                }
                Ok(())
            }

            $(
                /// # Safety
                /// As for the C function.
                pub unsafe fn $name(&self, $($argument: $type),*) -> nvrtcResult {
                    type Function = unsafe extern "C" fn($($type),*) -> nvrtcResult;
                    // SAFETY: the signature is cudarc's, as the second branch proves; the rest is the caller's.
                    unsafe {
                        match self.named.then(|| self.library.get::<Function>(stringify!($name))) {
                            Some(Ok(function)) => function($($argument),*),
                            Some(Err(_)) => nvrtcResult::NVRTC_ERROR_INTERNAL_ERROR,
                            None => sys::$name($($argument),*),
                        }
                    }
                }
            )*
        }
    };
}

functions! {
    fn nvrtcVersion(major: *mut c_int, minor: *mut c_int);
    fn nvrtcGetNumSupportedArchs(count: *mut c_int);
    fn nvrtcGetSupportedArchs(archs: *mut c_int);
    fn nvrtcCreateProgram(
        program: *mut nvrtcProgram, source: *const c_char, name: *const c_char,
        num_headers: c_int, headers: *const *const c_char, header_names: *const *const c_char
    );
    fn nvrtcDestroyProgram(program: *mut nvrtcProgram);
    fn nvrtcCompileProgram(program: nvrtcProgram, num_options: c_int, options: *const *const c_char);
    fn nvrtcGetProgramLogSize(program: nvrtcProgram, size: *mut usize);
    fn nvrtcGetProgramLog(program: nvrtcProgram, log: *mut c_char);
    fn nvrtcGetCUBINSize(program: nvrtcProgram, size: *mut usize);
    fn nvrtcGetCUBIN(program: nvrtcProgram, cubin: *mut c_char);
    fn nvrtcGetPTXSize(program: nvrtcProgram, size: *mut usize);
    fn nvrtcGetPTX(program: nvrtcProgram, ptx: *mut c_char);
}
