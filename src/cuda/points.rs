//! The maps between nodal values and arbitrary points, with their arguments.

use std::sync::Arc;

use super::dense::DenseKernel;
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
    /// Of [`PointsSpec::conversion`].
    conversion: Option<DenseKernel>,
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
    arrays: ScratchArrays,
    users: Vec<Kernels>,
}

#[derive(Default)]
struct ScratchArrays {
    values: Growing,
    /// Kernels leave these counters at zero.
    arrivals: Growing,
    /// Converted nodal values.
    lattice: Growing,
}

impl<T: Scalar> PointKernel<T> {
    pub fn new(stream: &Stream, spec: &PointsSpec, tables: &PointTables) -> Result<Self> {
        let functions = stream.gpu.functions(&KernelId::of_points(spec))?;
        let dense = Some(&functions[0])
            .filter(|dense| tables.has_other_forms() || !dense.shares().needs_other_forms)
            .cloned();
        let convert = |(function, table)| DenseKernel::new(stream, Arc::clone(function), table);
        Ok(Self {
            conversion: functions.get(2).zip(tables.to_lattice.as_ref()).map(convert).transpose()?,
            kernels: Kernels { spec: *spec, dense, sparse: Arc::clone(&functions[1]) },
            tables: tables.packed(),
        })
    }

    /// Allocates what an apply to these points needs.
    pub fn reserve(&self, stream: &Stream, points: &PointSet) -> Result<()> {
        points.lock_scratch().serve(stream, points, &self.kernels).map(drop)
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
        let mut lock = points.lock_scratch();
        let [sorted, arrivals, lattice] = lock.serve(stream, points, &self.kernels)?;
        // SAFETY: these are the parameters of `grouping/restore.cu`, and the caller vouches for the arrays.
        unsafe {
            if spec.direction == Direction::Transpose {
                return self.launch_transpose(
                    stream,
                    set,
                    [metric, input, output, lattice],
                    [sorted, arrivals],
                );
            }
            self.launch_forward(stream, set, [metric, input, output, sorted, lattice], fill)?;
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
        let mut lock = points.lock_scratch();
        let lattice = lock.arrays.lattice.reserve(stream, self.kernels.lattice_bytes(&set))?;
        // SAFETY: the caller vouches for the arrays.
        unsafe { self.launch_forward(stream, set, [0, input, output, 0, lattice], T::default()) }
    }

    unsafe fn launch_forward(
        &self,
        stream: &Stream,
        set: SetArgument,
        [metric, input, output, sorted, lattice]: [Address; 5],
        fill: T,
    ) -> Result<()> {
        let (function, ShareGrid { blocks, long_shares }) = self.kernels.choose(stream, &set);
        let (nodes, seen) = (if self.conversion.is_some() { lattice } else { input }, self.kernels.seen(set));
        // SAFETY: these are the parameters of `points/forward.cu`, and the caller vouches for the arrays.
        unsafe {
            self.convert(stream, &set, (input, lattice))?;
            function.launch(
                stream,
                blocks,
                arguments![self.tables[..], seen, metric, nodes, output, sorted, fill, long_shares],
            )
        }
    }

    unsafe fn launch_transpose(
        &self,
        stream: &Stream,
        set: SetArgument,
        [metric, input, output, lattice]: [Address; 4],
        scratch: [Address; 2],
    ) -> Result<()> {
        let (spec, (function, ShareGrid { blocks, long_shares })) =
            (&self.kernels.spec, self.kernels.choose(stream, &set));
        let (nodes, seen) =
            (if self.conversion.is_some() { lattice } else { output }, self.kernels.seen(set));
        // SAFETY: these are the parameters of `points/transpose.cu`, and the caller vouches for the arrays.
        unsafe {
            if spec.update == Update::Overwrite && !spec.zeroes_empty_elems() {
                stream.zero(output, set.num_elem * self.kernels.elem_bytes())?;
            }
            function.launch(
                stream,
                blocks,
                arguments![self.tables[..], seen, metric, input, nodes, scratch, long_shares],
            )?;
            self.convert(stream, &set, (lattice, output))
        }
    }

    unsafe fn convert(&self, stream: &Stream, set: &SetArgument, arrays: (Address, Address)) -> Result<()> {
        let (Some(kernel), Some(cell)) = (&self.conversion, self.kernels.spec.cell()) else { return Ok(()) };
        // SAFETY: the lattice has room for the most cells that there can be, and the caller vouches for the other array.
        unsafe {
            kernel.launch_on_cells(
                stream,
                set,
                arrays,
                set.max_cells() * cell.layers(self.kernels.spec.p - 1),
            )
        }
    }
}

impl Kernels {
    fn choose(&self, stream: &Stream, set: &SetArgument) -> (&Function, ShareGrid) {
        let dense =
            self.dense.as_ref().filter(|dense| set.num_points >= dense.shares().dense_from * set.num_elem);
        let function = dense.unwrap_or(&self.sparse);
        let cells = if self.spec.zeroes_empty_elems() { set.num_elem } else { set.max_cells() };
        (function, function.grid_for(stream, set.num_points + function.shares().cell_cost * cells))
    }

    /// The set as they get it. After a conversion, its cells take the place of its elements.
    fn seen(&self, mut set: SetArgument) -> SetArgument {
        if self.spec.conversion().is_some() {
            set.num_elem = set.max_cells();
        }
        set
    }

    fn elem_bytes(&self) -> usize {
        self.spec.num_comp * self.spec.num_nodes() * self.spec.precision.bytes()
    }

    fn lattice_bytes(&self, set: &SetArgument) -> usize {
        self.spec.conversion().map_or(0, |_| set.max_cells() * self.elem_bytes())
    }

    /// Of [`ScratchArrays`]'s values and arrivals.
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
        self.users.iter().try_for_each(|user| self.arrays.reserve(stream, set, grouping, user).map(drop))
    }

    /// Reserves the arrays for a user, and remembers it for when the points grow.
    fn serve(&mut self, stream: &Stream, points: &PointSet, user: &Kernels) -> Result<[Address; 3]> {
        if !self
            .users
            .iter()
            .any(|known| known.spec == user.spec && known.dense.is_some() == user.dense.is_some())
        {
            self.users.push(user.clone());
        }
        self.arrays.reserve(stream, &points.argument, points.grouping, user)
    }
}

impl ScratchArrays {
    /// The values, arrivals and lattice, or null where none are needed. The first two are the `Scratch` of
    /// `points/merge.cu`.
    fn reserve(
        &mut self,
        stream: &Stream,
        set: &SetArgument,
        grouping: Grouping,
        user: &Kernels,
    ) -> Result<[Address; 3]> {
        let reserve =
            |memory: &mut Growing, bytes| if bytes > 0 { memory.reserve(stream, bytes) } else { Ok(0) };
        let [values, arrivals] = user.scratch_bytes(stream, set, grouping);
        Ok([
            reserve(&mut self.values, values)?,
            reserve(&mut self.arrivals, arrivals)?,
            reserve(&mut self.lattice, user.lattice_bytes(set))?,
        ])
    }
}
