//! The caller's arrays.

use std::ffi::c_void;
use std::fmt;
use std::sync::LazyLock;

use basisjit::{Precision, Result, Value, View, ViewMut};

use crate::{Device, invalid};

/// Only to mark views as the host's.
static HOST: LazyLock<basisjit::Device> = LazyLock::new(basisjit::Device::cpu);

/// What an array holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are Rust's types")]
pub enum Type {
    F64,
    F32,
    I32,
    I64,
}

/// Contiguous values on the host, or on the GPU of the call that gets them.
#[derive(Debug, Clone, Copy)]
pub struct Array {
    pointer: *mut c_void,
    len: usize,
    kind: Type,
    is_on_gpu: bool,
}

// SAFETY: whoever makes one vouches for the memory, in any thread.
unsafe impl Send for Array {}
// SAFETY: as above.
unsafe impl Sync for Array {}

pub(crate) trait Held: Value {
    const TYPE: Type;
}

/// Evaluates the body with `$type` as the Rust type of an array's values, which must be one of those listed.
macro_rules! with_type {
    ($kind:expr, $type:ident in [$($variant:ident $rust:ty),+] => $body:expr $(, else $other:expr)?) => {
        match $kind {
            $($crate::Type::$variant => {
                type $type = $rust;
                $body
            })+
            $(_ => $other,)?
        }
    };
}

/// The same for `i32` and `i64`.
macro_rules! with_integer {
    ($role:expr, $array:expr, $type:ident => $body:expr) => {
        $crate::array::with_type!($array.kind(), $type in [I32 i32, I64 i64] => $body,
            else Err($array.wrong_type($role, "i32 or i64")))
    };
}

/// The same for all types.
macro_rules! with_value {
    ($kind:expr, $type:ident => $body:expr) => {
        $crate::array::with_type!($kind, $type in [F64 f64, F32 f32, I32 i32, I64 i64] => $body)
    };
}

pub(crate) use {with_integer, with_type, with_value};

impl Array {
    /// # Safety
    /// Unless it is null, `pointer` must be as [`View::from_raw`] asks for each call that reads the array, and as
    /// [`ViewMut::from_raw`] asks for each that writes it.
    pub unsafe fn new(pointer: *mut c_void, len: usize, kind: Type, is_on_gpu: bool) -> Self {
        Self { pointer, len, kind, is_on_gpu }
    }

    /// What [`new`](Self::new) takes.
    pub fn parts(self) -> (*mut c_void, usize, Type, bool) {
        (self.pointer, self.len, self.kind, self.is_on_gpu)
    }

    /// A copy of a table on the host.
    pub fn to_vec(self, role: &str) -> Result<Vec<f64>> {
        if self.is_on_gpu {
            return Err(invalid(format!("{role} is on a GPU; it must be on the host")));
        }
        match self.kind {
            Type::F64 => HOST.download(self.view_on::<f64>(role, &HOST)?),
            Type::F32 => {
                Ok(HOST.download(self.view_on::<f32>(role, &HOST)?)?.into_iter().map(f64::from).collect())
            }
            Type::I32 | Type::I64 => Err(self.wrong_type(role, "f64 or f32")),
        }
    }

    /// For the caller to read while the view's owner stays as it is.
    pub(crate) fn of<V: Held>(view: View<'_, V>, device: &Device) -> Self {
        let is_on_gpu = device.inner.is_cuda();
        Self { pointer: view.as_ptr().cast_mut().cast(), len: view.len(), kind: V::TYPE, is_on_gpu }
    }

    pub(crate) fn kind(self) -> Type {
        self.kind
    }

    /// That of the objects which are made from it.
    pub(crate) fn precision(self, role: &str) -> Result<Precision> {
        self.kind.precision().ok_or_else(|| self.wrong_type(role, "f64 or f32"))
    }

    #[inline]
    pub(crate) fn view<V: Held>(self, role: &str, device: &Device) -> Result<View<'static, V>> {
        self.view_on(role, &device.inner)
    }

    #[inline]
    pub(crate) fn view_mut<V: Held>(self, role: &str, device: &Device) -> Result<ViewMut<'static, V>> {
        let place = self.place::<V>(role, &device.inner)?;
        // SAFETY: whoever has made the array vouches for it.
        unsafe { ViewMut::from_raw(place, self.pointer.cast(), self.len) }.map_err(|error| of(role, &error))
    }

    /// One array of positions, or one for each axis.
    pub(crate) fn views<V: Held>(
        arrays: &[Self],
        role: &str,
        device: &Device,
    ) -> Result<Vec<View<'static, V>>> {
        arrays.iter().map(|array| array.view(role, device)).collect()
    }

    pub(crate) fn wrong_type(self, role: &str, expected: impl fmt::Display) -> basisjit::Error {
        invalid(format!("the type of {role} is {}; expected {expected}", self.kind))
    }

    #[inline]
    fn view_on<V: Held>(self, role: &str, device: &basisjit::Device) -> Result<View<'static, V>> {
        let place = self.place::<V>(role, device)?;
        // SAFETY: whoever has made the array vouches for it.
        unsafe { View::from_raw(place, self.pointer.cast(), self.len) }.map_err(|error| of(role, &error))
    }

    #[inline]
    fn place<'a, V: Held>(self, role: &str, device: &'a basisjit::Device) -> Result<&'a basisjit::Device> {
        match (self.is_on_gpu, device.is_cuda()) {
            _ if self.kind != V::TYPE => Err(self.wrong_type(role, V::TYPE)),
            (true, false) => Err(invalid(format!("{role} is on a GPU, but the call runs on the CPU"))),
            (false, true) => Ok(&HOST),
            _ => Ok(device),
        }
    }
}

fn of(role: &str, error: &basisjit::Error) -> basisjit::Error {
    invalid(format!("{role}: {error}"))
}

impl Type {
    /// Of a floating-point type.
    pub fn precision(self) -> Option<Precision> {
        match self {
            Self::F64 => Some(Precision::F64),
            Self::F32 => Some(Precision::F32),
            Self::I32 | Self::I64 => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(with_value!(self, V => std::any::type_name::<V>()))
    }
}

impl Held for f64 {
    const TYPE: Type = Type::F64;
}

impl Held for f32 {
    const TYPE: Type = Type::F32;
}

impl Held for i32 {
    const TYPE: Type = Type::I32;
}

impl Held for i64 {
    const TYPE: Type = Type::I64;
}
