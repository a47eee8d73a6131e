//! What an operator does at one quadrature point, written once for any kind of number.
//!
//! The CPU runs this code on SIMD lanes. For the GPU it runs once on [`Symbol`]s, which record a [`Program`] that a
//! template prints. That goes for the user's integrand and for the geometry around it alike.

mod analysis;
mod built_in;
mod expression;
mod geometry;
mod integrand;
mod number;
mod pointwise;
mod program;
mod survey;
mod text;

pub(crate) use analysis::{Factors, Jet};
pub use built_in::BuiltIn;
pub use expression::Expression;
pub use geometry::GeometryForm;
pub(crate) use geometry::{Frame, MAX_FACTORS, store_factors};
pub use integrand::{AtPoint, Physics};
pub(crate) use integrand::{Counts, Inputs, MAX_COMPS, integrate, integrate_in};
pub use number::{Condition, Number};
pub(crate) use number::{Op, Operate, impl_number};
pub(crate) use pointwise::{DiagonalTerm, Pointwise, Site};
pub(crate) use program::{Array, Program, Symbol};
pub(crate) use survey::{CornerMap, Tolerance};
