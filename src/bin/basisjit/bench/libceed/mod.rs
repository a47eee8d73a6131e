//! libCEED as the benchmark's peer, loaded from a library that the user has built.

mod blocked;
mod operator;

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use basisjit::{
    DenseBasis, Device, Direction, Family, Layout, Precision, Scalar, Shape, Space, Update, View, ViewMut,
};
use itertools::Itertools;

use self::blocked::Blocked;
use super::peers::{Call, Library, PeerBasis, Work};

// The values of the enums in libCEED's `ceed/types.h`.
const SCALAR_FP64: c_int = 1;
const MEM_HOST: c_int = 0;
const MEM_DEVICE: c_int = 1;
const USE_POINTER: c_int = 1;
const EVAL_INTERP: c_int = 1;
const EVAL_GRAD: c_int = 2;
const EVAL_DIV: c_int = 4;
const EVAL_CURL: c_int = 8;
/// A line, a triangle and a tetrahedron.
const SIMPLICES: [c_int; 3] = [1 << 16, 2 << 16 | 1, 3 << 16 | 3];
const GAUSS: c_int = 0;
/// That its blocked operators give to a basis.
const BLOCK_ELEMS: usize = 8;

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
    /// The output, the input and the points' coordinates.
    vectors: [Handle; 3],
}

/// How it applies its basis.
struct Mode {
    adds: bool,
    transposed: bool,
    eval: c_int,
    /// Of each element's points, if they are arbitrary.
    counts: Option<Vec<c_int>>,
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
            Family::Tensor | Family::Dense | Family::Points | Family::Operator if !device.is_cuda() => {
                ("/cpu/self/avx/blocked", Some("/cpu/self/xsmm/blocked"))
            }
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
        let (prefix, kind) = if device.is_cuda() { ("/gpu/cuda/", "CUDA") } else { ("/cpu/self/", "CPU") };
        ensure!(resource.starts_with(prefix), "{resource} is not one of libCEED's {kind} back ends");
        let choice = device.gpu().map(|gpu| format!(":device_id={}", gpu.ordinal)).unwrap_or_default();
        let (mut ceed, c_resource) = (null_mut(), CString::new(format!("{resource}{choice}"))?);
        // SAFETY: the arguments are valid. The default stream, where libCEED works, always exists.
        let device = unsafe {
            let status = (api.init)(c_resource.as_ptr(), &mut ceed);
            ensure!(status == 0, "libCEED cannot start its back end {resource}");
            if device.is_cuda() { device.with_stream(null_mut())? } else { device.clone() }
        };
        Ok(Self { api: Rc::clone(api), ceed, name: format!("libceed:{resource}"), family, device })
    }

    /// Lends it an array on the device.
    unsafe fn set_array<T>(&self, vector: Handle, array: *mut T) -> Result<()> {
        let memory = if self.device.is_cuda() { MEM_DEVICE } else { MEM_HOST };
        // SAFETY: the caller vouches for both.
        self.check(unsafe { (self.api.set_array)(vector, memory, USE_POINTER, array.cast()) })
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
        let mut inputs = vec![input];
        let mut points_per_elem = None;
        if let PeerBasis::AtPoints(shape, coords) = work.basis {
            inputs.push(coords);
            points_per_elem = Some(coords.len() / shape.dim / work.num_elem);
        }
        let mut lens = inputs.iter().map(View::len).chain([output.len()]);
        ensure!(lens.all(|len| len <= c_int::MAX as usize), "its indices have 32 bits");
        let mut objects = Objects { backend: self, basis: null_mut(), vectors: [null_mut(); 3] };
        let derivative = self.create_basis(&work.basis, &mut objects.basis)?;
        let mode = Mode {
            adds,
            transposed,
            eval: if work.is_derivative { derivative } else { EVAL_INTERP },
            counts: points_per_elem.map(|count| vec![count as c_int; work.num_elem]),
        };
        if !self.device.is_cuda() {
            return objects.in_blocks(work, mode, &inputs, output).map(Some);
        }
        let arrays = inputs.iter().map(|view| (view.as_ptr().cast_mut(), view.len()));
        let arrays = [(output.as_mut_ptr(), output.len())].into_iter().chain(arrays);
        for (vector, (pointer, len)) in objects.vectors.iter_mut().zip(arrays) {
            // SAFETY: the call borrows the arrays, and libCEED does not write its input.
            unsafe {
                self.check((self.api.create_vector)(self.ceed, len as isize, vector))?;
                self.set_array(*vector, pointer)?;
            }
        }
        let num_elem = work.num_elem;
        Ok(Some(Box::new(move || objects.apply(&mode, num_elem))))
    }
}

impl<'a> Objects<'a> {
    /// It works on copies of the arrays. Only the first call gives its results back, so the others time libCEED alone.
    fn in_blocks<T: Scalar>(
        mut self,
        work: &Work<'_, T>,
        mode: Mode,
        inputs: &[View<'_, T>],
        output: ViewMut<'a, T>,
    ) -> Result<Call<'a>> {
        let (Backend { api, ceed, device, .. }, num_elem) = (self.backend, work.num_elem);
        // At points, it takes a single element.
        let (block_elems, nodes, points) = match (&work.basis, &mode.counts) {
            (PeerBasis::Dense(_, spec), _) => (BLOCK_ELEMS, spec.p, spec.q),
            (PeerBasis::Tensor(shape), _) => (BLOCK_ELEMS, shape.num_nodes(), shape.num_points()),
            (PeerBasis::AtPoints(shape, _), Some(counts)) => (1, shape.num_nodes(), counts[0] as usize),
            _ => unreachable!("an operator makes its own blocks"),
        };
        let lens = if mode.transposed { [nodes, points, points] } else { [points, nodes, points] };
        let plain = [Ok(vec![T::default(); output.len()])].into_iter();
        let plain = plain.chain(inputs.iter().map(|&view| device.download(view)));
        let mut arrays = Vec::new();
        for ((plain, len), vector) in plain.zip(lens).zip(&mut self.vectors) {
            let array = Blocked::new(bytemuck::cast_slice(&plain?), num_elem, block_elems, len);
            let len = block_elems * array.elem_len();
            // SAFETY: the context is live.
            self.backend.check(unsafe { (api.create_vector)(*ceed, len as isize, vector) })?;
            arrays.push((array.elem_len(), array));
        }
        let results = Cell::new(Some(output));
        Ok(Box::new(move || {
            for elems in arrays[0].1.blocks() {
                for ((elem_len, array), vector) in arrays.iter().zip(self.vectors) {
                    // SAFETY: a whole block follows, and the arrays outlive the vectors' use.
                    unsafe { self.backend.set_array(vector, array.as_ptr().add(elems.start * elem_len)) }?;
                }
                self.apply(&mode, elems.len())?;
            }
            let copy_back =
                |output| Ok(device.copy(bytemuck::cast_slice::<_, T>(&arrays[0].1.to_plain()), output)?);
            results.take().map_or(Ok(()), copy_back)
        }))
    }

    fn apply(&self, mode: &Mode, num_elem: usize) -> Result<()> {
        let Self { backend, basis, vectors: [output, input, coords] } = *self;
        let (adds, transposed, num_elem) =
            (usize::from(mode.adds), mode.transposed.into(), num_elem as c_int);
        // SAFETY: the handles are live, and there is a count for each element.
        backend.check(unsafe {
            match &mode.counts {
                None => backend.api.apply[adds](basis, num_elem, transposed, mode.eval, input, output),
                Some(counts) => {
                    let apply = backend.api.apply_at_points[adds];
                    apply(basis, num_elem, counts.as_ptr(), transposed, mode.eval, coords, input, output)
                }
            }
        })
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
