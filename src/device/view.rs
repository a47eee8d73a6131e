//! Borrowed arrays on any device.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use super::Device;
use crate::cuda::Address;
use crate::error::{Result, require};
use crate::spec::Value;

/// Where memory is. GPU memory belongs to a stream, which orders all access to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Host,
    Gpu { ordinal: usize, stream: usize },
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => write!(f, "the CPU"),
            Self::Gpu { ordinal, stream } => write!(f, "GPU {ordinal} (stream {stream:#x})"),
        }
    }
}

/// An array that a call reads: a [`Buffer`](crate::Buffer), a range of one, a slice, or the caller's memory.
#[derive(Debug, Clone, Copy)]
pub struct View<'a, T> {
    pointer: *const T,
    len: usize,
    pub(super) place: Place,
    borrow: PhantomData<&'a [T]>,
}

/// An array that a call writes; see [`View`].
#[derive(Debug)]
pub struct ViewMut<'a, T> {
    pub(super) view: View<'a, T>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: a view is a borrowed slice of plain numbers.
unsafe impl<T: Value> Send for View<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Value> Sync for View<'_, T> {}

impl<'a, T: Value> View<'a, T> {
    pub(super) fn new(place: Place, pointer: *const T, len: usize) -> Self {
        Self { pointer, len, place, borrow: PhantomData }
    }

    pub(super) fn empty(device: &Device) -> Self {
        Self::new(device.place(), std::ptr::dangling(), 0)
    }

    pub(super) fn at(device: &Device, address: Address, len: usize) -> Self {
        Self::new(device.place(), std::ptr::with_exposed_provenance(address as usize), len)
    }

    /// The caller's own memory: a device pointer for a GPU, a host pointer for the CPU.
    ///
    /// # Safety
    /// `pointer` must address `len` initialized values on `device`. They must stay allocated, and unchanged by
    /// work that is not ordered with the device's stream, until that stream has run every call that got the view.
    pub unsafe fn from_raw(device: &Device, pointer: *const T, len: usize) -> Result<Self> {
        if len == 0 {
            return Ok(Self::empty(device));
        }
        require!(!pointer.is_null(), "the pointer to {len} values is null");
        require!(
            pointer.is_aligned(),
            "the pointer {pointer:p} is not aligned for {}",
            std::any::type_name::<T>()
        );
        require!(len <= isize::MAX as usize / size_of::<T>(), "{len} values do not fit the address space");
        Ok(Self::new(device.place(), pointer, len))
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The address of the first value; on a GPU, a device pointer.
    pub fn as_ptr(&self) -> *const T {
        self.pointer
    }

    /// A part of the array.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        require!(
            start <= end && end <= self.len,
            "the range {start}..{end} is not within {} values",
            self.len
        );
        Ok(Self::new(self.place, self.pointer.wrapping_add(start), end - start))
    }

    pub(super) fn address(&self) -> Address {
        self.pointer.expose_provenance() as Address
    }

    /// # Safety
    /// The view is on the host, and overlaps no view that is being written.
    pub(super) unsafe fn as_slice(&self) -> &'a [T] {
        // SAFETY: every constructor makes sure of the rest.
        unsafe { std::slice::from_raw_parts(self.pointer, self.len) }
    }

    /// For an input that has been checked to be on the CPU device, and apart from the call's output.
    pub(super) fn on_host(&self) -> &'a [T] {
        assert_eq!(self.place, Place::Host);
        // SAFETY: it is on the host, and the call does not write it.
        unsafe { self.as_slice() }
    }

    pub(super) fn check_on(&self, role: &str, device: &Device) -> Result<()> {
        require!(
            self.place == device.place(),
            "{role} is on {}, but the call runs on {}",
            self.place,
            device.place()
        );
        Ok(())
    }

    fn bytes(&self) -> Range<usize> {
        self.pointer.addr()..self.pointer.wrapping_add(self.len).addr()
    }
}

impl<'a, T: Value> ViewMut<'a, T> {
    pub(super) fn new(view: View<'a, T>) -> Self {
        Self { view, borrow: PhantomData }
    }

    /// The caller's own memory: a device pointer for a GPU, a host pointer for the CPU.
    ///
    /// # Safety
    /// As for [`View::from_raw`], and work that is not ordered with the stream must not read it either.
    pub unsafe fn from_raw(device: &Device, pointer: *mut T, len: usize) -> Result<Self> {
        // SAFETY: the caller promises more than this needs.
        unsafe { View::from_raw(device, pointer, len) }.map(Self::new)
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.view.len
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.view.is_empty()
    }

    /// The address of the first value; on a GPU, a device pointer.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.view.pointer.cast_mut()
    }

    /// A part of the array.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.view.slice(range).map(Self::new)
    }

    /// The values before `mid`, and the rest.
    pub fn split_at(self, mid: usize) -> Result<(Self, Self)> {
        Ok((Self::new(self.view.slice(..mid)?), Self::new(self.view.slice(mid..)?)))
    }

    /// For memory of an object whose user orders the streams.
    pub(super) fn lent_to(self, device: &Device) -> Self {
        Self::new(View { place: device.place(), ..self.view })
    }

    /// # Safety
    /// The view is on the host, and overlaps no other view in use.
    pub(super) unsafe fn into_slice(mut self) -> &'a mut [T] {
        // SAFETY: every constructor makes sure of the rest.
        unsafe { std::slice::from_raw_parts_mut(self.as_mut_ptr(), self.len()) }
    }

    pub(super) fn check_apart_from(&self, input: &View<'_, T>) -> Result<()> {
        let (read, written) = (input.bytes(), self.view.bytes());
        let shared = read.start.max(written.start)..read.end.min(written.end);
        require!(shared.is_empty(), "input and output overlap in {} values", shared.len() / size_of::<T>());
        Ok(())
    }
}

impl<'a, T: Value> From<&'a [T]> for View<'a, T> {
    fn from(values: &'a [T]) -> Self {
        Self::new(Place::Host, values.as_ptr(), values.len())
    }
}

impl<'a, T: Value> From<&'a mut [T]> for ViewMut<'a, T> {
    fn from(values: &'a mut [T]) -> Self {
        Self::new(View::new(Place::Host, values.as_mut_ptr(), values.len()))
    }
}

impl<'a, T: Value> From<&'a Vec<T>> for View<'a, T> {
    fn from(values: &'a Vec<T>) -> Self {
        values.as_slice().into()
    }
}

impl<'a, T: Value> From<&'a mut Vec<T>> for ViewMut<'a, T> {
    fn from(values: &'a mut Vec<T>) -> Self {
        values.as_mut_slice().into()
    }
}

impl<'a, T: Value, const N: usize> From<&'a [T; N]> for View<'a, T> {
    fn from(values: &'a [T; N]) -> Self {
        values.as_slice().into()
    }
}

impl<'a, T: Value, const N: usize> From<&'a mut [T; N]> for ViewMut<'a, T> {
    fn from(values: &'a mut [T; N]) -> Self {
        values.as_mut_slice().into()
    }
}

impl<'a, T: Value> From<&'a ViewMut<'_, T>> for View<'a, T> {
    fn from(values: &'a ViewMut<'_, T>) -> Self {
        values.view
    }
}

impl<'a, T: Value> From<&'a mut ViewMut<'_, T>> for ViewMut<'a, T> {
    fn from(values: &'a mut ViewMut<'_, T>) -> Self {
        Self::new(values.view)
    }
}
