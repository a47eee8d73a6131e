//! The spec of the locate family, and the numbers on which its CPU and GPU searches agree.

use serde::{Serialize, Serializer};

use super::{Precision, Shape};
use crate::error::{Result, require};

/// Finding physical points in a mesh of lines, quadrilaterals or hexahedra.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct LocateSpec {
    /// The dimension of the elements, and of space.
    pub dim: usize,
    /// The geometry's nodes along each direction.
    pub p: usize,
    /// The scalar type.
    pub precision: Precision,
}

/// Where a point lies. Arrays hold it as an `i32`, with the numbers that gslib gives its three codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[repr(i32)]
pub enum Status {
    /// In an element or on its faces, to rounding.
    Inside = 0,
    /// Just outside the mesh. It is located at the nearest point of the boundary.
    Border = 1,
    /// Farther out, or not finite. It is unlocated.
    NotFound = 2,
}

impl Status {
    pub(crate) fn from_code(code: i32) -> Self {
        match code {
            0 => Self::Inside,
            1 => Self::Border,
            _ => Self::NotFound,
        }
    }
}

impl LocateSpec {
    pub(crate) fn validate(&self) -> Result<()> {
        let Self { dim, p, .. } = *self;
        Shape { dim, p, q: 1, num_comp: 1 }.validate()?;
        require!(p >= 2, "P is 1, so each element is a single point; locating needs at least 2");
        Ok(())
    }

    pub(crate) fn num_nodes(&self) -> usize {
        self.p.pow(self.dim as u32)
    }

    pub(crate) fn search(&self) -> Search {
        let rounding = self.precision.rounding();
        Search {
            coarse_modes: match self.p {
                ..=4 => self.p,
                5..=6 => 3,
                _ => 4,
            },
            tolerance: rounding * (self.p as f64 / 4.0).max(1.0),
            coordinate_rounding: rounding / 4.0,
            last_step: rounding.sqrt() / 4.0,
            coarse_steps: 6,
            newton_steps: 12,
            descent_steps: 60,
            straight_half: 1.25,
            bent_half: 3.0,
            core_share: 0.01,
            hops: 6,
            rounds: 3,
            guess_leaves: 48,
            max_starts: if self.dim < 3 { 16 } else { 7 },
            seeds: if self.p < 5 { 0 } else { (self.p - 1).min(6) },
            twisted_starts: 4,
            samples: 32,
        }
    }
}

/// How a search proceeds. Every loop has one of these bounds, so no element can hang it.
#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Search {
    /// Newton's first steps use only so many Chebyshev modes along each axis.
    pub coarse_modes: usize,
    /// An element contains what is this close to it, relative to its size.
    #[serde(serialize_with = "literal")]
    pub tolerance: f64,
    /// How far off rounding may have put a point or a node, relative to its largest coordinate.
    #[serde(serialize_with = "literal")]
    pub coordinate_rounding: f64,
    /// After a Newton step this short, the error is rounding.
    #[serde(serialize_with = "literal")]
    pub last_step: f64,
    pub coarse_steps: usize,
    pub newton_steps: usize,
    pub descent_steps: usize,
    /// An element whose box is smaller than this, in its frame, is nearly straight.
    #[serde(serialize_with = "literal")]
    pub straight_half: f64,
    /// One whose box is larger than this is *bent*: a thin one, which curves by more than its thickness. Its neighbours
    /// then have nearly the same box, and only Newton's method tells them apart.
    #[serde(serialize_with = "literal")]
    pub bent_half: f64,
    /// Of what a box has beyond that, this share still belongs to its *core*, which has the straightened element.
    #[serde(serialize_with = "literal")]
    pub core_share: f64,
    /// Elements that are guessed before all candidates are tried.
    pub hops: usize,
    /// Launches over which a GPU spreads those.
    pub rounds: usize,
    /// Elements that one guess looks at.
    pub guess_leaves: usize,
    /// A strongly curved element has at most so many gaps between its starting points along each axis.
    pub max_starts: usize,
    /// An element that needs so many is *twisted*. Its frame is no guide, so Newton's method starts from a seed.
    pub twisted_starts: usize,
    /// Along each axis. Lower orders cannot twist that far.
    pub seeds: usize,
    /// Elements from which the direction of a split is chosen.
    pub samples: usize,
}

fn literal<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{value:e}"))
}

/// All that the caller has chosen for one mesh.
#[derive(Debug, Clone)]
pub(crate) struct MeshForm {
    pub spec: LocateSpec,
    pub num_elem: usize,
    /// Among the nodes' coordinates, from one element to the next, and from one axis to the next.
    pub strides: [usize; 2],
    /// `[mode][node]`: from values at the 1D nodes to coefficients of Chebyshev polynomials.
    pub to_modes: Vec<f64>,
    /// Of the reference coordinates.
    pub interval: [f64; 2],
    /// How far from an element its border reaches, relative to its size.
    pub border: f64,
}

impl MeshForm {
    pub fn tree(&self) -> TreeShape {
        TreeShape { num_slots: self.num_elem }
    }

    /// Of the interval.
    pub fn middle_and_half(&self) -> (f64, f64) {
        let [low, high] = self.interval;
        (low.midpoint(high), (high - low) / 2.0)
    }
}

/// The sizes of a tree over elements in *slots* 0, 1, 2 and so on. A *range* of shift s has the slots that are equal
/// after a shift by s bits. A plane splits each range in two, and every third shift has nodes with eight children.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TreeShape {
    pub num_slots: usize,
}

impl TreeShape {
    /// Bits of a slot's number that a node tells apart.
    pub const NODE_BITS: u32 = 3;
    pub const CHILDREN: usize = 1 << Self::NODE_BITS;

    /// The shift at which one range has all slots.
    pub fn slot_bits(self) -> u32 {
        self.num_slots.next_power_of_two().trailing_zeros()
    }

    pub fn root_shift(self) -> u32 {
        self.slot_bits().max(1).next_multiple_of(Self::NODE_BITS)
    }

    pub fn num_ranges(self, shift: u32) -> usize {
        self.num_slots.div_ceil(1 << shift)
    }

    /// Planes and nodes are stored from the root down, so those of shift 0 would begin at the end.
    pub fn first_plane(self, shift: u32) -> usize {
        (shift + 1..=self.slot_bits()).map(|above| self.num_ranges(above)).sum()
    }

    pub fn first_node(self, shift: u32) -> usize {
        self.node_shifts().take_while(|&above| above > shift).map(|above| self.num_ranges(above)).sum()
    }

    /// The nodes of one shift, among all.
    pub fn level(self, shift: u32) -> std::ops::Range<usize> {
        self.first_node(shift)..self.first_node(shift - Self::NODE_BITS)
    }

    /// From the root down.
    pub fn node_shifts(self) -> impl Iterator<Item = u32> {
        (1..=self.root_shift() / Self::NODE_BITS).rev().map(|level| level * Self::NODE_BITS)
    }
}
