//! Bases: evaluation at an element's quadrature points.

mod evaluator;
mod rules;
mod tables;
mod tensor;

pub use rules::{Nodes, Quadrature};
pub use tables::Tables;
pub use tensor::TensorBasis;
