//! Slanted boxes around parts of a mesh, which ranks tell each other.

use std::array::from_fn;

use super::TreeShape;

/// The points x for which each entry of `axes` × (x − `origin`) is between `low` and `high`. It has three axes in any
/// dimension.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Hull {
    pub origin: [f64; 3],
    pub axes: [[f64; 3]; 3],
    pub low: [f64; 3],
    pub high: [f64; 3],
}

impl Hull {
    pub const LEN: usize = 18;

    /// Those of a node's children, with their borders. `frame` is the origin and then the axes, and `bounds` has the
    /// node's `low`, `high` and `reach`.
    pub fn of_children(dim: usize, frame: &[f64], bounds: &[f32]) -> Vec<Self> {
        let scale = frame[dim..2 * dim].iter().map(|entry| entry.abs()).sum();
        let axes = from_fn(|k| {
            from_fn(|j| {
                if k.max(j) < dim {
                    frame[(k + 1) * dim + j]
                } else if k == j {
                    scale
                } else {
                    0.0
                }
            })
        });
        let bound =
            |side: usize, k: usize, child: usize| bounds[(side * dim + k) * TreeShape::CHILDREN + child];
        let widened = |side: usize, child: usize| {
            from_fn(|k| {
                let outer = || {
                    let (own, reach) =
                        (bound(side, k, child), bounds[2 * dim * TreeShape::CHILDREN + k].next_up());
                    [own.next_down() as f64 - reach as f64, own.next_up() as f64 + reach as f64][side]
                };
                if k < dim { outer().clamp(f32::MIN.into(), f32::MAX.into()) } else { [-1.0, 1.0][side] }
            })
        };
        let origin = from_fn(|k| if k < dim { frame[k] } else { 0.0 });
        let filled = (0..TreeShape::CHILDREN).filter(|&child| bound(0, 0, child) <= bound(1, 0, child));
        filled.map(|child| Self { origin, axes, low: widened(0, child), high: widened(1, child) }).collect()
    }

    pub fn values(&self) -> Vec<f64> {
        [&[self.origin][..], &self.axes, &[self.low, self.high]].concat().concat()
    }

    pub fn from_values(values: &[f64]) -> Self {
        let row = |index: usize| from_fn(|k| values[3 * index + k]);
        Self { origin: row(0), axes: [1, 2, 3].map(row), low: row(4), high: row(5) }
    }
}

impl TreeShape {
    /// The lowest level whose nodes have at most so many children, as a range of all nodes.
    pub fn level_within(self, children: usize) -> std::ops::Range<usize> {
        let fitting =
            self.node_shifts().take_while(|&shift| self.num_ranges(shift - Self::NODE_BITS) <= children);
        self.level(fitting.last().unwrap_or(self.root_shift()))
    }
}
