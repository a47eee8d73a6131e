//! From a mesh's nodal coordinates to the geometry that an operator keeps.

use std::sync::Arc;

use super::chunks;
use super::order::{Order, Origins};
use crate::device::resident::{Reporting, Resident};
use crate::device::{Arrays, BasisKernel, Buffer, Device, Offsets, TensorKernel, View};
use crate::error::Result;
use crate::physics::GeometryForm;
use crate::spec::{
    Faults, KernelSpec, Layout, MeshNodes, MeshStretch, OperatorSpec, OperatorTables, RestrictionShape,
    Scalar, Storage, TensorSpec, TensorTables,
};
use crate::{cpu, cuda};

const CONTEXT: &str = "elements count from 0";
/// Coordinates come to the host in pieces small enough for its allocator to reuse their memory.
const PIECES_PER_CHUNK: usize = 32;

/// A mesh whose coordinates are finite.
pub(crate) struct Survey<'a, T> {
    pub(super) device: &'a Device,
    pub(super) spec: &'a OperatorSpec,
    coords: Resident<'a, T>,
    pub(super) whole: MeshStretch,
    pub(super) origins: Origins,
    /// The derivatives of its basis at the operator's points.
    gradient: (TensorSpec, TensorTables),
    surveyor: Surveyor<'a>,
    /// The cheapest that is exact to rounding.
    pub form: GeometryForm,
}

enum Surveyor<'a> {
    Cpu(Box<cpu::Surveyor>),
    Gpu(&'a cuda::Stream, Box<cuda::Surveyor>),
}

impl<'a, T: Scalar> Survey<'a, T> {
    /// `tables` take the mesh's nodes to the operator's points.
    pub fn new(
        device: &'a Device,
        spec: &'a OperatorSpec,
        (nodes, tables): (MeshNodes, TensorTables),
        (coords, layout): (View<'a, T>, Layout),
        num_elem: usize,
    ) -> Result<Self> {
        let (dim, gradient) = (spec.expression.dim(), spec.mesh_gradient(nodes.len as usize));
        crate::device::point_set::check_nodal_len(
            "the mesh's coordinates",
            coords.len(),
            num_elem,
            dim * gradient.shape.num_nodes(),
        )?;
        device.record(|| KernelSpec::Operator(spec.clone()))?;
        device.record(|| KernelSpec::Tensor(gradient))?;
        let coords = Resident::new("the mesh's coordinates", device, coords)?;
        let whole = MeshStretch { first_elem: 0, num_elem, strides: layout.strides(num_elem, dim) };
        let ((form, faults), surveyor) = match device.cuda_stream() {
            None => {
                let surveyor = cpu::Surveyor::new(nodes, dim);
                (
                    surveyor.classify(device.threads(), whole, coords.as_slice()),
                    Surveyor::Cpu(surveyor.into()),
                )
            }
            Some(stream) => {
                let (surveyor, form) = (
                    cuda::Surveyor::new(stream, &spec.expression, nodes, T::PRECISION)?,
                    device.zeros::<i32>(1)?,
                );
                // SAFETY: the coordinates have been counted, and the kernel is waited for.
                let classify = |word| unsafe {
                    surveyor.classify(stream, whole, coords.address(), form.address(), word)
                };
                let faults = Reporting::Now.on_gpu(stream, classify)?;
                ((form.to_vec()?[0] as usize, faults), Surveyor::Gpu(stream, surveyor.into()))
            }
        };
        faults.check(CONTEXT)?;
        Ok(Self {
            device,
            spec,
            coords,
            whole,
            origins: Origins::default(),
            gradient: (gradient, tables),
            surveyor,
            form: GeometryForm::ALL[form],
        })
    }

    /// Settles the order of the elements for all that follows, and gives their offsets in it.
    pub fn order_elems(&mut self, shape: &RestrictionShape, offsets: &Arc<Offsets>) -> Result<Arc<Offsets>> {
        let improve = || Order::improve((shape, offsets), T::PRECISION, || self.centres());
        let Some(order) = offsets.order.get_or_try_init(improve)? else { return Ok(Arc::clone(offsets)) };
        self.origins = order.origins.clone();
        Ok(Arc::clone(&order.offsets))
    }

    /// Midway between each element's first and last node.
    fn centres(&self) -> Result<Vec<[f64; 3]>> {
        let (MeshStretch { num_elem, strides, .. }, shape) = (self.whole, self.gradient.0.shape);
        let (mut centres, len) = (vec![[0.0; 3]; num_elem], shape.num_nodes());
        for (elems, axis) in
            itertools::iproduct!(chunks(self.device, num_elem, PIECES_PER_CHUNK * len), 0..shape.dim)
        {
            let start = |elem: usize| (elem * strides[0] + axis * strides[1]) * len;
            let piece = self
                .device
                .download(self.coords.view().slice(start(elems.start)..start(elems.end - 1) + len)?)?;
            for (centre, nodes) in centres[elems].iter_mut().zip(piece.chunks(strides[0] * len)) {
                centre[axis] = nodes[0].into().midpoint(nodes[len - 1].into());
            }
        }
        Ok(centres)
    }

    /// Checks the Jacobian at every point, whether or not it is kept. It waits for the stream.
    pub(super) fn geometry(
        &self,
        form: GeometryForm,
        tables: &OperatorTables,
        storage: Storage,
    ) -> Result<Buffer<T>> {
        let (Self { device, spec, whole, .. }, is_stored) = (self, form == GeometryForm::Stored);
        let (dim, order) = (spec.expression.dim(), if is_stored { storage } else { storage.per_elem() });
        let mut geometry =
            device.zeros(order.len(whole.num_elem, form.len(spec.expression.traits().factors, dim)))?;
        let (at_nodes, at_points) = self.gradient.0.values_per_elem();
        let (chunks, gradient) = (
            chunks(device, whole.num_elem, dim * (at_nodes + at_points)),
            TensorKernel::new(self.gradient.0),
        );
        let most = dim * chunks.clone().next().map_or(0, |elems| elems.len());
        let (mut centred, mut jacobians) = (device.zeros(most * at_nodes)?, device.zeros(most * at_points)?);

        let mut faults = Faults::default();
        let run = |word| {
            for elems in chunks {
                let (stretch, items) = (
                    MeshStretch { first_elem: elems.start, num_elem: elems.len(), ..*whole },
                    dim * elems.len(),
                );
                match &self.surveyor {
                    Surveyor::Cpu(surveyor) => {
                        let outputs = [centred.on_host_mut(), geometry.on_host_mut()];
                        surveyor.centre(
                            device.threads(),
                            ((stretch, self.origins.on_host()), self.coords.as_slice()),
                            outputs,
                            (form, storage),
                        );
                    }
                    // SAFETY: the arrays have been sized, and outlive the wait.
                    Surveyor::Gpu(stream, surveyor) => unsafe {
                        let arrays = [
                            self.origins.address(),
                            self.coords.address(),
                            centred.address(),
                            geometry.address(),
                        ];
                        surveyor.centre(stream, stretch, arrays, (form, storage))?;
                    },
                }
                let arrays = Arrays::new(
                    device,
                    centred.slice(..items * at_nodes)?,
                    jacobians.slice_mut(..items * at_points)?,
                )?;
                gradient.apply(&self.gradient.1, arrays)?;
                match &self.surveyor {
                    Surveyor::Cpu(_) => {
                        let arrays = (jacobians.view().on_host(), is_stored.then(|| geometry.on_host_mut()));
                        faults.include(cpu::store_factors(
                            device.threads(),
                            &spec.expression,
                            (tables, storage),
                            (elems, self.origins.on_host()),
                            arrays,
                        ));
                    }
                    // SAFETY: as above.
                    Surveyor::Gpu(stream, surveyor) => unsafe {
                        let factors = if is_stored { geometry.address() } else { 0 };
                        let arrays = [self.origins.address(), jacobians.address(), factors, word];
                        surveyor.store_factors::<T>(stream, (tables, storage), elems, arrays)?;
                    },
                }
            }
            Ok(())
        };
        match device.cuda_stream() {
            None => run(0)?,
            Some(stream) => Reporting::Now.on_gpu(stream, run)?.check(CONTEXT)?,
        }
        faults.check(CONTEXT).map(|()| geometry)
    }
}
