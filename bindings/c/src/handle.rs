//! Opaque pointers to objects, which know their kind.

use std::any::Any;
use std::ffi::c_void;

use basisjit::Result;
use basisjit_erased::invalid;

use crate::arguments::output;
use crate::status::{basisjit_status, guard};

/// Tells a handle from a pointer to something else.
const MAGIC: u64 = u64::from_le_bytes(*b"basisjit");

/// The C name of a kind of object.
pub(crate) trait Opaque {
    type Object: Any + Send + Sync;
}

/// What every handle points to.
#[repr(C)]
struct Boxed {
    magic: u64,
    c_name: &'static str,
    object: Box<dyn Any + Send + Sync>,
}

/// Frees any handle, or nothing for a null one. Objects keep alive what they were made from, so any order will do.
/// An object with GPU memory waits for its stream, and a device's last user for the whole GPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_free(handle: *mut c_void) -> basisjit_status {
    guard(|| {
        if !handle.is_null() {
            drop(Box::from_raw(boxed("the handle", handle)?));
        }
        Ok(())
    })
}

/// The body of every function that makes an object. If it fails, `*result` stays as it was.
pub(crate) unsafe fn create<H: Opaque>(
    result: *mut *mut H,
    make: impl FnOnce() -> Result<H::Object>,
) -> basisjit_status {
    guard(|| {
        let result = output("the pointer for the new handle", result)?;
        let boxed = Boxed { magic: MAGIC, c_name: c_name::<H>(), object: Box::new(make()?) };
        result.write(Box::into_raw(Box::new(boxed)).cast());
        Ok(())
    })
}

#[inline]
pub(crate) unsafe fn object<'a, H: Opaque>(role: &str, handle: *const H) -> Result<&'a H::Object> {
    let boxed = &*boxed(role, handle.cast())?;
    boxed.object.downcast_ref().ok_or_else(|| wrong_kind::<H>(role, boxed.c_name))
}

pub(crate) unsafe fn object_mut<'a, H: Opaque>(role: &str, handle: *mut H) -> Result<&'a mut H::Object> {
    let Boxed { object, c_name, .. } = &mut *boxed(role, handle.cast())?;
    object.downcast_mut().ok_or_else(|| wrong_kind::<H>(role, c_name))
}

#[inline]
unsafe fn boxed(role: &str, handle: *const c_void) -> Result<*mut Boxed> {
    let boxed = output(role, handle.cast::<Boxed>().cast_mut())?.as_ptr();
    if (*boxed).magic == MAGIC {
        Ok(boxed)
    } else {
        Err(invalid(format!("{role} is no handle of basisjit's")))
    }
}

fn wrong_kind<H>(role: &str, found: &str) -> basisjit::Error {
    invalid(format!("{role} is a {found}; expected a {}", c_name::<H>()))
}

fn c_name<H>() -> &'static str {
    std::any::type_name::<H>().rsplit("::").next().unwrap_or_default()
}
