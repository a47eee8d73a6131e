//! The caller's arrays.

use std::ffi::{c_int, c_void};

use basisjit::{Precision, Result};
use basisjit_erased::{Array, Type};

use crate::arguments::{choice, list};

/// What an array holds. An object's precision is one of the first two.
#[repr(C)]
pub enum basisjit_type {
    F64 = 1,
    F32,
    I32,
    I64,
}

/// Where an array is.
#[repr(C)]
pub enum basisjit_memory {
    Host,
    /// On the GPU of the call that gets it, or managed.
    Gpu,
}

/// Contiguous values. A call reads its inputs and writes its outputs; it keeps no pointer.
/// One that is all zero stands for an optional array that is not given.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct basisjit_array {
    pub data: *mut c_void,
    /// In values, not bytes.
    pub len: usize,
    /// A `basisjit_type`.
    pub element_type: c_int,
    /// A `basisjit_memory`.
    pub memory: c_int,
}

impl basisjit_array {
    #[inline]
    pub(crate) unsafe fn get(self) -> Result<Array> {
        let is_on_gpu =
            choice!("an array's memory", self.memory, basisjit_memory { Host => false, Gpu => true })?;
        Ok(Array::new(self.data, self.len, value_type("an array's type", self.element_type)?, is_on_gpu))
    }

    pub(crate) unsafe fn optional(self) -> Result<Option<Array>> {
        (!self.data.is_null() || self.len > 0).then(|| self.get()).transpose()
    }

    pub(crate) unsafe fn table(self, role: &str) -> Result<Vec<f64>> {
        self.get()?.to_vec(role)
    }

    pub(crate) unsafe fn optional_table(self, role: &str) -> Result<Option<Vec<f64>>> {
        self.optional()?.map(|array| array.to_vec(role)).transpose()
    }

    pub(crate) unsafe fn list(role: &str, first: *const Self, count: c_int) -> Result<Vec<Array>> {
        list(role, first, count)?.iter().map(|array| array.get()).collect()
    }

    pub(crate) fn of(array: Array) -> Self {
        let (data, len, kind, is_on_gpu) = array.parts();
        let element_type = match kind {
            Type::F64 => basisjit_type::F64,
            Type::F32 => basisjit_type::F32,
            Type::I32 => basisjit_type::I32,
            Type::I64 => basisjit_type::I64,
        };
        let memory = if is_on_gpu { basisjit_memory::Gpu } else { basisjit_memory::Host };
        Self { data, len, element_type: element_type as c_int, memory: memory as c_int }
    }
}

#[inline]
pub(crate) fn value_type(role: &str, value: c_int) -> Result<Type> {
    choice!(role, value, basisjit_type { F64 => Type::F64, F32 => Type::F32, I32 => Type::I32, I64 => Type::I64 })
}

pub(crate) fn precision_of(value: c_int) -> Result<Precision> {
    choice!("precision", value, basisjit_type { F64 => Precision::F64, F32 => Precision::F32 })
}
