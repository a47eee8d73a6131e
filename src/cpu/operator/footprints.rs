//! The parts of a global vector that each tile touches, for the lookahead.

use std::ops::Range;

use crate::spec::RestrictionShape;

/// Those of a cache line, for one component in `f64`.
const LINE_NODES: usize = 8;

#[derive(Default)]
pub(super) struct Footprints {
    /// For each tile, where its runs start; and the end.
    starts: Vec<u32>,
    /// Of lines.
    runs: Vec<[u32; 2]>,
}

impl Footprints {
    /// The offsets have been checked.
    pub fn new(shape: &RestrictionShape, offsets: &[i32], tile_elems: usize) -> Self {
        let (mut starts, mut runs, mut lines) = (vec![0], Vec::new(), Vec::new());
        let mut last_tiles = vec![u32::MAX; shape.num_nodes.div_ceil(LINE_NODES)];
        for (offsets, tile) in offsets.chunks(tile_elems * shape.elem_nodes).zip(0..) {
            let all = offsets.iter().map(|&node| node as u32 / LINE_NODES as u32);
            lines.clear();
            lines.extend(all.filter(|&line| std::mem::replace(&mut last_tiles[line as usize], tile) != tile));
            lines.sort_unstable();
            runs.extend(lines.chunk_by(|a, b| a + 1 == *b).map(|run| [run[0], run[0] + run.len() as u32]));
            starts.push(runs.len() as u32);
        }
        Self { starts, runs }
    }

    /// As nodes. There are none if it is the default.
    #[inline]
    pub fn of(&self, tile: usize) -> impl Iterator<Item = Range<usize>> {
        let runs = self.starts.get(tile..tile + 2).map_or(0..0, |ends| ends[0] as usize..ends[1] as usize);
        self.runs[runs].iter().map(|&[first, end]| first as usize * LINE_NODES..end as usize * LINE_NODES)
    }
}
