//! The arrays that a remapping reads.

use std::ops::Range;

use crate::device::{FieldArray, View};
use crate::spec::{FieldLayout, Scalar};

/// The fields in one array. How many it has follows from its length.
#[derive(Debug, Clone)]
#[must_use]
pub struct Fields<'a, T>(pub(super) FieldArray<'a, T>);

impl<'a, T: Scalar> Fields<'a, T> {
    /// An array of a single field is the same in both layouts.
    pub fn new(array: impl Into<View<'a, T>>, layout: FieldLayout) -> Self {
        Self(FieldArray { view: array.into(), layout, selection: None })
    }

    /// Only these of the array's fields, counting from 0.
    pub fn select(self, fields: Range<usize>) -> Self {
        Self(FieldArray { selection: Some(fields), ..self.0 })
    }
}
