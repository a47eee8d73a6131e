//! Tensor-product bases on lines, quadrilaterals and hexahedra.

use std::fmt;
use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::evaluator::BasisEvaluator;
use super::tables::missing;
use super::{Anywhere, Functions, Nodes, Quadrature, Tables};
use crate::device::{Device, TensorKernel, ViewMut, WeightsKernel};
use crate::error::Result;
use crate::map::LinearMap;
use crate::spec::{
    Eval, Layout, PointTables, PointWeights, PointsSpec, Scalar, Shape, TensorSpec, WeightsSpec, check_list,
};

/// A product of one 1D basis along each direction, evaluated at a product of 1D quadrature points.
///
/// | Array | Layout, with x fastest within an element |
/// |---|---|
/// | nodal values | `[comp][elem][node]`, or see [`with_layout`](Self::with_layout) |
/// | values at the points | `[comp][elem][point]` |
/// | derivatives at the points | `[dir][comp][elem][point]` |
/// | weights | `[elem][point]` |
///
/// Making a basis compiles nothing. It is immutable, and cheap to clone.
#[derive(Clone)]
pub struct TensorBasis<T> {
    device: Device,
    shape: Shape,
    layout: Layout,
    tables: Arc<Tables>,
    /// Of a Lagrange basis.
    nodes: Option<Arc<[f64]>>,
    point_tables: Arc<OnceCell<Arc<PointTables>>>,
    interp: LinearMap<T>,
    grad: Option<LinearMap<T>>,
    weights: Option<Arc<WeightsKernel<T>>>,
}

impl<T: Scalar> TensorBasis<T> {
    /// The Lagrange polynomials of `nodes`, at the points of `quadrature`.
    pub fn lagrange(device: &Device, shape: Shape, nodes: Nodes, quadrature: Quadrature) -> Result<Self> {
        shape.validate()?;
        let basis = Self::from_tables(device, shape, Tables::lagrange::<T>(shape, &nodes, &quadrature)?)?;
        Ok(Self { nodes: Some(nodes.points(shape.p)?.into()), ..basis })
    }

    /// Any basis, given as its 1D tables.
    pub fn from_tables(device: &Device, shape: Shape, tables: Tables) -> Result<Self> {
        shape.validate()?;
        tables.validate::<T>(shape)?;
        Ok(Self::assemble(device, shape, Layout::default(), Arc::new(tables)))
    }

    /// The same basis for nodal values in another layout.
    pub fn with_layout(&self, layout: Layout) -> Self {
        Self {
            nodes: self.nodes.clone(),
            ..Self::assemble(&self.device, self.shape, layout, Arc::clone(&self.tables))
        }
    }

    /// The same basis and kernels on another stream, which comes from [`Device::with_stream`].
    pub fn on(&self, device: &Device) -> Result<Self> {
        let grad = self.grad.as_ref().map(|grad| grad.on(device)).transpose()?;
        Ok(Self { device: device.clone(), interp: self.interp.on(device)?, grad, ..self.clone() })
    }

    /// The map from nodal values to values at the quadrature points.
    pub fn interp(&self) -> Result<LinearMap<T>> {
        Ok(self.interp.clone())
    }

    /// The map from nodal values to derivatives along the reference directions, at the quadrature points.
    pub fn grad(&self) -> Result<LinearMap<T>> {
        self.grad.clone().ok_or_else(|| missing("grad", "Tables::with_grad"))
    }

    /// Fills `output` with the quadrature weights of the reference cell, once for each element that it holds.
    pub fn weights<'a>(&self, output: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let kernel = self.weights.as_ref().ok_or_else(|| missing("weights", "Tables::with_weights"))?;
        kernel.apply(&self.device, output.into())
    }

    /// Builds all of the basis's kernels now, as graph capture needs. [`LinearMap::prepare`] builds one map's.
    pub fn prepare(&self) -> Result<()> {
        [Some(&self.interp), self.grad.as_ref()]
            .into_iter()
            .flatten()
            .try_for_each(LinearMap::prepare_both_ways)?;
        self.weights.as_ref().map_or(Ok(()), |kernel| kernel.prepare(&self.device))
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its sizes.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The layout of its nodal values.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Its 1D tables.
    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    /// Its nodes along one direction, unless it was given only as tables.
    pub fn nodes(&self) -> Option<&[f64]> {
        self.nodes.as_deref()
    }

    fn assemble(device: &Device, shape: Shape, layout: Layout, tables: Arc<Tables>) -> Self {
        let map = |eval| {
            let kernel = |direction, update| {
                TensorKernel::new(TensorSpec {
                    shape,
                    eval,
                    direction,
                    update,
                    precision: T::PRECISION,
                    layout,
                })
            };
            LinearMap::new(device, Arc::new(BasisEvaluator::new(tables.matrices(shape), kernel)))
        };
        let weights_spec = WeightsSpec { dim: shape.dim, q: shape.q, precision: T::PRECISION };
        Self {
            device: device.clone(),
            shape,
            layout,
            nodes: None,
            point_tables: Arc::default(),
            interp: map(Eval::Interp),
            grad: tables.grad.is_some().then(|| map(Eval::Grad)),
            weights: tables
                .weights
                .as_ref()
                .map(|weights| Arc::new(WeightsKernel::new(weights_spec, weights))),
            tables,
        }
    }
}

impl<T: Scalar> Anywhere for TensorBasis<T> {
    fn device(&self) -> &Device {
        &self.device
    }

    fn functions(&self) -> Result<Functions> {
        let Shape { dim, p, q, num_comp } = self.shape;
        let weights = if self.nodes.is_some() { PointWeights::Lagrange } else { PointWeights::Tables { q } };
        Ok(Functions { dim, p, num_comp, layout: self.layout, weights })
    }

    fn point_tables(&self, _: &PointsSpec) -> Result<Arc<PointTables>> {
        let build = || match (&self.nodes, &self.tables.points) {
            (Some(nodes), _) => PointTables::new::<T>(nodes, None, self.shape.p),
            (None, Some(points)) => {
                check_list("points", points, "Q", self.shape.q)?;
                PointTables::new::<T>(points, Some(&self.tables.interp), self.shape.p)
            }
            (None, None) => Err(missing("points", "Tables::with_points")),
        };
        self.point_tables.get_or_try_init(|| build().map(Arc::new)).cloned()
    }
}

impl<T: Scalar> fmt::Debug for TensorBasis<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TensorBasis({}, {:?}, {:?}, {:?})", T::PRECISION, self.shape, self.layout, self.device)
    }
}
