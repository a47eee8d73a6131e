//! The choices that a locator is made with.

use super::Locator;
use crate::basis::TensorBasis;
use crate::device::{MeshIndex, PointForm, View};
use crate::error::{Error, Result, require};
use crate::math::chebyshev_coefficients;
use crate::spec::{LocateSpec, MeshForm, Scalar, Shape, check_geometry_comps, check_num_elem, fits};

const DEFAULT_BORDER: f64 = 0.01;

/// Takes options, and then makes a [`Locator`] from the nodes' coordinates.
#[derive(Debug, Clone)]
#[must_use]
pub struct LocatorBuilder<T: Scalar> {
    basis: TensorBasis<T>,
    border: f64,
    interval: Option<[f64; 2]>,
    /// It has no elements yet.
    form: PointForm<T>,
}

impl<T: Scalar> LocatorBuilder<T> {
    pub(super) fn new(basis: &TensorBasis<T>) -> Self {
        Self {
            basis: basis.clone(),
            border: DEFAULT_BORDER,
            interval: None,
            form: PointForm::new(basis.shape().dim, 0),
        }
    }

    /// How far outside the mesh a point may be to count as on its [`Border`](crate::Status::Border), as a fraction of
    /// an element's longest edge: from 0 to 1, in place of 0.01.
    pub fn border(self, fraction: f64) -> Self {
        Self { border: fraction, ..self }
    }

    /// The ends of the reference interval, for custom nodes that are not on [-1, 1].
    pub fn interval(self, low: f64, high: f64) -> Self {
        Self { interval: Some([low, high]), ..self }
    }

    /// The points are `[point][dim]`, not `[dim][point]`, and so are their reference coordinates.
    pub fn point_major(self) -> Self {
        Self { form: PointForm { is_point_major: true, ..self.form }, ..self }
    }

    /// Elements count from 1, in results and in hints. A point that is not found gets 0.
    pub fn one_based(self) -> Self {
        Self { form: PointForm { base: 1, ..self.form }, ..self }
    }

    /// What maps give for a point that is not found, in place of NaN.
    pub fn fill(self, value: T) -> Self {
        Self { form: PointForm { fill: value, ..self.form }, ..self }
    }

    /// The coordinates are the basis's DIM components, in its layout, on the device or the host. They are copied.
    pub fn build<'a>(self, node_coords: impl Into<View<'a, T>>) -> Result<Locator<T>> {
        let (Self { basis, border, .. }, nodal) = (&self, node_coords.into());
        let Shape { dim, p, num_comp, .. } = basis.shape();
        let spec = LocateSpec { dim, p, precision: T::PRECISION };
        spec.validate()?;
        check_geometry_comps(dim, num_comp)?;
        require!((0.0..=1.0).contains(border), "the border is {border}; it must be from 0 to 1");
        let (len, num_nodes) = (nodal.len(), spec.num_nodes());
        require!(
            len.is_multiple_of(dim * num_nodes),
            "there are {len} values for the nodes' coordinates, which is not a multiple of the {} of one element",
            dim * num_nodes
        );
        let num_elem = len / (dim * num_nodes);
        check_num_elem(num_elem)?;
        let strides = basis.layout().strides(num_elem, dim).map(|items| items * num_nodes);
        let (to_modes, interval) = self.expansion()?;
        let form = MeshForm { spec, num_elem, strides, to_modes, interval, border: *border };
        Ok(Locator {
            device: basis.device().clone(),
            index: MeshIndex::new(basis.device(), form, nodal)?,
            form: PointForm { num_elem, ..self.form },
        })
    }

    /// The table from nodal values to Chebyshev coefficients, and the interval that those are on.
    fn expansion(&self) -> Result<(Vec<f64>, [f64; 2])> {
        let no_nodes = "the basis has only tables; locating needs its nodes, from `TensorBasis::lagrange`";
        let nodes = self.basis.nodes().ok_or_else(|| Error::InvalidArgument(no_nodes.to_owned()))?;
        let [lowest, highest] = [f64::min, f64::max].map(|pick| nodes.iter().copied().fold(nodes[0], pick));
        require!(
            self.interval.is_some() || ((-1.0..-0.5).contains(&lowest) && 0.5 < highest && highest <= 1.0),
            "the nodes span [{lowest}, {highest}], so their elements may not be on [-1, 1]; \
             give the ends with `Locator::builder(..).interval(low, high)`"
        );
        let [low, high] = self.interval.unwrap_or([-1.0, 1.0]);
        require!(
            low <= lowest && highest <= high && fits::<T>(high - low),
            "the interval is [{low}, {high}]; it must be finite and hold the nodes, which span [{lowest}, {highest}]"
        );
        // Maps round the nodes too.
        let on_cell = |&node: &f64| (T::from_f64(node).into() - low.midpoint(high)) / ((high - low) / 2.0);
        let table = chebyshev_coefficients(&nodes.iter().map(on_cell).collect::<Vec<_>>());
        require!(
            table.values().iter().all(|&entry| fits::<T>(entry)),
            "the basis's nodes are too close together to evaluate it between them in {}",
            T::PRECISION
        );
        Ok((table.values().to_vec(), [low, high]))
    }
}
