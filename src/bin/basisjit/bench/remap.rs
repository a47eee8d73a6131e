//! The cases of remapping: a cubed sphere onto longitudes and latitudes, or a line onto equally spaced points.

use std::f64::consts::{FRAC_PI_2, PI};

use anyhow::Result;
use basisjit::{
    Direction, FieldLayout, Horizontal, Layout, Levels, Outside, Points, RemapSpec, Remapper, Scalar, Shape,
    Staggering,
};

use super::points::checked_points;
use super::report::Case;
use super::{Bench, count};
use crate::kernels::Job;

#[derive(clap::Args)]
#[group(id = "remap")]
pub struct Args {
    /// Levels of a remapped field
    #[arg(long, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=65_535), default_value = "64")]
    levels: usize,
    /// Heights that it is remapped to
    #[arg(long, value_parser = count(), default_value = "50")]
    targets: usize,
    /// Remapped fields
    #[arg(long, value_parser = count(), default_value = "10")]
    fields: usize,
    /// Give each column its own levels
    #[arg(long)]
    per_column: bool,
}

/// Each point's element and reference coordinates.
type Located = Vec<(usize, [f64; 2])>;

impl Bench<'_> {
    pub(super) fn remap<T: Scalar>(&self, job: &Job, spec: &RemapSpec) -> Result<Case> {
        let Args { levels: num_levels, targets, fields, per_column } = self.args.remap;
        let wanted_elems = self.args.num_elem.unwrap_or(5400);
        let wanted_points = checked_points(
            self.args.num_points.unwrap_or(wanted_elems * self.args.points_per_elem.unwrap_or(48)),
        )?;
        let (num_elem, located) = if spec.dim == 1 {
            line(wanted_elems, wanted_points)
        } else {
            sphere(wanted_elems, wanted_points)
        };
        let elements: Vec<_> = located.iter().map(|&(elem, _)| elem as i64).collect();
        let coords: Vec<_> =
            (0..spec.dim).flat_map(|axis| located.iter().map(move |(_, xi)| T::from_f64(xi[axis]))).collect();
        let shape = Shape { num_comp: 1, ..job.basis.shape };
        let points = Points::new(&self.device, spec.dim, num_elem, &elements, &coords)?;
        let remapper = Remapper::new(&self.basis::<T>(shape)?, points, Horizontal::Spectral)?;

        // Each column's ground is raised by up to a tenth of the top.
        let num_columns = if per_column { located.len() } else { 1 };
        let face = |index: usize| {
            let (ground, share) = (
                (index / (num_levels + 1) % 100) as f64 / 1e3,
                (index % (num_levels + 1)) as f64 / num_levels as f64,
            );
            ground + (1.0 - ground) * share
        };
        let faces: Vec<_> = (0..num_columns * (num_levels + 1)).map(face).collect();
        let heights: Vec<_> = (0..targets).map(|z| (z as f64 + 0.5) / targets as f64).collect();
        let builder = Levels::builder(&self.device, num_levels);
        let levels = if per_column { builder.per_column(num_columns) } else { builder }.heights(
            &faces,
            &heights,
            Staggering::Centres,
            Outside::Nearest,
        )?;

        let map = remapper.map(&levels, FieldLayout::Vijhf)?;
        let (map, field_len) = match spec.direction {
            Direction::Forward => (map, num_elem * shape.num_nodes() * num_levels),
            Direction::Transpose => (map.transpose(), located.len() * targets),
        };
        let timing = self.time_map(&map, spec.update, field_len.saturating_mul(fields), None)?;
        let case = Case::new("remap", job, Shape { q: 0, num_comp: fields, ..shape }, num_elem, timing);
        let case = case.with_points(located.len()).with_modes(Layout::default(), spec.update);
        Ok(if per_column { case.with_variant("per-column") } else { case })
    }
}

/// The cell among `count` that holds a place in [0, 1], and the reference coordinate there.
fn cell(place: f64, count: usize) -> (usize, f64) {
    let index = ((place * count as f64) as usize).min(count - 1);
    (index, 2.0 * (place * count as f64 - index as f64) - 1.0)
}

fn line(num_elem: usize, num_points: usize) -> (usize, Located) {
    let cells = (0..num_points).map(|point| cell((point as f64 + 0.5) / num_points as f64, num_elem));
    (num_elem, cells.map(|(elem, xi)| (elem, [xi, 0.0])).collect())
}

/// The counts are rounded to 6 n² elements and 2 m² points.
fn sphere(num_elem: usize, num_points: usize) -> (usize, Located) {
    let (edge, rows) = ((num_elem / 6).isqrt().max(1), (num_points / 2).isqrt().max(1));
    let locate = |point: usize| {
        let [longitude, colatitude] =
            [point % (2 * rows), point / (2 * rows)].map(|index| (index as f64 + 0.5) * PI / rows as f64);
        let ray = [colatitude.sin() * longitude.cos(), colatitude.sin() * longitude.sin(), colatitude.cos()];
        let axis = (0..3).max_by(|&a, &b| ray[a].abs().total_cmp(&ray[b].abs())).unwrap_or(0);
        let [(i, xi), (j, eta)] =
            [1, 2].map(|turn| cell(ray[(axis + turn) % 3].atan2(ray[axis].abs()) / FRAC_PI_2 + 0.5, edge));
        (((2 * axis + usize::from(ray[axis] < 0.0)) * edge + j) * edge + i, [xi, eta])
    };
    (6 * edge * edge, (0..2 * rows * rows).map(locate).collect())
}
