//! Restrictions, and fused matrix-free operators.

mod builder;
mod diagonal;
mod fused;
mod restriction;

pub use builder::OperatorBuilder;
pub use fused::Operator;
pub use restriction::Restriction;
