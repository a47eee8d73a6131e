//! The remapping kernels, with their arguments.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::function::{Function, arguments};
use super::indices::Indices;
use super::memory::{Address, Allocation};
use super::stream::Stream;
use crate::codegen::{ColumnTiles, Helper, KernelId, MAX_FIELDS};
use crate::error::Result;
use crate::spec::{Columns, Direction, LevelCounts, RemapSpec, Scalar, Target, Update};

/// Targets between levels, on a GPU.
pub(crate) struct Levels {
    counts: LevelCounts,
    targets: Allocation,
    pack: Arc<Function>,
}

impl Levels {
    /// They must be set before they are used.
    pub fn new<T: Scalar>(stream: &Stream, counts: LevelCounts) -> Result<Self> {
        stream.reserve_fault_word()?;
        let [pack] = stream.helpers([Helper::Levels], T::PRECISION)?;
        Ok(Self { counts, targets: Allocation::zeroed(stream, counts.len() * size_of::<Target<T>>())?, pack })
    }

    /// # Safety
    /// The arrays have an entry for each target, and are valid until the stream has run the kernel.
    pub unsafe fn set(
        &self,
        stream: &Stream,
        [lows, highs]: [Indices; 2],
        xi: Address,
        faults: Address,
    ) -> Result<()> {
        let (len, num_levels) = (self.counts.len(), self.counts.num_levels as i32);
        // SAFETY: these are the parameters of `remap/levels.cu`.
        unsafe {
            self.pack.launch_for(
                stream,
                len,
                arguments![lows, highs, xi, len, num_levels, self.targets.address(), faults],
            )
        }
    }
}

/// The `Columns` of `remap/base.cu`.
#[repr(C)]
struct ColumnsArgument {
    elems: Address,
    weights: Address,
    targets: Address,
    num_points: usize,
    num_levels: i32,
    num_targets: i32,
    is_per_column: i32,
}

/// The `Fields` of `remap/base.cu`: each one's first value, and its distance between elements.
#[repr(C)]
struct FieldsArgument {
    list: [[u64; 2]; MAX_FIELDS],
    count: i32,
}

/// The `Tiles` of `remap/tiles.cu`.
#[repr(C)]
struct TilesArgument {
    points: Address,
    visits: Address,
    weights: Address,
    count: i32,
    batch_fields: i32,
    block_fields: i32,
    neighbours: i32,
}

struct Tiles {
    count: usize,
    points: Allocation,
    visits: Allocation,
    weights: Allocation,
}

/// The `Members` of `remap/transpose.cu`.
struct Members {
    order: Allocation,
    starts: Allocation,
    num_cells: usize,
}

pub(crate) struct Remapper {
    spec: RemapSpec,
    num_points: usize,
    elems: Allocation,
    weights: Allocation,
    tiles: Option<Tiles>,
    members: Members,
    /// By direction, then by update, then in the order of [`KernelId::of_remap`].
    functions: [[OnceCell<Vec<Arc<Function>>>; 2]; 2],
}

impl Remapper {
    pub fn new<T: Scalar>(stream: &Stream, spec: RemapSpec, columns: &Columns<T>) -> Result<Self> {
        Ok(Self {
            spec,
            num_points: columns.elems.len(),
            elems: Allocation::with_values(stream, &columns.elems)?,
            weights: Allocation::with_values(stream, &columns.weights)?,
            tiles: ColumnTiles::new(&spec)
                .map(|plan| Tiles::new(stream, plan, columns, spec.point_weights()))
                .transpose()?,
            members: Members::new(stream, &columns.elems)?,
            functions: Default::default(),
        })
    }

    pub fn prepare(&self, stream: &Stream, direction: Direction, update: Update) -> Result<()> {
        self.functions(stream, direction, update).map(drop)
    }

    /// Each field is its first value, and its distance between elements.
    ///
    /// # Safety
    /// The fields hold all elements at the levels' count, and the output all their targets at all points. They
    /// are apart, and valid until the stream has run the kernels.
    pub unsafe fn launch<T: Scalar>(
        &self,
        stream: &Stream,
        levels: &Levels,
        fields: impl Iterator<Item = (Address, usize)>,
        mut output: Address,
        update: Update,
        fill: T,
    ) -> Result<()> {
        let functions = self.functions(stream, Direction::Forward, update)?;
        let (columns, field_len) = (self.columns(levels), levels.counts.num_targets * self.num_points);
        let mut fields = fields.peekable();
        while fields.peek().is_some() && field_len > 0 {
            let mut some = FieldsArgument { list: [[0; 2]; MAX_FIELDS], count: 0 };
            for (entry, (first, elem_stride)) in some.list.iter_mut().zip(fields.by_ref()) {
                (*entry, some.count) = ([first, elem_stride as u64], some.count + 1);
            }
            let count = some.count as usize;
            let tiled = self
                .tiles
                .as_ref()
                .and_then(|tiles| Some((tiles, functions[1].columns().batch(&levels.counts, count)?)));
            // SAFETY: these are the parameters of `remap/tiles.cu` and `remap/direct.cu`.
            unsafe {
                match tiled.filter(|(_, batch)| batch.shared_bytes <= functions[1].plan.shared_bytes) {
                    None => functions[0].launch_for(
                        stream,
                        count * field_len,
                        arguments![some, columns, output, fill],
                    ),
                    Some((tiles, batch)) => {
                        let blocks = tiles.count * batch.blocks_per_tile;
                        let tiles = TilesArgument {
                            points: tiles.points.address(),
                            visits: tiles.visits.address(),
                            weights: tiles.weights.address(),
                            count: tiles.count as i32,
                            block_fields: batch.block_fields as i32,
                            neighbours: batch.neighbours as i32,
                            batch_fields: batch.fields as i32,
                        };
                        functions[1].launch_with_shared(
                            stream,
                            blocks,
                            batch.shared_bytes,
                            arguments![some, columns, tiles, output, fill],
                        )
                    }
                }
            }?;
            output += (count * field_len * size_of::<T>()) as Address;
        }
        Ok(())
    }

    /// The transpose, to fields of `num_elem` elements in one array, with these distances between fields and between
    /// elements.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_transpose<T: Scalar>(
        &self,
        stream: &Stream,
        levels: &Levels,
        (values, nodes): (Address, Address),
        update: Update,
        (num_elem, num_fields): (usize, usize),
        (field_stride, elem_stride): (usize, usize),
    ) -> Result<()> {
        let function = &self.functions(stream, Direction::Transpose, update)?[0];
        let Members { order, starts, num_cells } = &self.members;
        let members = [order.address(), starts.address(), *num_cells as u64];
        let work = num_fields * num_cells * levels.counts.num_levels.div_ceil(function.plan.threads);
        // SAFETY: these are the parameters of `remap/transpose.cu`.
        unsafe {
            if update == Update::Overwrite && *num_cells < num_elem {
                let slab_len = self.spec.num_nodes() * levels.counts.num_levels;
                stream.zero(nodes, num_elem * num_fields * slab_len * size_of::<T>())?;
            }
            function.launch_for(
                stream,
                work,
                arguments![
                    self.columns(levels),
                    members,
                    values,
                    nodes,
                    num_fields,
                    field_stride,
                    elem_stride,
                    i32::from(update == Update::Add)
                ],
            )
        }
    }

    fn functions(
        &self,
        stream: &Stream,
        direction: Direction,
        update: Update,
    ) -> Result<&Vec<Arc<Function>>> {
        let build =
            || stream.gpu.functions(&KernelId::of_remap(&RemapSpec { direction, update, ..self.spec }));
        self.functions[direction as usize][update as usize].get_or_try_init(build)
    }

    fn columns(&self, levels: &Levels) -> ColumnsArgument {
        ColumnsArgument {
            elems: self.elems.address(),
            weights: self.weights.address(),
            targets: levels.targets.address(),
            num_points: self.num_points,
            num_levels: levels.counts.num_levels as i32,
            num_targets: levels.counts.num_targets as i32,
            is_per_column: levels.counts.num_columns.is_some().into(),
        }
    }
}

impl Tiles {
    /// Runs that begin in the same element tend to go on through the same ones, so they share a tile.
    fn new<T: Scalar>(
        stream: &Stream,
        plan: ColumnTiles,
        Columns { elems, weights }: &Columns<T>,
        point_weights: usize,
    ) -> Result<Self> {
        let ColumnTiles { tile_points, run_points, .. } = plan;
        let mut runs: Vec<_> = (0..elems.len()).step_by(run_points).collect();
        runs.sort_by_key(|&first| elems[first]);
        let count = elems.len().div_ceil(tile_points);
        runs.resize(count * tile_points / run_points, elems.len());

        let point_of = |index: usize| runs[index / run_points] + index % run_points;
        let elem_of = |index: usize| elems.get(point_of(index)).copied().unwrap_or(-1);
        let mut order: Vec<_> = (0..count * tile_points).collect();
        order.chunks_mut(tile_points).for_each(|tile| tile.sort_by_key(|&index| elem_of(index)));
        let visits: Vec<_> =
            order.iter().map(|&index| [(index % tile_points) as i32, elem_of(index)]).collect();
        let entry = |index: usize| {
            elems.get(point_of(index)).map_or(-1, |&elem| point_of(index) as i32 | (elem & i32::MIN))
        };
        let weights_of = |&index: &usize| {
            &weights[point_of(index).min(elems.len() - 1) * point_weights..][..point_weights]
        };
        Ok(Self {
            count,
            points: Allocation::with_values(
                stream,
                &(0..count * tile_points).map(entry).collect::<Vec<_>>(),
            )?,
            visits: Allocation::with_values(stream, &visits)?,
            weights: Allocation::with_values(
                stream,
                &order.iter().flat_map(weights_of).copied().collect::<Vec<_>>(),
            )?,
        })
    }
}

impl Members {
    fn new(stream: &Stream, elems: &[i32]) -> Result<Self> {
        let elem_of = |&point: &i32| elems[point as usize];
        let mut order: Vec<_> = (0..elems.len() as i32).filter(|point| elem_of(point) >= 0).collect();
        order.sort_by_key(elem_of);
        let mut starts = vec![0];
        for cell in order.chunk_by(|a, b| elem_of(a) == elem_of(b)) {
            starts.push(starts[starts.len() - 1] + cell.len() as i32);
        }
        Ok(Self {
            order: Allocation::with_values(stream, &order)?,
            starts: Allocation::with_values(stream, &starts)?,
            num_cells: starts.len() - 1,
        })
    }
}
