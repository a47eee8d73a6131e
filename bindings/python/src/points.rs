//! Points, what is made at them, and locating them.

use basisjit_erased::{Finding, Grouping, LocatorOptions, PointsOptions, choose};
use pyo3::prelude::*;

use crate::arguments::{Raw, released};
use crate::basis::Basis;
use crate::device::Device;
use crate::map::Map;

/// Their positions are `[point][dim]`, as a NumPy user has them.
#[pyclass]
pub struct Points(pub basisjit_erased::Points);

#[pyclass]
pub struct Geometry(pub basisjit_erased::Geometry);

#[pyclass]
pub struct Sources(basisjit_erased::Sources);

#[pyclass]
pub struct Locator(basisjit_erased::Locator);

#[pymethods]
impl Points {
    #[new]
    fn new(
        py: Python,
        device: &Device,
        form: (i64, i64, i64, f64),
        grouping: &str,
        indices: Raw,
        positions: Raw,
    ) -> PyResult<Self> {
        released(py, || {
            let (dim, num_elem, num_weights, fill) = form;
            let groupings = [
                ("elements", Grouping::Elements),
                ("offsets", Grouping::Offsets),
                ("counts", Grouping::Counts),
            ];
            let grouping = choose("grouping", grouping, &groupings)?;
            let options = PointsOptions { grouping, is_point_major: true, num_weights, fill: Some(fill) };
            basisjit_erased::Points::new(&device.0, [dim, num_elem], indices.0, &[positions.0], options)
                .map(Self)
        })
    }

    fn update(&mut self, py: Python, indices: Raw, positions: Raw) -> PyResult<()> {
        released(py, || self.0.update(indices.0, &[positions.0]))
    }

    fn num_points(&self) -> usize {
        self.0.num_points()
    }

    fn download(&self, py: Python, elements: Raw, positions: Raw) -> PyResult<()> {
        released(py, || self.0.download(elements.0, positions.0))
    }

    fn copy_finding(&self, py: Python, device: &Device, name: &str, output: Raw) -> PyResult<()> {
        use Finding::{Coords, Distances, Elements, Statuses};
        let findings =
            [("status", Statuses), ("elements", Elements), ("coords", Coords), ("distances", Distances)];
        released(py, || device.0.copy(self.0.finding(choose("the finding", name, &findings)?)?, output.0))
    }
}

#[pymethods]
impl Geometry {
    #[new]
    fn new(py: Python, mesh: &Basis, points: &Points, node_coords: Raw) -> PyResult<Self> {
        released(py, || basisjit_erased::Geometry::new(&mesh.0, &points.0, node_coords.0).map(Self))
    }

    fn update(&mut self, py: Python, node_coords: Raw) -> PyResult<()> {
        released(py, || self.0.update(node_coords.0))
    }
}

#[pymethods]
impl Sources {
    #[new]
    fn new(py: Python, basis: &Basis, points: &Points, jacobian: Raw, weights: Raw) -> PyResult<Self> {
        released(py, || basisjit_erased::Sources::new(&basis.0, &points.0, jacobian.0, weights.0).map(Self))
    }

    fn sum(&self) -> Map {
        Map(self.0.sum())
    }

    fn deltas(&self, py: Python, output: Raw) -> PyResult<()> {
        released(py, || self.0.deltas(output.0))
    }

    fn update(&mut self, py: Python, jacobian: Raw) -> PyResult<()> {
        released(py, || self.0.update(jacobian.0))
    }
}

#[pymethods]
impl Locator {
    #[new]
    fn new(
        py: Python,
        mesh: &Basis,
        node_coords: Raw,
        border: Option<f64>,
        interval: Option<[f64; 2]>,
        fill: f64,
    ) -> PyResult<Self> {
        let options = LocatorOptions { border, interval, is_point_major: true, fill: Some(fill) };
        released(py, || basisjit_erased::Locator::new(&mesh.0, node_coords.0, options).map(Self))
    }

    fn find(&self, py: Python, points: Raw) -> PyResult<Points> {
        released(py, || self.0.find(&[points.0]).map(Points))
    }

    fn find_again(&self, py: Python, points: Raw, hints: Option<Raw>, found: &mut Points) -> PyResult<()> {
        released(py, || self.0.find_again(&[points.0], hints.map(|hints| hints.0), &mut found.0))
    }

    fn update(&mut self, py: Python, node_coords: Raw) -> PyResult<()> {
        released(py, || self.0.update(node_coords.0))
    }
}
