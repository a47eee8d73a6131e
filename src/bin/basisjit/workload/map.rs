//! Whatever takes one array to another.

use anyhow::Result;
use basisjit::{Buffer, LinearMap, Operator, Scalar, Update};

#[derive(Debug)]
pub enum Map<T: Scalar> {
    Linear(LinearMap<T>),
    Operator(Operator<T>),
}

impl<T: Scalar> Map<T> {
    pub fn output_len(&self, input_len: usize) -> Result<usize> {
        Ok(match self {
            Self::Linear(map) => map.output_len(input_len)?,
            Self::Operator(operator) => operator.num_unknowns(),
        })
    }

    pub fn apply(&self, update: Update, input: &Buffer<T>, output: &mut Buffer<T>) -> Result<()> {
        Ok(match (self, update) {
            (Self::Linear(map), Update::Overwrite) => map.apply(input, output),
            (Self::Linear(map), Update::Add) => map.apply_add(input, output),
            (Self::Operator(operator), Update::Overwrite) => operator.apply(input, output),
            (Self::Operator(operator), Update::Add) => operator.apply_add(input, output),
        }?)
    }
}
