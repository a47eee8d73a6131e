//! `basisjit._native`: the erased objects for Python, with the GIL released around every call that can take time.
//!
//! Arrays arrive as bare addresses, so only the package's own modules may call this one.

mod arguments;
mod basis;
mod device;
mod kernels;
mod map;
mod memory;
mod operator;
mod points;
mod remap;
mod xla;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "it is Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    use crate::{
        basis::Basis,
        device::{Device, driver_major},
        kernels::{Kernels, run_command},
        map::Map,
        memory::{address_of, will_fill},
        operator::{Operator, Restriction},
        points::{Geometry, Locator, Points, Sources},
        remap::{Levels, Remapper},
        xla::xla_handlers,
    };
}
