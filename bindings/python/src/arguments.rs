//! From Python's values to the erased objects' arguments, and from their errors to exceptions.

use std::ffi::c_void;

use basisjit::{Error, Layout, Precision, Result, Update};
use basisjit_erased::{Array, Type, choose};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// A tuple of an address, a length, NumPy's name for a type, and whether the memory is a GPU's.
#[derive(Clone, Copy)]
pub struct Raw(pub Array);

impl FromPyObject<'_, '_> for Raw {
    type Error = PyErr;

    fn extract(tuple: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (address, len, dtype, is_on_gpu): (usize, usize, &str, bool) = tuple.extract()?;
        let types =
            [("float64", Type::F64), ("float32", Type::F32), ("int32", Type::I32), ("int64", Type::I64)];
        let kind = choose("dtype", dtype, &types).map_err(exception)?;
        // SAFETY: the package takes the tuple from a live, contiguous array, and orders the streams.
        Ok(Self(unsafe { Array::new(pointer(address), len, kind, is_on_gpu) }))
    }
}

impl Raw {
    pub fn table(table: Option<Self>, role: &str) -> Result<Option<Vec<f64>>> {
        table.map(|table| table.0.to_vec(role)).transpose()
    }
}

/// Runs a call without the GIL.
pub fn released<T: Send>(py: Python, call: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(call).map_err(exception)
}

pub fn exception(error: Error) -> PyErr {
    match error {
        Error::InvalidArgument(message) => PyValueError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

pub fn pointer(address: usize) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address)
}

pub fn precision(dtype: &str) -> Result<Precision> {
    choose("dtype", dtype, &[("float64", Precision::F64), ("float32", Precision::F32)])
}

pub fn layout(name: &str) -> Result<Layout> {
    choose("layout", name, &[("comp_major", Layout::CompMajor), ("elem_major", Layout::ElemMajor)])
}

pub fn update(adds: bool) -> Update {
    if adds { Update::Add } else { Update::Overwrite }
}
