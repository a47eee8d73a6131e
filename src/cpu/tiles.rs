//! Taking a basis's arrays a tile at a time, as they lie.
//!
//! An *item* is one component of one element. Evenly spaced ones make a *set*, and a tile is some that follow each other in
//! a set. A gradient or a vector field has several *slices* of each item.

use std::ops::Range;

use super::Cpu;
use super::delivery::{self, Deliver};
use super::lookahead::{Lookahead, Pace, Reach, Stretch, prefetch, stretch};
use super::scratch::{buffer_stride, with_scratch};
use super::threads::{Shared, Threads};
use crate::spec::{Scalar, Update};

/// Of the input and the output together.
const MAX_SLICES: usize = 4;

/// The input or the output.
#[derive(Clone, Copy)]
pub(super) struct Side {
    /// The values in one slice of an item.
    pub len: usize,
    pub num_slices: usize,
    pub item_stride: usize,
    pub set_stride: usize,
    pub slice_stride: usize,
}

/// A call's arrays.
#[derive(Clone, Copy)]
pub(super) struct Arrangement {
    pub sides: (Side, Side),
    /// In each set.
    pub num_items: usize,
    pub num_sets: usize,
}

/// How a kernel wants its tiles.
pub(super) struct Tiling {
    pub cpu: Cpu,
    pub items: usize,
    pub scratch_len: usize,
    pub update: Update,
    /// Of the lookahead's steps in a whole tile.
    pub weight: usize,
    /// Whether most of a tile's work comes before its first output.
    pub writes_late: bool,
    /// Whether it writes up to a vector past a tile's output.
    pub spills: bool,
    /// That an item takes, roughly.
    pub nanos: f64,
}

/// One slice of a tile's items.
#[derive(Clone, Copy)]
pub(super) struct Items<T> {
    pub start: *mut T,
    pub stride: usize,
}

pub(super) struct Tile<'a, T> {
    pub num_items: usize,
    /// It holds anything, from the start of a cache line.
    pub scratch: *mut T,
    call: &'a Call<'a, T>,
    place: Place,
}

/// A tile's first item, and its set.
type Place = (usize, usize);

struct Call<'a, T> {
    tiling: &'a Tiling,
    arrangement: Arrangement,
    input: &'a [T],
    output: Shared<'a, T>,
    reach: Reach,
    pace: Pace,
    streams: bool,
    /// If a tile's output is put together in a buffer, what takes it from there.
    deliver: Option<Deliver<T>>,
}

impl Tiling {
    /// Gives each tile to one thread. The arrays have been counted.
    pub fn for_each<T: Scalar>(
        &self,
        threads: Threads,
        (arrangement, input, output): (Arrangement, &[T], &mut [T]),
        work: impl Fn(&Tile<T>, &mut Lookahead) + Sync,
    ) {
        let (Arrangement { sides: (from, to), num_items, num_sets }, engine) =
            (arrangement, self.cpu.engine());
        // Items that are apart would leave too many cache lines partly written.
        let streams =
            delivery::should_stream(output) && self.update == Update::Overwrite && to.item_stride == to.len;
        let bytes = |side: Side| side.num_slices * self.items * side.item_stride * size_of::<T>();
        let reach = Reach::of(size_of_val(input) + size_of_val(output));
        let fetched =
            if reach == Reach::Beyond { bytes(from) } else { 0 } + if streams { 0 } else { bytes(to) };
        let call = Call {
            tiling: self,
            arrangement,
            input,
            reach,
            output: Shared::new(output),
            pace: Pace::new(MAX_SLICES, fetched, self.weight),
            streams,
            deliver: match self.update {
                Update::Add => Some(engine.add),
                _ if streams => Some(engine.stream),
                _ => self.spills.then_some(std::ptr::copy_nonoverlapping),
            },
        };
        let (num_tiles, nanos) =
            (num_items.div_ceil(self.items) * num_sets, self.nanos * self.items.min(num_items) as f64);
        let scratch_len = self.scratch_len
            + if call.deliver.is_some() { buffer_stride::<T>(self.items * to.len) } else { 0 };
        threads.split(num_tiles, nanos, &|tiles| {
            with_scratch(scratch_len, |scratch| call.run(tiles, scratch.as_mut_ptr(), &work));
        });
    }
}

impl<T: Scalar> Call<'_, T> {
    #[inline]
    fn run(&self, tiles: Range<usize>, scratch: *mut T, work: impl Fn(&Tile<T>, &mut Lookahead)) {
        let (Arrangement { num_items, num_sets, .. }, items) = (self.arrangement, self.tiling.items);
        let mut next = (tiles.start / num_sets * items, tiles.start % num_sets);
        let mut stretches = [Stretch::default(); MAX_SLICES];
        for _ in tiles {
            let place @ (first, set) = next;
            next = if set + 1 < num_sets { (first, set + 1) } else { (first + items, 0) };
            let tile = Tile { num_items: items.min(num_items - first), scratch, call: self, place };
            work(&tile, &mut self.lookahead([place, next], &mut stretches));
        }
        if self.streams {
            delivery::finish_streaming();
        }
    }

    /// A store that straddles two cache lines is slow unless both are in the first level. So even a small output is
    /// fetched.
    #[inline(always)]
    fn lookahead<'a>(&self, [place, next]: [Place; 2], stretches: &'a mut [Stretch]) -> Lookahead<'a> {
        if self.reach == Reach::FirstLevel {
            return Lookahead::default();
        }
        let ((from, to), &Tiling { items, writes_late, .. }, mut len) =
            (self.arrangement.sides, self.tiling, 0);
        let is_in_time = writes_late && self.reach == Reach::SecondLevel;
        for named in to.stretches(self.output.as_ptr(), if is_in_time { place } else { next }, items) {
            if self.streams {
                // Only the line that two tiles share takes plain stores.
                prefetch::<true>(named[1]);
            } else {
                (stretches[len], len) = (named, len + 1);
            }
        }
        if self.reach == Reach::Beyond {
            for named in from.stretches(self.input.as_ptr(), next, items) {
                (stretches[len], len) = (named, len + 1);
            }
        }
        Lookahead::new(&stretches[..len], self.pace)
    }
}

impl<T: Scalar> Tile<'_, T> {
    /// It must only be read.
    #[inline]
    pub fn input(&self, slice: usize) -> Items<T> {
        self.call.arrangement.sides.0.items(self.call.input.as_ptr().cast_mut(), self.place, slice)
    }

    /// A slice must be written and then [finished](Self::finish) before the next is begun.
    #[inline]
    pub fn output(&self, slice: usize) -> Items<T> {
        let Call { tiling, arrangement: Arrangement { sides: (_, to), .. }, output, deliver, .. } = self.call;
        match deliver {
            Some(_) => Items { start: self.scratch.wrapping_add(tiling.scratch_len), stride: to.len },
            None => to.items(output.as_ptr(), self.place, slice),
        }
    }

    #[inline]
    pub fn finish(&self, slice: usize) {
        let (Some(deliver), (_, to)) = (self.call.deliver, self.call.arrangement.sides) else { return };
        let (stage, target) =
            (self.output(slice).start, to.items(self.call.output.as_ptr(), self.place, slice));
        let (calls, len) =
            if to.item_stride == to.len { (1, self.num_items * to.len) } else { (self.num_items, to.len) };
        for call in 0..calls {
            // SAFETY: both have these items, and no other thread has them.
            unsafe { deliver(stage.add(call * len), target.start.add(call * target.stride), len) };
        }
    }
}

impl Side {
    #[inline]
    fn items<T>(self, array: *mut T, (item, set): Place, slice: usize) -> Items<T> {
        let offset = item * self.item_stride + set * self.set_stride + slice * self.slice_stride;
        Items { start: array.wrapping_add(offset), stride: self.item_stride }
    }

    /// What is new in the tile at this place. Where the sets interleave, the first brings in all.
    #[inline]
    fn stretches<T>(self, array: *const T, place: Place, items: usize) -> impl Iterator<Item = Stretch> {
        let count = if self.set_stride >= self.item_stride || place.1 == 0 { self.num_slices } else { 0 };
        (0..count).map(move |slice| {
            stretch(self.items(array.cast_mut(), place, slice).start, items * self.item_stride)
        })
    }
}
