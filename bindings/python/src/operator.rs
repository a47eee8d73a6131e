//! Restrictions and the built-in operators.

use basisjit::{BuiltIn, Components};
use basisjit_erased::{OperatorInputs, choose};
use pyo3::prelude::*;

use crate::arguments::{Raw, exception, layout, pointer, precision, released, update};
use crate::basis::Basis;
use crate::device::Device;
use crate::map::Map;

#[pyclass(frozen)]
pub struct Restriction(basisjit_erased::Restriction);

#[pyclass]
pub struct Operator(basisjit_erased::Operator);

#[pymethods]
impl Restriction {
    #[new]
    fn new(
        py: Python,
        device: &Device,
        dtype: &str,
        counts: [i64; 3],
        components: &str,
        offsets: Raw,
    ) -> PyResult<Self> {
        released(py, || {
            let orders = [("blocked", Components::Blocked), ("interleaved", Components::Interleaved)];
            let components = choose("components", components, &orders)?;
            basisjit_erased::Restriction::new(&device.0, precision(dtype)?, counts, components, offsets.0)
                .map(Self)
        })
    }

    fn gather(&self, name: &str) -> PyResult<Map> {
        Ok(Map(self.0.gather(layout(name).map_err(exception)?)))
    }
}

#[pymethods]
impl Operator {
    #[new]
    fn new(
        py: Python,
        physics: &str,
        restriction: &Restriction,
        bases: [PyRef<Basis>; 2],
        arrays: (Raw, Raw, Option<Raw>),
        is_deterministic: bool,
    ) -> PyResult<Self> {
        let ([basis, mesh], (node_coords, params, data)) = (bases.each_ref().map(|basis| &basis.0), arrays);
        released(py, || {
            let named: Vec<_> = BuiltIn::ALL.iter().map(|&physics| (physics.name(), physics)).collect();
            let inputs = OperatorInputs {
                physics: choose("physics", physics, &named)?,
                basis,
                mesh,
                node_coords: node_coords.0,
                params: Some(params.0),
                data: data.map(|data| data.0),
                is_deterministic,
            };
            basisjit_erased::Operator::new(&restriction.0, inputs).map(Self)
        })
    }

    fn apply(&self, py: Python, stream: usize, adds: bool, input: Raw, output: Raw) -> PyResult<()> {
        // SAFETY: it is a framework's current stream.
        released(py, || unsafe { self.0.apply_on(pointer(stream), update(adds), input.0, output.0) })
    }

    fn with_dirichlet(&self, py: Python, unknowns: Raw) -> PyResult<Self> {
        released(py, || self.0.with_dirichlet(unknowns.0).map(Self))
    }

    fn zero_dirichlet(&self, py: Python, vector: Raw) -> PyResult<()> {
        released(py, || self.0.zero_dirichlet(vector.0))
    }

    fn set_params(&mut self, params: Raw) -> PyResult<()> {
        self.0.set_params(params.0).map_err(exception)
    }

    fn set_data(&mut self, py: Python, data: Raw) -> PyResult<()> {
        released(py, || self.0.set_data(data.0))
    }

    fn diagonal(&self, py: Python, output: Raw) -> PyResult<()> {
        released(py, || self.0.diagonal(output.0))
    }
}
