//! Devices, streams and memory.

use std::ffi::{c_char, c_int, c_void};

use basisjit_erased::{Buffer, Device, choose};

use crate::arguments::{answer, output, text};
use crate::array::{basisjit_array, value_type};
use crate::handle::{Opaque, create, object};
use crate::status::{basisjit_status, guard};

/// The CPU, or a GPU and a stream. Open one for each GPU and share it, since it holds the loaded kernels.
pub struct basisjit_device;

impl Opaque for basisjit_device {
    type Object = Device;
}

/// Memory that a device owns, for programs that have no CUDA allocator at hand.
pub struct basisjit_buffer;

impl Opaque for basisjit_buffer {
    type Object = Buffer;
}

/// What a device is.
#[repr(C)]
pub struct basisjit_device_info {
    /// The GPU's number, or -1 for the CPU.
    pub gpu: c_int,
    /// The `cudaStream_t` that its objects queue their work on.
    pub stream: *mut c_void,
    /// `CPU`, or the GPU's product name.
    pub name: [c_char; 128],
}

/// `name` is `cpu`, `cuda` or `cuda:N`. With null or "" it is what BASISJIT_DEVICE names, else the first GPU, else the CPU.
/// Elements, offsets, nodes and levels count from `first_index`, 0 or 1, in all objects that are made from the device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_device_open(
    name: *const c_char,
    first_index: c_int,
    result: *mut *mut basisjit_device,
) -> basisjit_status {
    create(result, || {
        let is_one_based = choose("first_index", first_index, &[(0, false), (1, true)])?;
        Device::open(
            || text(name).map_or_else(basisjit::Device::auto, |name| basisjit::Device::from_name(&name)),
            is_one_based,
        )
    })
}

/// The same GPU and kernels on the caller's `cudaStream_t` or `CUstream`, which must outlive all that is made from the result.
/// Null is the default stream, and the only one that the CPU takes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_device_with_stream(
    device: *const basisjit_device,
    stream: *mut c_void,
    result: *mut *mut basisjit_device,
) -> basisjit_status {
    create(result, || object("device", device)?.with_stream(stream))
}

/// Tells which device it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_device_describe(
    device: *const basisjit_device,
    result: *mut basisjit_device_info,
) -> basisjit_status {
    guard(|| {
        let (device, mut name) = (object("device", device)?.inner(), [0; 128]);
        name[..127].iter_mut().zip(device.name().bytes()).for_each(|(place, byte)| *place = byte as c_char);
        let gpu = device.gpu().map_or(-1, |gpu| gpu.ordinal as c_int);
        answer(result, basisjit_device_info { gpu, stream: device.stream().unwrap_or_default(), name })
    })
}

/// Waits for its stream. It also reports the first bad item that an update from GPU arrays has met since the last wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_device_synchronize(device: *const basisjit_device) -> basisjit_status {
    guard(|| object("device", device)?.inner().synchronize())
}

/// Makes `len` zeros of a `basisjit_type` on the device. `array` is valid until the buffer is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_buffer_new(
    device: *const basisjit_device,
    element_type: c_int,
    len: usize,
    array: *mut basisjit_array,
    result: *mut *mut basisjit_buffer,
) -> basisjit_status {
    create(result, || {
        let array = output("array", array)?;
        let buffer = object("device", device)?.zeros(value_type("element_type", element_type)?, len)?;
        array.write(basisjit_array::of(buffer.array()));
        Ok(buffer)
    })
}

/// Copies between two arrays of one type and length, each on the device or the host. It waits if one is on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_copy(
    device: *const basisjit_device,
    input: basisjit_array,
    output: basisjit_array,
) -> basisjit_status {
    guard(|| object("device", device)?.copy(input.get()?, output.get()?))
}
