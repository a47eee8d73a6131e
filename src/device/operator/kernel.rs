//! An operator's kernel, with the geometry that it reads.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::order::Origins;
use super::{Compiled, Dirichlet, Row, Survey};
use crate::device::arrays::Located;
use crate::device::resident::Resident;
use crate::device::{Arrays, Buffer, Device, Offsets, View, ViewMut};
use crate::error::{Result, require};
use crate::physics::GeometryForm;
use crate::spec::{Direction, OperatorSpec, OperatorTables, RestrictionShape, Scalar, Storage, Update};
use crate::{cpu, cuda};

pub(crate) struct OperatorKernel<T> {
    pub spec: OperatorSpec,
    pub form: GeometryForm,
    pub tables: OperatorTables,
    num_elem: usize,
    origins: Origins,
    storage: Storage,
    geometry: Buffer<T>,
    backend: Backend<T>,
    /// Of a deterministic scatter on a GPU: the elements' results, between its two kernels.
    local: Option<Mutex<Buffer<T>>>,
}

enum Backend<T> {
    Cpu(Box<cpu::OperatorKernel<T>>),
    Gpu(cuda::OperatorKernel<T>),
}

/// What operators that share a kernel may differ in. All of it was made for that kernel.
pub(crate) struct Call<'a, T> {
    pub device: &'a Device,
    /// In the default layout.
    pub shape: &'a RestrictionShape,
    pub offsets: &'a Offsets,
    pub dirichlet: Option<&'a Dirichlet>,
    pub data: &'a Buffer<T>,
    /// With a spare value after them, since a kernel's parameter cannot be empty.
    pub params: &'a [T],
}

impl<'a, T> Call<'a, T> {
    /// With the distance between components.
    fn masked_offsets(&self) -> (&'a Buffer<i32>, usize) {
        self.dirichlet.map_or((&self.offsets.values, 0), |fixed| (&fixed.offsets, fixed.comp_stride))
    }
}

impl<T: Scalar> OperatorKernel<T> {
    pub fn new(
        survey: &Survey<T>,
        form: GeometryForm,
        tables: OperatorTables,
        physics: Compiled<T>,
    ) -> Result<Self> {
        let (spec, num_elem) = (survey.spec, survey.whole.num_elem);
        let (storage, backend) = match survey.device.cuda_stream() {
            None => {
                let kernel = cpu::OperatorKernel::new(survey.device.host(), spec, form, &tables, physics);
                (kernel.storage(), Backend::Cpu(kernel.into()))
            }
            Some(stream) => {
                let kernel = cuda::OperatorKernel::new(stream, spec, form, &tables, num_elem)?;
                (kernel.storage(), Backend::Gpu(kernel))
            }
        };
        let (geometry, origins) = (survey.geometry(form, &tables, storage)?, survey.origins.clone());
        Ok(Self {
            spec: spec.clone(),
            form,
            tables,
            num_elem,
            origins,
            storage,
            geometry,
            backend,
            local: None,
        })
    }

    /// Settles how the elements' results are summed. The CPU is deterministic anyway.
    pub fn prepare_sums(
        &mut self,
        shape: &RestrictionShape,
        offsets: &Offsets,
        is_deterministic: bool,
    ) -> Result<()> {
        match &mut self.backend {
            Backend::Cpu(kernel) => {
                offsets.prepare(Direction::Transpose)?;
                kernel.study(shape, offsets.values.view().on_host());
            }
            Backend::Gpu(_) if is_deterministic => {
                offsets.prepare(Direction::Transpose)?;
                self.local = Some(Mutex::new(self.geometry.device().zeros(shape.local_len())?));
            }
            Backend::Gpu(_) => {}
        }
        Ok(())
    }

    pub fn kept_bytes(&self, call: &Call<T>) -> usize {
        call.masked_offsets().0.len() * size_of::<i32>()
            + (self.geometry.len() + call.data.len()) * size_of::<T>()
    }

    pub fn room_for_data(&self) -> Result<Buffer<T>> {
        self.geometry.device().zeros(self.storage.len(self.num_elem, self.spec.expression.num_data()))
    }

    /// Of the caller's data.
    pub fn check_data_len(&self, len: usize, num_fields: usize) -> Result<()> {
        let (num_elem, points) = (self.num_elem, self.storage.elem_points);
        let needed = num_fields * num_elem * points;
        require!(
            len == needed,
            "the data has {len} values, but the physics reads {num_fields} at each point; {num_elem} elements of {points} points need {needed}"
        );
        Ok(())
    }

    /// `given` has at least the fields that the expression needs.
    pub fn arrange(&self, device: &Device, given: View<'_, T>, data: &mut Buffer<T>) -> Result<()> {
        let (given, sizes) =
            (Resident::new("the data", device, given)?, (self.num_elem, self.spec.expression.num_data()));
        match device.cuda_stream() {
            None => cpu::arrange(
                device.threads(),
                (self.storage, self.origins.on_host()),
                sizes,
                given.as_slice(),
                data.on_host_mut(),
            ),
            Some(_) if sizes.1 == 0 => {}
            Some(stream) => {
                // SAFETY: the arrays have been counted, and are valid on this stream.
                unsafe {
                    cuda::arrange::<T>(
                        stream,
                        self.storage,
                        sizes,
                        [self.origins.address(), given.address(), data.address()],
                    )
                }?;
            }
        }
        Ok(())
    }

    /// The vectors have been counted.
    pub fn apply(&self, call: &Call<T>, update: Update, mut arrays: Arrays<'_, T>) -> Result<()> {
        let Call { device, shape, dirichlet, params, .. } = *call;
        let (offsets, comp_stride) = call.masked_offsets();
        match (&self.backend, &mut arrays.located) {
            (Backend::Cpu(kernel), Located::Host { cpu, input, output }) => {
                if update == Update::Overwrite {
                    cpu.threads.fill(output, T::default());
                }
                let unknowns = cpu::Unknowns { shape, offsets: offsets.view().on_host(), comp_stride };
                kernel.apply(
                    (cpu.threads, call.offsets.colours()),
                    self.on_host(call),
                    &unknowns,
                    input,
                    output,
                );
            }
            (Backend::Gpu(kernel), &mut Located::Gpu { stream, input, output }) => {
                let [geometry, data] = [&self.geometry, call.data].map(Buffer::address);
                let (offsets, num_nodes) = (offsets.address(), shape.num_nodes);
                let global = cuda::Arrays {
                    input,
                    output,
                    offsets,
                    comp_stride,
                    num_nodes,
                    geometry,
                    data,
                    ..Default::default()
                };
                // SAFETY: the vectors are apart and valid on this stream, and all else is the operator's own.
                let launch = |arrays| unsafe { kernel.launch(stream, params, arrays, self.num_elem) };
                if let Some(local) = &self.local {
                    let local = local.lock().unwrap_or_else(PoisonError::into_inner);
                    launch(cuda::Arrays {
                        output: local.address(),
                        local_stride: shape.num_offsets(),
                        ..global
                    })?;
                    let sums = ViewMut::new(View::<T>::at(device, output, arrays.output_len));
                    let pair = Arrays::new(device, View::at(device, local.address(), local.len()), sums)?;
                    call.offsets.apply(shape, Direction::Transpose, update, pair)?;
                } else {
                    if update == Update::Overwrite {
                        // SAFETY: the output is valid on this stream.
                        unsafe { kernel.clear(stream, output, arrays.output_len) }?;
                    }
                    launch(global)?;
                }
            }
            _ => unreachable!("the call runs on the operator's processor"),
        }
        let (input, output) = arrays.into_views(device);
        dirichlet.map_or(Ok(()), |fixed| fixed.constrain(device, Row::Identity(input), output))
    }

    /// Of some elements, from a component on, as `[comp][product][elem][point]`. There is room for them.
    pub fn diagonal_coefficients(
        &self,
        call: &Call<T>,
        part: (Range<usize>, usize),
        coefficients: &mut Buffer<T>,
    ) -> Result<()> {
        match (&self.backend, call.device.cuda_stream()) {
            (Backend::Cpu(kernel), _) => {
                kernel.diagonal(call.device.threads(), self.on_host(call), part, coefficients.on_host_mut())
            }
            (_, None) => unreachable!("the call runs on the operator's processor"),
            (_, Some(stream)) => {
                let kernel = cuda::Diagonal::new(stream, &self.spec.expression, self.form, T::PRECISION)?;
                let arrays = [&self.geometry, call.data, coefficients].map(Buffer::address);
                // SAFETY: the arrays have been sized, and are valid on this stream.
                unsafe { kernel.launch(stream, (&self.tables, self.storage), call.params, part, arrays) }?;
            }
        }
        Ok(())
    }

    fn on_host<'a>(&'a self, call: &Call<'a, T>) -> cpu::Kept<'a, T> {
        cpu::Kept {
            geometry: self.geometry.view().on_host(),
            data: call.data.view().on_host(),
            params: call.params,
        }
    }
}
