//! The tensor family's kernels on whichever device, and the lengths that their arrays must have.

use once_cell::sync::OnceCell;

use super::Device;
use super::arrays::{Arrays, Located};
use crate::error::{Result, require};
use crate::spec::{Direction, Eval, Scalar, TensorSpec, TensorTables, WeightsSpec, check_num_elem};
use crate::{cpu, cuda};

/// One spec with its tables. It is built at its first use, and serves one processor.
pub(crate) struct TensorKernel<T> {
    spec: TensorSpec,
    cpu: OnceCell<cpu::TensorKernel<T>>,
    cuda: OnceCell<cuda::TensorKernel<T>>,
}

impl<T: Scalar> TensorKernel<T> {
    pub fn new(spec: TensorSpec) -> Self {
        Self { spec, cpu: OnceCell::new(), cuda: OnceCell::new() }
    }

    pub fn prepare(&self, device: &Device, tables: &TensorTables) -> Result<()> {
        match device.cuda_stream() {
            None => _ = self.on_cpu(tables),
            Some(stream) => _ = self.on_gpu(stream, tables)?,
        }
        Ok(())
    }

    pub fn apply(&self, tables: &TensorTables, arrays: Arrays<'_, T>) -> Result<()> {
        let (num_elem, needed) = self.elems_and_output_len(arrays.input_len)?;
        let given = arrays.output_len;
        require!(given == needed, "output has {given} values; {} needs {needed}", self.describe(num_elem));
        match arrays.located {
            Located::Host { input, output } => self.on_cpu(tables).apply(input, output, num_elem),
            // SAFETY: the arrays are apart, valid on this stream, and have just been counted.
            Located::Gpu { stream, input, output } => unsafe {
                self.on_gpu(stream, tables)?.launch(stream, input, output, num_elem)?;
            },
        }
        Ok(())
    }

    pub fn output_len(&self, input_len: usize) -> Result<usize> {
        Ok(self.elems_and_output_len(input_len)?.1)
    }

    fn elems_and_output_len(&self, input_len: usize) -> Result<(usize, usize)> {
        let (in_input, in_output) = self.spec.values_per_elem();
        let num_elem = whole_elems("input", input_len, in_input)?;
        Ok((num_elem, num_elem * in_output))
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

    fn on_cpu(&self, tables: &TensorTables) -> &cpu::TensorKernel<T> {
        self.cpu.get_or_init(|| cpu::TensorKernel::new(&self.spec, tables))
    }

    fn on_gpu(&self, stream: &cuda::Stream, tables: &TensorTables) -> Result<&cuda::TensorKernel<T>> {
        self.cuda.get_or_try_init(|| cuda::TensorKernel::new(stream, &self.spec, tables))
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
        match device.cuda_stream() {
            None => _ = self.on_cpu(),
            Some(stream) => _ = self.on_gpu(stream)?,
        }
        Ok(())
    }

    pub fn apply(&self, arrays: Arrays<'_, T>) -> Result<()> {
        let num_elem = whole_elems("output", arrays.output_len, self.spec.num_points())?;
        match arrays.located {
            Located::Host { output, .. } => self.on_cpu().apply(output),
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

fn whole_elems(role: &str, len: usize, per_elem: usize) -> Result<usize> {
    require!(
        len.is_multiple_of(per_elem),
        "{role} has {len} values, which is not a multiple of the {per_elem} of one element"
    );
    check_num_elem(len / per_elem)?;
    Ok(len / per_elem)
}
