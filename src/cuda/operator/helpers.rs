//! The kernels around the fused one. Every array must be valid until the stream has run them, and `origins` is null
//! or a permutation of the mesh's elements.

use std::ops::Range;
use std::sync::Arc;

use crate::codegen::Helper;
use crate::cuda::function::{Function, arguments};
use crate::cuda::{Address, Stream};
use crate::error::Result;
use crate::physics::{Expression, GeometryForm};
use crate::spec::{MeshNodes, MeshStretch, OperatorTables, Precision, Scalar, Storage};

const NULL: Address = 0;

pub(crate) struct Surveyor {
    survey: Arc<Function>,
    factors: Arc<Function>,
    nodes: MeshNodes,
    dim: usize,
}

impl Surveyor {
    pub fn new(
        stream: &Stream,
        expression: &Expression,
        nodes: MeshNodes,
        precision: Precision,
    ) -> Result<Self> {
        let dim = expression.dim();
        let [survey, factors] =
            stream.helpers([Helper::Survey { dim }, Helper::factors(expression)], precision)?;
        Ok(Self { survey, factors, nodes, dim })
    }

    /// Raises the index of a form, which starts at 0.
    ///
    /// # Safety
    /// The coordinates include the stretch.
    pub unsafe fn classify(
        &self,
        stream: &Stream,
        stretch: MeshStretch,
        coords: Address,
        form: Address,
        faults: Address,
    ) -> Result<()> {
        let unused = Storage { group_items: 1, item_points: 1, point_stride: 1, elem_points: 1 };
        let arguments =
            arguments![self.nodes, stretch, NULL, coords, form, faults, NULL, unused, 0_i32, NULL];
        // SAFETY: these are the parameters of `operator/survey.cu`.
        unsafe { self.survey.launch_for(stream, self.work(stretch), arguments) }
    }

    /// # Safety
    /// As for [`classify`](Self::classify), and the outputs have room for the stretch and for the whole mesh.
    pub unsafe fn centre(
        &self,
        stream: &Stream,
        stretch: MeshStretch,
        [origins, coords, centred, modes]: [Address; 4],
        (form, storage): (GeometryForm, Storage),
    ) -> Result<()> {
        let num_modes = form.modes(self.dim).len() as i32;
        let arguments =
            arguments![self.nodes, stretch, origins, coords, NULL, NULL, centred, storage, num_modes, modes];
        // SAFETY: these are the parameters of `operator/survey.cu`.
        unsafe { self.survey.launch_for(stream, self.work(stretch), arguments) }
    }

    /// # Safety
    /// The Jacobians are those of the elements. The factors are null, or have room for the whole mesh.
    pub unsafe fn store_factors<T: Scalar>(
        &self,
        stream: &Stream,
        (tables, storage): (&OperatorTables, Storage),
        elems: Range<usize>,
        [origins, jacobians, factors, faults]: [Address; 4],
    ) -> Result<()> {
        let (rule, q, count) = (tables.rule::<T>(), tables.points.len() as i32, elems.len());
        let arguments = arguments![rule, q, storage, elems.start, count, origins, jacobians, factors, faults];
        // SAFETY: these are the parameters of `operator/factors.cu`.
        unsafe { self.factors.launch_for(stream, count * storage.elem_points, arguments) }
    }

    fn work(&self, stretch: MeshStretch) -> usize {
        self.dim * stretch.num_elem * (self.nodes.len as usize).pow(self.dim as u32)
    }
}

/// # Safety
/// The other arrays have all fields of all elements.
pub(crate) unsafe fn arrange<T: Scalar>(
    stream: &Stream,
    storage: Storage,
    (num_elem, num_fields): (usize, usize),
    [origins, given, data]: [Address; 3],
) -> Result<()> {
    let ([function], num_fields) = (stream.helpers([Helper::Arrange], T::PRECISION)?, num_fields as i32);
    // SAFETY: these are the parameters of `operator/arrange.cu`.
    unsafe {
        function.launch_for(
            stream,
            num_elem * storage.elem_points,
            arguments![storage, num_elem, num_fields, origins, given, data],
        )
    }
}

pub(crate) struct Constrainer(Arc<Function>);

impl Constrainer {
    pub fn new(stream: &Stream, precision: Precision) -> Result<Self> {
        stream.helpers([Helper::Constrain], precision).map(|[function]| Self(function))
    }

    /// # Safety
    /// There are `len` distinct unknowns, all within the vectors. The input may be null.
    pub unsafe fn launch<T: Scalar>(
        &self,
        stream: &Stream,
        len: usize,
        constant: T,
        [unknowns, input, output]: [Address; 3],
    ) -> Result<()> {
        // SAFETY: these are the parameters of `operator/constrain.cu`.
        unsafe { self.0.launch_for(stream, len, arguments![unknowns, len, constant, input, output]) }
    }
}

pub(crate) struct Diagonal(Arc<Function>);

impl Diagonal {
    pub fn new(
        stream: &Stream,
        expression: &Expression,
        form: GeometryForm,
        precision: Precision,
    ) -> Result<Self> {
        stream
            .helpers([Helper::Diagonal(expression.clone(), form)], precision)
            .map(|[function]| Self(function))
    }

    /// # Safety
    /// The first two arrays are the operator's, and the coefficients have room for the elements.
    pub unsafe fn launch<T: Scalar>(
        &self,
        stream: &Stream,
        (tables, storage): (&OperatorTables, Storage),
        params: &[T],
        (elems, comp): (Range<usize>, usize),
        [geometry, data, coefficients]: [Address; 3],
    ) -> Result<()> {
        let (rule, q, count, comp) =
            (tables.rule::<T>(), tables.points.len() as i32, elems.len(), comp as i32);
        let arguments =
            arguments![rule, q, params[..], storage, elems.start, count, comp, geometry, data, coefficients];
        // SAFETY: these are the parameters of `operator/diagonal.cu`.
        unsafe { self.0.launch_for(stream, count * storage.elem_points, arguments) }
    }
}
