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
type ApplyAtPoints =
    unsafe extern "C" fn(Handle, c_int, *const c_int, c_int, c_int, Handle, Handle, Handle) -> c_int;

struct Api {
    init: unsafe extern "C" fn(*const c_char, *mut Handle) -> c_int,
    scalar_type: unsafe extern "C" fn(*mut c_int) -> c_int,
    error_message: unsafe extern "C" fn(Handle, *mut *const c_char) -> c_int,
    create_basis: unsafe extern "C" fn(Handle, c_int, c_int, c_int, c_int, c_int, *mut Handle) -> c_int,
    destroy_basis: Destroy,
    create_vector: unsafe extern "C" fn(Handle, isize, *mut Handle) -> c_int,
    set_array: unsafe extern "C" fn(Handle, c_int, c_int, *mut c_void) -> c_int,
    destroy_vector: Destroy,
    /// Overwriting, then adding.
    apply: [Apply; 2],
    apply_at_points: [ApplyAtPoints; 2],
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
    /// Of each element's points, if they are arbitrary.
    counts: Option<Vec<c_int>>,
    basis: Handle,
    /// The input, the output and the points' coordinates.
    vectors: [Handle; 3],
    output: ViewMut<'a, T>,
}

/// A map at quadrature points, or at equally many arbitrary points in each element.
pub struct Work<'a, T> {
    pub spec: TensorSpec,
    pub num_elem: usize,
    pub coords: Option<View<'a, T>>,
}

impl<T> Work<'_, T> {
    /// libCEED has one precision and one layout, and adds only in a transpose.
    pub fn is_supported(&self) -> bool {
        let adds_forward = self.spec.update == Update::Add && self.spec.direction == Direction::Forward;
        self.spec.precision == Precision::F64 && self.spec.layout == Layout::CompMajor && !adds_forward
    }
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
    /// Without named resources, it takes `/gpu/cuda/shared`, and `second` if libCEED was built with that.
    pub fn load(path: &Path, resources: &[String], second: &str, device: &Device) -> Result<Self> {
        let api =
            Rc::new(Api::load(path).with_context(|| format!("cannot load libCEED from {}", path.display()))?);
        let backends = if resources.is_empty() {
            let shared = Backend::new(&api, "/gpu/cuda/shared", device)?;
            let second = Backend::new(&api, second, device).inspect_err(|error| eprintln!("{error}"));
            [shared].into_iter().chain(second).collect()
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
                apply: [*library.get("CeedBasisApply")?, *library.get("CeedBasisApplyAdd")?],
                apply_at_points: [
                    *library.get("CeedBasisApplyAtPoints")?,
                    *library.get("CeedBasisApplyAddAtPoints")?,
                ],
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

    /// The work is supported, and the arrays are of its sizes.
    pub fn bind<'a, T: Scalar>(
        &'a self,
        work: &Work<'a, T>,
        input: View<'a, T>,
        mut output: ViewMut<'a, T>,
    ) -> Result<Call<'a, T>> {
        let Work { spec, num_elem, coords } = *work;
        let to_read = |view: View<'_, T>| (view.as_ptr().cast_mut(), view.len());
        let arrays: Vec<_> = [to_read(input), (output.as_mut_ptr(), output.len())]
            .into_iter()
            .chain(coords.map(to_read))
            .collect();
        ensure!(arrays.iter().all(|&(_, len)| len <= c_int::MAX as usize), "its indices have 32 bits");
        let counts = coords.map(|coords| vec![(coords.len() / spec.shape.dim / num_elem) as c_int; num_elem]);
        let (basis, vectors, num_elem) = (null_mut(), [null_mut(); 3], num_elem as c_int);
        let mut call = Call { backend: self, spec, num_elem, counts, basis, vectors, output };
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
        let (adds, [input, output, coords]) = (usize::from(self.spec.update == Update::Add), self.vectors);
        let transposed = c_int::from(self.spec.direction == Direction::Transpose);
        let eval = if self.spec.eval == Eval::Grad { EVAL_GRAD } else { EVAL_INTERP };
        // SAFETY: the handles are live, and there is a count for each element.
        self.backend.check(unsafe {
            match &self.counts {
                None => api.apply[adds](self.basis, self.num_elem, transposed, eval, input, output),
                Some(counts) => api.apply_at_points[adds](
                    self.basis,
                    self.num_elem,
                    counts.as_ptr(),
                    transposed,
                    eval,
                    coords,
                    input,
                    output,
                ),
            }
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
