//! Checks of the lists of numbers that callers give.

use super::Scalar;
use crate::error::{Result, require};

/// Checks that the list has `len` finite values.
pub(crate) fn check_list(name: &str, values: &[f64], len_name: &str, len: usize) -> Result<()> {
    require!(values.len() == len, "{name} has {} values; {len_name} is {len}", values.len());
    check_entries::<f64>(name, values.iter().copied().enumerate())
}

/// Checks that the entries, which come with their indices, stay finite in the scalar type.
pub(crate) fn check_entries<T: Scalar>(
    name: &str,
    entries: impl Iterator<Item = (usize, f64)>,
) -> Result<()> {
    for (index, value) in entries {
        require!(value.is_finite(), "{name}[{index}] is {value}; it must be finite");
        require!(fits::<T>(value), "{name}[{index}] is {value:e}, which overflows {}", T::PRECISION);
    }
    Ok(())
}

pub(crate) fn fits<T: Scalar>(value: f64) -> bool {
    T::from_f64(value).into().is_finite()
}
