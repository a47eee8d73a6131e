//! The dense family's kernels on whichever device, and the lengths that their arrays must have.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::arrays::{Arrays, Located};
use super::basis::{BasisKernel, whole_elems};
use super::{Device, ViewMut};
use crate::error::{Result, require};
use crate::math::Matrix;
use crate::spec::{DenseSpec, KernelSpec, Scalar};
use crate::{cpu, cuda};

pub(crate) struct DenseKernel<T> {
    spec: DenseSpec,
    cpu: OnceCell<cpu::DenseKernel<T>>,
    cuda: OnceCell<cuda::DenseKernel>,
}

impl<T: Scalar> DenseKernel<T> {
    pub fn new(spec: DenseSpec) -> Self {
        Self { spec, cpu: OnceCell::new(), cuda: OnceCell::new() }
    }

    fn on_cpu(&self, cpu: cpu::Cpu, table: &Arc<Matrix>) -> &cpu::DenseKernel<T> {
        self.cpu.get_or_init(|| cpu::DenseKernel::new(cpu, &self.spec, table))
    }

    fn on_gpu(&self, stream: &cuda::Stream, table: &Arc<Matrix>) -> Result<&cuda::DenseKernel> {
        self.cuda.get_or_try_init(|| cuda::DenseKernel::for_all(stream, &self.spec, table))
    }
}

impl<T: Scalar> BasisKernel<T> for DenseKernel<T> {
    type Tables = Arc<Matrix>;

    fn spec(&self) -> KernelSpec {
        KernelSpec::Dense(self.spec)
    }

    fn values_per_elem(&self) -> (usize, usize) {
        self.spec.values_per_elem()
    }

    fn prepare(&self, device: &Device, table: &Arc<Matrix>) -> Result<()> {
        match device.cuda_stream() {
            None => _ = self.on_cpu(device.host(), table),
            Some(stream) => _ = self.on_gpu(stream, table)?,
        }
        Ok(())
    }

    fn apply(&self, table: &Arc<Matrix>, arrays: Arrays<'_, T>) -> Result<()> {
        let (num_elem, needed) = self.elems_and_output_len(arrays.input_len)?;
        let (given, each) = (arrays.output_len, self.values_per_elem().1);
        require!(
            given == needed,
            "output has {given} values; {num_elem} elements with {each} each need {needed}"
        );
        match arrays.located {
            Located::Host { cpu, input, output } => {
                self.on_cpu(cpu, table).apply(cpu.threads, input, output, num_elem)
            }
            Located::Gpu { stream, input, output } => {
                let merged_comps = self.spec.num_comp / self.spec.canonical().num_comp;
                // SAFETY: the arrays are apart, valid on this stream, and have just been counted.
                unsafe { self.on_gpu(stream, table)?.launch(stream, input, output, merged_comps * num_elem) }?
            }
        }
        Ok(())
    }
}

/// One element's weights, and the kernel that repeats them. It is built at its first use.
pub(crate) struct DenseWeightsKernel<T> {
    weights: Vec<T>,
    /// The same as one row, by which the GPU knows them.
    matrix: Arc<Matrix>,
    cuda: OnceCell<cuda::DenseWeightsKernel>,
}

impl<T: Scalar> DenseWeightsKernel<T> {
    pub fn new(weights: &[f64]) -> Self {
        Self {
            weights: weights.iter().copied().map(T::from_f64).collect(),
            matrix: Arc::new(Matrix::from_fn(1, weights.len(), |_, point| weights[point])),
            cuda: OnceCell::new(),
        }
    }

    pub fn prepare(&self, device: &Device) -> Result<()> {
        device.record(|| KernelSpec::DenseWeights(T::PRECISION))?;
        device.cuda_stream().map_or(Ok(()), |stream| self.on_gpu(stream).map(drop))
    }

    /// An element has `stride` places, at least one for each weight.
    pub fn apply(&self, device: &Device, stride: usize, output: ViewMut<'_, T>) -> Result<()> {
        device.record(|| KernelSpec::DenseWeights(T::PRECISION))?;
        let arrays = Arrays::without_input(device, output)?;
        whole_elems("output", arrays.output_len, stride)?;
        match arrays.located {
            Located::Host { cpu, output, .. } => {
                cpu::vectors::repeat(cpu.threads, &self.weights, stride, output)
            }
            Located::Gpu { stream, output, .. } => {
                // SAFETY: the array is valid on this stream, and has this length.
                unsafe { self.on_gpu(stream)?.launch(stream, output, arrays.output_len, stride) }?
            }
        }
        Ok(())
    }

    fn on_gpu(&self, stream: &cuda::Stream) -> Result<&cuda::DenseWeightsKernel> {
        self.cuda.get_or_try_init(|| cuda::DenseWeightsKernel::new::<T>(stream, &self.matrix))
    }
}
