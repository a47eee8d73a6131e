//! libCEED's fused operators. They store their geometric factors, whatever the mesh.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::null_mut;

use anyhow::{Context, Result, ensure};
use basisjit::{BuiltIn, Components, OperatorSpec, Quadrature, Scalar, Shape, Update, View};
use tempfile::NamedTempFile;

use super::{Backend, Destroy, EVAL_GRAD, Handle, MEM_HOST};
use crate::bench::peers::Call;
use crate::workload::{Cube, Medium};

const COPY_VALUES: c_int = 0;
const EVAL_NONE: c_int = 0;
const EVAL_WEIGHT: c_int = 16;

/// A field's name, restriction, basis and vector.
type Field = (&'static CStr, [Handle; 3]);

/// The QFunctions that build the geometric factors and apply them.
struct Functions {
    num_factors: usize,
    build: Handle,
    apply: Handle,
    /// The names of the input and the output of `apply`.
    fields: [&'static CStr; 2],
}

/// What one operator has made, in order.
struct Objects<'a> {
    backend: &'a Backend,
    made: Vec<(Handle, Destroy)>,
    /// libCEED reads a QFunction's source at its first use.
    source: Option<NamedTempFile>,
}

/// Calls a function of `ceed.h`, with the types of its parameters.
macro_rules! call {
    ($backend:expr, $name:expr, $($argument:expr => $type:ty),+) => {{
        let function = $backend.api.library.get::<unsafe extern "C" fn($($type),+) -> c_int>($name)?;
        $backend.check(function($($argument),+))
    }};
}

/// The same for `Ceed…Create…`, which takes the context first and gives its object last.
macro_rules! create {
    ($objects:expr, $kind:literal $method:literal, $($argument:expr => $type:ty),+) => {{
        let (mut handle, backend) = (null_mut(), $objects.backend);
        let name = concat!("Ceed", $kind, "Create", $method);
        call!(backend, name, backend.ceed => Handle, $($argument => $type),+, &mut handle => *mut Handle)?;
        $objects.made.push((handle, *backend.api.library.get(concat!("Ceed", $kind, "Destroy"))?));
        handle
    }};
}

impl Backend {
    /// None unless its gallery has the physics, or that is elasticity in 3D on a GPU.
    pub(super) fn bind_operator<'a, T: Scalar>(
        &'a self,
        (spec, cube, medium): (&OperatorSpec, &Cube, &Medium<T>),
        update: Update,
        vectors: [View<'a, T>; 2],
    ) -> Result<Option<Call<'a>>> {
        // In 3D, `/gpu/cuda/gen` reads an element's nodes into an array that is sized for its points.
        let overruns = |p| self.device.is_cuda() && cube.shape.dim == 3 && p > cube.shape.q;
        ensure!(!overruns(cube.shape.p), "in 3D it is wrong for P > Q");
        let unfused = overruns(medium.mesh.p)
            .then(|| Backend::new(&self.api, "/gpu/cuda/ref", self.family, &self.device))
            .transpose()?;
        let mut objects = Objects::new(self);
        // SAFETY: the signatures are those of `ceed.h`, every handle is live, and the call borrows the vectors.
        unsafe {
            let Some(Functions { num_factors, apply, fields: [u, v], .. }) =
                objects.functions(spec, medium)?
            else {
                return Ok(None);
            };
            let (active, no_basis) =
                (self.constant("CEED_VECTOR_ACTIVE")?, self.constant("CEED_BASIS_NONE")?);
            let at_once = self.constant("CEED_REQUEST_IMMEDIATE")?;
            let (at_points, len) =
                objects.strided(cube.num_elem, cube.shape.num_points(), num_factors, true)?;
            let factors = create!(objects, "Vector" "", len as isize => isize);
            unfused.as_ref().unwrap_or(self).store_factors((spec, cube, medium), factors)?;

            let field = [
                objects.restriction(cube, spec.components)?,
                objects.basis(cube.shape, &cube.quadrature)?,
                active,
            ];
            let operator = objects
                .operator(apply, [(u, field), (c"qdata", [at_points, no_basis, factors]), (v, field)])?;
            let (input, output) = (objects.vector(vectors[0])?, objects.vector(vectors[1])?);
            let name = if update == Update::Add { "CeedOperatorApplyAdd" } else { "CeedOperatorApply" };
            let run = *self
                .api
                .library
                .get::<unsafe extern "C" fn(Handle, Handle, Handle, Handle) -> c_int>(name)?;
            Ok(Some(Box::new(move || objects.check(run(operator, input, output, at_once)))))
        }
    }

    /// All of the CUDA back ends lay them out alike.
    unsafe fn store_factors<T: Scalar>(
        &self,
        (spec, cube, medium): (&OperatorSpec, &Cube, &Medium<T>),
        factors: Handle,
    ) -> Result<()> {
        let mut objects = Objects::new(self);
        // SAFETY: as in `bind_operator`, whose vector this is.
        unsafe {
            let Functions { num_factors, build, .. } =
                objects.functions(spec, medium)?.context("it lacks this physics")?;
            let active = self.constant("CEED_VECTOR_ACTIVE")?;
            let mesh = objects.basis(Shape { q: cube.shape.q, ..medium.mesh }, &cube.quadrature)?;
            let at_nodes = objects.strided(cube.num_elem, medium.mesh.num_nodes(), cube.shape.dim, false)?.0;
            let at_points = objects.strided(cube.num_elem, cube.shape.num_points(), num_factors, true)?.0;
            let fields = [
                (c"dx", [at_nodes, mesh, active]),
                (
                    c"weights",
                    [self.constant("CEED_ELEMRESTRICTION_NONE")?, mesh, self.constant("CEED_VECTOR_NONE")?],
                ),
                (c"qdata", [at_points, self.constant("CEED_BASIS_NONE")?, active]),
            ];
            let (setup, coords) = (objects.operator(build, fields)?, objects.vector(medium.coords.view())?);
            let at_once = self.constant("CEED_REQUEST_IMMEDIATE")?;
            call!(self, "CeedOperatorApply", setup => Handle, coords => Handle, factors => Handle, at_once => Handle)
        }
    }

    unsafe fn constant(&self, name: &str) -> Result<Handle> {
        // SAFETY: the caller names a pointer.
        Ok(unsafe { **self.api.library.get::<*const Handle>(name)? })
    }
}

/// Every method needs live handles.
#[allow(unsafe_op_in_unsafe_fn)]
impl<'a> Objects<'a> {
    fn new(backend: &'a Backend) -> Self {
        Self { backend, made: Vec::new(), source: None }
    }

    /// A closure that calls this owns all of the objects.
    fn check(&self, status: c_int) -> Result<()> {
        self.backend.check(status)
    }

    unsafe fn functions<T: Scalar>(
        &mut self,
        spec: &OperatorSpec,
        medium: &Medium<T>,
    ) -> Result<Option<Functions>> {
        let Shape { dim, num_comp, .. } = spec.shape();
        let vector = if num_comp == 3 { "Vector3" } else { "" };
        let (num_factors, [build, apply], fields) = match (spec.expression.built_in(), num_comp) {
            (Some(BuiltIn::Mass), 1 | 3) => {
                (1, self.gallery([format!("Mass{dim}DBuild"), format!("{vector}MassApply")])?, [c"u", c"v"])
            }
            (Some(BuiltIn::Diffusion), 1 | 3) => {
                let names = [format!("Poisson{dim}DBuild"), format!("{vector}Poisson{dim}DApply")];
                (dim * (dim + 1) / 2, self.gallery(names)?, [c"du", c"dv"])
            }
            (Some(BuiltIn::Elasticity), 3) if self.backend.device.is_cuda() => {
                (10, self.elasticity(&medium.params)?, [c"du", c"dv"])
            }
            _ => return Ok(None),
        };
        Ok(Some(Functions { num_factors, build, apply, fields }))
    }

    unsafe fn gallery(&mut self, names: [String; 2]) -> Result<[Handle; 2]> {
        let mut functions = [null_mut(); 2];
        for (function, name) in functions.iter_mut().zip(names) {
            let name = CString::new(name)?;
            *function = create!(self, "QFunction" "InteriorByName", name.as_ptr() => *const c_char);
        }
        Ok(functions)
    }

    unsafe fn elasticity<T: Scalar>(&mut self, params: &[T]) -> Result<[Handle; 2]> {
        extern "C" fn on_host() -> c_int {
            1
        }
        let file = NamedTempFile::with_suffix(".h")?;
        let constants = format!("#define LAMBDA {:?}\n#define MU {:?}\n", params[0], params[1]);
        std::fs::write(&file, constants + include_str!("elasticity.h"))?;
        let definitions = [
            ("Build", [(c"dx", 9, EVAL_GRAD), (c"weights", 1, EVAL_WEIGHT), (c"qdata", 10, EVAL_NONE)]),
            ("Apply", [(c"du", 9, EVAL_GRAD), (c"qdata", 10, EVAL_NONE), (c"dv", 9, EVAL_GRAD)]),
        ];
        let mut functions = [null_mut(); 2];
        for (function, (name, fields)) in functions.iter_mut().zip(definitions) {
            let source = CString::new(format!("{}:Elasticity{name}", file.path().display()))?;
            *function = create!(self, "QFunction" "Interior", 1 => c_int, on_host => extern "C" fn() -> c_int, source.as_ptr() => *const c_char);
            for ((name, size, mode), side) in fields.into_iter().zip(["Input", "Input", "Output"]) {
                let add = format!("CeedQFunctionAdd{side}");
                call!(self.backend, add.as_str(), *function => Handle, name.as_ptr() => *const c_char, size => c_int, mode => c_int)?;
            }
        }
        self.source = Some(file);
        Ok(functions)
    }

    unsafe fn basis(
        &mut self,
        Shape { dim, p, q, num_comp }: Shape,
        quadrature: &Quadrature,
    ) -> Result<Handle> {
        let ([dim, num_comp, p, q], rule) =
            ([dim, num_comp, p, q].map(|n| n as c_int), (*quadrature == Quadrature::Lobatto).into());
        Ok(
            create!(self, "Basis" "TensorH1Lagrange", dim => c_int, num_comp => c_int, p => c_int, q => c_int, rule => c_int),
        )
    }

    unsafe fn vector<T: Scalar>(&mut self, view: View<'_, T>) -> Result<Handle> {
        let vector = create!(self, "Vector" "", view.len() as isize => isize);
        self.backend.set_array(vector, view.as_ptr().cast_mut())?;
        Ok(vector)
    }

    /// In libCEED's own layout, or as `[comp][elem][node]`. It comes with its vector's length.
    unsafe fn strided(
        &mut self,
        num_elem: usize,
        size: usize,
        num_comp: usize,
        is_own: bool,
    ) -> Result<(Handle, usize)> {
        let len = num_elem * size * num_comp;
        ensure!(len <= c_int::MAX as usize, "its indices have 32 bits");
        let [num_elem, size, num_comp] = [num_elem, size, num_comp].map(|n| n as c_int);
        let (own, ours) = (
            *self.backend.api.library.get::<*const c_int>("CEED_STRIDES_BACKEND")?,
            [1, num_elem * size, size],
        );
        let strides = if is_own { own } else { ours.as_ptr() };
        let handle = create!(self, "ElemRestriction" "Strided", num_elem => c_int, size => c_int, num_comp => c_int, len as isize => isize, strides => *const c_int);
        Ok((handle, len))
    }

    unsafe fn restriction(&mut self, cube: &Cube, components: Components) -> Result<Handle> {
        let len = c_int::try_from(cube.num_nodes * cube.shape.num_comp)?;
        let [num_elem, size, num_comp] =
            [cube.num_elem, cube.shape.num_nodes(), cube.shape.num_comp].map(|n| n as c_int);
        let [node_stride, comp_stride] =
            if components == Components::Blocked { [1, len / num_comp] } else { [num_comp, 1] };
        let offsets: Vec<_> = cube.offsets.to_vec()?.into_iter().map(|node| node * node_stride).collect();
        Ok(create!(self, "ElemRestriction" "",
            num_elem => c_int, size => c_int, num_comp => c_int, comp_stride => c_int, len as isize => isize,
            MEM_HOST => c_int, COPY_VALUES => c_int, offsets.as_ptr() => *const c_int))
    }

    unsafe fn operator(&mut self, function: Handle, fields: [Field; 3]) -> Result<Handle> {
        let none = self.backend.constant("CEED_QFUNCTION_NONE")?;
        let operator = create!(self, "Operator" "", function => Handle, none => Handle, none => Handle);
        for (name, [restriction, basis, vector]) in fields {
            call!(self.backend, "CeedOperatorSetField",
                operator => Handle, name.as_ptr() => *const c_char, restriction => Handle, basis => Handle, vector => Handle)?;
        }
        Ok(operator)
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        // The arrays are about to be handed back.
        let _ = self.backend.device.synchronize();
        // SAFETY: each handle is live, and comes with its own destructor.
        self.made.iter_mut().rev().for_each(|(handle, destroy)| _ = unsafe { destroy(handle) });
    }
}
