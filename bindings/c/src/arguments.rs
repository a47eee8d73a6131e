//! Checks of pointers, strings and enumerators.

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

use basisjit::Result;
use basisjit_erased::invalid;

/// What a C enumerator stands for. They arrive as `int`, since a Rust enum must not hold any other value.
macro_rules! choice {
    ($role:expr, $value:expr, $type:ident { $($variant:ident => $meaning:expr),+ $(,)? }) => {
        basisjit_erased::choose($role, $value, &[$(($type::$variant as std::ffi::c_int, $meaning)),+])
    };
}
pub(crate) use choice;

#[inline]
pub(crate) fn output<T>(role: &str, pointer: *mut T) -> Result<NonNull<T>> {
    let pointer = NonNull::new(pointer).ok_or_else(|| invalid(format!("{role} is null")))?;
    if pointer.is_aligned() { Ok(pointer) } else { Err(invalid(format!("{role} is not aligned"))) }
}

/// Stores the result of a call that only asks.
pub(crate) unsafe fn answer<T>(result: *mut T, value: T) -> Result<()> {
    output("the pointer for the result", result).map(|result| result.write(value))
}

pub(crate) unsafe fn list<'a, T>(role: &str, first: *const T, count: c_int) -> Result<&'a [T]> {
    match usize::try_from(count) {
        Ok(0) => Ok(&[]),
        Ok(count) => Ok(std::slice::from_raw_parts(output(role, first.cast_mut())?.as_ptr(), count)),
        Err(_) => Err(invalid(format!("{role} is {count} arrays; the count cannot be negative"))),
    }
}

/// None for a null or empty string.
pub(crate) unsafe fn text<'a>(text: *const c_char) -> Option<std::borrow::Cow<'a, str>> {
    (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy()).filter(|text| !text.is_empty())
}

pub(crate) unsafe fn path<'a>(role: &str, path: *const c_char) -> Result<&'a Path> {
    Ok(OsStr::from_bytes(CStr::from_ptr(output(role, path.cast_mut())?.as_ptr()).to_bytes()).as_ref())
}
