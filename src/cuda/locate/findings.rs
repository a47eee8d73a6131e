//! The results of a search in device memory, and the kernels that make them.

use std::array::from_fn;

use super::Locator;
use crate::codegen::Stage;
use crate::cuda::function::arguments;
use crate::cuda::indices::Indices;
use crate::cuda::memory::{Address, Growing};
use crate::cuda::sort::{Amount, ITEM_BYTES};
use crate::cuda::stream::Stream;
use crate::error::Result;
use crate::spec::LocateSpec;

/// So few points leave most of a GPU idle. They are neither sorted, nor searched in rounds.
const FEW_POINTS: usize = 32_768;
/// Sorting more finely than this gains nothing for a warp.
const POINTS_PER_KEY: usize = 16;

/// The `Query` of `locate/query.cu`.
#[repr(C)]
struct Query {
    given: [Address; 3],
    coords: [Address; 3],
    elements: Address,
    statuses: Address,
    distances: Address,
    records: Address,
    hints: Indices,
    lens: Address,
    missed: Address,
    unsettled: Address,
    num_points: i32,
    num_hints: i32,
    point_stride: usize,
}

/// For each point, in the caller's order.
#[derive(Default)]
pub(crate) struct Findings {
    pub elements: Address,
    pub statuses: Address,
    pub coords: Address,
    pub distances: Address,
    memory: Growing,
}

impl Findings {
    /// The points are an array for each axis, or one that is `[point][dim]`. Their coordinates are laid out likewise.
    /// The hints are for the first points, and may be the elements of the last search. Those of this one count as they do.
    ///
    /// # Safety
    /// The arrays have the lengths that the counts need, and are valid until the stream has run the kernels.
    pub unsafe fn search(
        &mut self,
        stream: &Stream,
        (locator, spec): (&Locator, &LocateSpec),
        (arrays, num_points): (&[Address], usize),
        (hints, num_hints): (Indices, usize),
    ) -> Result<()> {
        let (word, value, rounds) = (size_of::<i32>(), spec.precision.bytes(), spec.search().rounds);
        // The elements come first, so that they stay where they are when the count changes.
        let [
            elements,
            lens,
            counts,
            first_items,
            second_items,
            records,
            missed,
            unsettled,
            statuses,
            distances,
            coords,
        ] = self.memory.reserve_parts(
            stream,
            [
                num_points * word,
                (rounds + 1) * word,
                locator.sorter.scratch_bytes(stream, num_points),
                num_points * ITEM_BYTES,
                num_points * ITEM_BYTES,
                num_points * locator.records.point,
                num_points * locator.records.point,
                num_points * word,
                num_points * word,
                num_points * value,
                num_points * value * spec.dim,
            ],
        )?;
        (self.elements, self.statuses, self.coords, self.distances) = (elements, statuses, coords, distances);
        if num_points == 0 {
            return Ok(());
        }

        let (point_stride, axis_stride) =
            if arrays.len() < spec.dim { (spec.dim, 1) } else { (1, num_points) };
        let at = |first: Address, bytes: usize| first + bytes as Address;
        let query = Query {
            given: from_fn(|axis| arrays.get(axis).copied().unwrap_or(at(arrays[0], axis * value))),
            coords: from_fn(|axis| at(coords, axis * axis_stride * value)),
            elements,
            statuses,
            distances,
            records,
            hints,
            lens,
            missed,
            unsettled,
            num_points: num_points as i32,
            num_hints: num_hints.min(num_points) as i32,
            point_stride,
        };
        let (mesh, are_few) = (locator.mesh, num_points <= FEW_POINTS);
        let key_bits =
            if are_few { 0 } else { mesh.slot_bits.min((num_points / POINTS_PER_KEY).ilog2() + 1) };
        // SAFETY: these are the templates' parameters, and the arrays have just been sized.
        unsafe {
            let launch = |stage, arguments: &[_]| locator.launch(stream, stage, num_points, arguments);
            let sort = |len, key_bits, items| {
                locator.sorter.sort(
                    stream,
                    Amount { descents: 0, len, most: num_points },
                    key_bits,
                    items,
                    counts,
                )
            };
            launch(Stage::Keys, arguments![mesh, query, first_items, key_bits])?;
            let (items, rounds) =
                (sort(0, key_bits, [first_items, second_items])?, if are_few { 1 } else { rounds });
            for round in 0..rounds {
                launch(Stage::Guess, arguments![mesh, query, items[0], round as i32])?;
                // A warp that reads several large elements is several times slower. The last round has few points.
                let is_last = round + 1 == rounds;
                let sorts = !is_last && (locator.records.are_large() || (round == 0 && num_hints > 0));
                let len = if round == 0 { 0 } else { at(lens, round * word) };
                let [sorted, _] = sort(len, if sorts { mesh.slot_bits } else { 0 }, items)?;
                launch(Stage::Quick, arguments![mesh, query, sorted, round as i32, i32::from(is_last)])?;
            }
            launch(Stage::Unpack, arguments![mesh, query])?;
            launch(Stage::Thorough, arguments![mesh, query])
        }
    }
}
