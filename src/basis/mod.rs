//! Bases: evaluation at an element's quadrature points.

mod anywhere;
mod dense;
mod dense_tables;
mod evaluator;
mod rules;
mod tables;
mod tensor;

pub(crate) use anywhere::{Anywhere, Functions};
pub use dense::DenseBasis;
pub use dense_tables::DenseTables;
pub use rules::{Nodes, Quadrature};
pub use tables::Tables;
pub(crate) use tables::missing;
pub use tensor::TensorBasis;
