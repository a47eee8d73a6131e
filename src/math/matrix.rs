//! Small row-major matrices, and the even-odd splitting of mirror-symmetric ones.
//!
//! When nodes and points are both symmetric about the middle of their interval, a table M of m rows and
//! n columns has M[m−1−j][n−1−i] = ±M[j][i]. To *fold* a line is to replace each pair of mirrored values by
//! their sum, in the first half, and their difference, in the second. Then M u = fold(M′ fold(u)), where
//! half of M′ is zero.

/// The sign that a table takes when its rows and columns are both reversed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parity {
    /// Values: sums map to sums, and differences to differences.
    Even,
    /// Derivatives: sums map to differences, and differences to sums.
    Odd,
}

impl Parity {
    /// The positions in M′ that can be other than zero, row by row.
    pub fn folded_positions(self, rows: usize, cols: usize) -> impl Iterator<Item = (usize, usize)> {
        let all = (0..rows).flat_map(move |row| (0..cols).map(move |col| (row, col)));
        all.filter(move |&(row, col)| (is_sum(row, rows) == is_sum(col, cols)) == (self == Self::Even))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Matrix {
    rows: usize,
    cols: usize,
    values: Vec<f64>,
}

impl Matrix {
    pub fn from_fn(rows: usize, cols: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        Self { rows, cols, values: (0..rows * cols).map(|k| entry(k / cols, k % cols)).collect() }
    }

    pub fn identity(len: usize) -> Self {
        Self::from_fn(len, len, |row, col| f64::from(u8::from(row == col)))
    }

    pub fn times(&self, other: &Self) -> Self {
        Self::from_fn(self.rows, other.cols, |row, col| {
            (0..self.cols).map(|k| self.at(row, k) * other.at(k, col)).sum()
        })
    }

    /// The least one, if the columns are independent.
    pub fn left_inverse(&self) -> Option<Self> {
        let (q, r) = nalgebra::DMatrix::from_row_slice(self.rows, self.cols, &self.values).qr().unpack();
        let inverse = r.solve_upper_triangular(&q.transpose())?;
        Some(Self::from_fn(self.cols, self.rows, |row, col| inverse[(row, col)]))
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn cols(&self) -> usize {
        self.cols
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn(self.cols, self.rows, |row, col| self.at(col, row))
    }

    /// Whether the matrix has this mirror symmetry, to within the rounding of its own entries.
    pub fn has_parity(&self, parity: Parity) -> bool {
        // Folding drops the asymmetry, so this is well inside the 1e-13 that results may be off.
        const TOLERANCE: f64 = 1e-14;
        let sign = if parity == Parity::Even { 1.0 } else { -1.0 };
        let rows = || self.values.chunks(self.cols);
        rows().zip(rows().rev()).all(|(row, mirror)| {
            let asymmetry: f64 = row.iter().zip(mirror.iter().rev()).map(|(a, b)| (a - sign * b).abs()).sum();
            asymmetry <= TOLERANCE * row.iter().map(|a| a.abs()).sum::<f64>()
        })
    }

    /// The entries of M′ at [`Parity::folded_positions`].
    pub fn folded(&self, parity: Parity) -> Vec<f64> {
        let entry = |(row, col)| -> f64 {
            let along_row = |(j, a): (usize, f64)| unfold(col, self.cols).map(|(i, b)| a * b * self.at(j, i));
            unfold(row, self.rows).into_iter().flat_map(along_row).sum()
        };
        parity.folded_positions(self.rows, self.cols).map(entry).collect()
    }

    pub fn at(&self, row: usize, col: usize) -> f64 {
        self.values[row * self.cols + col]
    }
}

/// The middle value of an odd line counts as a sum.
fn is_sum(index: usize, len: usize) -> bool {
    index < len.div_ceil(2)
}

/// A row of the inverse of folding, which is a symmetric matrix, as (column, entry) pairs.
fn unfold(index: usize, len: usize) -> [(usize, f64); 2] {
    [(len - 1 - index, 0.5), (index, if is_sum(index, len) { 0.5 } else { -0.5 })]
}
