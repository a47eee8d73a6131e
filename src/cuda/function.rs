//! A kernel that is loaded on a GPU.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::{result, sys};

use super::context::Context;
use super::driver::During;
use super::stream::Stream;
use crate::codegen::{ColumnTiles, Grid, Kernel, Launch, ShareGrid, Shares, Work};
use crate::error::{Error, Result, require};

const MAX_BLOCKS: usize = i32::MAX as usize;
/// They are gathered on the stack, since a launch allocates nothing.
const MAX_TILED_ARGUMENTS: usize = 6;

/// The address of a value that a kernel takes as a parameter.
pub(super) type Argument = *const c_void;

/// The arguments of a launch. Each value must have exactly its parameter's layout.
macro_rules! arguments {
    ($($value:expr),+ $(,)?) => {
        &[$(std::ptr::from_ref(&$value).cast::<std::ffi::c_void>()),+]
    };
}
pub(super) use arguments;

pub(super) struct Function {
    context: Arc<Context>,
    module: sys::CUmodule,
    raw: sys::CUfunction,
    pub plan: Launch,
    /// How many of its blocks a multiprocessor holds, if the plan needs to know.
    resident_blocks: usize,
    /// Whether it may start while the stream's previous kernel drains. Every template then waits for it.
    overlaps: bool,
    pub was_launched: AtomicBool,
}

// SAFETY: the driver lets any thread use a module and its functions.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Function {
    /// `image` is what NVRTC made of `kernel`.
    pub fn load(context: &Arc<Context>, kernel: &Kernel, image: &[u8], overlaps: bool) -> Result<Self> {
        let name = CString::new(kernel.name()).map_err(|error| Error::Template(error.to_string()))?;
        let plan = kernel.launch;
        // SAFETY: the driver takes the image's length from the image, which is fresh or matched its checksum.
        // The module and the function are live when they are used.
        context.enter(|| unsafe {
            let module = result::module::load_data(image.as_ptr().cast()).during("load a kernel")?;
            let mut function = Self {
                context: Arc::clone(context),
                module,
                raw: null_mut(),
                plan,
                resident_blocks: 0,
                overlaps,
                was_launched: AtomicBool::new(false),
            };
            function.raw =
                result::module::get_function(module, name).during("find a kernel in its module")?;
            let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            result::function::set_function_attribute(function.raw, attribute, plan.shared_bytes as i32)
                .during("give a kernel its shared memory")?;
            if let Work::Shares(_) = plan.work {
                let blocks = result::occupancy::max_active_block_per_multiprocessor(
                    function.raw,
                    plan.threads as i32,
                    plan.shared_bytes,
                );
                function.resident_blocks = blocks.during("tell how many blocks fit")? as usize;
            }
            Ok(function)
        })
    }

    /// Queues a kernel whose blocks take a tile each. It adds the two counts that end the parameters in
    /// `common/kernel.cu`.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), with the arguments before those counts.
    #[inline]
    pub unsafe fn launch_tiles(&self, stream: &Stream, num_elem: usize, leading: &[Argument]) -> Result<()> {
        let Work::Tiles(tiles) = &self.plan.work else { unreachable!("the plan has no tiles") };
        let Grid { blocks, tile_len } = tiles.grid(num_elem, stream.info().multiprocessors);
        let (tile_len, mut all) = (tile_len as i32, [null(); MAX_TILED_ARGUMENTS]);
        all[..leading.len()].copy_from_slice(leading);
        all[leading.len()..][..2].copy_from_slice(arguments![num_elem, tile_len]);
        // SAFETY: the caller vouches for the other arguments, and the driver reads only those that the kernel has.
        unsafe { self.launch(stream, blocks, &all) }
    }

    /// Of a kernel whose blocks divide the work among themselves.
    pub fn shares(&self) -> &Shares {
        let Work::Shares(shares) = &self.plan.work else { unreachable!("the plan has no shares") };
        shares
    }

    /// Of a kernel that remaps whole columns.
    pub fn columns(&self) -> &ColumnTiles {
        let Work::Columns(columns) = &self.plan.work else { unreachable!("the plan has no columns") };
        columns
    }

    /// The blocks that it takes for so much work.
    pub fn grid_for(&self, stream: &Stream, work: usize) -> ShareGrid {
        self.shares().grid(work, self.resident_blocks * stream.info().multiprocessors)
    }

    /// Queues a kernel whose blocks divide the work among themselves.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    #[inline]
    pub unsafe fn launch_for(&self, stream: &Stream, work: usize, arguments: &[Argument]) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.launch(stream, self.grid_for(stream, work).blocks, arguments) }
    }

    /// Queues the kernel, unless there are no blocks.
    ///
    /// # Safety
    /// The arguments are those of its template. The arrays among them are large enough, and valid until the
    /// stream has run the kernel.
    #[inline]
    pub unsafe fn launch(&self, stream: &Stream, blocks: usize, arguments: &[Argument]) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe { self.launch_with_shared(stream, blocks, self.plan.shared_bytes, arguments) }
    }

    /// For a kernel whose shared memory follows the call, up to the plan's.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch), and the kernel needs no more than `shared_bytes`.
    #[inline]
    pub unsafe fn launch_with_shared(
        &self,
        stream: &Stream,
        blocks: usize,
        shared_bytes: usize,
        arguments: &[Argument],
    ) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        require!(blocks <= MAX_BLOCKS, "the arrays need {blocks} blocks; the limit is {MAX_BLOCKS}");
        self.was_launched.store(true, Ordering::Relaxed);
        // SAFETY: the attribute is plain data, for which zero means "ignore".
        let mut overlap: sys::CUlaunchAttribute = unsafe { std::mem::zeroed() };
        overlap.id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        overlap.value.programmaticStreamSerializationAllowed = 1;
        let config = sys::CUlaunchConfig {
            gridDimX: blocks as u32,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: self.plan.threads as u32,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: shared_bytes as u32,
            hStream: stream.raw(),
            attrs: &mut overlap,
            numAttrs: self.overlaps.into(),
        };
        self.context.enter(|| {
            // SAFETY: the caller vouches for the arguments, which the driver only copies.
            let status = unsafe {
                sys::cuLaunchKernelEx(&config, self.raw, arguments.as_ptr().cast_mut().cast(), null_mut())
            };
            status.result().during("launch a kernel")
        })
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        // SAFETY: the GPU's cache holds a function until the GPU has finished all its work.
        let _ =
            self.context.enter(|| unsafe { result::module::unload(self.module) }.during("unload a kernel"));
    }
}
