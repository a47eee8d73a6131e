//! The plans of the kernels that index a mesh and locate points in it. In all of them a thread takes one item.

use serde::Serialize;

use super::{Header, Launch, Plan, Shares, Work};
use crate::spec::{FaultKind, LocateSpec, Search, TreeShape};

const THREADS: usize = 128;
/// From this size on, reading its coefficients is most of an element's cost.
const LARGE_BYTES: usize = 512;

/// The kernels, in the order in which they run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Stage {
    Expand,
    Bounds,
    Seeds,
    Split,
    Rank,
    Fit,
    Keys,
    Guess,
    Quick,
    Unpack,
    Thorough,
}

impl Stage {
    pub const ALL: [Self; 11] = [
        Self::Expand,
        Self::Bounds,
        Self::Seeds,
        Self::Split,
        Self::Rank,
        Self::Fit,
        Self::Keys,
        Self::Guess,
        Self::Quick,
        Self::Unpack,
        Self::Thorough,
    ];

    /// P is 0 for the kernels of the tree, which serve every order.
    pub fn narrow(self, spec: LocateSpec) -> LocateSpec {
        let reads_modes =
            matches!(self, Self::Expand | Self::Bounds | Self::Seeds | Self::Quick | Self::Thorough);
        LocateSpec { p: if reads_modes { spec.p } else { 0 }, ..spec }
    }

    pub(super) fn template(self) -> &'static str {
        match self {
            Self::Expand => "locate/expand.cu",
            Self::Bounds => "locate/bounds.cu",
            Self::Seeds => "locate/seeds.cu",
            Self::Split => "locate/split.cu",
            Self::Rank => "locate/rank.cu",
            Self::Fit => "locate/fit.cu",
            Self::Keys => "locate/keys.cu",
            Self::Guess => "locate/guess.cu",
            Self::Quick => "locate/quick.cu",
            Self::Unpack => "locate/unpack.cu",
            Self::Thorough => "locate/thorough.cu",
        }
    }
}

/// The bytes of the structs in `locate/mesh.cu`, `query.cu` and `modes.cu`, which assert them.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Records {
    pub frame: usize,
    pub element: usize,
    pub node: usize,
    pub plane: usize,
    pub point: usize,
    pub line: usize,
    /// The rest is for one element. Its lines take this many bytes, with the room to skew them.
    pub modes: usize,
    pub skews: usize,
    pub num_lines: usize,
    pub num_seeds: usize,
}

impl Records {
    pub fn new(spec: &LocateSpec) -> Self {
        let LocateSpec { dim, p, precision } = *spec;
        let bytes =
            |scalars: usize, words: usize| (scalars * precision.bytes() + 4 * words).next_multiple_of(16);
        let (frame, line, num_lines) = (bytes(dim + dim * dim, 0), bytes(p * dim, 0), p.pow(dim as u32 - 1));
        let skews = if line * num_lines >= LARGE_BYTES { 8 } else { 1 };
        Self {
            frame,
            element: frame + bytes(1, dim + 3),
            node: frame + bytes(0, (2 * TreeShape::CHILDREN + 2) * dim),
            plane: bytes(dim + 1, 0),
            point: bytes(dim, 2),
            line,
            modes: line * num_lines + if skews > 1 { 16 * skews } else { 0 },
            skews,
            num_lines,
            num_seeds: spec.search().seeds.pow(dim as u32),
        }
    }

    /// Whether sorting the points by element pays, so that a warp reads few elements.
    pub fn are_large(&self) -> bool {
        self.skews > 1
    }
}

/// Of the loops over an element's coefficients.
#[derive(Clone, Copy, Serialize)]
struct Unrolling {
    layers: usize,
    lines: usize,
}

#[derive(Serialize)]
struct LocatePlan {
    #[serde(flatten)]
    header: Header,
    spec: LocateSpec,
    search: Search,
    records: Records,
    unrolling: Unrolling,
    min_blocks: usize,
    faults: [FaultKind; FaultKind::ALL.len()],
    epsilon: String,
}

pub(super) fn plan(spec: &LocateSpec, stage: Stage) -> impl Plan + use<> {
    let shares = match stage {
        // These spread few points thinly over the warps of one wave.
        Stage::Guess | Stage::Quick | Stage::Thorough => Shares::of_at_least(THREADS / 8),
        _ => Shares { waves: 8, ..Shares::of_at_least(THREADS) },
    };
    let unrolling = match spec.p {
        ..=3 => Unrolling { layers: 3, lines: 3 },
        // With no loop left around them, all loads would be hoisted out of Newton's, and spill.
        4..=8 => Unrolling { layers: 1, lines: if spec.dim == 3 { 8 } else { 4 } },
        _ => Unrolling { layers: 1, lines: 2 },
    };
    LocatePlan {
        header: Header { template: stage.template(), launch: Launch::new(THREADS, 0, Work::Shares(shares)) },
        spec: *spec,
        search: spec.search(),
        records: Records::new(spec),
        unrolling,
        min_blocks: if spec.p * spec.dim * spec.precision.bytes() <= 128 { 3 } else { 2 },
        faults: FaultKind::ALL,
        epsilon: format!("{:e}", spec.precision.rounding() / 16.0),
    }
}

impl Plan for LocatePlan {
    fn header(&self) -> &Header {
        &self.header
    }

    fn summary(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Summary {
            #[serde(flatten)]
            spec: LocateSpec,
            search: Search,
            unrolling: Unrolling,
        }
        Summary { spec: self.spec, search: self.search, unrolling: self.unrolling }
    }
}
