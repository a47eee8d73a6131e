//! Remapping.

use basisjit::{FieldLayout, Horizontal, Outside, Result, Staggering, Update};
use basisjit_erased::{FieldArray, Targets, choose};
use pyo3::prelude::*;

use crate::arguments::{Raw, precision, released};
use crate::basis::Basis;
use crate::device::Device;
use crate::map::Map;
use crate::points::Points;

#[pyclass]
pub struct Levels(basisjit_erased::Levels);

#[pyclass(frozen)]
pub struct Remapper(basisjit_erased::Remapper);

/// The tuples of [`Targets`], which their lengths tell apart.
#[derive(FromPyObject)]
enum Given {
    Between((Raw, Raw, Raw)),
    Heights((Raw, Raw, String, String)),
}

#[pymethods]
impl Levels {
    #[new]
    fn new(
        py: Python,
        device: &Device,
        dtype: &str,
        num_levels: i64,
        num_columns: Option<i64>,
        targets: Given,
    ) -> PyResult<Self> {
        released(py, || {
            basisjit_erased::Levels::new(
                &device.0,
                precision(dtype)?,
                num_levels,
                num_columns,
                targets.read()?,
            )
            .map(Self)
        })
    }

    fn update(&mut self, py: Python, lows: Raw, highs: Raw, xi: Raw) -> PyResult<()> {
        released(py, || self.0.update(lows.0, highs.0, xi.0))
    }
}

impl Given {
    fn read(self) -> Result<Targets> {
        Ok(match self {
            Self::Between((lows, highs, xi)) => Targets::Between { lows: lows.0, highs: highs.0, xi: xi.0 },
            Self::Heights((faces, heights, staggering, outside)) => {
                let staggerings = [
                    ("faces", Staggering::Faces),
                    ("centres", Staggering::Centres),
                    ("climacore_centres", Staggering::ClimaCoreCentres),
                ];
                let outsides = [
                    ("fill", Outside::Fill),
                    ("nearest", Outside::Nearest),
                    ("extrapolate", Outside::Extrapolate),
                ];
                Targets::Heights {
                    faces: faces.0,
                    heights: heights.0,
                    staggering: choose("staggering", &*staggering, &staggerings)?,
                    outside: choose("outside", &*outside, &outsides)?,
                }
            }
        })
    }
}

#[pymethods]
impl Remapper {
    #[new]
    fn new(py: Python, basis: &Basis, points: &Points, horizontal: &str) -> PyResult<Self> {
        released(py, || {
            let choices = [("spectral", Horizontal::Spectral), ("bilinear", Horizontal::Bilinear)];
            basisjit_erased::Remapper::new(&basis.0, &points.0, choose("horizontal", horizontal, &choices)?)
                .map(Self)
        })
    }

    fn apply(
        &self,
        py: Python,
        levels: &Levels,
        layout: &str,
        arrays: Vec<Raw>,
        output: Raw,
    ) -> PyResult<()> {
        released(py, || {
            let layout = field_layout(layout)?;
            let fields: Vec<_> =
                arrays.iter().map(|array| FieldArray { array: array.0, layout, selection: None }).collect();
            self.0.apply(&levels.0, Update::Overwrite, &fields, output.0)
        })
    }

    fn map(&self, py: Python, levels: &Levels, layout: &str) -> PyResult<Map> {
        released(py, || self.0.map(&levels.0, field_layout(layout)?).map(Map))
    }
}

fn field_layout(name: &str) -> Result<FieldLayout> {
    choose("layout", name, &[("vijhf", FieldLayout::Vijhf), ("vijfh", FieldLayout::Vijfh)])
}
