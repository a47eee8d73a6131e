//! A kernel that is loaded on a GPU.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::{result, sys};

use super::context::Context;
use super::driver::During;
use super::memory::Address;
use super::stream::Stream;
use crate::codegen::{Grid, Kernel, Launch};
use crate::error::{Error, Result, require};

const MAX_BLOCKS: usize = i32::MAX as usize;
const MAX_PARAMETERS: usize = 8;

pub(super) struct Function {
    context: Arc<Context>,
    module: sys::CUmodule,
    raw: sys::CUfunction,
    launch: Launch,
    /// Whether it may start while the stream's previous kernel drains. Every template then waits for it.
    overlaps: bool,
}

// SAFETY: the driver lets any thread use a module and its functions.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Function {
    /// `image` is what NVRTC made of `kernel`.
    pub fn load(context: &Arc<Context>, kernel: &Kernel, image: &[u8], overlaps: bool) -> Result<Self> {
        let name = CString::new(kernel.name()).map_err(|error| Error::Template(error.to_string()))?;
        let launch = kernel.launch;
        // SAFETY: the driver takes the image's length from the image, which is fresh or matched its checksum.
        // The module and the function are live when they are used.
        context.enter(|| unsafe {
            let module = result::module::load_data(image.as_ptr().cast()).during("load a kernel")?;
            let mut function =
                Self { context: Arc::clone(context), module, raw: null_mut(), launch, overlaps };
            function.raw =
                result::module::get_function(module, name).during("find a kernel in its module")?;
            let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            result::function::set_function_attribute(function.raw, attribute, launch.shared_bytes as i32)
                .during("give a kernel its shared memory")?;
            Ok(function)
        })
    }

    /// Queues the kernel for `num_elem` elements.
    ///
    /// # Safety
    /// `tables` and `arrays` are the kernel's first parameters; `kernel.cu` declares the rest. The arrays are
    /// large enough, and valid until the stream has run the kernel.
    #[inline]
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        num_elem: usize,
        tables: *const c_void,
        arrays: &[Address],
    ) -> Result<()> {
        let Grid { blocks, tile_len } = self.launch.grid(num_elem, stream.info().multiprocessors);
        if blocks == 0 {
            return Ok(());
        }
        require!(blocks <= MAX_BLOCKS, "{num_elem} elements need {blocks} blocks; the limit is {MAX_BLOCKS}");
        let (num_elem, tile_len) = (num_elem as i64, tile_len as i32);
        let mut arguments = [tables; MAX_PARAMETERS];
        let rest = arrays.iter().map(argument).chain([argument(&num_elem), argument(&tile_len)]);
        arguments[1..].iter_mut().zip(rest).for_each(|(slot, value)| *slot = value);

        // SAFETY: the attribute is plain data, for which zero means "ignore".
        let mut overlap: sys::CUlaunchAttribute = unsafe { std::mem::zeroed() };
        overlap.id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
        overlap.value.programmaticStreamSerializationAllowed = 1;
        let config = sys::CUlaunchConfig {
            gridDimX: blocks as u32,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: self.launch.threads as u32,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: self.launch.shared_bytes as u32,
            hStream: stream.raw(),
            attrs: &mut overlap,
            numAttrs: self.overlaps.into(),
        };
        self.context.enter(|| {
            // SAFETY: the caller vouches for the arguments, which the driver only copies.
            let status = unsafe {
                sys::cuLaunchKernelEx(&config, self.raw, arguments.as_mut_ptr().cast(), null_mut())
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

fn argument<T>(value: &T) -> *const c_void {
    std::ptr::from_ref(value).cast()
}
