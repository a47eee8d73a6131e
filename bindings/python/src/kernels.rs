//! Warm-ups, dumps and the command.

use std::ffi::OsString;
use std::path::PathBuf;

use basisjit::{Family, Manifest};
use basisjit_erased::{Emit, choose};
use pyo3::prelude::*;

use crate::arguments::released;
use crate::device::jit_options;

#[pyclass(frozen)]
pub struct Kernels(Manifest);

#[pymethods]
impl Kernels {
    #[staticmethod]
    fn read(py: Python, path: PathBuf) -> PyResult<Self> {
        released(py, || Manifest::read(path).map(Self))
    }

    #[staticmethod]
    fn of_family(py: Python, family: &str, flags: Vec<(String, String)>) -> PyResult<Self> {
        released(py, || {
            let families: Vec<_> = Family::ALL.iter().map(|&family| (family.name(), family)).collect();
            let flags = flags.iter().map(|(key, list)| (key.as_str(), list.as_str()));
            Manifest::from_flags(choose("the family", family, &families)?, flags).map(Self)
        })
    }

    /// Gives how many were compiled, and how many found.
    fn warm_up(
        &self,
        py: Python,
        nvrtc: Option<PathBuf>,
        archs: Option<&str>,
        jobs: i64,
    ) -> PyResult<(usize, usize)> {
        let warmed = released(py, || basisjit_erased::warm_up(jit_options(nvrtc)?, &self.0, archs, jobs))?;
        Ok((warmed.compiled, warmed.found))
    }

    fn dump(
        &self,
        py: Python,
        nvrtc: Option<PathBuf>,
        arch: Option<&str>,
        emit: &str,
    ) -> PyResult<Vec<(String, Vec<u8>)>> {
        released(py, || {
            let kinds =
                [("cuda", Emit::Cuda), ("plan", Emit::Plan), ("ptx", Emit::Ptx), ("cubin", Emit::Cubin)];
            let (emit, mut files) = (choose("emit", emit, &kinds)?, Vec::new());
            basisjit_erased::dump(jit_options(nvrtc)?, &self.0, (arch, emit), |name, bytes| {
                files.push((name, bytes));
                Ok(())
            })?;
            Ok(files)
        })
    }
}

/// Gives the exit status.
#[pyfunction]
pub fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| basisjit_command::run_as_script(arguments))
}
