//! libCEED as the benchmark's peer, loaded from a library that the user has built.

mod operator;

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use basisjit::{
    DenseBasis, Device, Direction, Family, Layout, Precision, Scalar, Shape, Space, Update, View, ViewMut,
};
use itertools::Itertools;

use super::peers::{Call, Library, PeerBasis, Work};

// The values of the enums in libCEED's `ceed/types.h`.
const SCALAR_FP64: c_int = 1;
const MEM_DEVICE: c_int = 1;
const USE_POINTER: c_int = 1;
const EVAL_INTERP: c_int = 1;
const EVAL_GRAD: c_int = 2;
const EVAL_DIV: c_int = 4;
const EVAL_CURL: c_int = 8;
/// A line, a triangle and a tetrahedron.
const SIMPLICES: [c_int; 3] = [1 << 16, 2 << 16 | 1, 3 << 16 | 3];
const GAUSS: c_int = 0;

type Handle = *mut c_void;
type Destroy = unsafe extern "C" fn(*mut Handle) -> c_int;
type Apply = unsafe extern "C" fn(Handle, c_int, c_int, c_int, Handle, Handle) -> c_int;
type ApplyAtPoints =
    unsafe extern "C" fn(Handle, c_int, *const c_int, c_int, c_int, Handle, Handle, Handle) -> c_int;
type Table = *const f64;
type CreateDense = unsafe extern "C" fn(
    Handle,
    c_int,
    c_int,
    c_int,
    c_int,
    Table,
    Table,
    Table,
    Table,
    *mut Handle,
) -> c_int;

struct Api {
    library: &'static libloading::Library,
    init: unsafe extern "C" fn(*const c_char, *mut Handle) -> c_int,
    scalar_type: unsafe extern "C" fn(*mut c_int) -> c_int,
    error_message: unsafe extern "C" fn(Handle, *mut *const c_char) -> c_int,
    create_basis: unsafe extern "C" fn(Handle, c_int, c_int, c_int, c_int, c_int, *mut Handle) -> c_int,
    /// In H1, H(div) and H(curl).
    create_dense: [CreateDense; 3],
    destroy_basis: Destroy,
    create_vector: unsafe extern "C" fn(Handle, isize, *mut Handle) -> c_int,
    set_array: unsafe extern "C" fn(Handle, c_int, c_int, *mut c_void) -> c_int,
    destroy_vector: Destroy,
    /// Overwriting, then adding.
    apply: [Apply; 2],
    apply_at_points: [ApplyAtPoints; 2],
}

/// A libCEED context. It lasts as long as the process.
pub struct Backend {
    api: Rc<Api>,
    ceed: Handle,
    name: String,
    /// The one that it is timed for.
    family: Family,
    device: Device,
}

/// What one call has made.
struct Objects<'a> {
    backend: &'a Backend,
    basis: Handle,
    /// The input, the output and the points' coordinates.
    vectors: [Handle; 3],
}

/// Makes libCEED return its errors. By default it aborts, even for a back end that it was built without.
///
/// # Safety
/// The process has no other threads.
pub unsafe fn return_errors() {
    // SAFETY: no other thread can be reading the environment.
    unsafe { std::env::set_var("CEED_ERROR_HANDLER", "store") };
}

/// The back ends of each family. Without named resources, those are the first of its usual ones, and the others that
/// libCEED was built with.
pub fn load(
    path: &Path,
    resources: &[String],
    families: impl Iterator<Item = Family>,
    device: &Device,
) -> Result<Vec<Backend>> {
    let api =
        Rc::new(Api::load(path).with_context(|| format!("cannot load libCEED from {}", path.display()))?);
    let mut backends = Vec::new();
    for family in families.unique() {
        let (first, other) = match family {
            Family::Tensor | Family::Dense => ("/gpu/cuda/shared", Some("/gpu/cuda/magma")),
            Family::Points => ("/gpu/cuda/shared", Some("/gpu/cuda/ref")),
            Family::Operator => ("/gpu/cuda/gen", None),
            _ => continue,
        };
        let start = |resource: &str| Backend::new(&api, resource, family, device);
        if resources.is_empty() {
            backends.push(start(first)?);
            backends
                .extend(other.and_then(|other| start(other).inspect_err(|error| eprintln!("{error}")).ok()));
        }
        for resource in resources {
            backends.push(start(resource)?);
        }
    }
    Ok(backends)
}

impl Api {
    fn load(path: &Path) -> Result<Self> {
        // SAFETY: the file is libCEED on the user's word, the signatures are those of its `ceed.h`, and the
        // library is never unloaded.
        unsafe {
            let library = &*Box::leak(Box::new(libloading::Library::new(path)?));
            let api = Self {
                library,
                init: *library.get("CeedInit")?,
                scalar_type: *library.get("CeedGetScalarType")?,
                error_message: *library.get("CeedGetErrorMessage")?,
                create_basis: *library.get("CeedBasisCreateTensorH1Lagrange")?,
                create_dense: [
                    *library.get("CeedBasisCreateH1")?,
                    *library.get("CeedBasisCreateHdiv")?,
                    *library.get("CeedBasisCreateHcurl")?,
                ],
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
    fn new(api: &Rc<Api>, resource: &str, family: Family, device: &Device) -> Result<Self> {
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
        Ok(Self { api: Rc::clone(api), ceed, name: format!("libceed:{resource}"), family, device })
    }

    /// Gives the mode that evaluates its derivative.
    fn create_basis<T: Scalar>(&self, basis: &PeerBasis<'_, T>, handle: &mut Handle) -> Result<c_int> {
        match *basis {
            PeerBasis::Tensor(shape) | PeerBasis::AtPoints(shape, _) => {
                let Shape { dim, p, q, num_comp } = shape;
                let [dim, p, q, num_comp] = [dim, p, q, num_comp].map(|n| n as c_int);
                // SAFETY: the context is live.
                self.check(unsafe {
                    (self.api.create_basis)(self.ceed, dim, num_comp, p, q, GAUSS, handle)
                })?;
                Ok(EVAL_GRAD)
            }
            PeerBasis::Dense(basis, _) => self.create_dense(basis, handle),
            PeerBasis::Operator(..) => unreachable!("it makes its own"),
        }
    }

    fn create_dense<T: Scalar>(&self, basis: &DenseBasis<T>, handle: &mut Handle) -> Result<c_int> {
        let (shape, tables) = (basis.shape(), basis.tables());
        let (create, mode) = match tables.space {
            Space::HDiv => (self.api.create_dense[1], EVAL_DIV),
            Space::HCurl => (self.api.create_dense[2], EVAL_CURL),
            _ => (self.api.create_dense[0], EVAL_GRAD),
        };
        let [p, q, num_comp] = [shape.p, shape.q, shape.num_comp].map(|n| n as c_int);
        let [derivative, weights] =
            [&tables.derivative, &tables.weights].map(|table| table.as_ref().map_or(null(), Vec::as_ptr));
        let (cell, interp) = (SIMPLICES[shape.dim - 1], tables.interp.as_ptr());
        // SAFETY: the tables have libCEED's own layout, and it copies them. It needs no points.
        self.check(unsafe {
            create(self.ceed, cell, num_comp, p, q, interp, derivative, null(), weights, handle)
        })?;
        Ok(mode)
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

impl<T: Scalar> Library<T> for Backend {
    fn name(&self) -> &str {
        &self.name
    }

    fn device(&self) -> &Device {
        &self.device
    }

    fn bind<'a>(
        &'a self,
        work: &Work<'a, T>,
        input: View<'a, T>,
        mut output: ViewMut<'a, T>,
    ) -> Result<Option<Call<'a>>> {
        if work.basis.family() != self.family {
            return Ok(None);
        }
        // libCEED has one precision and one layout, and adds only in a transpose.
        let (adds, transposed) = (work.update == Update::Add, work.direction == Direction::Transpose);
        if let (PeerBasis::Operator(spec, cube, medium), Precision::F64) = (&work.basis, T::PRECISION) {
            // SAFETY: the call borrows the output, and only libCEED uses it meanwhile.
            let output = unsafe { View::from_raw(&self.device, output.as_mut_ptr(), output.len()) }?;
            return self.bind_operator((spec, cube, medium), work.update, [input, output]);
        }
        let is_padded = matches!(work.basis, PeerBasis::Dense(_, spec) if (spec.node_stride, spec.point_stride) != (spec.p, spec.q));
        if T::PRECISION != Precision::F64
            || work.layout != Layout::CompMajor
            || is_padded
            || (adds && !transposed)
        {
            return Ok(None);
        }
        let to_read = |view: View<'_, T>| (view.as_ptr().cast_mut(), view.len());
        let (mut arrays, mut counts) = (vec![to_read(input), (output.as_mut_ptr(), output.len())], None);
        if let PeerBasis::AtPoints(shape, coords) = work.basis {
            arrays.push(to_read(coords));
            counts = Some(vec![(coords.len() / shape.dim / work.num_elem) as c_int; work.num_elem]);
        }
        ensure!(arrays.iter().all(|&(_, len)| len <= c_int::MAX as usize), "its indices have 32 bits");
        let mut objects = Objects { backend: self, basis: null_mut(), vectors: [null_mut(); 3] };
        let derivative = self.create_basis(&work.basis, &mut objects.basis)?;
        for (vector, (pointer, len)) in objects.vectors.iter_mut().zip(arrays) {
            // SAFETY: the call borrows the arrays, and libCEED does not write its input.
            unsafe {
                self.check((self.api.create_vector)(self.ceed, len as isize, vector))?;
                self.check((self.api.set_array)(*vector, MEM_DEVICE, USE_POINTER, pointer.cast()))?;
            }
        }

        let (adds, transposed, num_elem) =
            (usize::from(adds), c_int::from(transposed), work.num_elem as c_int);
        let eval = if work.is_derivative { derivative } else { EVAL_INTERP };
        Ok(Some(Box::new(move || {
            let (basis, [input, output, coords]) = objects.handles();
            // SAFETY: the handles are live, and there is a count for each element.
            self.check(unsafe {
                match &counts {
                    None => self.api.apply[adds](basis, num_elem, transposed, eval, input, output),
                    Some(counts) => self.api.apply_at_points[adds](
                        basis,
                        num_elem,
                        counts.as_ptr(),
                        transposed,
                        eval,
                        coords,
                        input,
                        output,
                    ),
                }
            })
        })))
    }
}

impl Objects<'_> {
    /// A closure that calls this owns all of the objects, and not just copies of the handles.
    fn handles(&self) -> (Handle, [Handle; 3]) {
        (self.basis, self.vectors)
    }
}

impl Drop for Objects<'_> {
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
