//! How a block's threads count through a box of values, and where each count lies in an array.

use serde::Serialize;

/// The axes of a tile: 0 to 2 are x, y and z, and then come these two.
pub(super) const ELEM: usize = 3;
pub(super) const COMP: usize = 4;
pub(super) const AXIS_NAMES: [&str; 5] = ["x", "y", "z", "elem", "comp"];

/// An extent, a stride or a coordinate for each axis of a tile.
pub(super) type PerAxis = [usize; 5];

/// `divide.cu` is exact for counters below this.
const MAX_LEN: usize = 1 << 15;

/// A counter `i` over a box, whose digits are the coordinates.
#[derive(Debug, Clone)]
pub(super) struct Walk {
    /// Fastest first, without the axes of extent 1.
    digits: Vec<Digit>,
}

/// The coordinate `i / divisor % extent`.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Digit {
    #[serde(skip)]
    axis: usize,
    name: &'static str,
    divisor: usize,
    extent: usize,
    /// The slowest digit needs no remainder.
    slowest: bool,
}

/// `factor * (i / divisor)`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub(super) struct OffsetTerm {
    factor: isize,
    divisor: usize,
}

impl Walk {
    /// Counts through `axes`, the first fastest.
    pub fn new(axes: impl IntoIterator<Item = usize>, extents: &PerAxis) -> Self {
        let mut divisor = 1;
        let mut digits = Vec::new();
        for axis in axes.into_iter().filter(|&axis| extents[axis] > 1) {
            let extent = extents[axis];
            digits.push(Digit { axis, name: AXIS_NAMES[axis], divisor, extent, slowest: false });
            divisor *= extent;
        }
        debug_assert!(divisor <= MAX_LEN);
        if let Some(last) = digits.last_mut() {
            last.slowest = true;
        }
        Self { digits }
    }

    pub fn len(&self) -> usize {
        self.digits.iter().map(|digit| digit.extent).product()
    }

    pub fn digits(&self) -> &[Digit] {
        &self.digits
    }

    pub fn digit(&self, axis: usize) -> Option<Digit> {
        self.digits.iter().copied().find(|digit| digit.axis == axis)
    }

    pub fn coordinates(&self, i: usize) -> PerAxis {
        let mut coordinates = PerAxis::default();
        for digit in &self.digits {
            coordinates[digit.axis] = i / digit.divisor % digit.extent;
        }
        coordinates
    }

    /// Σ stride × coordinate as a function of `i`, without remainders: each digit adds only the gap that
    /// the faster digits leave before it, so contiguous axes cost nothing.
    pub fn offset(&self, strides: &PerAxis) -> Vec<OffsetTerm> {
        let mut reached = 0;
        let gap = |digit: &Digit| {
            let stride = strides[digit.axis];
            let factor = stride as isize - reached as isize;
            reached = stride * digit.extent;
            OffsetTerm { factor, divisor: digit.divisor }
        };
        self.digits.iter().map(gap).filter(|term| term.factor != 0).collect()
    }
}

/// The strides of an array that stores `axes`, the first fastest, with `padding` before each.
/// The second result is the array's length.
pub(super) fn strides(axes: [usize; 5], extents: &PerAxis, padding: &PerAxis) -> (PerAxis, usize) {
    let mut strides = PerAxis::default();
    let mut len = 1;
    for axis in axes {
        strides[axis] = len + padding[axis];
        len = strides[axis] * extents[axis];
    }
    (strides, len)
}
