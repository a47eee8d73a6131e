//! Arrays that a device owns, and copies between arrays.

use std::fmt;
use std::ops::RangeBounds;

use super::view::Place;
use super::{Device, View, ViewMut};
use crate::cpu::Aligned;
use crate::cuda::{Address, Allocation};
use crate::error::{Error, Result, require};
use crate::spec::Value;

/// An array in a device's memory. On a GPU it belongs to the device's stream, and dropping it waits for that.
pub struct Buffer<T> {
    device: Device,
    storage: Storage<T>,
}

enum Storage<T> {
    Host(Aligned<T>),
    Gpu { allocation: Allocation, len: usize },
}

impl Device {
    /// A new array of zeros.
    pub fn zeros<T: Value>(&self, len: usize) -> Result<Buffer<T>> {
        let storage = match self.cuda_stream() {
            None => Storage::Host(Aligned::zeros(len).ok_or_else(|| no_room::<T>(self, len))?),
            Some(stream) => {
                let bytes = len.checked_mul(size_of::<T>()).ok_or_else(|| no_room::<T>(self, len))?;
                Storage::Gpu { allocation: Allocation::zeroed(stream, bytes)?, len }
            }
        };
        Ok(Buffer { device: self.clone(), storage })
    }

    /// A new array with a copy of `values`.
    pub fn upload<T: Value>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.zeros(values.len())?;
        self.copy(values, &mut buffer)?;
        Ok(buffer)
    }

    /// A copy of an array on the host, once the work queued before it is done.
    pub fn download<'a, T: Value>(&self, array: impl Into<View<'a, T>>) -> Result<Vec<T>> {
        let array = array.into();
        let mut values = host_zeros(array.len())?;
        self.copy(array, &mut values)?;
        Ok(values)
    }

    /// Copies between two arrays, each on this device or the host. It waits if one is on the host.
    pub fn copy<'a, 'b, T: Value>(
        &self,
        input: impl Into<View<'a, T>>,
        output: impl Into<ViewMut<'b, T>>,
    ) -> Result<()> {
        let (input, output) = (input.into(), output.into());
        require!(
            input.len() == output.len(),
            "output has {} values; the input has {}",
            output.len(),
            input.len()
        );
        output.check_apart_from(&input)?;
        let mut on_host = 0;
        for (role, view) in [("input", &input), ("output", &output.view)] {
            match view.place {
                Place::Host => on_host += 1,
                Place::Gpu { .. } => view.check_on(role, self)?,
            }
        }
        match self.cuda_stream().filter(|_| on_host < 2) {
            // SAFETY: both are on the host, and apart.
            None => unsafe {
                crate::cpu::vectors::copy(self.threads(), input.as_slice(), output.into_slice())
            },
            Some(stream) => {
                // SAFETY: they are apart. GPU memory belongs to this stream, and host memory is waited for.
                unsafe { stream.copy(input.address(), output.view.address(), input.len() * size_of::<T>()) }?;
                if output.view.place == Place::Host {
                    self.synchronize()?;
                } else if on_host > 0 {
                    stream.synchronize()?;
                }
            }
        }
        Ok(())
    }
}

impl<T: Value> Buffer<T> {
    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.view().len()
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.view().is_empty()
    }

    /// A copy on the host, once the work queued before it is done.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.device.download(self)
    }

    /// The whole array, to read.
    pub fn view(&self) -> View<'_, T> {
        match &self.storage {
            Storage::Host(values) => (&**values).into(),
            Storage::Gpu { allocation, len } => View::at(&self.device, allocation.address(), *len),
        }
    }

    /// The whole array, to write.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        match &mut self.storage {
            Storage::Host(values) => (&mut **values).into(),
            Storage::Gpu { allocation, len } => {
                ViewMut::new(View::at(&self.device, allocation.address(), *len))
            }
        }
    }

    /// A part of the array, to read.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.view().slice(range)
    }

    /// A part of the array, to write.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.view_mut().slice(range)
    }

    pub(super) fn address(&self) -> Address {
        self.view().address()
    }

    /// For the CPU device.
    pub(super) fn on_host_mut(&mut self) -> &mut [T] {
        let Storage::Host(values) = &mut self.storage else { unreachable!("it is on the CPU") };
        values
    }
}

impl<T: Value> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} {} on {})", self.len(), std::any::type_name::<T>(), self.device.place())
    }
}

impl<'a, T: Value> From<&'a Buffer<T>> for View<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.view()
    }
}

impl<'a, T: Value> From<&'a mut Buffer<T>> for ViewMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.view_mut()
    }
}

fn host_zeros<T: Value>(len: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| no_room::<T>(&Device::cpu(), len))
}

fn no_room<T>(device: &Device, len: usize) -> Error {
    Error::OutOfMemory { device: device.name().to_owned(), bytes: len as u128 * size_of::<T>() as u128 }
}
