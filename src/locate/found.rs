//! The result of a search.

use std::fmt;
use std::ops::Deref;

use crate::device::{Findings, View};
use crate::error::Result;
use crate::points::Points;
use crate::spec::{Scalar, Status};

/// Located [`Points`], which any basis on the mesh can be evaluated [`at`](crate::TensorBasis::at), with what the
/// search has learnt about each. All arrays are on the device, in the order in which the points were given.
///
/// | [`Status`] | Element | Reference coordinates | Distance |
/// |---|---|---|---|
/// | `Inside` | the one that contains it | its own | 0, or rounding if it is in a crack between elements |
/// | `Border` | the nearest | those of the nearest point of the mesh | from there |
/// | `NotFound` | −1 | NaN | ∞ |
pub struct Found<T> {
    pub(super) points: Points<T>,
    pub(super) findings: Findings<T>,
}

impl<T: Scalar> Found<T> {
    /// Each point's element, counting from 0 unless the locator is [`one_based`](crate::LocatorBuilder::one_based).
    pub fn elements(&self) -> View<'_, i32> {
        self.findings.views(self.device()).elements
    }

    /// The reference coordinates, laid out as the points were.
    pub fn coords(&self) -> View<'_, T> {
        self.findings.views(self.device()).coords
    }

    /// Each point's distance from the mesh.
    pub fn distances(&self) -> View<'_, T> {
        self.findings.views(self.device()).distances
    }

    /// Each point's [`Status`], as its number.
    pub fn status_codes(&self) -> View<'_, i32> {
        self.findings.views(self.device()).statuses
    }

    /// A copy of those on the host, once the search is done.
    pub fn statuses(&self) -> Result<Vec<Status>> {
        Ok(self.device().download(self.status_codes())?.into_iter().map(Status::from_code).collect())
    }

    /// The points alone, which frees the rest.
    pub fn into_points(self) -> Points<T> {
        self.points
    }
}

impl<T> Deref for Found<T> {
    type Target = Points<T>;

    fn deref(&self) -> &Points<T> {
        &self.points
    }
}

impl<T: Scalar> fmt::Debug for Found<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Found({:?})", self.points)
    }
}
