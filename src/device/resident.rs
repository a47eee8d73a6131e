//! Arrays that set an object up. They may be on the host, and the kernels that read them may find faults.

use super::view::Place;
use super::{Buffer, Device, View};
use crate::cuda::{Address, Stream};
use crate::error::Result;
use crate::spec::{Faults, Value};

/// An array on the device that runs the call. One from the host has been uploaded.
pub(super) enum Resident<'a, V> {
    Given(View<'a, V>),
    Uploaded(Buffer<V>),
}

impl<'a, V: Value> Resident<'a, V> {
    pub fn new(role: &str, device: &Device, view: View<'a, V>) -> Result<Self> {
        if view.place == Place::Host && device.is_cuda() {
            return device.duplicate(role, view).map(Self::Uploaded);
        }
        view.check_on(role, device)?;
        Ok(Self::Given(view))
    }

    pub fn address(&self) -> Address {
        self.view().address()
    }

    /// For the CPU device.
    pub fn as_slice(&self) -> &[V] {
        self.view().on_host()
    }

    pub fn view(&self) -> View<'_, V> {
        match self {
            Self::Given(view) => *view,
            Self::Uploaded(buffer) => buffer.view(),
        }
    }
}

/// When a call's faults become an error.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reporting {
    Now,
    /// On a GPU, at the stream's next wait. The call itself does not wait.
    Later,
}

impl Reporting {
    /// A call that is given a host array waits anyway.
    pub(super) fn given<V: Value>(self, view: &View<'_, V>) -> Self {
        if view.place == Place::Host { Self::Now } else { self }
    }

    /// Gives `work` the word that its kernels report to.
    pub(super) fn on_gpu(self, stream: &Stream, work: impl FnOnce(Address) -> Result<()>) -> Result<Faults> {
        match self {
            Self::Now => stream.catch_fault(work).map(Faults),
            Self::Later => work(stream.fault_word()?).map(|()| Faults::default()),
        }
    }
}

impl Device {
    /// A copy on this device of an array that is here or on the host.
    pub(super) fn duplicate<V: Value>(&self, role: &str, view: View<'_, V>) -> Result<Buffer<V>> {
        if view.place != Place::Host {
            view.check_on(role, self)?;
        }
        let mut buffer = self.zeros(view.len())?;
        self.copy(view, &mut buffer)?;
        Ok(buffer)
    }
}
