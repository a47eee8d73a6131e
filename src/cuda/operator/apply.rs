//! The fused kernel.

use std::sync::{Arc, Mutex, PoisonError};

use crate::codegen::{Helper, KernelId, TableKind};
use crate::cuda::function::{Function, arguments};
use crate::cuda::{Address, Allocation, Stream};
use crate::error::Result;
use crate::physics::GeometryForm;
use crate::spec::{OperatorSpec, OperatorTables, Scalar, Storage};

const MAX_SCRATCH_BYTES: usize = 512 << 20;

/// The `Arrays` of `operator/unknowns.cu`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Arrays {
    pub input: Address,
    pub output: Address,
    pub offsets: Address,
    pub comp_stride: usize,
    pub num_nodes: usize,
    pub local_stride: usize,
    pub geometry: Address,
    pub data: Address,
    /// These two are the launch's own.
    pub scratch: Address,
    pub first_elem: usize,
}

pub(crate) struct OperatorKernel<T> {
    function: Arc<Function>,
    clear: Arc<Function>,
    tables: Vec<T>,
    /// For tiles that do not fit shared memory: room for some, and how many.
    scratch: Option<(Mutex<Allocation>, usize)>,
}

impl<T: Scalar> OperatorKernel<T> {
    pub fn new(
        stream: &Stream,
        spec: &OperatorSpec,
        form: GeometryForm,
        tables: &OperatorTables,
        num_elem: usize,
    ) -> Result<Self> {
        let kind = TableKind::choose(spec, &tables.matrices);
        let function = stream.gpu.function(KernelId::Operator(spec.clone(), form, kind))?;
        let tile_bytes = function.plan.scratch_bytes;
        let tiles =
            num_elem.min(MAX_SCRATCH_BYTES / tile_bytes.max(1)).clamp(1, 2 * stream.info().multiprocessors);
        let scratch = (tile_bytes > 0).then(|| Allocation::zeroed(stream, tiles * tile_bytes)).transpose()?;
        let [clear] = stream.helpers([Helper::Clear], T::PRECISION)?;
        Ok(Self {
            function,
            clear,
            tables: kind.pack(spec, tables),
            scratch: scratch.map(|room| (Mutex::new(room), tiles)),
        })
    }

    pub fn storage(&self) -> Storage {
        self.function.plan.storage.expect("an operator's plan has one")
    }

    /// # Safety
    /// The output has `len` values, and is valid until the stream has run the kernel.
    pub unsafe fn clear(&self, stream: &Stream, output: Address, len: usize) -> Result<()> {
        // SAFETY: these are the parameters of `operator/clear.cu`.
        unsafe { self.clear.launch_for(stream, len, arguments![len, output]) }
    }

    /// `params` has a spare value after the physics' own.
    ///
    /// # Safety
    /// The arrays are those of `num_elem` elements, and valid until the stream has run the kernel. The offsets have
    /// been checked.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        params: &[T],
        arrays: Arrays,
        num_elem: usize,
    ) -> Result<()> {
        // SAFETY: these are the parameters of `operator/apply.cu`.
        let launch = |arrays: Arrays, count| unsafe {
            self.function.launch_tiles(stream, count, arguments![self.tables[..], params[..], arrays])
        };
        let Some((room, tiles)) = &self.scratch else { return launch(arrays, num_elem) };
        let room = room.lock().unwrap_or_else(PoisonError::into_inner);
        (0..num_elem).step_by(*tiles).try_for_each(|first_elem| {
            launch(
                Arrays { scratch: room.address(), first_elem, ..arrays },
                (num_elem - first_elem).min(*tiles),
            )
        })
    }
}
