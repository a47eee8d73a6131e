//! The points family's kernels on whichever device, and the lengths that their arrays must have.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::arrays::{Arrays, Located};
use super::point_set::{MetricSource, PointSet, Store, find};
use super::{Device, Reporting, View};
use crate::error::{Result, require};
use crate::spec::{Direction, PointTables, PointsSpec, Scalar, Update};
use crate::{cpu, cuda};

/// One basis's map at one set of points, in every mode. A mode's kernels are built at its first use.
pub(crate) struct PointKernels<T> {
    pub spec: PointsSpec,
    tables: Arc<PointTables>,
    pub points: Arc<PointSet<T>>,
    metric: Option<Arc<MetricSource>>,
    cpu: OnceCell<cpu::PointKernel>,
    /// By direction, then by update.
    cuda: [[OnceCell<cuda::PointKernel<T>>; 2]; 2],
}

impl<T: Scalar> PointKernels<T> {
    /// The spec is valid, and fits the points. If it has a metric, that has been added to them.
    pub fn new(
        spec: PointsSpec,
        tables: Arc<PointTables>,
        points: Arc<PointSet<T>>,
        metric: Option<Arc<MetricSource>>,
    ) -> Self {
        Self { spec, tables, points, metric, cpu: OnceCell::new(), cuda: Default::default() }
    }

    pub fn prepare(&self, device: &Device, direction: Direction, update: Update) -> Result<()> {
        match (&self.points.read()?.store, device.cuda_stream()) {
            (Store::Gpu(points, _), Some(stream)) => {
                self.on_gpu(stream, direction, update)?.reserve(stream, points)
            }
            _ => {
                self.on_cpu(device.host());
                Ok(())
            }
        }
    }

    pub fn output_len(&self, direction: Direction, input_len: usize) -> Result<usize> {
        self.check_lens(direction, self.points.len(), input_len, None)
    }

    pub fn apply(&self, direction: Direction, update: Update, arrays: Arrays<'_, T>) -> Result<()> {
        let state = self.points.read()?;
        self.check_lens(direction, state.num_points, arrays.input_len, Some(arrays.output_len))?;
        let fill = self.points.form.fill;
        match (&state.store, arrays.located) {
            (Store::Cpu(points, metrics), Located::Host { cpu, input, output }) => {
                let metric = self.metric.as_ref().map_or(&[][..], |source| &find(metrics, source)[..]);
                let call = cpu::PointCall { threads: cpu.threads, points, metric, update };
                match direction {
                    Direction::Forward => self.on_cpu(cpu).forward(call, input, output, fill),
                    Direction::Transpose => self.on_cpu(cpu).transpose(call, input, output),
                }
                Ok(())
            }
            (Store::Gpu(points, metrics), Located::Gpu { stream, input, output }) => {
                let metric = self.metric.as_ref().map(|source| find(metrics, source));
                // SAFETY: the arrays are apart, valid on this stream, and have just been counted.
                unsafe {
                    self.on_gpu(stream, direction, update)?.launch(
                        stream,
                        points,
                        metric,
                        (input, output),
                        fill,
                    )
                }
            }
            _ => unreachable!("a map runs on its points' processor"),
        }
    }

    /// Of a source: a field for each point.
    pub fn write_deltas(&self, arrays: Arrays<'_, T>) -> Result<()> {
        let (state, source) = (self.points.read()?, self.metric.as_ref().expect("a source has a metric"));
        let (num_elem, num_nodes, given) =
            (self.points.form.num_elem, self.spec.num_nodes(), arrays.output_len);
        let needed = state.num_points as u128 * (num_elem * num_nodes) as u128;
        require!(
            given as u128 == needed,
            "output has {given} values; the deltas of {} points on {num_elem} elements of {num_nodes} nodes need {needed}",
            state.num_points
        );
        match (&state.store, arrays.located) {
            (Store::Cpu(points, metrics), Located::Host { cpu, output, .. }) => {
                let (metric, update) = (&find(metrics, source)[..], Update::Overwrite);
                self.on_cpu(cpu)
                    .write_deltas(cpu::PointCall { threads: cpu.threads, points, metric, update }, output);
                Ok(())
            }
            // SAFETY: the array is valid on this stream, and has just been counted.
            (Store::Gpu(points, metrics), Located::Gpu { stream, output, .. }) => unsafe {
                find(metrics, source).write_deltas(stream, points, output, given)
            },
            _ => unreachable!("a map runs on its points' processor"),
        }
    }

    /// Of a source.
    pub fn update_metric(&self, device: &Device, nodal: View<'_, T>) -> Result<()> {
        self.points.update_metric(
            device,
            self.metric.as_ref().expect("a source has a metric"),
            Some(nodal),
            Reporting::Later,
        )
    }

    /// Gives the length that the output must have.
    fn check_lens(
        &self,
        direction: Direction,
        num_points: usize,
        input_len: usize,
        output_len: Option<usize>,
    ) -> Result<usize> {
        let (num_elem, num_comp) = (self.points.form.num_elem, self.spec.num_comp);
        let nodal = (num_elem, "elements", self.spec.num_nodes(), "nodes");
        let (input, output) =
            direction.order(nodal, (num_points, "points", self.spec.num_channels(), "values"));
        let mut needed = 0;
        for (role, given, (count, items, each, units)) in
            [("input", Some(input_len), input), ("output", output_len, output)]
        {
            needed = count * each * num_comp;
            let given = given.unwrap_or(needed);
            require!(
                given == needed,
                "{role} has {given} values; {count} {items} × {each} {units} × {num_comp} components need {needed}"
            );
        }
        Ok(needed)
    }

    fn on_cpu(&self, cpu: cpu::Cpu) -> &cpu::PointKernel {
        self.cpu.get_or_init(|| cpu::PointKernel::new(cpu, self.spec, &self.tables))
    }

    fn on_gpu(
        &self,
        stream: &cuda::Stream,
        direction: Direction,
        update: Update,
    ) -> Result<&cuda::PointKernel<T>> {
        let build =
            || cuda::PointKernel::new(stream, &PointsSpec { direction, update, ..self.spec }, &self.tables);
        self.cuda[direction as usize][update as usize].get_or_try_init(build)
    }
}
