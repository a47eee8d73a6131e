//! Points on a GPU, sorted by element. Sorting never waits, so what it finds stays in device memory.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::function::{Function, arguments};
use super::indices::Indices;
use super::memory::{Address, Growing};
use super::points::Scratch;
use super::sort::{Amount, ITEM_BYTES, Sorter};
use super::stream::Stream;
use crate::codegen::Helper;
use crate::error::Result;
use crate::spec::{Grouping, Precision, Scalar};

const SUMMARY_BYTES: usize = 16;
const DESCENTS_OFFSET: Address = 8;
const CELL_BYTES: usize = 8;
const INT_BYTES: usize = 4;
/// The task of `grouping/keys.cu` that comes after those of [`Grouping`].
const CHECK_OFFSETS: i32 = 3;

/// The `PointSet` of `points/set.cu`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct SetArgument {
    summary: Address,
    cells: Address,
    pub order: Address,
    rank: Address,
    positions: Address,
    pub num_points: usize,
    pub num_elem: usize,
}

impl SetArgument {
    /// The most elements that can have points. How many do is known only to the device.
    pub fn max_cells(&self) -> usize {
        self.num_points.min(self.num_elem)
    }
}

/// The `Positions` of `grouping/keys.cu`.
#[repr(C)]
struct Positions {
    arrays: [Address; 3],
    count: i32,
    width: i32,
}

pub(crate) struct PointSet {
    pub(super) argument: SetArgument,
    pub(super) grouping: Grouping,
    scratch: Mutex<Scratch>,
    precision: Precision,
    /// In the order of [`Helper::OF_POINT_SETS`].
    helpers: Vec<Arc<Function>>,
    position_rows: usize,
    sorter: Sorter,
    memory: Growing,
}

impl PointSet {
    /// It has no points until they are grouped.
    pub fn new(
        stream: &Stream,
        grouping: Grouping,
        num_elem: usize,
        position_rows: usize,
        precision: Precision,
    ) -> Result<Self> {
        let helpers = stream.helpers(Helper::OF_POINT_SETS, precision)?.into();
        stream.reserve_fault_word()?;
        Ok(Self {
            argument: SetArgument { num_elem, ..SetArgument::default() },
            grouping,
            scratch: Mutex::default(),
            precision,
            helpers,
            position_rows,
            sorter: Sorter::new(stream, precision)?,
            memory: Growing::default(),
        })
    }

    pub(super) fn lock_scratch(&self) -> MutexGuard<'_, Scratch> {
        self.scratch.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn helper(&self, helper: Helper) -> &Function {
        let index = Helper::OF_POINT_SETS.iter().position(|other| *other == helper);
        &self.helpers[index.expect("it is one of a point set's helpers")]
    }

    /// Sorts the points by element. Each array of positions is `[point][width]`, and together they have all rows.
    ///
    /// # Safety
    /// The arrays have the lengths that the count needs, and are valid until the stream has run the kernels.
    pub unsafe fn group(
        &mut self,
        stream: &Stream,
        num_points: usize,
        indices: Indices,
        arrays: &[Address],
        faults: Address,
    ) -> Result<()> {
        let num_elem = self.argument.num_elem;
        let cell_blocks = self.helper(Helper::Cells).grid_for(stream, num_points).blocks;
        let counted = SetArgument { num_points, ..self.argument };
        let [summary, counts, unsorted, spare, cells, order, rank, positions] = self.memory.reserve_parts(
            stream,
            [
                SUMMARY_BYTES,
                self.sorter.scratch_bytes(stream, num_points).max((cell_blocks + 1) * INT_BYTES),
                num_points * ITEM_BYTES,
                num_points * ITEM_BYTES,
                (counted.max_cells() + 2) * CELL_BYTES,
                num_points * INT_BYTES,
                num_points * INT_BYTES,
                num_points * self.position_rows * self.precision.bytes(),
            ],
        )?;
        let set = SetArgument { summary, cells, order, rank, positions, ..counted };
        self.argument = set;
        self.scratch.get_mut().unwrap_or_else(PoisonError::into_inner).follow(stream, &set, self.grouping)?;
        let width = self.position_rows / arrays.len();
        let given = Positions {
            arrays: std::array::from_fn(|axis| arrays[axis % arrays.len()]),
            count: arrays.len() as i32,
            width: width as i32,
        };

        let key_bits = usize::BITS - num_elem.leading_zeros();
        // SAFETY: these are the parameters of the templates in `grouping`, and the arrays have just been sized.
        unsafe {
            let launch =
                |helper, blocks, arguments: &[_]| self.helper(helper).launch(stream, blocks, arguments);
            stream.zero(set.summary, SUMMARY_BYTES)?;
            let keys = |task: i32, work| {
                self.helper(Helper::Keys).launch_for(
                    stream,
                    work,
                    arguments![set, task, indices, given, unsorted, faults],
                )
            };
            if self.grouping == Grouping::Offsets {
                keys(CHECK_OFFSETS, num_elem)?;
            }
            keys(
                self.grouping as i32,
                num_points.max(if self.grouping == Grouping::Counts { num_elem } else { 0 }),
            )?;
            let amount = Amount { descents: summary + DESCENTS_OFFSET, len: 0, most: num_points };
            let [from, _] = self.sorter.sort(stream, amount, key_bits, [unsorted, spare], counts)?;
            launch(Helper::Cells, cell_blocks, arguments![set, unsorted, from, counts, 0_i32])?;
            self.sorter.scan(stream, counts, 1, cell_blocks)?;
            launch(Helper::Cells, cell_blocks, arguments![set, unsorted, from, counts, 1_i32])?;
            for (index, &array) in arrays.iter().enumerate() {
                let rows = set.positions + (index * width * num_points * self.precision.bytes()) as Address;
                self.helper(Helper::Gather).launch_for(
                    stream,
                    num_points,
                    arguments![set, array, width as i32, rows],
                )?;
            }
        }
        Ok(())
    }

    /// Downloads the located points, and visits each with its index, its element and its position.
    pub fn for_each_located<T: Scalar>(
        &self,
        stream: &Stream,
        mut visit: impl FnMut(usize, usize, &[T]),
    ) -> Result<()> {
        let set = self.argument;
        // SAFETY: the lengths are within those that `group` has reserved.
        let (cells, order, positions) = unsafe {
            let [num_cells, num_located, num_descents] = stream.read::<[u32; 3]>(set.summary, 1)?[0];
            (
                stream.read::<[u32; 2]>(set.cells, num_cells as usize + 1)?,
                stream.read::<u32>(set.order, if num_descents > 0 { num_located as usize } else { 0 })?,
                stream.read::<T>(set.positions, self.position_rows * set.num_points)?,
            )
        };
        let mut position = Vec::new();
        for (&[first, elem], &[end, _]) in cells.iter().zip(&cells[1..]) {
            for point in first as usize..end as usize {
                position.clear();
                position.extend(positions[point..].iter().step_by(set.num_points));
                visit(order.get(point).map_or(point, |&index| index as usize), elem as usize, &position);
            }
        }
        Ok(())
    }
}
