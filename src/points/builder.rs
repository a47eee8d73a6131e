//! The forms in which a caller can give points.

use std::sync::Arc;

use super::{Points, Positions};
use crate::device::{Device, PointForm, PointSet, Reporting, View};
use crate::error::Result;
use crate::spec::{Grouping, Integer, Scalar, Shape, check_num_elem};

/// Says how the arrays are to be read, and then makes [`Points`] from them. Updates use the same form.
///
/// The arrays may be on the device or the host. They are copied, and checked.
#[derive(Debug, Clone)]
#[must_use]
pub struct PointsBuilder<T> {
    device: Device,
    form: PointForm<T>,
}

impl<T: Scalar> PointsBuilder<T> {
    pub(super) fn new(device: &Device, dim: usize, num_elem: usize) -> Self {
        Self { device: device.clone(), form: PointForm::new(dim, num_elem) }
    }

    /// Element numbers and offsets count from 1, so an element of 0 or less means unlocated.
    pub fn one_based(mut self) -> Self {
        self.form.base = 1;
        self
    }

    /// The positions are `[point][dim]`, not `[dim][point]`.
    pub fn point_major(mut self) -> Self {
        self.form.is_point_major = true;
        self
    }

    /// In place of each coordinate, the positions have the weights of the `p` nodes along that axis.
    pub fn weights(mut self, p: usize) -> Self {
        self.form.num_weights = Some(p);
        self
    }

    /// What an unlocated point gets, in place of NaN.
    pub fn fill(mut self, value: T) -> Self {
        self.form.fill = value;
        self
    }

    /// Points in any order, each with its element. A negative one means unlocated.
    pub fn elements<'a, I: Integer>(
        self,
        elements: impl Into<View<'a, I>>,
        positions: impl Into<Positions<'a, T>>,
    ) -> Result<Points<T>> {
        self.build(Grouping::Elements, elements.into(), positions.into())
    }

    /// Points in the order of their elements: element `e` has those from `offsets[e]` to before `offsets[e + 1]`.
    pub fn ragged<'a, I: Integer>(
        self,
        offsets: impl Into<View<'a, I>>,
        positions: impl Into<Positions<'a, T>>,
    ) -> Result<Points<T>> {
        self.build(Grouping::Offsets, offsets.into(), positions.into())
    }

    /// libCEED's form: each element has the same room in all arrays, and uses the first `counts[e]` places. The
    /// rest count as unlocated points.
    pub fn padded<'a, I: Integer>(
        self,
        counts: impl Into<View<'a, I>>,
        positions: impl Into<Positions<'a, T>>,
    ) -> Result<Points<T>> {
        self.build(Grouping::Counts, counts.into(), positions.into())
    }

    fn build<I: Integer>(
        self,
        grouping: Grouping,
        indices: View<'_, I>,
        positions: Positions<'_, T>,
    ) -> Result<Points<T>> {
        let Self { device, form } = self;
        Shape { dim: form.dim, p: form.num_weights.unwrap_or(1), q: 1, num_comp: 1 }.validate()?;
        check_num_elem(form.num_elem)?;
        let set = PointSet::new(&device, form, grouping)?;
        set.move_points(&device, indices, &positions.0, Reporting::Now)?;
        Ok(Points { device, set: Arc::new(set) })
    }
}
