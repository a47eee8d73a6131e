//! A mesh that is ready to be searched.

use std::fmt;
use std::sync::Arc;

use super::{Found, LocatorBuilder};
use crate::basis::TensorBasis;
use crate::device::{Device, Findings, Hints, MeshIndex, PointForm, PointSet, Reporting, View};
use crate::error::{Result, require};
use crate::points::{Points, Positions};
use crate::spec::{Grouping, Integer, Scalar};

/// Finds the element and the reference coordinates of physical points, in a mesh of curved lines, quadrilaterals or
/// hexahedra. The elements need not conform, and may come in any order and orientation.
///
/// A point that several elements contain gets the one with the lowest number. Like a [`Buffer`](crate::Buffer), a
/// locator belongs to a stream. Any number of threads may search it at once.
pub struct Locator<T> {
    pub(super) device: Device,
    pub(crate) index: MeshIndex,
    pub(crate) form: PointForm<T>,
}

impl<T: Scalar> Locator<T> {
    /// For the mesh that this basis interpolates from the nodes' coordinates, which are its DIM components. They may
    /// be on the device or the host, and are copied. The basis's quadrature plays no part.
    pub fn new<'a>(basis: &TensorBasis<T>, node_coords: impl Into<View<'a, T>>) -> Result<Self> {
        Self::builder(basis).build(node_coords)
    }

    /// For another border, layout of the points, fill value or reference interval.
    pub fn builder(basis: &TensorBasis<T>) -> LocatorBuilder<T> {
        LocatorBuilder::new(basis)
    }

    /// Locates points, which are `[dim][point]` or a list of views with one for each axis, on the device or the host.
    pub fn find<'a>(&self, points: impl Into<Positions<'a, T>>) -> Result<Found<T>> {
        let set = Arc::new(PointSet::new(&self.device, self.form, Grouping::Elements)?);
        let mut found = Found {
            points: Points { device: self.device.clone(), set },
            findings: Findings::new(&self.device, self.form.dim),
        };
        self.find_into(points, &mut found).map(|()| found)
    }

    /// Replaces an earlier result by that for any number of other points. Its maps follow.
    ///
    /// With the points on the GPU it only queues kernels, and allocates only if there are more points than before.
    pub fn find_into<'a>(&self, points: impl Into<Positions<'a, T>>, found: &mut Found<T>) -> Result<()> {
        self.search::<i32>(points.into(), Hints::None, found)
    }

    /// As [`find_into`](Self::find_into), for points that have moved a little: each first tries its previous element.
    /// That is faster, and gives the same results.
    pub fn find_again<'a>(&self, points: impl Into<Positions<'a, T>>, found: &mut Found<T>) -> Result<()> {
        self.search::<i32>(points.into(), Hints::Previous, found)
    }

    /// As [`find_again`](Self::find_again), with the caller's element for each point to try first. A number that is no
    /// element's gives no hint.
    pub fn find_from<'a, I: Integer>(
        &self,
        hints: impl Into<View<'a, I>>,
        points: impl Into<Positions<'a, T>>,
        found: &mut Found<T>,
    ) -> Result<()> {
        self.search(points.into(), Hints::Given(hints.into()), found)
    }

    /// Moves the mesh, by any amount. Earlier results keep their elements and reference coordinates.
    ///
    /// With the coordinates on the GPU it only queues kernels. An element with one that is not finite contains nothing
    /// from then on, and is an error as for [`Points::update`].
    pub fn update<'a>(&mut self, node_coords: impl Into<View<'a, T>>) -> Result<()> {
        self.index.update(&self.device, node_coords.into(), Reporting::Later)
    }

    /// The dimension of the elements, and of space.
    pub fn dim(&self) -> usize {
        self.form.dim
    }

    /// The elements of the mesh.
    pub fn num_elem(&self) -> usize {
        self.form.num_elem
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    fn search<I: Integer>(
        &self,
        points: Positions<'_, T>,
        hints: Hints<View<'_, I>>,
        found: &mut Found<T>,
    ) -> Result<()> {
        self.device.check_same_stream("the earlier results", found.device())?;
        let describe = |form: &PointForm<T>| {
            let layout = if form.is_point_major { "[point][dim]" } else { "[dim][point]" };
            format!(
                "{} elements in {}D and points as {layout}, counting from {}",
                form.num_elem, form.dim, form.base
            )
        };
        let (own, other) = (&self.form, &found.points.set.form);
        let traits = |form: &PointForm<T>| (form.num_elem, form.dim, form.is_point_major, form.base);
        require!(
            traits(own) == traits(other),
            "the earlier results are for {}; this locator has {}",
            describe(other),
            describe(own)
        );
        self.index.find(&self.device, (&points.0, hints), &mut found.findings, &found.points.set)
    }
}

impl<T: Scalar> fmt::Debug for Locator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (num_elem, dim, p) = (self.num_elem(), self.dim(), self.index.form.spec.p);
        write!(f, "Locator({num_elem} elements, {dim}D, P = {p}, {:?})", self.device)
    }
}
