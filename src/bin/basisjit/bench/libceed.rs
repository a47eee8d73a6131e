//! libCEED as the benchmark's peer, loaded from a library that the user has built.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use basisjit::{Device, Direction, Eval, Layout, Precision, Scalar, TensorSpec, Update, View, ViewMut};
use libloading::Library;

// The values of the enums in libCEED's `ceed/types.h`.
const SCALAR_FP64: c_int = 1;
const MEM_DEVICE: c_int = 1;
const USE_POINTER: c_int = 1;
const EVAL_INTERP: c_int = 1;
const EVAL_GRAD: c_int = 2;
const GAUSS: c_int = 0;

type Handle = *mut c_void;
type Destroy = unsafe extern "C" fn(*mut Handle) -> c_int;
type Apply = unsafe extern "C" fn(Handle, c_int, c_int, c_int, Handle, Handle) -> c_int;

struct Api {
    init: unsafe extern "C" fn(*const c_char, *mut Handle) -> c_int,
    scalar_type: unsafe extern "C" fn(*mut c_int) -> c_int,
    error_message: unsafe extern "C" fn(Handle, *mut *const c_char) -> c_int,
    create_basis: unsafe extern "C" fn(Handle, c_int, c_int, c_int, c_int, c_int, *mut Handle) -> c_int,
    destroy_basis: Destroy,
    create_vector: unsafe extern "C" fn(Handle, isize, *mut Handle) -> c_int,
    set_array: unsafe extern "C" fn(Handle, c_int, c_int, *mut c_void) -> c_int,
    destroy_vector: Destroy,
    apply: Apply,
    apply_add: Apply,
}

pub struct LibCeed {
    backends: Vec<Backend>,
}

/// A libCEED context. It lasts as long as the process.
pub struct Backend {
    api: Rc<Api>,
    ceed: Handle,
    name: String,
    device: Device,
}

/// One basis with its input and output.
pub struct Call<'a, T> {
    backend: &'a Backend,
    spec: TensorSpec,
    num_elem: c_int,
    basis: Handle,
    vectors: [Handle; 2],
    output: ViewMut<'a, T>,
}

/// libCEED has one precision and one layout, and adds only in a transpose.
pub fn supports(spec: &TensorSpec) -> bool {
    let adds_forward = spec.update == Update::Add && spec.direction == Direction::Forward;
    spec.precision == Precision::F64 && spec.layout == Layout::CompMajor && !adds_forward
}

/// Makes libCEED return its errors. By default it aborts, even for a back end that it was built without.
///
/// # Safety
/// The process has no other threads.
pub unsafe fn return_errors() {
    // SAFETY: no other thread can be reading the environment.
    unsafe { std::env::set_var("CEED_ERROR_HANDLER", "store") };
}

impl LibCeed {
    pub fn load(path: &Path, resources: &[String], device: &Device) -> Result<Self> {
        let api =
            Rc::new(Api::load(path).with_context(|| format!("cannot load libCEED from {}", path.display()))?);
        let backends = if resources.is_empty() {
            // MAGMA is an optional part of libCEED.
            let shared = Backend::new(&api, "/gpu/cuda/shared", device)?;
            let magma =
                Backend::new(&api, "/gpu/cuda/magma", device).inspect_err(|error| eprintln!("{error}"));
            [shared].into_iter().chain(magma).collect()
        } else {
            resources.iter().map(|resource| Backend::new(&api, resource, device)).collect::<Result<_>>()?
        };
        Ok(Self { backends })
    }

    pub fn backends(&self) -> &[Backend] {
        &self.backends
    }
}

impl Api {
    fn load(path: &Path) -> Result<Self> {
        // SAFETY: the file is libCEED on the user's word, the signatures are those of its `ceed.h`, and the
        // library is never unloaded.
        unsafe {
            let library = Box::leak(Box::new(Library::new(path)?));
            let api = Self {
                init: *library.get("CeedInit")?,
                scalar_type: *library.get("CeedGetScalarType")?,
                error_message: *library.get("CeedGetErrorMessage")?,
                create_basis: *library.get("CeedBasisCreateTensorH1Lagrange")?,
                destroy_basis: *library.get("CeedBasisDestroy")?,
                create_vector: *library.get("CeedVectorCreate")?,
                set_array: *library.get("CeedVectorSetArray")?,
                destroy_vector: *library.get("CeedVectorDestroy")?,
                apply: *library.get("CeedBasisApply")?,
                apply_add: *library.get("CeedBasisApplyAdd")?,
            };
            let mut scalar = 0;
            (api.scalar_type)(&mut scalar);
            ensure!(scalar == SCALAR_FP64, "it was built for single precision");
            Ok(api)
        }
    }
}

impl Backend {
    fn new(api: &Rc<Api>, resource: &str, device: &Device) -> Result<Self> {
        // Its CPU back ends store elements fastest, so they cannot share the arrays.
        let gpu = device.gpu().context("libCEED is timed only on a GPU, and the device is the CPU")?;
        ensure!(resource.starts_with("/gpu/cuda/"), "{resource} is not one of libCEED's CUDA back ends");
        let (mut ceed, c_resource) =
            (null_mut(), CString::new(format!("{resource}:device_id={}", gpu.ordinal))?);
        // SAFETY: the arguments are valid. The default stream, where libCEED works, always exists.
        let device = unsafe {
            let status = (api.init)(c_resource.as_ptr(), &mut ceed);
            ensure!(status == 0, "libCEED cannot start its back end {resource}");
            device.with_stream(null_mut())?
        };
        Ok(Self { api: Rc::clone(api), ceed, name: format!("libceed:{resource}"), device })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The device and stream that its work runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The spec is one that libCEED [`supports`], and the arrays are of its sizes.
    pub fn bind<'a, T: Scalar>(
        &'a self,
        spec: &TensorSpec,
        num_elem: usize,
        input: View<'a, T>,
        mut output: ViewMut<'a, T>,
    ) -> Result<Call<'a, T>> {
        ensure!(input.len().max(output.len()) <= c_int::MAX as usize, "its indices have 32 bits");
        let (basis, vectors, num_elem) = (null_mut(), [null_mut(); 2], num_elem as c_int);
        let arrays = [(input.as_ptr().cast_mut(), input.len()), (output.as_mut_ptr(), output.len())];
        let mut call = Call { backend: self, spec: *spec, num_elem, basis, vectors, output };
        let [dim, p, q, num_comp] =
            [spec.shape.dim, spec.shape.p, spec.shape.q, spec.shape.num_comp].map(|n| n as c_int);
        // SAFETY: the call borrows the arrays, and libCEED does not write its input.
        unsafe {
            self.check((self.api.create_basis)(self.ceed, dim, num_comp, p, q, GAUSS, &mut call.basis))?;
            for (vector, (pointer, len)) in call.vectors.iter_mut().zip(arrays) {
                self.check((self.api.create_vector)(self.ceed, len as isize, vector))?;
                self.check((self.api.set_array)(*vector, MEM_DEVICE, USE_POINTER, pointer.cast()))?;
            }
        }
        Ok(call)
    }

    fn check(&self, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let mut message = null();
        // SAFETY: the context is live, and its message is a C string.
        unsafe {
            (self.api.error_message)(self.ceed, &mut message);
            bail!("{}", CStr::from_ptr(message).to_string_lossy().trim())
        }
    }
}

impl<T: Scalar> Call<'_, T> {
    /// The output, once the back end has finished.
    pub fn output(&self) -> Result<View<'_, T>> {
        self.backend.device.synchronize()?;
        Ok((&self.output).into())
    }

    pub fn run(&self) -> Result<()> {
        let api = &self.backend.api;
        let apply = if self.spec.update == Update::Add { api.apply_add } else { api.apply };
        let transposed = c_int::from(self.spec.direction == Direction::Transpose);
        let eval = if self.spec.eval == Eval::Grad { EVAL_GRAD } else { EVAL_INTERP };
        // SAFETY: the handles are live.
        self.backend.check(unsafe {
            apply(self.basis, self.num_elem, transposed, eval, self.vectors[0], self.vectors[1])
        })
    }
}

impl<T> Drop for Call<'_, T> {
    fn drop(&mut self) {
        // The arrays are about to be handed back.
        let _ = self.backend.device.synchronize();
        // SAFETY: each handle is live or null, which libCEED ignores.
        unsafe {
            (self.backend.api.destroy_basis)(&mut self.basis);
            self.vectors.iter_mut().for_each(|vector| _ = (self.backend.api.destroy_vector)(vector));
        }
    }
}
