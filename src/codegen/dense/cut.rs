//! Cutting the values of a column into chunks that fit a block.

use serde::Serialize;

/// Values that a thread moves at once.
const MAX_BATCH: usize = 8;

/// A column has `slices` of `len` values. A chunk is all of them, or one slice, or a piece of one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub(super) struct Cut {
    pub len: usize,
    slices: usize,
    chunk_slices: usize,
    piece_len: usize,
}

/// The constants of an array in `dense/arrays.cu`.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Moves {
    #[serde(flatten)]
    cut: Cut,
    row_len: usize,
    width: usize,
    batch: usize,
}

impl Cut {
    /// Into the fewest chunks of at most `most` values, which is a multiple of the granule.
    pub fn new((len, slices): (usize, usize), most: usize, granule: usize) -> Self {
        let chunk_slices = if slices * len <= most { slices } else { 1 };
        let piece_len =
            if len <= most { len } else { len.div_ceil(len.div_ceil(most)).next_multiple_of(granule) };
        Self { len, slices, chunk_slices, piece_len }
    }

    pub fn pieces(&self) -> usize {
        self.len.div_ceil(self.piece_len)
    }

    pub fn chunks(&self) -> usize {
        self.slices / self.chunk_slices * self.pieces()
    }

    pub fn chunk_len(&self) -> usize {
        self.chunk_slices * self.piece_len
    }

    /// Which of the column's values has this place in a chunk, unless it is padding.
    pub fn index(&self, chunk: usize, place: usize) -> Option<usize> {
        let slice = chunk / self.pieces() + place / self.piece_len;
        let in_slice = chunk % self.pieces() * self.piece_len + place % self.piece_len;
        let exists = place < self.chunk_len() && in_slice < self.len;
        exists.then_some(slice * self.len + in_slice)
    }

    /// How a block moves `cols` columns that are `stride` apart, to or from rows of `row_len`.
    pub fn moves(self, stride: usize, row_len: usize, cols: usize, threads: usize) -> Moves {
        let is_contiguous = stride == self.piece_len;
        let width = match self.piece_len {
            len if is_contiguous => len,
            len if len <= threads => len.next_power_of_two(),
            len => len.next_multiple_of(threads),
        };
        let rounds = (cols * width).div_ceil(threads);
        let batch = rounds.div_ceil(rounds.div_ceil(MAX_BATCH));
        // A batch takes whole columns, unless they are contiguous.
        let granule = if is_contiguous { 1 } else { width.div_ceil(threads) };
        Moves { cut: self, row_len, width, batch: (batch / granule).max(1) * granule }
    }
}
