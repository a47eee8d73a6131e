//! The kernels that compute a metric: what each point's results are multiplied by, in sorted order.

use std::sync::Arc;

use super::function::{Function, arguments};
use super::memory::{Address, Allocation, Growing};
use super::point_set::PointSet;
use super::points::PointKernel;
use super::stream::Stream;
use crate::codegen::Helper;
use crate::error::Result;
use crate::spec::{PointEval, PointTables, PointsSpec, Scalar};

pub(crate) struct Metric<T> {
    pub(super) values: Growing,
    spec: PointsSpec,
    kernels: Kernels<T>,
}

enum Kernels<T> {
    InverseJacobian {
        centre: Arc<Function>,
        reaches: Allocation,
        gradient: PointKernel<T>,
        invert: Arc<Function>,
    },
    SourceScale {
        scales: Arc<Function>,
        deltas: Arc<Function>,
        tables: Vec<T>,
    },
}

impl<T: Scalar> Metric<T> {
    /// The spec is that of a source, or of the gradient of the coordinates.
    pub fn new(stream: &Stream, spec: &PointsSpec, tables: &PointTables, num_elem: usize) -> Result<Self> {
        let kernels = if spec.eval == PointEval::Source {
            let [scales, deltas] =
                stream.helpers([Helper::scales(spec), Helper::deltas(spec)], spec.precision)?;
            Kernels::SourceScale { scales, deltas, tables: tables.packed() }
        } else {
            let [centre, invert] =
                stream.helpers([Helper::Centre, Helper::Invert { dim: spec.dim }], spec.precision)?;
            let reaches = Allocation::zeroed(stream, spec.dim * num_elem * size_of::<T>())?;
            Kernels::InverseJacobian {
                centre,
                reaches,
                gradient: PointKernel::new(stream, spec, tables)?,
                invert,
            }
        };
        Ok(Self { values: Growing::default(), spec: *spec, kernels })
    }

    /// Prepares new nodal values, in place.
    ///
    /// # Safety
    /// `nodal` holds the Jacobian determinants or the coordinates of all elements, and is valid until the stream
    /// has run the kernels.
    pub unsafe fn adopt(&self, stream: &Stream, points: &PointSet, nodal: Address) -> Result<()> {
        let Kernels::InverseJacobian { centre, reaches, .. } = &self.kernels else { return Ok(()) };
        let num_items = self.spec.dim * points.argument.num_elem;
        // SAFETY: these are the parameters of `points/centre.cu`.
        unsafe {
            centre.launch_for(
                stream,
                num_items,
                arguments![nodal, num_items, self.spec.num_nodes() as i32, reaches.address()],
            )
        }
    }

    /// # Safety
    /// As for [`adopt`](Self::adopt).
    pub unsafe fn refresh(
        &mut self,
        stream: &Stream,
        points: &PointSet,
        nodal: Address,
        faults: Address,
    ) -> Result<()> {
        let (set, spec) = (points.argument, &self.spec);
        let values = self
            .values
            .reserve(stream, spec.num_channels() * spec.num_comp * set.num_points * size_of::<T>())?;
        // SAFETY: these are the parameters of `sources/scales.cu` and `points/invert.cu`, and the array has been sized.
        unsafe {
            match &self.kernels {
                Kernels::SourceScale { scales, tables, .. } => scales.launch_for(
                    stream,
                    set.num_points,
                    arguments![tables[..], set, nodal, values, faults],
                ),
                Kernels::InverseJacobian { reaches, gradient, invert, .. } => {
                    gradient.launch_in_sorted_order(stream, points, nodal, values)?;
                    let [elem_stride, comp_stride] = spec.layout.strides(set.num_elem, spec.num_comp);
                    invert.launch_for(
                        stream,
                        set.num_points,
                        arguments![set, reaches.address(), elem_stride, comp_stride, values, faults],
                    )
                }
            }
        }
    }

    /// Of a source's metric: a field for each point.
    ///
    /// # Safety
    /// The output has these `len` values, and is valid until the stream has run the kernel.
    pub unsafe fn write_deltas(
        &self,
        stream: &Stream,
        points: &PointSet,
        output: Address,
        len: usize,
    ) -> Result<()> {
        let Kernels::SourceScale { deltas, tables, .. } = &self.kernels else {
            unreachable!("it is no source")
        };
        let set = points.argument;
        // SAFETY: these are the parameters of `sources/deltas.cu`.
        unsafe {
            stream.zero(output, len * size_of::<T>())?;
            deltas.launch_for(
                stream,
                set.num_points,
                arguments![tables[..], set, self.values.address(), output],
            )
        }
    }
}
