//! The maps between nodal values and arbitrary points, with their arguments.

use std::sync::{Arc, PoisonError};

use super::function::{Function, arguments};
use super::memory::{Address, Growing};
use super::metric::Metric;
use super::point_set::{PointSet, SetArgument};
use super::stream::Stream;
use crate::codegen::{Helper, KernelId, ShareGrid, Shares};
use crate::error::Result;
use crate::spec::{Direction, Grouping, PointTables, PointsSpec, Scalar, Update};

/// Results of these sizes reach scattered points through scratch memory. Smaller ones are scattered within the
/// L2 cache, and larger ones are not worth the memory.
const GATHERED_BYTES: std::ops::Range<usize> = 8 << 20..2 << 30;

pub(crate) struct PointKernel<T> {
    kernels: Kernels,
    tables: Vec<T>,
}

#[derive(Clone)]
struct Kernels {
    spec: PointsSpec,
    /// None if the tables do not suit it.
    dense: Option<Arc<Function>>,
    sparse: Arc<Function>,
}

/// Memory that the maps to one set of points share. An apply holds its lock while it queues its kernels.
#[derive(Default)]
pub(super) struct Scratch {
    values: Growing,
    /// Kernels leave these counters at zero.
    arrivals: Growing,
    users: Vec<Kernels>,
}

impl<T: Scalar> PointKernel<T> {
    pub fn new(stream: &Stream, spec: &PointsSpec, tables: &PointTables) -> Result<Self> {
        let functions = stream.gpu.functions(&KernelId::of_points(spec))?;
        let dense = Some(&functions[0])
            .filter(|dense| tables.has_other_forms() || !dense.shares().needs_other_forms)
            .cloned();
        Ok(Self {
            kernels: Kernels { spec: *spec, dense, sparse: Arc::clone(&functions[1]) },
            tables: tables.packed(),
        })
    }

    /// Allocates what an apply to these points needs.
    pub fn reserve(&self, stream: &Stream, points: &PointSet) -> Result<()> {
        points
            .scratch
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .serve(stream, points, &self.kernels)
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
        let (set, spec, metric) =
            (points.argument, &self.kernels.spec, metric.map_or(0, |metric| metric.values.address()));
        let mut lock = points.scratch.lock().unwrap_or_else(PoisonError::into_inner);
        let scratch @ [sorted, _] = lock.serve(stream, points, &self.kernels)?;
        // SAFETY: these are the parameters of `points/transpose.cu` and `grouping/restore.cu`, and the caller vouches
        // for the arrays.
        unsafe {
            if spec.direction == Direction::Transpose {
                let (function, ShareGrid { blocks, long_shares }) = self.kernels.choose(stream, &set);
                return function.launch(
                    stream,
                    blocks,
                    arguments![self.tables[..], set, metric, input, output, scratch, long_shares],
                );
            }
            self.launch_forward(stream, set, [metric, input, output, sorted], fill)?;
            if sorted == 0 {
                return Ok(());
            }
            let (rows, adds) =
                ((spec.num_channels() * spec.num_comp) as i32, i32::from(spec.update == Update::Add));
            points.helper(Helper::Restore).launch_for(
                stream,
                set.num_points,
                arguments![set, sorted, output, rows, adds],
            )
        }
    }

    /// Of a forward map without a metric.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub(super) unsafe fn launch_in_sorted_order(
        &self,
        stream: &Stream,
        points: &PointSet,
        input: Address,
        output: Address,
    ) -> Result<()> {
        let mut set = points.argument;
        set.order = 0;
        // SAFETY: the caller vouches for the arrays.
        unsafe { self.launch_forward(stream, set, [0, input, output, 0], T::default()) }
    }

    unsafe fn launch_forward(
        &self,
        stream: &Stream,
        set: SetArgument,
        [metric, input, output, sorted]: [Address; 4],
        fill: T,
    ) -> Result<()> {
        let (function, ShareGrid { blocks, long_shares }) = self.kernels.choose(stream, &set);
        // SAFETY: these are the parameters of `points/forward.cu`, and the caller vouches for the arrays.
        unsafe {
            function.launch(
                stream,
                blocks,
                arguments![self.tables[..], set, metric, input, output, sorted, fill, long_shares],
            )
        }
    }
}

impl Kernels {
    fn choose(&self, stream: &Stream, set: &SetArgument) -> (&Function, ShareGrid) {
        let dense =
            self.dense.as_ref().filter(|dense| set.num_points >= dense.shares().dense_from * set.num_elem);
        let function = dense.unwrap_or(&self.sparse);
        let zeroes = self.spec.direction == Direction::Transpose && self.spec.update == Update::Overwrite;
        let cells = if zeroes { set.num_elem } else { set.num_elem.min(set.num_points) };
        (function, function.grid_for(stream, set.num_points + function.shares().cell_cost * cells))
    }

    /// Of [`Scratch`]'s values and arrivals.
    fn scratch_bytes(&self, stream: &Stream, set: &SetArgument, grouping: Grouping) -> [usize; 2] {
        let value_bytes = self.spec.precision.bytes();
        if self.spec.direction == Direction::Forward {
            let bytes = self.spec.num_channels() * self.spec.num_comp * set.num_points * value_bytes;
            return [
                if grouping == Grouping::Elements && GATHERED_BYTES.contains(&bytes) { bytes } else { 0 },
                0,
            ];
        }
        let (function, ShareGrid { blocks, .. }) = self.choose(stream, set);
        let may_split = blocks > function.shares().parts && set.num_points > function.shares().min_share;
        [function.shares().scratch_len * value_bytes, 2 * Shares::TREE_LEVELS * size_of::<u32>()]
            .map(|each| usize::from(may_split) * blocks * each)
    }
}

impl Scratch {
    /// Grows with the points, so that no apply has to allocate after its first.
    pub fn follow(&mut self, stream: &Stream, set: &SetArgument, grouping: Grouping) -> Result<()> {
        for user in &self.users {
            let [values, arrivals] = user.scratch_bytes(stream, set, grouping);
            self.values.reserve(stream, values)?;
            self.arrivals.reserve(stream, arrivals)?;
        }
        Ok(())
    }

    /// The values and arrivals, or null where none are needed. They are the `Scratch` of `points/merge.cu`.
    fn serve(&mut self, stream: &Stream, points: &PointSet, user: &Kernels) -> Result<[Address; 2]> {
        if !self
            .users
            .iter()
            .any(|known| known.spec == user.spec && known.dense.is_some() == user.dense.is_some())
        {
            self.users.push(user.clone());
        }
        let reserve =
            |memory: &mut Growing, bytes| if bytes > 0 { memory.reserve(stream, bytes) } else { Ok(0) };
        let [values, arrivals] = user.scratch_bytes(stream, &points.argument, points.grouping);
        Ok([reserve(&mut self.values, values)?, reserve(&mut self.arrivals, arrivals)?])
    }
}
