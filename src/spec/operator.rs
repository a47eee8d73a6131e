//! The specs of fused operators, and the arrays that they keep.

use serde::Serialize;

use super::{
    Direction, Eval, Layout, MAX_POINTS_1D, Precision, Scalar, Shape, TensorSpec, TensorTables, Update,
};
use crate::error::Result;
use crate::physics::{DiagonalTerm, Expression, Tolerance};

/// The order of a global vector that has several components.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Components {
    /// `[comp][node]`.
    #[default]
    Blocked,
    /// `[node][comp]`.
    Interleaved,
}

impl Components {
    /// The name in manifests and on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Blocked => "blocked",
            Self::Interleaved => "interleaved",
        }
    }
}

/// Gathering, a tensor basis, some physics, the transposed basis and scattering, as one kernel.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct OperatorSpec {
    /// The physics, which sets DIM and NUM_COMP.
    pub expression: Expression,
    /// Nodes along each direction.
    pub p: usize,
    /// Quadrature points along each direction.
    pub q: usize,
    /// The order of the global vectors.
    pub components: Components,
    /// The scalar type.
    pub precision: Precision,
}

impl OperatorSpec {
    /// The basis's sizes.
    pub fn shape(&self) -> Shape {
        Shape { dim: self.expression.dim(), p: self.p, q: self.q, num_comp: self.expression.num_comp() }
    }

    /// What gives the Jacobians of a mesh whose basis has this P.
    pub(crate) fn mesh_gradient(&self, p: usize) -> TensorSpec {
        TensorSpec {
            shape: Shape { p, num_comp: 1, ..self.shape() },
            eval: Eval::Grad,
            direction: Direction::Forward,
            update: Update::Overwrite,
            precision: self.precision,
            layout: Layout::CompMajor,
        }
    }

    /// What adds these products to the elements' diagonals.
    pub(crate) fn diagonal_sum(&self, term: DiagonalTerm) -> TensorSpec {
        let eval = if term.is_gradient(self.expression.dim()) { Eval::Grad } else { Eval::Interp };
        TensorSpec {
            eval,
            direction: Direction::Transpose,
            update: Update::Add,
            ..self.mesh_gradient(self.p)
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        self.shape().validate()
    }

    /// One component has only one order, and so only one kernel.
    pub(crate) fn canonical(self) -> Self {
        if self.expression.num_comp() > 1 { self } else { Self { components: Components::Blocked, ..self } }
    }
}

/// All that an operator's kernels know of its basis.
pub(crate) struct OperatorTables {
    pub matrices: TensorTables,
    /// The quadrature points, from the middle of the element.
    pub points: Vec<f64>,
    pub weights: Vec<f64>,
}

impl OperatorTables {
    /// The coordinates of an element's point, and then its weight.
    pub fn place(&self, point: usize, dim: usize) -> impl Iterator<Item = f64> {
        let q = self.points.len();
        let digits = (0..dim).map(move |axis| point / q.pow(axis as u32) % q);
        digits.clone().map(|k| self.points[k]).chain([digits.map(|k| self.weights[k]).product()])
    }

    /// The `Rule` of `operator/rule.cu`: the points, and then the weights.
    pub fn rule<T: Scalar>(&self) -> Rule<T> {
        [&self.points, &self.weights]
            .map(|list| std::array::from_fn(|k| T::from_f64(*list.get(k).unwrap_or(&0.0))))
    }
}

type Rule<T> = [[T; MAX_POINTS_1D]; 2];

impl Precision {
    /// The least positive number that has all of its digits.
    pub(crate) fn least_normal(self) -> f64 {
        if self == Self::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() }
    }

    /// For telling which form a mesh has. A slanted element's extent is its length, however thin it is, so `f32` has
    /// no digits to spare.
    pub(crate) fn geometry_tolerance(self) -> Tolerance {
        let narrow = f64::from(f32::EPSILON);
        match self {
            Self::F64 => Tolerance { of_magnitude: 8.0 * f64::EPSILON, of_extent: 1e-13 },
            Self::F32 => Tolerance { of_magnitude: 3.0 * narrow, of_extent: 2.0 * narrow },
        }
    }
}

/// The nodes along one direction of a mesh's elements. It is the `MeshNodes` of `operator/survey.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct MeshNodes {
    /// From the middle of the outermost two.
    pub places: [f64; MAX_POINTS_1D],
    pub len: i32,
    /// The indices of those two.
    pub ends: [i32; 2],
}

impl MeshNodes {
    /// With the middle.
    pub fn new(nodes: &[f64]) -> (Self, f64) {
        let by_place = |a: &usize, b: &usize| nodes[*a].total_cmp(&nodes[*b]);
        let ends = [(0..nodes.len()).min_by(by_place), (0..nodes.len()).max_by(by_place)]
            .map(|end| end.unwrap_or(0));
        let middle = nodes[ends[0]].midpoint(nodes[ends[1]]);
        let places = std::array::from_fn(|k| nodes.get(k).map_or(0.0, |node| node - middle));
        (Self { places, len: nodes.len() as i32, ends: ends.map(|end| end as i32) }, middle)
    }
}

/// Some elements of a mesh, and how its coordinates lie. It is the `Stretch` of `operator/survey.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct MeshStretch {
    pub first_elem: usize,
    pub num_elem: usize,
    /// As [`Layout::strides`](super::Layout::strides) gives them.
    pub strides: [usize; 2],
}

/// The order of the values that an operator keeps at its points: `[group][field][point of an item][item of a group]`.
/// An *item* is the points that one thread or lane takes, so neighbouring ones read neighbouring values. It is the
/// `Storage` of `operator/storage.cu`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[repr(C)]
pub(crate) struct Storage {
    pub group_items: usize,
    pub item_points: usize,
    /// Between an item's points, in the element's own numbering.
    pub point_stride: usize,
    pub elem_points: usize,
}

impl Storage {
    /// For what an element has only once.
    pub fn per_elem(self) -> Self {
        Self { item_points: 1, point_stride: 1, elem_points: 1, ..self }
    }

    pub fn len(self, num_elem: usize, num_fields: usize) -> usize {
        let items = num_elem * self.elem_points / self.item_points;
        items.next_multiple_of(self.group_items) * self.item_points * num_fields
    }

    pub fn field_stride(self) -> usize {
        self.item_points * self.group_items
    }

    pub fn index(self, elem: usize, point: usize, field: usize, num_fields: usize) -> usize {
        let Self { group_items, item_points, point_stride, elem_points } = self;
        let in_elem = point / (point_stride * item_points) * point_stride + point % point_stride;
        let (item, along) =
            (elem * (elem_points / item_points) + in_elem, point / point_stride % item_points);
        ((item / group_items * num_fields + field) * item_points + along) * group_items + item % group_items
    }
}
