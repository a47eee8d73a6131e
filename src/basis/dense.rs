//! Non-tensor bases: any element, as one table for its values and one for its derivative.

use std::fmt;
use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::evaluator::BasisEvaluator;
use super::tables::missing;
use super::{Anywhere, DenseTables, Functions};
use crate::device::{DenseKernel, DenseWeightsKernel, Device, ViewMut};
use crate::element::{CellQuadrature, Element, Space};
use crate::error::{Error, Result, require};
use crate::map::LinearMap;
use crate::math::{Matrix, unit_lobatto};
use crate::spec::{
    DenseShape, DenseSpec, Direction, Layout, PointTables, PointWeights, PointsSpec, Scalar, Update, fits,
};

/// A basis in H1, H(div) or H(curl) that is no tensor product, evaluated at its quadrature points.
///
/// | Array | Layout |
/// |---|---|
/// | unknowns | `[comp][elem][node]`, or see [`with_layout`](Self::with_layout) |
/// | values and derivatives at the points | `[q_comp][comp][elem][point]`, with `q_comp` from [`Space::q_comps`] |
/// | weights | `[elem][point]` |
///
/// All of it is on the reference cell: Piola maps and orientations are the caller's. Making a basis compiles nothing.
/// It is immutable, and cheap to clone. On a GPU a table is uploaded at its first use in each direction.
#[derive(Clone)]
pub struct DenseBasis<T> {
    device: Device,
    shared: Arc<Shared<T>>,
    arrangement: Arrangement,
    interp: LinearMap<T>,
    derivative: Option<LinearMap<T>>,
}

/// What does not depend on how the arrays are arranged.
struct Shared<T> {
    shape: DenseShape,
    tables: DenseTables,
    matrices: (Arc<Matrix>, Option<Arc<Matrix>>),
    weights: Option<DenseWeightsKernel<T>>,
    element: Option<Element>,
    point_tables: OnceCell<Arc<PointTables>>,
}

#[derive(Debug, Clone, Copy)]
struct Arrangement {
    layout: Layout,
    node_stride: usize,
    point_stride: usize,
}

impl<T: Scalar> DenseBasis<T> {
    /// A built-in element at the points of `quadrature`, for `num_comp` fields.
    pub fn new(
        device: &Device,
        element: &Element,
        quadrature: &CellQuadrature,
        num_comp: usize,
    ) -> Result<Self> {
        let (cell, other) = (element.cell(), quadrature.cell());
        require!(
            cell == other,
            "the element is on a {}, but the quadrature on a {}",
            cell.name(),
            other.name()
        );
        let shape =
            DenseShape { dim: cell.dim(), p: element.num_unknowns(), q: quadrature.num_points(), num_comp };
        shape.validate()?;
        let [interp, derivative] = element.tabulate(&quadrature.by_point());
        let overflow = [&interp, &derivative]
            .into_iter()
            .find_map(|table| table.iter().position(|&entry| !fits::<T>(entry)));
        if let Some(point) = overflow.map(|index| index / shape.p % shape.q) {
            let message = format!(
                "point {point} is so far from the cell that the element's functions overflow {}",
                T::PRECISION
            );
            return Err(Error::InvalidArgument(message));
        }
        let mut tables = DenseTables::new(element.space(), interp).with_derivative(derivative);
        tables.weights = quadrature.weights().map(Vec::from);
        Self::build(device, shape, tables, Some(element.clone()))
    }

    /// Any basis, given as its tables.
    pub fn from_tables(device: &Device, shape: DenseShape, tables: DenseTables) -> Result<Self> {
        shape.validate()?;
        Self::build(device, shape, tables, None)
    }

    /// The same basis for unknowns in another layout.
    pub fn with_layout(&self, layout: Layout) -> Self {
        Self::assemble(&self.device, Arc::clone(&self.shared), Arrangement { layout, ..self.arrangement })
    }

    /// The same basis for padded arrays, in which one component of one element has `at_nodes` ≥ P places among the
    /// unknowns and `at_points` ≥ Q among the values and weights. The padding may hold anything, and is never written.
    pub fn with_leading_dims(&self, at_nodes: usize, at_points: usize) -> Result<Self> {
        let arrangement = Arrangement { node_stride: at_nodes, point_stride: at_points, ..self.arrangement };
        arrangement.spec::<T>(self.shape(), 1).validate()?;
        Ok(Self::assemble(&self.device, Arc::clone(&self.shared), arrangement))
    }

    /// The same basis and kernels on another stream, which comes from [`Device::with_stream`].
    pub fn on(&self, device: &Device) -> Result<Self> {
        let derivative = self.derivative.as_ref().map(|map| map.on(device)).transpose()?;
        Ok(Self { device: device.clone(), interp: self.interp.on(device)?, derivative, ..self.clone() })
    }

    /// The map from the unknowns to values at the quadrature points.
    pub fn interp(&self) -> Result<LinearMap<T>> {
        Ok(self.interp.clone())
    }

    /// Of a basis in H1: the map to derivatives along the reference directions.
    pub fn grad(&self) -> Result<LinearMap<T>> {
        self.derivative_in(Space::H1)
    }

    /// Of a basis in H(div): the map to the reference divergence.
    pub fn div(&self) -> Result<LinearMap<T>> {
        self.derivative_in(Space::HDiv)
    }

    /// Of a basis in H(curl): the map to the reference curl.
    pub fn curl(&self) -> Result<LinearMap<T>> {
        self.derivative_in(Space::HCurl)
    }

    /// Fills `output` with the quadrature weights of the reference cell, once for each element that it holds.
    pub fn weights<'a>(&self, output: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let kernel = self.shared.weights.as_ref().ok_or_else(|| missing("weights", "with_weights"))?;
        kernel.apply(&self.device, self.arrangement.point_stride, output.into())
    }

    /// Builds all of the basis's kernels now, as graph capture needs. [`LinearMap::prepare`] builds one map's.
    pub fn prepare(&self) -> Result<()> {
        [Some(&self.interp), self.derivative.as_ref()]
            .into_iter()
            .flatten()
            .try_for_each(LinearMap::prepare_both_ways)?;
        self.shared.weights.as_ref().map_or(Ok(()), |kernel| kernel.prepare(&self.device))
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its sizes.
    pub fn shape(&self) -> DenseShape {
        self.shared.shape
    }

    /// The layout of its unknowns.
    pub fn layout(&self) -> Layout {
        self.arrangement.layout
    }

    /// The places that one component of one element has among the unknowns, and among the values at the points.
    pub fn leading_dims(&self) -> (usize, usize) {
        (self.arrangement.node_stride, self.arrangement.point_stride)
    }

    /// Its tables.
    pub fn tables(&self) -> &DenseTables {
        &self.shared.tables
    }

    /// Its element, unless it was given only as tables.
    pub fn element(&self) -> Option<&Element> {
        self.shared.element.as_ref()
    }

    fn derivative_in(&self, space: Space) -> Result<LinearMap<T>> {
        let (wanted, own) = (space.derivative_name(), self.tables().space);
        require!(
            own == space,
            "the basis is in {own:?}, so it has a `{}` and no `{wanted}`",
            own.derivative_name()
        );
        self.derivative.clone().ok_or_else(|| missing(wanted, "with_derivative"))
    }

    fn build(
        device: &Device,
        shape: DenseShape,
        tables: DenseTables,
        element: Option<Element>,
    ) -> Result<Self> {
        let (interp, derivative) = tables.matrices::<T>(shape)?;
        let shared = Shared {
            shape,
            matrices: (Arc::new(interp), derivative.map(Arc::new)),
            weights: tables.weights.as_deref().map(DenseWeightsKernel::new),
            tables,
            element,
            point_tables: OnceCell::new(),
        };
        let arrangement =
            Arrangement { layout: Layout::default(), node_stride: shape.p, point_stride: shape.q };
        Ok(Self::assemble(device, Arc::new(shared), arrangement))
    }

    fn assemble(device: &Device, shared: Arc<Shared<T>>, arrangement: Arrangement) -> Self {
        let map = |table: &Arc<Matrix>, q_comp| {
            let spec = arrangement.spec::<T>(shared.shape, q_comp);
            let kernel = |direction, update| DenseKernel::new(DenseSpec { direction, update, ..spec });
            LinearMap::new(device, Arc::new(BasisEvaluator::new(Arc::clone(table), kernel)))
        };
        let [of_values, of_derivative] = shared.tables.space.q_comps(shared.shape.dim);
        Self {
            device: device.clone(),
            arrangement,
            interp: map(&shared.matrices.0, of_values),
            derivative: shared.matrices.1.as_ref().map(|table| map(table, of_derivative)),
            shared,
        }
    }
}

impl<T: Scalar> Anywhere for DenseBasis<T> {
    fn device(&self) -> &Device {
        &self.device
    }

    fn functions(&self) -> Result<Functions> {
        let Some(element) = self.element().filter(|element| element.space() == Space::H1) else {
            let kind = self
                .element()
                .map_or("has only tables".to_owned(), |element| format!("is in {:?}", element.space()));
            return Err(Error::InvalidArgument(format!(
                "the basis {kind}; only one of `Element::lagrange` can be evaluated at arbitrary points"
            )));
        };
        let (DenseShape { dim, p, num_comp, .. }, stride) = (self.shape(), self.arrangement.node_stride);
        require!(
            stride == p,
            "the unknowns have the leading dimension {stride}; at arbitrary points it must be P = {p}"
        );
        let weights = PointWeights::Cell(element.cell());
        Ok(Functions { dim, p: element.degree() + 1, num_comp, layout: self.layout(), weights })
    }

    fn point_tables(&self, spec: &PointsSpec) -> Result<Arc<PointTables>> {
        let build = || {
            let mut tables = PointTables::new::<T>(&unit_lobatto(spec.p), None, spec.p)?;
            tables.to_lattice = spec.conversion().and(self.element()).map(Element::to_lattice).map(Arc::new);
            Ok(Arc::new(tables))
        };
        self.shared.point_tables.get_or_try_init(build).cloned()
    }
}

impl Arrangement {
    fn spec<T: Scalar>(self, DenseShape { p, q, num_comp, .. }: DenseShape, q_comp: usize) -> DenseSpec {
        let Self { layout, node_stride, point_stride } = self;
        let (direction, update, precision) = (Direction::Forward, Update::Overwrite, T::PRECISION);
        DenseSpec { p, q, q_comp, num_comp, node_stride, point_stride, direction, update, precision, layout }
    }
}

impl<T: Scalar> fmt::Debug for DenseBasis<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (space, shape) = (self.tables().space, self.shape());
        write!(
            f,
            "DenseBasis({}, {space:?}, {shape:?}, {:?}, {:?})",
            T::PRECISION,
            self.arrangement,
            self.device
        )
    }
}
