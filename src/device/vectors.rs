//! The vector operations of a solver, on whichever device.

use std::fmt;
use std::marker::PhantomData;

use super::arrays::{Arrays, Located};
use super::{Device, View, ViewMut};
use crate::cpu;
use crate::cuda::VectorKernels;
use crate::error::{Result, require};
use crate::spec::{KernelSpec, Scalar};

/// What a Krylov solver or a smoother needs besides an [`Operator`](crate::Operator), so that its vectors can stay on
/// the device.
pub struct Vectors<T> {
    device: Device,
    kernels: Option<VectorKernels>,
    scalar: PhantomData<T>,
}

impl<T: Scalar> Vectors<T> {
    /// It builds its kernels now.
    pub fn new(device: &Device) -> Result<Self> {
        device.record(|| KernelSpec::Vectors(T::PRECISION))?;
        let kernels =
            device.cuda_stream().map(|stream| VectorKernels::new(stream, T::PRECISION)).transpose()?;
        Ok(Self { device: device.clone(), kernels, scalar: PhantomData })
    }

    /// y = a x + b y. If b is 0, y is not read.
    pub fn axpby<'a>(
        &self,
        a: T,
        x: impl Into<View<'a, T>>,
        b: T,
        y: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        self.combine([a, b], x.into(), None, y.into())
    }

    /// y = x / divisors, entry by entry.
    pub fn divide<'a>(
        &self,
        x: impl Into<View<'a, T>>,
        divisors: impl Into<View<'a, T>>,
        y: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        self.combine([1.0, 0.0].map(T::from_f64), x.into(), Some(divisors.into()), y.into())
    }

    /// x · y, summed in `f64`. It waits for the device.
    pub fn dot<'a>(&mut self, x: impl Into<View<'a, T>>, y: impl Into<View<'a, T>>) -> Result<f64> {
        let (x, y) = (x.into(), y.into());
        self.check("x", x, x.len()).and(self.check("y", y, x.len()))?;
        match self.kernels.as_mut().zip(self.device.cuda_stream()) {
            None => Ok(cpu::vectors::dot(self.device.threads(), x.on_host(), y.on_host())),
            // SAFETY: the arrays are valid on this stream, and have just been counted.
            Some((kernels, stream)) => unsafe { kernels.dot(stream, x.len(), [x.address(), y.address()]) },
        }
    }

    fn combine(
        &self,
        [a, b]: [T; 2],
        x: View<'_, T>,
        divisors: Option<View<'_, T>>,
        y: ViewMut<'_, T>,
    ) -> Result<()> {
        self.check("x", x, x.len()).and(self.check("y", y.view, x.len()))?;
        if let Some(divisors) = divisors {
            self.check("the divisors", divisors, x.len()).and(y.check_apart_from(&divisors))?;
        }
        match (Arrays::new(&self.device, x, y)?.located, &self.kernels) {
            (Located::Host { cpu, input, output }, _) => {
                cpu::vectors::combine(
                    cpu.threads,
                    [a, b],
                    input,
                    divisors.map(|view| view.on_host()),
                    output,
                );
                Ok(())
            }
            // SAFETY: the output is apart from the others, and all are valid on this stream and have just been counted.
            (Located::Gpu { stream, input, output }, Some(kernels)) => unsafe {
                kernels.combine(
                    stream,
                    x.len(),
                    [a, b],
                    [input, divisors.map_or(0, |view| view.address()), output],
                )
            },
            (Located::Gpu { .. }, None) => unreachable!("a GPU has kernels"),
        }
    }

    fn check(&self, role: &str, view: View<'_, T>, len: usize) -> Result<()> {
        require!(view.len() == len, "there are {} values in {role}, and {len} in x", view.len());
        view.check_on(role, &self.device)
    }
}

impl<T: Scalar> fmt::Debug for Vectors<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Vectors({}, {:?})", T::PRECISION, self.device)
    }
}
