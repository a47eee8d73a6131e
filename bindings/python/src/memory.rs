//! Host memory of the frameworks.

use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;

/// NumPy's own ways to tell an array's address take as long as a small apply.
#[pyfunction]
pub fn address_of(array: &Bound<PyAny>) -> PyResult<usize> {
    Ok(PyUntypedBuffer::get(array)?.buf_ptr().expose_provenance())
}

/// For a new output. Faulting in small pages takes several times as long as the apply that fills them, so this asks for
/// huge ones, as NumPy does for its own arrays.
#[pyfunction]
pub fn will_fill(address: usize, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, end) = (address.next_multiple_of(HUGE_PAGE), (address + bytes) / HUGE_PAGE * HUGE_PAGE);
    if start < end {
        #[cfg(target_os = "linux")]
        // SAFETY: this advice changes no value, and may fail.
        unsafe {
            libc::madvise(crate::arguments::pointer(start), end - start, libc::MADV_HUGEPAGE)
        };
    }
}
