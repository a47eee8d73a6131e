//! Arbitrary points, and a basis's maps to them.

mod builder;
mod geometry;
mod maps;
mod positions;
mod set;
mod sources;

pub use builder::PointsBuilder;
pub use geometry::Geometry;
pub use maps::BasisAtPoints;
pub use positions::Positions;
pub use set::Points;
pub use sources::Sources;
