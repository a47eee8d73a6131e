//! A 1D table times every line of an array, for several elements at once.

use crate::spec::Scalar;

/// Elements that go through a contraction together, one in each lane of a vector.
pub(super) const LANES: usize = 8;
pub(super) type Lanes<T> = [T; LANES];

/// The sizes of `input[outer][cols][inner]`, `table[rows][cols]` and `output[outer][rows][inner]`.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub outer: usize,
    pub rows: usize,
    pub cols: usize,
    pub inner: usize,
}

/// output += table × input.
pub(super) fn contract<T: Scalar>(sizes: Sizes, table: &[T], input: &[Lanes<T>], output: &mut [Lanes<T>]) {
    let Sizes { outer, rows, cols, inner } = sizes;
    let blocks = input.chunks_exact(cols * inner).zip(output.chunks_exact_mut(rows * inner));
    for (input, output) in blocks.take(outer) {
        for (row, output) in table.chunks_exact(cols).zip(output.chunks_exact_mut(inner)) {
            for (line, output) in output.iter_mut().enumerate() {
                let mut sum = *output;
                for (col, &entry) in row.iter().enumerate() {
                    let values = input[col * inner + line];
                    sum = std::array::from_fn(|lane| sum[lane] + entry * values[lane]);
                }
                *output = sum;
            }
        }
    }
}
