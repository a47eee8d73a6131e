//! From a height to the two levels around it, and its place ξ in [-1, 1] between them.

use crate::error::{Result, require};

/// Where a field's levels are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Staggering {
    /// On the faces. This also serves any field whose levels' own coordinates are known, such as pressures.
    Faces,
    /// Midway between the faces. The result is linear in the height between two centres.
    Centres,
    /// The same, by ClimaCore's rule, which puts each face midway between its centres. On a stretched grid that
    /// is not linear in the height.
    ClimaCoreCentres,
}

/// What a height below the first face or past the last one gets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outside {
    /// The points' fill value. Between the outermost centre and its face, a field keeps the centre's value.
    #[default]
    Fill,
    /// The outermost level's value.
    Nearest,
    /// The line through the two outermost levels, from the outermost one on.
    Extrapolate,
}

pub(super) struct Column {
    /// Times `sign`, so that they ascend.
    faces: Vec<f64>,
    levels: Vec<f64>,
    sign: f64,
    staggering: Staggering,
}

impl Column {
    /// `first` is the index of the first face in the caller's array.
    pub fn new(faces: &[f64], first: usize, staggering: Staggering) -> Result<Self> {
        let sign = if faces[faces.len() - 1] < faces[0] { -1.0 } else { 1.0 };
        for (index, face) in faces.iter().enumerate() {
            require!(
                face.is_finite() && (index == 0 || sign * (face - faces[index - 1]) > 0.0),
                "faces[{}] is {face}; a column's faces must be finite, and strictly ascend or descend",
                first + index
            );
        }
        let faces: Vec<_> = faces.iter().map(|face| sign * face).collect();
        let levels = match staggering {
            Staggering::Faces => faces.clone(),
            _ => faces.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect(),
        };
        Ok(Self { faces, levels, sign, staggering })
    }

    /// None for a height that gets the fill value.
    pub fn bracket(&self, height: f64, outside: Outside) -> Option<(usize, usize, f64)> {
        let (z, last) = (self.sign * height, self.levels.len() - 1);
        if outside == Outside::Fill && !(self.faces[0]..=self.faces[self.faces.len() - 1]).contains(&z) {
            return None;
        }
        if last == 0 {
            return Some((0, 0, 0.0));
        }
        let z = if outside == Outside::Extrapolate { z } else { z.clamp(self.levels[0], self.levels[last]) };
        let low = self.levels.partition_point(|&level| level <= z).clamp(1, last) - 1;
        let share = |from: f64, to: f64| (z - from) / (to - from);
        let xi = match self.staggering {
            Staggering::ClimaCoreCentres if (self.levels[0]..=self.levels[last]).contains(&z) => {
                let face = self.faces[low + 1];
                if z < face { -share(face, self.levels[low]) } else { share(face, self.levels[low + 1]) }
            }
            _ => 2.0 * share(self.levels[low], self.levels[low + 1]) - 1.0,
        };
        Some((low, low + 1, xi))
    }
}
