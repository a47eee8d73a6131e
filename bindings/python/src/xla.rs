//! The handlers of JAX's custom call. XLA calls one with the buffers and the stream, and it hands them to the package.
//!
//! The structures are the leading fields of those in XLA's `xla/ffi/api/c_api.h`, which grow only at their ends.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{NonNull, null_mut};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyCapsule;

/// The version of XLA's interface that has all the fields below.
const API_VERSION: [c_int; 2] = [0, 1];
const METADATA_EXTENSION: c_int = 1;
const F64: c_int = 12;
const INTERNAL_ERROR: c_int = 13;

static CALLBACK: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

/// Nearly every structure starts with its size and a list of extensions.
#[repr(C)]
struct Extensible<Fields> {
    size: usize,
    extensions: *mut Extension,
    fields: Fields,
}

#[repr(C)]
struct Extension {
    size: usize,
    kind: c_int,
    next: *mut Self,
    /// Only in the extension that asks for it.
    metadata: *mut Metadata,
}

#[repr(C)]
struct Metadata {
    size: usize,
    version: Extensible<[c_int; 2]>,
    traits: u32,
}

#[repr(C)]
struct Frame {
    api: *const Extensible<Api>,
    context: *mut c_void,
    stage: c_int,
    inputs: Extensible<List<Extensible<Buffer>>>,
    outputs: Extensible<List<Extensible<Buffer>>>,
    attributes: Extensible<Attributes>,
}

#[repr(C)]
struct List<Item> {
    len: i64,
    kinds: *const c_int,
    items: *const *const Item,
}

#[repr(C)]
struct Attributes {
    len: i64,
    kinds: *const c_int,
    names: *const c_void,
    values: *const *const Scalar,
}

#[repr(C)]
struct Scalar {
    dtype: c_int,
    value: *const i64,
}

#[repr(C)]
struct Buffer {
    dtype: c_int,
    data: *mut c_void,
    rank: i64,
    extents: *const i64,
}

/// It gives an error, or null.
type Function<Arguments> = unsafe extern "C" fn(*mut Extensible<Arguments>) -> *mut c_void;

#[repr(C)]
struct Api {
    version: Extensible<[c_int; 2]>,
    internal: *const c_void,
    create_error: Function<NewError>,
    unused: [*const c_void; 3],
    get_stream: Function<Question<usize>>,
    also_unused: [*const c_void; 12],
    get_ordinal: Function<Question<i32>>,
}

#[repr(C)]
struct NewError {
    message: *const c_char,
    code: c_int,
}

#[repr(C)]
struct Question<Answer> {
    context: *mut c_void,
    answer: Answer,
}

/// The handlers for the CPU and for CUDA. They call `callback(ticket, gpu, dtype, stream, adds, input, output)`, where an
/// array is its address and its length. A custom call has the attribute `ticket`, and if it adds, its output as a second input.
#[pyfunction]
pub fn xla_handlers(py: Python<'_>, callback: Py<PyAny>) -> PyResult<[Bound<'_, PyCapsule>; 2]> {
    CALLBACK.get_or_init(py, || callback);
    let capsule = |handler: Function<Frame>| {
        let pointer = NonNull::new(handler as *mut c_void).expect("a function is not null");
        // SAFETY: a function needs no destructor, and an extension module is never unloaded.
        unsafe { PyCapsule::new_with_pointer(py, pointer, c"xla._CUSTOM_CALL_TARGET") }
    };
    Ok([capsule(handle::<false>)?, capsule(handle::<true>)?])
}

unsafe extern "C" fn handle<const IS_GPU: bool>(frame: *mut Extensible<Frame>) -> *mut c_void {
    // SAFETY: XLA passes a whole frame, of the custom call that the package has made.
    unsafe {
        let Extensible { extensions, fields: frame, .. } = &*frame;
        if !extensions.is_null() && (**extensions).kind == METADATA_EXTENSION {
            let metadata = &mut *(**extensions).metadata;
            (metadata.version, metadata.traits) = (extensible(API_VERSION), 0);
            return null_mut();
        }
        execute(frame, IS_GPU).err().unwrap_or_default()
    }
}

/// # Safety
/// As for [`handle`].
unsafe fn execute(frame: &Frame, is_gpu: bool) -> Result<(), *mut c_void> {
    // SAFETY: the caller vouches for the frame.
    unsafe {
        let api = &(*frame.api).fields;
        let (gpu, stream) =
            if is_gpu { (ask(api.get_ordinal, frame)?, ask(api.get_stream, frame)?) } else { (-1, 0) };
        let buffers = [&frame.inputs, &frame.outputs].map(|list| &(**list.fields.items).fields);
        let [input, output] = buffers.map(|buffer| {
            let len: i64 = (0..buffer.rank as usize).map(|axis| *buffer.extents.add(axis)).product();
            (buffer.data.expose_provenance(), len)
        });
        let dtype = if buffers[0].dtype == F64 { "float64" } else { "float32" };
        let (ticket, adds) = (*(**frame.attributes.fields.values).value, frame.inputs.fields.len == 2);
        let outcome = Python::try_attach(|py| {
            let called = CALLBACK
                .get(py)
                .map(|callback| callback.call1(py, (ticket, gpu, dtype, stream, adds, input, output)));
            called.transpose().map(drop).map_err(|error| error.to_string())
        });
        outcome.unwrap_or_else(|| Err("Python has shut down".to_owned())).map_err(|message| {
            let message = CString::new(message).unwrap_or_default();
            (api.create_error)(&mut extensible(NewError { message: message.as_ptr(), code: INTERNAL_ERROR }))
        })
    }
}

/// # Safety
/// The function is of the frame's interface.
unsafe fn ask<Answer: Default>(
    function: Function<Question<Answer>>,
    frame: &Frame,
) -> Result<Answer, *mut c_void> {
    let mut question = extensible(Question { context: frame.context, answer: Answer::default() });
    // SAFETY: the caller vouches for the function.
    let error = unsafe { function(&mut question) };
    if error.is_null() { Ok(question.fields.answer) } else { Err(error) }
}

fn extensible<Fields>(fields: Fields) -> Extensible<Fields> {
    Extensible { size: size_of::<Extensible<Fields>>(), extensions: null_mut(), fields }
}
