//! Tensor and non-tensor bases.

use basisjit::{Cell, DenseTables, Nodes, Quadrature, Result, Space, Tables};
use basisjit_erased::{Evaluation, Rule, Sizes, Table, choose};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arguments::{Raw, exception, layout, precision, released};
use crate::device::Device;
use crate::map::Map;
use crate::points::{Geometry, Points};

#[pyclass(frozen)]
pub struct Basis(pub basisjit_erased::Basis);

/// A built-in choice, or the caller's arrays.
#[derive(FromPyObject)]
enum Either<Name, Arrays> {
    Named(Name),
    Given(Arrays),
}

#[pymethods]
impl Basis {
    #[staticmethod]
    fn lagrange(
        py: Python,
        device: &Device,
        dtype: &str,
        sizes: [i64; 4],
        nodes: Either<String, Raw>,
        quadrature: Either<String, (Raw, Raw)>,
    ) -> PyResult<Self> {
        released(py, || {
            let nodes = match nodes {
                Either::Given(nodes) => Nodes::Custom(nodes.0.to_vec("nodes")?),
                Either::Named(name) => choose(
                    "nodes",
                    &*name,
                    &[
                        ("lobatto", Nodes::Lobatto),
                        ("gauss", Nodes::Gauss),
                        ("chebyshev_lobatto", Nodes::ChebyshevLobatto),
                        ("chebyshev_gauss", Nodes::ChebyshevGauss),
                        ("uniform", Nodes::Uniform),
                    ],
                )?,
            };
            let quadrature = match quadrature {
                Either::Given((points, weights)) => Quadrature::Custom {
                    points: points.0.to_vec("points")?,
                    weights: weights.0.to_vec("weights")?,
                },
                Either::Named(name) => choose(
                    "quadrature",
                    &*name,
                    &[("gauss", Quadrature::Gauss), ("lobatto", Quadrature::Lobatto)],
                )?,
            };
            basisjit_erased::Basis::lagrange(&device.0, precision(dtype)?, sizes_of(sizes), nodes, quadrature)
                .map(Self)
        })
    }

    #[staticmethod]
    fn tensor(
        py: Python,
        device: &Device,
        dtype: &str,
        sizes: [i64; 4],
        interp: Raw,
        others: [Option<Raw>; 3],
    ) -> PyResult<Self> {
        released(py, || {
            let (mut tables, [grad, points, weights]) = (Tables::new(interp.0.to_vec("interp")?), others);
            tables.grad = Raw::table(grad, "grad")?;
            tables.points = Raw::table(points, "points")?;
            tables.weights = Raw::table(weights, "weights")?;
            basisjit_erased::Basis::tensor(&device.0, precision(dtype)?, sizes_of(sizes), tables).map(Self)
        })
    }

    #[staticmethod]
    fn dense(
        py: Python,
        device: &Device,
        dtype: &str,
        sizes: [i64; 4],
        space: &str,
        interp: Raw,
        others: [Option<Raw>; 2],
    ) -> PyResult<Self> {
        released(py, || {
            let space = choose(
                "space",
                space,
                &[Space::H1, Space::HDiv, Space::HCurl].map(|space| (space.name(), space)),
            )?;
            let (mut tables, [derivative, weights]) =
                (DenseTables::new(space, interp.0.to_vec("interp")?), others);
            tables.derivative = Raw::table(derivative, "derivative")?;
            tables.weights = Raw::table(weights, "weights")?;
            basisjit_erased::Basis::dense(&device.0, precision(dtype)?, sizes_of(sizes), tables).map(Self)
        })
    }

    #[staticmethod]
    fn element(
        py: Python,
        device: &Device,
        dtype: &str,
        element: (String, String, i64),
        rule: Either<i64, (Raw, Option<Raw>)>,
        num_comp: i64,
    ) -> PyResult<Self> {
        released(py, || {
            let (family, cell, degree) = element;
            let families =
                [("lagrange", Space::H1), ("raviart_thomas", Space::HDiv), ("nedelec", Space::HCurl)];
            let cells = [Cell::Triangle, Cell::Tetrahedron, Cell::Prism].map(|cell| (cell.name(), cell));
            let element = (choose("element", &*family, &families)?, choose("cell", &*cell, &cells)?, degree);
            let rule = match rule {
                Either::Named(degree) => Rule::Degree(degree),
                Either::Given((points, weights)) => {
                    Rule::Points(points.0.to_vec("points")?, Raw::table(weights, "weights")?)
                }
            };
            basisjit_erased::Basis::element(&device.0, precision(dtype)?, element, rule, num_comp).map(Self)
        })
    }

    fn with_layout(&self, name: &str) -> PyResult<Self> {
        Ok(Self(self.0.with_layout(layout(name).map_err(exception)?)))
    }

    fn sizes(&self) -> (i64, i64, i64, i64) {
        let Sizes { dim, p, q, num_comp } = self.0.sizes();
        (dim, p, q, num_comp)
    }

    /// As the bytes of its doubles.
    fn table<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let tables = [
            ("interp", Table::Interp),
            ("derivative", Table::Derivative),
            ("nodes", Table::Nodes),
            ("points", Table::Points),
            ("weights", Table::Weights),
        ];
        let table = self.0.table(choose("table", name, &tables).map_err(exception)?);
        Ok(table.map(|values| PyBytes::new(py, bytemuck::cast_slice(values))))
    }

    fn map(&self, name: &str) -> PyResult<Map> {
        evaluation(name).and_then(|evaluation| self.0.map(evaluation)).map(Map).map_err(exception)
    }

    fn map_at(&self, py: Python, points: &Points, name: &str, geometry: Option<&Geometry>) -> PyResult<Map> {
        released(py, || {
            self.0.map_at(&points.0, evaluation(name)?, geometry.map(|geometry| &geometry.0)).map(Map)
        })
    }

    fn weights(&self, py: Python, output: Raw) -> PyResult<()> {
        released(py, || self.0.weights(output.0))
    }
}

fn sizes_of([dim, p, q, num_comp]: [i64; 4]) -> Sizes {
    Sizes { dim, p, q, num_comp }
}

fn evaluation(name: &str) -> Result<Evaluation> {
    use Evaluation::{Curl, Div, Grad, Interp, InterpGrad};
    choose(
        "the map",
        name,
        &[("interp", Interp), ("grad", Grad), ("interp_grad", InterpGrad), ("div", Div), ("curl", Curl)],
    )
}
