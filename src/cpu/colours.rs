//! An order of the elements in which threads can add to shared nodes without atomics.
//!
//! Consecutive elements make a *chunk*, and chunks of one *colour* share no node. The colours are taken in turn, so each
//! node's sum has the same order on any number of threads.

use std::ops::Range;

use itertools::Itertools;

use super::simd::MAX_LANES;
use super::threads::Threads;

/// A chunk must be long enough to find its own nodes in the cache, and a colour have enough chunks for many threads.
const MIN_CHUNK_OFFSETS: usize = 2048;
const MAX_CHUNKS: usize = 1024;
/// That of chunks which touch all of the other colours. One thread takes them.
const LEFTOVER: u32 = u64::BITS;

pub(crate) struct Colours {
    num_elem: usize,
    chunk_elems: usize,
    /// Each chunk's colour and number, in order.
    chunks: Vec<(u32, u32)>,
}

/// Some chunks, as their elements.
pub(super) struct Chunks<'a> {
    colours: &'a Colours,
    left: std::slice::Iter<'a, (u32, u32)>,
}

impl Colours {
    /// The offsets have been checked, and a negative one names no node. A chunk is whole groups of any vectors.
    pub fn new(offsets: &[i32], elem_nodes: usize, num_nodes: usize) -> Self {
        let wanted = MIN_CHUNK_OFFSETS.max(offsets.len() / MAX_CHUNKS);
        let chunk_elems = wanted.div_ceil(elem_nodes).next_multiple_of(MAX_LANES);
        let mut seen = vec![0_u64; num_nodes];
        let colour = |offsets: &[i32]| {
            let nodes = || offsets.iter().filter_map(|&offset| usize::try_from(offset).ok());
            let colour = nodes().fold(0, |taken, node| taken | seen[node]).trailing_ones();
            nodes().for_each(|node| seen[node] |= 1_u64.unbounded_shl(colour));
            colour
        };
        let chunks =
            offsets.chunks(chunk_elems * elem_nodes).map(colour).zip(0..).sorted_unstable().collect();
        Self { num_elem: offsets.len() / elem_nodes, chunk_elems, chunks }
    }

    /// An element takes roughly so many nanoseconds. No two calls of the work that overlap in time share a node.
    pub(super) fn split(&self, threads: Threads, nanos_each: f64, work: &(dyn Fn(Chunks) + Sync)) {
        let run = |chunks: &[(u32, u32)]| work(Chunks { colours: self, left: chunks.iter() });
        threads.assemble(self.num_elem as f64 * nanos_each, &|team| {
            if team.is_alone() {
                return run(&self.chunks);
            }
            for chunks in self.chunks.chunk_by(|a, b| a.0 == b.0) {
                match chunks[0].0 {
                    LEFTOVER => run(chunks),
                    _ => team.split(chunks.len(), self.chunk_elems as f64 * nanos_each, &|part| {
                        run(&chunks[part])
                    }),
                }
            }
        });
    }
}

impl Iterator for Chunks<'_> {
    type Item = Range<usize>;

    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let &Colours { num_elem, chunk_elems, .. } = self.colours;
        let first = self.left.next()?.1 as usize * chunk_elems;
        Some(first..num_elem.min(first + chunk_elems))
    }
}
