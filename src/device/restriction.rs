//! A mesh's checked offsets on whichever device, and the kernels that follow them.

use once_cell::sync::OnceCell;

use super::arrays::{Arrays, Located};
use super::operator::Order;
use super::resident::{Reporting, Resident};
use super::{Buffer, Device, View};
use crate::error::{Result, require};
use crate::spec::{Direction, Integer, KernelSpec, Precision, RestrictionShape, Scalar, Update};
use crate::{cpu, cuda};

/// Its calls take any shape that differs from the first only in its components and layout.
pub(crate) struct Offsets {
    pub(super) values: Buffer<i32>,
    /// The first.
    shape: RestrictionShape,
    kernels: Option<cuda::RestrictionKernels>,
    /// A GPU's, as [`cpu::transpose_offsets`] gives them.
    transposed: OnceCell<[Buffer<i32>; 2]>,
    /// What the CPU has in their place.
    colours: OnceCell<cpu::Colours>,
    /// The first operator on them finds it, and it serves the others too, even once the mesh has moved.
    pub(super) order: OnceCell<Option<Order>>,
}

impl Offsets {
    pub fn new<I: Integer>(
        device: &Device,
        shape: &RestrictionShape,
        (given, base): (View<'_, I>, i32),
        precision: Precision,
    ) -> Result<Self> {
        device.record(|| KernelSpec::Restriction(precision))?;
        let (given, mut values) =
            (Resident::new("offsets", device, given)?, device.zeros(shape.num_offsets())?);
        let (kernels, faults) = match device.cuda_stream() {
            None => (None, cpu::check_offsets(shape, (given.as_slice(), base), values.on_host_mut())),
            Some(stream) => {
                let (kernels, given) = (
                    cuda::RestrictionKernels::new(stream, precision)?,
                    cuda::Indices::new::<I>(given.address(), base),
                );
                // SAFETY: both lists have been counted, and the kernel is waited for.
                let check =
                    |faults| unsafe { kernels.check(stream, shape, given, [values.address(), faults]) };
                let faults = Reporting::Now.on_gpu(stream, check)?;
                (Some(kernels), faults)
            }
        };
        faults.check(&format!("there are {} nodes, which count from {base}", shape.num_nodes))?;
        Ok(Self {
            values,
            shape: *shape,
            kernels,
            transposed: OnceCell::new(),
            colours: OnceCell::new(),
            order: OnceCell::new(),
        })
    }

    /// A transpose on a GPU needs the offsets transposed, which waits for their stream.
    pub fn prepare(&self, direction: Direction) -> Result<()> {
        match (direction, &self.kernels) {
            (Direction::Forward, _) => {}
            (Direction::Transpose, None) => _ = self.colours(),
            (Direction::Transpose, Some(_)) => _ = self.transposed()?,
        }
        Ok(())
    }

    /// For the CPU.
    pub(super) fn colours(&self) -> &cpu::Colours {
        self.colours.get_or_init(|| cpu::Colours::of_mesh(&self.shape, self.values.view().on_host()))
    }

    pub fn apply<T: Scalar>(
        &self,
        shape: &RestrictionShape,
        direction: Direction,
        update: Update,
        arrays: Arrays<'_, T>,
    ) -> Result<()> {
        let needed = shape.output_len(direction, arrays.input_len)?;
        require!(
            arrays.output_len == needed,
            "output has {} values; {} needs {needed}",
            arrays.output_len,
            shape.describe(direction).1
        );
        match (arrays.located, &self.kernels) {
            (Located::Host { cpu, input, output }, _) => {
                let mesh = (shape, self.values.view().on_host());
                match direction {
                    Direction::Forward => cpu::gather(cpu.threads, mesh, update, input, output),
                    Direction::Transpose => {
                        cpu::sum((cpu.threads, self.colours()), mesh, update, input, output)
                    }
                }
                Ok(())
            }
            // SAFETY: the arrays are apart, valid on this stream, and have just been counted.
            (Located::Gpu { stream, input, output }, Some(kernels)) => unsafe {
                if direction == Direction::Forward {
                    return kernels.gather(stream, shape, update, [self.values.address(), input, output]);
                }
                let [starts, entries] = self.transposed()?.each_ref().map(Buffer::address);
                kernels.sum(stream, shape, update, [starts, entries, input, output])
            },
            (Located::Gpu { .. }, None) => unreachable!("the call runs on the offsets' processor"),
        }
    }

    fn transposed(&self) -> Result<&[Buffer<i32>; 2]> {
        self.transposed.get_or_try_init(|| {
            let ([starts, entries], device) =
                (cpu::transpose_offsets(self.shape.num_nodes, &self.values.to_vec()?), self.values.device());
            Ok([device.upload(&starts)?, device.upload(&entries)?])
        })
    }
}
