//! The arrays that place points within their elements.

use crate::device::View;
use crate::spec::Scalar;

/// Coordinates, or 1D weights: one array, or a list of [`View`]s with one for each axis.
#[derive(Debug, Clone)]
pub struct Positions<'a, T>(pub(crate) Vec<View<'a, T>>);

impl<'a, T: Scalar, A: Into<View<'a, T>>> From<A> for Positions<'a, T> {
    fn from(array: A) -> Self {
        Self(vec![array.into()])
    }
}

impl<'a, T: Scalar> From<Vec<View<'a, T>>> for Positions<'a, T> {
    fn from(axes: Vec<View<'a, T>>) -> Self {
        Self(axes)
    }
}

impl<'a, T: Scalar, const N: usize> From<[View<'a, T>; N]> for Positions<'a, T> {
    fn from(axes: [View<'a, T>; N]) -> Self {
        Self(axes.into())
    }
}
