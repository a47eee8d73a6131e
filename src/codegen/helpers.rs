//! The plans of the small kernels that prepare points, sources and levels.

use serde::Serialize;

use super::points::Functions;
use super::{Header, Launch, Plan, Shares, Work};
use crate::spec::{FaultKind, PointWeights, PointsSpec, Precision};

/// The most bits of an element's number that one pass of the radix sort takes.
pub(crate) const MAX_DIGIT_BITS: u32 = 8;
const DIGITS: usize = 1 << MAX_DIGIT_BITS;
/// Items of the sort that a thread loads at once.
const BATCH: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Helper {
    Keys,
    Count,
    Scan,
    Scatter,
    Cells,
    Gather,
    Restore,
    Centre,
    Invert { dim: usize },
    Scales { dim: usize, p: usize, weights: PointWeights },
    Deltas { dim: usize, p: usize, weights: PointWeights },
    Levels,
}

impl Helper {
    pub const OF_POINT_SETS: [Self; 7] =
        [Self::Keys, Self::Count, Self::Scan, Self::Scatter, Self::Cells, Self::Gather, Self::Restore];

    pub fn scales(&PointsSpec { dim, p, weights, .. }: &PointsSpec) -> Self {
        Self::Scales { dim, p, weights }
    }

    pub fn deltas(&PointsSpec { dim, p, weights, .. }: &PointsSpec) -> Self {
        Self::Deltas { dim, p, weights }
    }

    pub(super) fn template(self) -> &'static str {
        match self {
            Self::Keys => "grouping/keys.cu",
            Self::Count => "grouping/count.cu",
            Self::Scan => "grouping/scan.cu",
            Self::Scatter => "grouping/scatter.cu",
            Self::Cells => "grouping/cells.cu",
            Self::Gather => "grouping/gather.cu",
            Self::Restore => "grouping/restore.cu",
            Self::Centre => "points/centre.cu",
            Self::Invert { .. } => "points/invert.cu",
            Self::Scales { .. } => "sources/scales.cu",
            Self::Deltas { .. } => "sources/deltas.cu",
            Self::Levels => "remap/levels.cu",
        }
    }
}

#[derive(Serialize)]
pub(super) struct HelperPlan {
    #[serde(flatten)]
    header: Header,
    spec: Sizes,
    num_nodes: usize,
    functions: Functions,
    faults: [FaultKind; FaultKind::ALL.len()],
    rounding: String,
    batch: usize,
}

/// A size that does not apply is 0.
#[derive(Clone, Copy, Serialize)]
struct Sizes {
    dim: usize,
    p: usize,
    precision: Precision,
}

pub(super) fn plan(helper: Helper, precision: Precision) -> HelperPlan {
    let (dim, p, weights) = match helper {
        Helper::Scales { dim, p, weights } | Helper::Deltas { dim, p, weights } => (dim, p, weights),
        Helper::Invert { dim } => (dim, 0, PointWeights::Lagrange),
        _ => (0, 0, PointWeights::Lagrange),
    };
    let (threads, shared_bytes, min_share) = match helper {
        // It has a thread for each value of a digit, and in shared memory a tile of pairs and a few counts for each.
        Helper::Scatter => {
            (DIGITS, (2 * BATCH + DIGITS / 32 + 2) * DIGITS * size_of::<i32>(), BATCH * DIGITS)
        }
        Helper::Count | Helper::Scan => (DIGITS, DIGITS * size_of::<i32>(), BATCH * DIGITS),
        Helper::Cells => (32, 0, BATCH * 32),
        Helper::Deltas { .. } => (64, dim * p * precision.bytes(), 1),
        Helper::Scales { .. } => (128, 0, 128),
        _ => (256, 0, 256),
    };
    let launch = Launch::new(threads, shared_bytes, Work::Shares(Shares::of_at_least(min_share)));
    HelperPlan {
        header: Header { template: helper.template(), launch },
        spec: Sizes { dim, p, precision },
        num_nodes: p.pow(dim as u32),
        functions: Functions::new(weights, p, precision),
        faults: FaultKind::ALL,
        batch: BATCH,
        rounding: format!("{:e}", precision.rounding()),
    }
}

impl Plan for HelperPlan {
    fn header(&self) -> &Header {
        &self.header
    }

    fn summary(&self) -> impl Serialize {
        self.spec
    }
}
