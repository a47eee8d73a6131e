//! An order of the elements in which threads can add to shared nodes without atomics.
//!
//! Consecutive elements make a *chunk*, and chunks of one *colour* share no node. They are taken colour by colour, and each
//! waits for the earlier ones that share its nodes. So each node's sum has the same order on any number of threads. Those
//! chunks are seldom recent, so that threads hardly wait, as they would at the end of each colour.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use itertools::Itertools;

use super::simd::MAX_LANES;
use super::threads::Threads;
use crate::spec::RestrictionShape;

const MAX_CHUNKS: usize = 1024;
/// That of chunks which touch all of the other colours.
const LEFTOVER: u32 = u64::BITS;

pub(crate) struct Colours {
    num_elem: usize,
    chunk_elems: usize,
    /// In the order of their turns.
    chunks: Vec<Chunk>,
    /// The most chunks of one colour. More threads would only wait.
    width: usize,
}

struct Chunk {
    number: u16,
    /// All turns before this one must be over.
    after: u16,
}

/// Of one call.
struct Progress {
    next: AtomicUsize,
    is_over: [AtomicBool; MAX_CHUNKS],
}

/// One thread's chunks, as their elements. Asking for the next ends the turn of the last.
pub(super) struct Chunks<'a> {
    colours: &'a Colours,
    /// Unless the thread is alone.
    progress: Option<&'a Progress>,
    current: Option<usize>,
    upcoming: usize,
    /// The first turn that may not be over.
    first_open: usize,
}

impl Colours {
    /// The offsets have been checked. A chunk is long enough to find its own nodes in the cache.
    pub fn of_mesh(shape: &RestrictionShape, offsets: &[i32]) -> Self {
        Self::new(offsets, shape.elem_nodes, shape.num_nodes, 2048)
    }

    /// A negative offset names no node. A chunk has at least `min_len` offsets, and is whole groups of any vectors.
    pub(super) fn new(offsets: &[i32], elem_nodes: usize, num_nodes: usize, min_len: usize) -> Self {
        let wanted = min_len.max(offsets.len().div_ceil(MAX_CHUNKS));
        let chunk_elems = wanted.div_ceil(elem_nodes).next_multiple_of(MAX_LANES);
        let pieces = offsets.chunks(chunk_elems * elem_nodes).collect_vec();
        let nodes = |number: u16| {
            pieces[usize::from(number)].iter().filter_map(|&offset| usize::try_from(offset).ok())
        };

        let mut seen = vec![0_u64; num_nodes];
        let colour = |number: u16| {
            let colour = nodes(number).fold(0, |taken, node| taken | seen[node]).trailing_ones();
            nodes(number).for_each(|node| seen[node] |= 1_u64.unbounded_shl(colour));
            (colour, number)
        };
        let order = (0..pieces.len() as u16).map(colour).sorted_unstable().collect_vec();
        let runs = order.chunk_by(|a, b| a.0 == b.0 && a.0 != LEFTOVER);

        let mut free_from = vec![0_u16; num_nodes];
        let chunk = |(&(_, number), end): (&(u32, u16), u16)| {
            let earlier = nodes(number).map(|node| std::mem::replace(&mut free_from[node], end));
            Chunk { number, after: earlier.filter(|&turn| turn < end).max().unwrap_or(0) }
        };
        let (chunks, width) =
            (order.iter().zip(1..).map(chunk).collect(), runs.map(<[_]>::len).max().unwrap_or(1));
        Self { num_elem: offsets.len() / elem_nodes, chunk_elems, chunks, width }
    }

    /// An element takes roughly so many nanoseconds. No two chunks that are in use at once share a node.
    pub(super) fn split(&self, threads: Threads, nanos_each: f64, work: &(dyn Fn(Chunks) + Sync)) {
        let run = |progress: Option<&Progress>| {
            let upcoming = progress.map_or(0, Progress::claim);
            work(Chunks { colours: self, progress, current: None, upcoming, first_open: 0 });
        };
        threads.assemble(self.num_elem as f64 * nanos_each, &|team| {
            if team.is_alone() || self.width == 1 {
                return run(None);
            }
            let progress =
                Progress { next: AtomicUsize::new(0), is_over: [const { AtomicBool::new(false) }; _] };
            team.repeat(self.width, &|| run(Some(&progress)));
        });
    }

    #[inline]
    fn elems(&self, turn: usize) -> Option<Range<usize>> {
        let first = usize::from(self.chunks.get(turn)?.number) * self.chunk_elems;
        Some(first..self.num_elem.min(first + self.chunk_elems))
    }
}

impl Progress {
    /// The earliest open turn is thus always that of a thread which is running, and it waits for nothing.
    fn claim(&self) -> usize {
        self.next.fetch_add(1, Relaxed)
    }

    fn end(&self, turn: usize) {
        if let Some(is_over) = self.is_over.get(turn) {
            is_over.store(true, Release);
        }
    }
}

impl Chunks<'_> {
    /// The next one. Its nodes may still be in use.
    #[inline]
    pub fn upcoming(&self) -> Option<Range<usize>> {
        self.colours.elems(self.upcoming)
    }
}

impl Iterator for Chunks<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let (turn, Some(progress)) = (self.upcoming, self.progress) else {
            self.upcoming += 1;
            return self.colours.elems(self.upcoming - 1);
        };
        if let Some(last) = self.current.replace(turn) {
            progress.end(last);
        }
        let after = usize::from(self.colours.chunks.get(turn)?.after);
        while self.first_open < after {
            if progress.is_over[self.first_open].load(Acquire) {
                self.first_open += 1;
            } else {
                std::thread::yield_now();
            }
        }
        self.upcoming = progress.claim();
        self.colours.elems(turn)
    }
}

/// If the work panics, the other threads must not wait for ever.
impl Drop for Chunks<'_> {
    fn drop(&mut self) {
        if let Some(progress) = self.progress {
            self.current.into_iter().chain([self.upcoming]).for_each(|turn| progress.end(turn));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::Mutex;

    use super::*;

    /// A row of 4096 elements with two nodes each.
    fn row() -> Colours {
        Colours::new(&(0..8192_u16).map(|index| index.div_ceil(2).into()).collect_vec(), 2, 4097, 1)
    }

    #[test]
    fn a_slow_chunk_holds_up_its_neighbours() {
        let (colours, ended) = (row(), Mutex::new(Vec::new()));
        colours.split(Threads(4), 1e6, &|chunks| {
            for elems in chunks {
                if elems.start == 0 {
                    std::thread::sleep(std::time::Duration::from_millis(100));
                }
                ended.lock().unwrap().push(elems.start / colours.chunk_elems);
            }
        });
        let ended = ended.into_inner().unwrap();
        assert_eq!(ended.iter().copied().sorted().collect_vec(), (0..256).collect_vec());
        assert_eq!(ended.iter().filter(|&&chunk| chunk < 2).collect_vec(), [&0, &1]);
    }

    #[test]
    fn a_panic_leaves_no_thread_waiting() {
        let work = |chunks: Chunks| chunks.for_each(|elems| assert_ne!(elems.start, 0));
        assert!(catch_unwind(AssertUnwindSafe(|| row().split(Threads(4), 1e6, &work))).is_err());
    }
}
