//! The driver's own clearing of an array, which is the least that writing a field for each source can cost.

use anyhow::Result;
use basisjit::{Buffer, Scalar};
use cudarc::driver::result;

use super::peers::make_current;
use super::report::Peer;
use crate::timing::seconds_per_call;

/// None on the CPU.
pub fn time<T: Scalar>(array: &mut Buffer<T>) -> Result<Option<Peer>> {
    let device = array.device().clone();
    let Some((gpu, stream)) = device.gpu().zip(device.stream()) else { return Ok(None) };
    let (address, bytes) =
        (array.view_mut().as_mut_ptr().expose_provenance() as u64, array.len() * size_of::<T>());
    make_current(gpu)?;
    let seconds = seconds_per_call(&device, || {
        // SAFETY: the array is borrowed until its stream has been waited for.
        Ok(unsafe { result::memset_d8_async(address, 0, bytes, stream.cast()) }?)
    })?;
    Ok(Some(Peer { name: "memset".to_owned(), seconds }))
}
