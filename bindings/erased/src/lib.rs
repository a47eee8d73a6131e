//! basisjit's objects without type parameters or lifetimes, for the bindings.
//!
//! The precision of an object and the type of an [`Array`] are values here, and counts are signed, as other languages
//! have them. Each call checks that its arguments fit together, and then makes the Rust call of the same name.

mod array;
mod basis;
mod device;
mod kernels;
mod locate;
mod map;
mod operator;
mod points;
mod remap;
mod typed;

pub use array::{Array, Type};
pub use basis::{Basis, Evaluation, Rule, Sizes, Table};
pub use device::{Buffer, Device};
pub use kernels::{Emit, dump, warm_up};
pub use locate::{Finding, Locator, LocatorOptions};
pub use map::Map;
pub use operator::{Operator, OperatorInputs, Restriction};
pub use points::{Geometry, Grouping, Points, PointsOptions, Sources};
pub use remap::{FieldArray, Levels, Remapper, Targets};

use std::fmt::Debug;

use basisjit::{Error, Result};

/// The error for a wrong argument.
pub fn invalid(message: impl Into<String>) -> Error {
    Error::InvalidArgument(message.into())
}

/// What the caller's name or number for an option stands for.
pub fn choose<K: PartialEq + Debug, V: Clone>(role: &str, key: K, options: &[(K, V)]) -> Result<V> {
    let chosen = options.iter().find(|option| option.0 == key);
    chosen.map(|option| option.1.clone()).ok_or_else(|| {
        let keys: Vec<_> = options.iter().map(|option| &option.0).collect();
        invalid(format!("{role} is {key:?}; expected one of {keys:?}"))
    })
}

fn count(role: &str, value: i64) -> Result<usize> {
    value.try_into().map_err(|_| invalid(format!("{role} is {value}; it cannot be negative")))
}
