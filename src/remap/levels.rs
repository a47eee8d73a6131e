//! The vertical side of a remapping.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::heights::{Column, Outside, Staggering};
use crate::device::{Device, Reporting, TargetList, View};
use crate::error::{Result, require};
use crate::spec::{Integer, LevelCounts, Scalar, Target};

const MAX_TARGETS: usize = 1 << 30;

/// Targets between a field's levels. Each is ((1 − ξ) f_low + (1 + ξ) f_high) / 2.
///
/// Like a [`Buffer`](crate::Buffer), it belongs to a stream. Maps that were made from it follow its updates.
pub struct Levels<T> {
    pub(super) list: Arc<TargetList<T>>,
}

/// Says how the arrays are to be read, and then makes [`Levels`] from them.
#[derive(Debug, Clone)]
#[must_use]
pub struct LevelsBuilder<T> {
    device: Device,
    num_levels: usize,
    num_columns: Option<usize>,
    base: i32,
    scalar: PhantomData<T>,
}

impl<T: Scalar> Levels<T> {
    /// For fields that have `num_levels` levels, from 1 to 65,535.
    pub fn builder(device: &Device, num_levels: usize) -> LevelsBuilder<T> {
        LevelsBuilder { device: device.clone(), num_levels, num_columns: None, base: 0, scalar: PhantomData }
    }

    /// Replaces the targets by as many others, given as to [`between`](LevelsBuilder::between). Errors come as
    /// those of [`Points::update`](crate::Points::update) do.
    pub fn update<'a, I: Integer>(
        &mut self,
        low: impl Into<View<'a, I>>,
        high: impl Into<View<'a, I>>,
        xi: impl Into<View<'a, T>>,
    ) -> Result<()> {
        self.list.set([low.into(), high.into()], xi.into(), Reporting::Later)
    }

    /// The levels of a field.
    pub fn num_levels(&self) -> usize {
        self.list.counts.num_levels
    }

    /// The targets in one column.
    pub fn num_targets(&self) -> usize {
        self.list.counts.num_targets
    }
}

impl<T: Scalar> LevelsBuilder<T> {
    /// Level numbers count from 1.
    pub fn one_based(self) -> Self {
        Self { base: 1, ..self }
    }

    /// Each of so many points has its own targets. Arrays of targets are then `[z][point]`.
    pub fn per_column(self, num_points: usize) -> Self {
        Self { num_columns: Some(num_points), ..self }
    }

    /// Targets at ξ between two levels. A level below the first marks a target that gets the fill value. The
    /// arrays may be on the device or the host.
    pub fn between<'a, I: Integer>(
        self,
        low: impl Into<View<'a, I>>,
        high: impl Into<View<'a, I>>,
        xi: impl Into<View<'a, T>>,
    ) -> Result<Levels<T>> {
        let (low, columns) = (low.into(), self.num_columns.unwrap_or(1));
        require!(
            low.len().is_multiple_of(columns),
            "there are {} targets, which {columns} columns cannot share equally",
            low.len()
        );
        let counts = self.counts(low.len() / columns.max(1))?;
        Ok(Levels {
            list: Arc::new(TargetList::new(&self.device, counts, self.base, [low, high.into()], xi.into())?),
        })
    }

    /// Targets on levels. One for each column is ClimaCore's slab interpolation.
    pub fn at<'a, I: Integer>(self, levels: impl Into<View<'a, I>>) -> Result<Levels<T>> {
        let levels = levels.into();
        let xi = self.device.zeros(levels.len())?;
        self.between(levels, levels, &xi)
    }

    /// Targets at the same `heights` in every column. `faces` ascend or descend, and are `[point][face]` after
    /// [`per_column`](Self::per_column). A field on centres has one face more than it has levels.
    pub fn heights(
        self,
        faces: &[f64],
        heights: &[f64],
        staggering: Staggering,
        outside: Outside,
    ) -> Result<Levels<T>> {
        let (counts, columns) = (self.counts(heights.len())?, self.num_columns.unwrap_or(1));
        let num_faces = self.num_levels + usize::from(staggering != Staggering::Faces);
        require!(
            Some(faces.len()) == columns.checked_mul(num_faces),
            "faces has {} values; {columns} columns of {} levels on {staggering:?} have {num_faces} each",
            faces.len(),
            self.num_levels
        );
        for (index, height) in heights.iter().enumerate() {
            require!(height.is_finite(), "heights[{index}] is {height}; it must be finite");
        }
        let (mut lows, mut highs, mut xis) =
            (vec![-1; counts.len()], vec![-1; counts.len()], vec![T::default(); counts.len()]);
        for (index, faces) in faces.chunks(num_faces).enumerate() {
            let column = Column::new(faces, index * num_faces, staggering)?;
            for (place, &height) in (index..).step_by(columns).zip(heights) {
                if let Some((low, high, xi)) = column.bracket(height, outside) {
                    (lows[place], highs[place], xis[place]) =
                        (low as i32 + self.base, high as i32 + self.base, T::from_f64(xi));
                }
            }
        }
        self.between(&lows, &highs, &xis)
    }

    fn counts(&self, num_targets: usize) -> Result<LevelCounts> {
        let (num_levels, num_columns, most) = (self.num_levels, self.num_columns, Target::<T>::MAX_LEVELS);
        require!(
            (1..=most).contains(&num_levels),
            "a field has {num_levels} levels; it must have from 1 to {most}"
        );
        require!(
            num_targets <= MAX_TARGETS,
            "a column has {num_targets} targets; the limit is {MAX_TARGETS}"
        );
        Ok(LevelCounts { num_levels, num_targets, num_columns })
    }
}

impl<T> fmt::Debug for Levels<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Levels({:?}, {:?})", self.list.counts, self.list.device)
    }
}
