//! What a kernel computes, as small hashable values, and the limits on them.
//!
//! A spec holds no element count, pointer or table, so new data never compiles anything.

mod cell;
mod dense;
mod fault;
#[cfg(feature = "mpi")]
mod hull;
mod lists;
mod locate;
mod modes;
mod operator;
mod point_tables;
mod points;
mod remap;
mod restriction;
mod scalar;
mod shape;
mod sweeps;
mod tables;
mod tensor;

pub use cell::Cell;
pub(crate) use cell::{MAX_LAGRANGE_DEGREE, check_lagrange_degree};
pub use dense::{DenseShape, DenseSpec};
pub(crate) use dense::{MAX_DENSE_LEN, check_dense_len, check_stride};
pub(crate) use fault::{Fault, FaultKind, Faults};
#[cfg(feature = "mpi")]
pub(crate) use hull::Hull;
pub(crate) use lists::{check_entries, check_list, fits};
pub use locate::{LocateSpec, Status};
pub(crate) use locate::{MeshForm, Search, TreeShape};
pub use modes::{Direction, Eval, Layout, Precision, Update};
pub use operator::{Components, OperatorSpec};
pub(crate) use operator::{MeshNodes, MeshStretch, OperatorTables, Storage};
pub(crate) use point_tables::PointTables;
pub(crate) use points::{Grouping, check_num_points};
pub use points::{PointEval, PointWeights, PointsSpec};
pub(crate) use remap::{Columns, LevelCounts, Target};
pub use remap::{FieldLayout, RemapSpec};
pub(crate) use restriction::RestrictionShape;
pub use scalar::{Integer, Scalar, Value};
pub use shape::Shape;
pub(crate) use shape::{
    MAX_POINTS_1D, check_dim, check_geometry_comps, check_num_comp, check_num_elem, check_points_1d,
};
pub(crate) use sweeps::Factorization;
pub(crate) use tables::TensorTables;
pub use tensor::{TensorSpec, WeightsSpec};

use crate::error::Result;

/// One operation of one kernel family.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KernelSpec {
    /// A tensor basis's interpolation or gradient, or a transpose.
    Tensor(TensorSpec),
    /// A tensor basis's quadrature weights.
    Weights(WeightsSpec),
    /// A map between nodal values and arbitrary points.
    Points(PointsSpec),
    /// Remapping extruded fields to points and levels.
    Remap(RemapSpec),
    /// A non-tensor basis's values or derivative, or a transpose.
    Dense(DenseSpec),
    /// Any non-tensor basis's quadrature weights.
    DenseWeights(Precision),
    /// Sorting any points by element.
    PointSet(Precision),
    /// The inverse Jacobians at points, of a mesh with this map's basis and layout.
    Geometry(PointsSpec),
    /// The Dirac deltas of sources with this map's basis.
    Deltas(PointsSpec),
    /// Preparing any remapping's levels.
    Levels(Precision),
    /// Indexing a mesh, and locating physical points in it.
    Locate(LocateSpec),
    /// A fused operator on any mesh, with its set-up and its diagonal.
    Operator(OperatorSpec),
    /// Any restriction, and its transpose.
    Restriction(Precision),
    /// The vector operations of a solver.
    Vectors(Precision),
}

impl KernelSpec {
    /// Checks the spec against the limits.
    pub fn validate(&self) -> Result<()> {
        match self {
            Self::Tensor(spec) => spec.shape.validate(),
            Self::Weights(spec) => spec.validate(),
            Self::Points(spec) => spec.validate(),
            Self::Remap(spec) => spec.validate(),
            Self::Dense(spec) => spec.validate(),
            Self::Locate(spec) => spec.validate(),
            Self::Geometry(spec) => spec.of_geometry().validate(),
            Self::Deltas(spec) => spec.of_deltas().validate(),
            Self::DenseWeights(_)
            | Self::PointSet(_)
            | Self::Levels(_)
            | Self::Restriction(_)
            | Self::Vectors(_) => Ok(()),
            Self::Operator(spec) => spec.validate(),
        }
    }
}
