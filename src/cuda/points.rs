//! The points family's kernels, with their arguments.

use std::sync::{Arc, PoisonError};

use super::function::{Function, arguments};
use super::memory::{Address, Growing};
use super::point_set::{PointSet, Scratch, SetArgument};
use super::stream::Stream;
use crate::codegen::{Helper, KernelId, ShareGrid, Shares};
use crate::error::Result;
use crate::spec::{Direction, Grouping, PointEval, PointTables, PointsSpec, Scalar, Update};

/// Results of these sizes reach scattered points through scratch memory. Smaller ones are scattered within the
/// L2 cache, and larger ones are not worth the memory.
const GATHERED_BYTES: std::ops::Range<usize> = 8 << 20..2 << 30;

pub(crate) struct PointKernel<T> {
    spec: PointsSpec,
    /// In the order of [`KernelId::of_points`].
    functions: Vec<Arc<Function>>,
    tables: Vec<T>,
}

/// What one apply launches.
struct Call<'a> {
    function: &'a Function,
    grid: ShareGrid,
    /// Null where none is needed. In a transpose, they are the `Scratch` of `points/merge.cu`.
    scratch: [Address; 2],
}

impl<T: Scalar> PointKernel<T> {
    pub fn new(stream: &Stream, spec: &PointsSpec, tables: &PointTables) -> Result<Self> {
        Ok(Self {
            spec: *spec,
            functions: stream.gpu.functions(&KernelId::of_points(spec))?,
            tables: tables.packed(),
        })
    }

    /// Allocates what an apply to these points needs.
    pub fn reserve(&self, stream: &Stream, points: &PointSet) -> Result<()> {
        self.call(stream, points, &mut points.scratch.lock().unwrap_or_else(PoisonError::into_inner))
            .map(drop)
    }

    /// # Safety
    /// The arrays are apart, have the sizes that the points need, and are valid until the stream has run the
    /// kernels. There is a metric if the spec has one.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        points: &PointSet,
        metric: Option<&Metric<T>>,
        (input, output): (Address, Address),
        fill: T,
    ) -> Result<()> {
        let mut lock = points.scratch.lock().unwrap_or_else(PoisonError::into_inner);
        let Call { function, grid: ShareGrid { blocks, long_shares }, scratch } =
            self.call(stream, points, &mut lock)?;
        let (set, metric) = (points.argument, metric.map_or(0, |metric| metric.values.address()));
        let (tables, shared_bytes) = (&self.tables[..], function.plan.shared_bytes);
        // SAFETY: these are the parameters of `points/transpose.cu`, `points/forward.cu` and `grouping/restore.cu`.
        unsafe {
            if self.spec.direction == Direction::Transpose {
                return function.launch(
                    stream,
                    blocks,
                    shared_bytes,
                    arguments![*tables, set, metric, input, output, scratch, long_shares],
                );
            }
            let sorted = scratch[0];
            function.launch(
                stream,
                blocks,
                shared_bytes,
                arguments![*tables, set, metric, input, output, sorted, fill, long_shares],
            )?;
            if sorted == 0 {
                return Ok(());
            }
            let (rows, adds) = (self.rows() as i32, i32::from(self.spec.update == Update::Add));
            points.helper(Helper::Restore).launch_for(
                stream,
                set.num_points,
                arguments![set, sorted, output, rows, adds],
            )
        }
    }

    fn rows(&self) -> usize {
        self.spec.num_channels() * self.spec.num_comp
    }

    fn choose(&self, stream: &Stream, set: &SetArgument) -> (&Function, ShareGrid) {
        let function = &self.functions
            [usize::from(set.num_points < self.functions[0].shares().dense_from * set.num_elem)];
        let zeroes = self.spec.direction == Direction::Transpose && self.spec.update == Update::Overwrite;
        let cells = if zeroes { set.num_elem } else { set.num_elem.min(set.num_points) };
        (function, function.grid_for(stream, set.num_points + function.shares().cell_cost * cells))
    }

    fn call(&self, stream: &Stream, points: &PointSet, memory: &mut Scratch) -> Result<Call<'_>> {
        let (function, grid @ ShareGrid { blocks, .. }) = self.choose(stream, &points.argument);
        let (shares, num_points) = (function.shares(), points.argument.num_points);
        let bytes = self.rows() * num_points * size_of::<T>();
        let scratch = match self.spec.direction {
            Direction::Forward
                if points.grouping == Grouping::Elements && GATHERED_BYTES.contains(&bytes) =>
            {
                [memory.values.reserve(stream, bytes)?, 0]
            }
            Direction::Transpose if blocks > shares.parts && num_points > shares.min_share => [
                memory.values.reserve(stream, blocks * shares.scratch_len * size_of::<T>())?,
                memory.arrivals.reserve(stream, blocks * 2 * Shares::TREE_LEVELS * size_of::<u32>())?,
            ],
            _ => [0, 0],
        };
        Ok(Call { function, grid, scratch })
    }
}

/// What each point's results are multiplied by, in sorted order.
pub(crate) struct Metric<T> {
    values: Growing,
    rows: usize,
    kernels: MetricKernels<T>,
}

enum MetricKernels<T> {
    InverseJacobian { gradient: PointKernel<T>, invert: Arc<Function> },
    SourceScale { scales: Arc<Function>, deltas: Arc<Function>, tables: Vec<T> },
}

impl<T: Scalar> Metric<T> {
    /// The spec is that of a source, or of the gradient of the coordinates.
    pub fn new(stream: &Stream, spec: &PointsSpec, tables: &PointTables) -> Result<Self> {
        let helper = |helper| stream.gpu.function(KernelId::Helper(helper, spec.precision));
        let (rows, kernels) = if spec.eval == PointEval::Source {
            let (scales, deltas) = (helper(Helper::scales(spec))?, helper(Helper::deltas(spec))?);
            (1, MetricKernels::SourceScale { scales, deltas, tables: tables.packed() })
        } else {
            let (gradient, invert) =
                (PointKernel::new(stream, spec, tables)?, helper(Helper::Invert { dim: spec.dim })?);
            (gradient.rows(), MetricKernels::InverseJacobian { gradient, invert })
        };
        Ok(Self { values: Growing::default(), rows, kernels })
    }

    /// # Safety
    /// `nodal` holds the Jacobian determinants or the coordinates of all elements, and is valid until the stream
    /// has run the kernels.
    pub unsafe fn refresh(
        &mut self,
        stream: &Stream,
        points: &PointSet,
        nodal: Address,
        faults: Address,
    ) -> Result<()> {
        let set = points.argument;
        let values = self.values.reserve(stream, self.rows * set.num_points * size_of::<T>())?;
        // SAFETY: these are the parameters of `sources/scales.cu`, `points/forward.cu` and `points/invert.cu`.
        unsafe {
            match &self.kernels {
                MetricKernels::SourceScale { scales, tables, .. } => scales.launch_for(
                    stream,
                    set.num_points,
                    arguments![tables[..], set, nodal, values, faults],
                ),
                MetricKernels::InverseJacobian { gradient, invert } => {
                    let (function, ShareGrid { blocks, long_shares }) = gradient.choose(stream, &set);
                    let (mut in_sorted_order, null): (_, Address) = (set, 0);
                    in_sorted_order.order = null;
                    function.launch(
                        stream,
                        blocks,
                        function.plan.shared_bytes,
                        arguments![
                            gradient.tables[..],
                            in_sorted_order,
                            null,
                            nodal,
                            values,
                            null,
                            T::default(),
                            long_shares
                        ],
                    )?;
                    invert.launch_for(stream, set.num_points, arguments![set, values, faults])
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
        let MetricKernels::SourceScale { deltas, tables, .. } = &self.kernels else {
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
