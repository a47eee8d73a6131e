//! The arrays of one call, once they are known to be safe to hand to a kernel.

use super::{Device, View, ViewMut};
use crate::cpu::Cpu;
use crate::cuda::{Address, Stream};
use crate::error::Result;
use crate::spec::Scalar;

/// An input and an output that are apart, and on the device that runs the call.
pub(crate) struct Arrays<'a, T> {
    pub(super) located: Located<'a, T>,
    pub input_len: usize,
    pub output_len: usize,
}

pub(super) enum Located<'a, T> {
    Host {
        cpu: Cpu,
        input: &'a [T],
        output: &'a mut [T],
    },
    /// The memory stays valid until `stream` has run what is queued on it now.
    Gpu {
        stream: &'a Stream,
        input: Address,
        output: Address,
    },
}

impl<'a, T: Scalar> Arrays<'a, T> {
    pub fn new(device: &'a Device, input: View<'a, T>, output: ViewMut<'a, T>) -> Result<Self> {
        input.check_on("input", device)?;
        output.view.check_on("output", device)?;
        output.check_apart_from(&input)?;
        let (input_len, output_len) = (input.len(), output.len());
        let located = match device.cuda_stream() {
            // SAFETY: both are on the host, and apart.
            None => unsafe {
                Located::Host { cpu: device.host(), input: input.as_slice(), output: output.into_slice() }
            },
            Some(stream) => Located::Gpu { stream, input: input.address(), output: output.view.address() },
        };
        Ok(Self { located, input_len, output_len })
    }

    pub fn without_input(device: &'a Device, output: ViewMut<'a, T>) -> Result<Self> {
        Self::new(device, View::empty(device), output)
    }

    /// The inverse of [`new`](Self::new), for the same device.
    pub fn into_views(self, device: &Device) -> (View<'a, T>, ViewMut<'a, T>) {
        match self.located {
            Located::Host { input, output, .. } => (input.into(), output.into()),
            Located::Gpu { input, output, .. } => (
                View::at(device, input, self.input_len),
                ViewMut::new(View::at(device, output, self.output_len)),
            ),
        }
    }
}
