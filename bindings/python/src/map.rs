//! Linear maps.

use pyo3::prelude::*;

use crate::arguments::{Raw, pointer, released, update};

#[pyclass(frozen)]
pub struct Map(pub basisjit_erased::Map);

#[pymethods]
impl Map {
    fn apply(&self, py: Python, stream: usize, adds: bool, input: Raw, output: Raw) -> PyResult<()> {
        // SAFETY: it is a framework's current stream.
        released(py, || unsafe { self.0.apply_on(pointer(stream), update(adds), input.0, output.0) })
    }

    fn transpose(&self) -> Self {
        Self(self.0.transpose())
    }
}
