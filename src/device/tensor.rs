//! The tensor family's kernels on whichever device, and the lengths that their arrays must have.

use once_cell::sync::OnceCell;

use super::arrays::{Arrays, Located};
use super::basis::{BasisKernel, whole_elems};
use super::{Device, ViewMut};
use crate::error::{Result, require};
use crate::spec::{Direction, Eval, KernelSpec, Scalar, TensorSpec, TensorTables, WeightsSpec};
use crate::{cpu, cuda};

pub(crate) struct TensorKernel<T> {
    spec: TensorSpec,
    cpu: OnceCell<cpu::TensorKernel<T>>,
    cuda: OnceCell<cuda::TensorKernel<T>>,
}

impl<T: Scalar> TensorKernel<T> {
    pub fn new(spec: TensorSpec) -> Self {
        Self { spec, cpu: OnceCell::new(), cuda: OnceCell::new() }
    }

    fn describe(&self, num_elem: usize) -> String {
        let shape = self.spec.shape;
        let (work, size, unit) = match (self.spec.direction, self.spec.eval) {
            (Direction::Forward, Eval::Interp) => ("an interpolation", shape.num_points(), "points"),
            (Direction::Forward, Eval::Grad) => ("a gradient", shape.num_points(), "points"),
            (Direction::Transpose, _) => ("a transpose", shape.num_nodes(), "nodes"),
        };
        let comps =
            if shape.num_comp > 1 { format!(" with {} components", shape.num_comp) } else { String::new() };
        format!("{work} of {num_elem} elements at {size} {unit}{comps}")
    }

    fn on_cpu(&self, cpu: cpu::Cpu, tables: &TensorTables) -> &cpu::TensorKernel<T> {
        self.cpu.get_or_init(|| cpu::TensorKernel::new(cpu, &self.spec, tables))
    }

    fn on_gpu(&self, stream: &cuda::Stream, tables: &TensorTables) -> Result<&cuda::TensorKernel<T>> {
        self.cuda.get_or_try_init(|| cuda::TensorKernel::new(stream, &self.spec, tables))
    }
}

impl<T: Scalar> BasisKernel<T> for TensorKernel<T> {
    type Tables = TensorTables;

    fn spec(&self) -> KernelSpec {
        KernelSpec::Tensor(self.spec)
    }

    fn values_per_elem(&self) -> (usize, usize) {
        self.spec.values_per_elem()
    }

    fn prepare(&self, device: &Device, tables: &TensorTables) -> Result<()> {
        match device.cuda_stream() {
            None => _ = self.on_cpu(device.host(), tables),
            Some(stream) => _ = self.on_gpu(stream, tables)?,
        }
        Ok(())
    }

    fn apply(&self, tables: &TensorTables, arrays: Arrays<'_, T>) -> Result<()> {
        let (num_elem, needed) = self.elems_and_output_len(arrays.input_len)?;
        let given = arrays.output_len;
        require!(given == needed, "output has {given} values; {} needs {needed}", self.describe(num_elem));
        match arrays.located {
            Located::Host { cpu, input, output } => {
                self.on_cpu(cpu, tables).apply(cpu.threads, input, output, num_elem)
            }
            // SAFETY: the arrays are apart, valid on this stream, and have just been counted.
            Located::Gpu { stream, input, output } => unsafe {
                self.on_gpu(stream, tables)?.launch(stream, input, output, num_elem)?;
            },
        }
        Ok(())
    }
}

/// The 1D weights, and the kernel that multiplies them out. It is built at its first use.
pub(crate) struct WeightsKernel<T> {
    spec: WeightsSpec,
    weights: Vec<T>,
    cpu: OnceCell<cpu::WeightsKernel<T>>,
    cuda: OnceCell<cuda::WeightsKernel<T>>,
}

impl<T: Scalar> WeightsKernel<T> {
    pub fn new(spec: WeightsSpec, weights: &[f64]) -> Self {
        let weights = weights.iter().copied().map(T::from_f64).collect();
        Self { spec, weights, cpu: OnceCell::new(), cuda: OnceCell::new() }
    }

    pub fn prepare(&self, device: &Device) -> Result<()> {
        device.record(|| KernelSpec::Weights(self.spec))?;
        match device.cuda_stream() {
            None => _ = self.on_cpu(),
            Some(stream) => _ = self.on_gpu(stream)?,
        }
        Ok(())
    }

    pub fn apply(&self, device: &Device, output: ViewMut<'_, T>) -> Result<()> {
        device.record(|| KernelSpec::Weights(self.spec))?;
        let arrays = Arrays::without_input(device, output)?;
        let num_elem = whole_elems("output", arrays.output_len, self.spec.num_points())?;
        match arrays.located {
            Located::Host { cpu, output, .. } => self.on_cpu().apply(cpu.threads, output),
            Located::Gpu { stream, output, .. } => {
                // SAFETY: the array is valid on this stream, and has just been counted.
                unsafe { self.on_gpu(stream)?.launch(stream, output, num_elem) }?
            }
        }
        Ok(())
    }

    fn on_cpu(&self) -> &cpu::WeightsKernel<T> {
        self.cpu.get_or_init(|| cpu::WeightsKernel::new(&self.spec, &self.weights))
    }

    fn on_gpu(&self, stream: &cuda::Stream) -> Result<&cuda::WeightsKernel<T>> {
        self.cuda.get_or_try_init(|| cuda::WeightsKernel::new(stream, &self.spec, &self.weights))
    }
}
