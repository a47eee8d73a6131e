//! From errors and panics to a code and a message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use basisjit::{Error, Result};

/// What a call returns. With any but the first, `basisjit_last_error` has the cause.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum basisjit_status {
    Ok,
    /// An argument is null, wrong or past a limit.
    InvalidArgument,
    /// The machine has no NVIDIA driver, or the driver sees no GPU.
    NoGpu,
    /// The GPU, its driver or NVRTC is missing a part or has the wrong version.
    Toolchain,
    /// The disk cache cannot be used, or in strict mode it lacks a kernel.
    Cache,
    OutOfMemory,
    /// A kernel does not render or compile.
    Compile,
    /// The CUDA driver has failed.
    Driver,
    /// A fault of basisjit's own.
    Internal,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The message of this thread's last call that has failed, in UTF-8. It is valid until the thread's next such call.
#[unsafe(no_mangle)]
pub extern "C" fn basisjit_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The library's version, such as `0.1.0`.
#[unsafe(no_mangle)]
pub extern "C" fn basisjit_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The body of every function that can fail.
#[inline]
pub(crate) fn guard(call: impl FnOnce() -> Result<()>) -> basisjit_status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => return basisjit_status::Ok,
        Ok(Err(error)) => (status_of(&error), error.to_string()),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            (basisjit_status::Internal, format!("a fault in basisjit: {}", text.unwrap_or("a panic")))
        }
    };
    // A destructor or an `atexit` function may call after the thread's own variables have gone.
    let _ = LAST_ERROR
        .try_with(|last| last.replace(CString::new(message.replace('\0', " ")).unwrap_or_default()));
    status
}

fn status_of(error: &Error) -> basisjit_status {
    match error {
        Error::InvalidArgument(_) => basisjit_status::InvalidArgument,
        Error::NoGpu(_) => basisjit_status::NoGpu,
        Error::Toolchain(_) => basisjit_status::Toolchain,
        Error::Cache(_) => basisjit_status::Cache,
        Error::OutOfMemory { .. } => basisjit_status::OutOfMemory,
        Error::Template(_) | Error::Compile { .. } => basisjit_status::Compile,
        Error::Driver { .. } => basisjit_status::Driver,
        _ => basisjit_status::Internal,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guard(|| panic!("index {}", std::hint::black_box(7))), basisjit_status::Internal);
        assert_eq!(LAST_ERROR.take().as_c_str(), c"a fault in basisjit: index 7");
    }
}
