//! Point sets, and the geometries and sources at them.

use basisjit::{Found, Result, Scalar};

use crate::array::{Held, with_integer};
use crate::typed::{derive_each, each, make, typed};
use crate::{Array, Basis, Device, Map, count, invalid};

/// [`basisjit::Points`], or those that a locator has [`Found`].
pub struct Points {
    pub(crate) device: Device,
    pub(crate) typed: typed!(Set),
}

pub(crate) enum Set<T> {
    Given(basisjit::Points<T>),
    Found(Found<T>),
}

/// What the integers of a point set are.
#[derive(Debug, Clone, Copy)]
pub enum Grouping {
    /// Each point's element.
    Elements,
    /// Where each element's points start, and where the last end.
    Offsets,
    /// How many of its places each element uses.
    Counts,
}

/// Those of [`basisjit::PointsBuilder`].
#[derive(Debug, Clone, Copy)]
pub struct PointsOptions {
    /// What the integers are.
    pub grouping: Grouping,
    /// The positions are `[point][dim]`.
    pub is_point_major: bool,
    /// The weights that stand for each coordinate, or 0.
    pub num_weights: i64,
    /// What an unlocated point gets, in place of NaN.
    pub fill: Option<f64>,
}

/// A [`basisjit::Geometry`].
pub struct Geometry {
    device: Device,
    pub(crate) typed: typed!(basisjit::Geometry),
}

/// [`basisjit::Sources`].
pub struct Sources {
    device: Device,
    typed: typed!(basisjit::Sources),
}

impl Points {
    /// They have the precision of the positions.
    pub fn new(
        device: &Device,
        [dim, num_elem]: [i64; 2],
        indices: Array,
        positions: &[Array],
        options: PointsOptions,
    ) -> Result<Self> {
        let counts = [count("DIM", dim)?, count("the number of elements", num_elem)?];
        let first = positions.first().ok_or_else(|| invalid("the positions are 0 arrays"))?;
        let typed = make!(
            first.precision("the positions")?,
            Set::Given(options.build(device, counts, indices, positions)?)
        );
        Ok(Self { device: device.clone(), typed })
    }

    /// See [`basisjit::Points::update`].
    pub fn update(&mut self, indices: Array, positions: &[Array]) -> Result<()> {
        let device = &self.device;
        each!(&mut self.typed, set => match set {
            Set::Given(points) => with_integer!("the indices", indices, I => {
                points.update(indices.view::<I>("the indices", device)?, Array::views(positions, "the positions", device)?)
            }),
            Set::Found(_) => Err(invalid("points that a locator has found are moved by `find_again`")),
        })
    }

    /// Unlocated ones included.
    pub fn num_points(&self) -> usize {
        each!(&self.typed, set => set.points().len())
    }

    /// Writes what [`basisjit::Points::download`] gives.
    pub fn download(&self, elements: Array, positions: Array) -> Result<()> {
        let device = &self.device;
        each!(&self.typed, set => {
            let own = set.points().download()?;
            device.inner.copy(&own.0, elements.view_mut("the elements", device)?)?;
            device.inner.copy(&own.1, positions.view_mut("the positions", device)?)
        })
    }
}

impl<T> Set<T> {
    pub fn points(&self) -> &basisjit::Points<T> {
        match self {
            Self::Given(points) => points,
            Self::Found(found) => found,
        }
    }
}

impl PointsOptions {
    fn build<T: Scalar + Held>(
        self,
        device: &Device,
        [dim, num_elem]: [usize; 2],
        indices: Array,
        positions: &[Array],
    ) -> Result<basisjit::Points<T>> {
        let mut builder = basisjit::Points::builder(&device.inner, dim, num_elem);
        if let Some(fill) = self.fill {
            builder = builder.fill(T::from_f64(fill));
        }
        if device.is_one_based {
            builder = builder.one_based();
        }
        if self.is_point_major {
            builder = builder.point_major();
        }
        if self.num_weights != 0 {
            builder = builder.weights(count("the number of weights", self.num_weights)?);
        }
        let positions = Array::views(positions, "the positions", device)?;
        with_integer!("the indices", indices, I => {
            let indices = indices.view::<I>("the indices", device)?;
            match self.grouping {
                Grouping::Elements => builder.elements(indices, positions),
                Grouping::Offsets => builder.ragged(indices, positions),
                Grouping::Counts => builder.padded(indices, positions),
            }
        })
    }
}

impl Geometry {
    /// See [`basisjit::BasisAtPoints::geometry`].
    pub fn new(basis: &Basis, points: &Points, node_coords: Array) -> Result<Self> {
        let device = points.device.clone();
        let typed = derive_each!(&basis.typed, family => family.at(points)?.geometry(node_coords.view("node_coords", &device)?)?);
        Ok(Self { device, typed })
    }

    /// See [`basisjit::Geometry::update`].
    pub fn update(&mut self, node_coords: Array) -> Result<()> {
        each!(&mut self.typed, geometry => geometry.update(node_coords.view("node_coords", &self.device)?))
    }
}

impl Sources {
    /// See [`basisjit::BasisAtPoints::sources`].
    pub fn new(basis: &Basis, points: &Points, jacobian: Array, weights: Array) -> Result<Self> {
        let (device, weights) = (points.device.clone(), weights.to_vec("weights")?);
        let typed = derive_each!(&basis.typed, family => family.at(points)?.sources(jacobian.view("jacobian", &device)?, &weights)?);
        Ok(Self { device, typed })
    }

    /// See [`basisjit::Sources::sum`].
    pub fn sum(&self) -> Map {
        Map::bound_to(&self.device, derive_each!(&self.typed, sources => sources.sum()))
    }

    /// See [`basisjit::Sources::deltas`].
    pub fn deltas(&self, output: Array) -> Result<()> {
        each!(&self.typed, sources => sources.deltas(output.view_mut("output", &self.device)?))
    }

    /// See [`basisjit::Sources::update`].
    pub fn update(&mut self, jacobian: Array) -> Result<()> {
        each!(&mut self.typed, sources => sources.update(jacobian.view("jacobian", &self.device)?))
    }
}
