//! Locating physical points.

use basisjit::{Found, Result, Scalar, TensorBasis};

use crate::array::{Held, with_integer};
use crate::points::Set;
use crate::typed::{derive_each, each, typed};
use crate::{Array, Basis, Device, Points, invalid};

/// A [`basisjit::Locator`].
pub struct Locator {
    device: Device,
    typed: typed!(basisjit::Locator),
}

/// Those of [`basisjit::LocatorBuilder`].
#[derive(Debug, Clone, Copy)]
pub struct LocatorOptions {
    /// How far outside the mesh a point may be.
    pub border: Option<f64>,
    /// The reference interval of custom nodes.
    pub interval: Option<[f64; 2]>,
    /// Points are `[point][dim]`.
    pub is_point_major: bool,
    /// What maps give for a point that is not found, in place of NaN.
    pub fill: Option<f64>,
}

/// One of the arrays of a [`Found`].
#[derive(Debug, Clone, Copy)]
#[expect(missing_docs, reason = "they are the names of its methods")]
pub enum Finding {
    Statuses,
    Elements,
    Coords,
    Distances,
}

impl Locator {
    /// See [`basisjit::Locator::new`].
    pub fn new(basis: &Basis, node_coords: Array, options: LocatorOptions) -> Result<Self> {
        let device = basis.device.clone();
        let typed = derive_each!(&basis.typed, family => options.build(&device, family.tensor("the basis")?, node_coords)?);
        Ok(Self { device, typed })
    }

    /// See [`basisjit::Locator::find`].
    pub fn find(&self, points: &[Array]) -> Result<Points> {
        let device = self.device.clone();
        let typed = derive_each!(&self.typed, locator => Set::Found(locator.find(Array::views(points, "the points", &device)?)?));
        Ok(Points { device, typed })
    }

    /// [`basisjit::Locator::find_again`], or with hints [`basisjit::Locator::find_from`].
    pub fn find_again(&self, points: &[Array], hints: Option<Array>, found: &mut Points) -> Result<()> {
        each!(&self.typed, locator => {
            let Set::Found(found) = found.typed.get_mut("the earlier results")? else { return Err(not_found()) };
            let points = Array::views(points, "the points", &self.device)?;
            match hints {
                None => locator.find_again(points, found),
                Some(hints) => with_integer!("hints", hints, I => {
                    locator.find_from(hints.view::<I>("hints", &self.device)?, points, found)
                }),
            }
        })
    }

    /// See [`basisjit::Locator::update`].
    pub fn update(&mut self, node_coords: Array) -> Result<()> {
        each!(&mut self.typed, locator => locator.update(node_coords.view("node_coords", &self.device)?))
    }
}

impl Points {
    /// It is on the device, and valid until the next search into these points.
    pub fn finding(&self, finding: Finding) -> Result<Array> {
        each!(&self.typed, set => match set {
            Set::Found(found) => Ok(finding.of(found, &self.device)),
            Set::Given(_) => Err(not_found()),
        })
    }
}

impl Finding {
    fn of<T: Scalar + Held>(self, found: &Found<T>, device: &Device) -> Array {
        match self {
            Self::Statuses => Array::of(found.status_codes(), device),
            Self::Elements => Array::of(found.elements(), device),
            Self::Coords => Array::of(found.coords(), device),
            Self::Distances => Array::of(found.distances(), device),
        }
    }
}

impl LocatorOptions {
    fn build<T: Scalar + Held>(
        self,
        device: &Device,
        basis: &TensorBasis<T>,
        node_coords: Array,
    ) -> Result<basisjit::Locator<T>> {
        let mut builder = basisjit::Locator::builder(basis);
        if let Some(fill) = self.fill {
            builder = builder.fill(T::from_f64(fill));
        }
        if device.is_one_based {
            builder = builder.one_based();
        }
        if self.is_point_major {
            builder = builder.point_major();
        }
        if let Some(border) = self.border {
            builder = builder.border(border);
        }
        if let Some([low, high]) = self.interval {
            builder = builder.interval(low, high);
        }
        builder.build(node_coords.view::<T>("node_coords", device)?)
    }
}

fn not_found() -> basisjit::Error {
    invalid("the points were given, not found by a locator")
}
