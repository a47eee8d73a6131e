//! Remapping a cubed sphere onto longitudes and latitudes, or a line onto equally spaced points.

use std::f64::consts::{FRAC_PI_2, PI};

use anyhow::Result;
use basisjit::{
    Device, Direction, FieldLayout, Horizontal, Levels, LinearMap, Outside, Points, RemapSpec, Remapper,
    Scalar, Shape, Staggering,
};

use super::points::checked_points;
use super::{Sizes, tensor_basis};

/// Each point's element and reference coordinates.
type Located = Vec<(usize, [f64; 2])>;

pub struct Globe {
    spec: RemapSpec,
    sizes: Sizes,
    pub num_elem: usize,
    located: Located,
}

impl Globe {
    pub const DEFAULT_ELEMS: usize = 5400;

    pub fn new(spec: &RemapSpec, sizes: &Sizes) -> Result<Self> {
        let (num_elem, num_points) =
            (sizes.num_elem.unwrap_or(Self::DEFAULT_ELEMS), Self::wanted_points(sizes)?);
        let (num_elem, located) =
            if spec.dim == 1 { line(num_elem, num_points) } else { sphere(num_elem, num_points) };
        Ok(Self { spec: *spec, sizes: sizes.clone(), num_elem, located })
    }

    pub fn wanted_points(sizes: &Sizes) -> Result<usize> {
        let in_all = sizes.num_elem.unwrap_or(Self::DEFAULT_ELEMS) * sizes.points_per_elem.unwrap_or(48);
        Ok(checked_points(sizes.num_points.unwrap_or(in_all))?)
    }

    pub fn num_points(&self) -> usize {
        self.located.len()
    }

    pub fn input_len(&self) -> usize {
        let field_len = match self.spec.direction {
            Direction::Forward => self.num_elem * self.shape().num_nodes() * self.sizes.levels,
            Direction::Transpose => self.num_points() * self.sizes.targets,
        };
        field_len.saturating_mul(self.sizes.fields)
    }

    pub fn map<T: Scalar>(&self, device: &Device) -> Result<LinearMap<T>> {
        let Self { spec, ref located, sizes: Sizes { levels: num_levels, targets, per_column, .. }, .. } =
            *self;
        let elements: Vec<_> = located.iter().map(|&(elem, _)| elem as i64).collect();
        let coords: Vec<_> =
            (0..spec.dim).flat_map(|axis| located.iter().map(move |(_, xi)| T::from_f64(xi[axis]))).collect();
        let points = Points::new(device, spec.dim, self.num_elem, &elements, &coords)?;
        let remapper = Remapper::new(&tensor_basis(device, self.shape())?, points, Horizontal::Spectral)?;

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
        let builder = Levels::builder(device, num_levels);
        let levels = if per_column { builder.per_column(num_columns) } else { builder }.heights(
            &faces,
            &heights,
            Staggering::Centres,
            Outside::Nearest,
        )?;

        let map = remapper.map(&levels, FieldLayout::Vijhf)?;
        Ok(if spec.direction == Direction::Forward { map } else { map.transpose() })
    }

    fn shape(&self) -> Shape {
        Shape { dim: self.spec.dim, p: self.spec.p, q: 1, num_comp: 1 }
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
