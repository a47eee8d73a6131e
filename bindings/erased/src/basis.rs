//! Tensor and non-tensor bases, as one type.

use basisjit::{
    BasisAtPoints, Cell, CellQuadrature, DenseBasis, DenseShape, DenseTables, Element, Layout, LinearMap,
    Nodes, Precision, Quadrature, Result, Scalar, Shape, Space, Tables, TensorBasis,
};

use crate::points::Set;
use crate::typed::{derive_each, each, make, typed};
use crate::{Array, Device, Geometry, Map, Points, count, invalid};

/// A [`TensorBasis`] or a [`DenseBasis`].
pub struct Basis {
    pub(crate) device: Device,
    pub(crate) typed: typed!(Family),
    /// A built-in element's nodes and quadrature points, which its basis does not keep as arrays.
    places: Option<(Option<Vec<f64>>, Vec<f64>)>,
}

pub(crate) enum Family<T> {
    Tensor(TensorBasis<T>),
    Dense(DenseBasis<T>),
}

/// As in [`Shape`] and [`DenseShape`].
#[derive(Debug, Clone, Copy)]
#[expect(missing_docs, reason = "they are those of the shapes")]
pub struct Sizes {
    pub dim: i64,
    pub p: i64,
    pub q: i64,
    pub num_comp: i64,
}

/// Where a built-in element is evaluated.
pub enum Rule {
    /// The built-in quadrature of this degree.
    Degree(i64),
    /// These points, as `[dim][point]`, and perhaps their weights.
    Points(Vec<f64>, Option<Vec<f64>>),
}

/// What a map gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are the names of the bases' methods")]
pub enum Evaluation {
    Interp,
    Grad,
    InterpGrad,
    Div,
    Curl,
}

/// One of a basis's tables. Those of a tensor basis are for one direction.
#[derive(Debug, Clone, Copy)]
pub enum Table {
    /// The functions at the quadrature points.
    Interp,
    /// Their gradient, divergence or curl.
    Derivative,
    /// The nodes of a Lagrange basis, as `[dim][node]`.
    Nodes,
    /// The quadrature points, as `[dim][point]`.
    Points,
    /// Their weights.
    Weights,
}

macro_rules! each_family {
    ($family:expr, $basis:ident => $body:expr) => {
        match $family {
            Family::Tensor($basis) => $body,
            Family::Dense($basis) => $body,
        }
    };
}

impl Basis {
    /// See [`TensorBasis::lagrange`].
    pub fn lagrange(
        device: &Device,
        precision: Precision,
        sizes: Sizes,
        nodes: Nodes,
        quadrature: Quadrature,
    ) -> Result<Self> {
        let (inner, shape) = (&device.inner, sizes.shape()?);
        Ok(Self::new(
            device,
            make!(precision, Family::Tensor(TensorBasis::lagrange(inner, shape, nodes, quadrature)?)),
        ))
    }

    /// See [`TensorBasis::from_tables`].
    pub fn tensor(device: &Device, precision: Precision, sizes: Sizes, tables: Tables) -> Result<Self> {
        let (inner, shape) = (&device.inner, sizes.shape()?);
        Ok(Self::new(
            device,
            make!(precision, Family::Tensor(TensorBasis::from_tables(inner, shape, tables)?)),
        ))
    }

    /// See [`DenseBasis::from_tables`].
    pub fn dense(device: &Device, precision: Precision, sizes: Sizes, tables: DenseTables) -> Result<Self> {
        let Shape { dim, p, q, num_comp } = sizes.shape()?;
        let (inner, shape) = (&device.inner, DenseShape { dim, p, q, num_comp });
        Ok(Self::new(device, make!(precision, Family::Dense(DenseBasis::from_tables(inner, shape, tables)?))))
    }

    /// The built-in [`Element`] of this space: Lagrange, Raviart-Thomas or Nédélec.
    pub fn element(
        device: &Device,
        precision: Precision,
        (space, cell, degree): (Space, Cell, i64),
        rule: Rule,
        num_comp: i64,
    ) -> Result<Self> {
        let element = match space {
            Space::HDiv => Element::raviart_thomas,
            Space::HCurl => Element::nedelec,
            _ => Element::lagrange,
        }(cell, count("the degree", degree)?)?;
        let rule = match rule {
            Rule::Degree(degree) => {
                CellQuadrature::of_degree(cell, count("the quadrature's degree", degree)?)?
            }
            Rule::Points(points, weights) => weights
                .into_iter()
                .try_fold(CellQuadrature::at_points(cell, points)?, CellQuadrature::with_weights)?,
        };
        let num_comp = count("NUM_COMP", num_comp)?;
        let typed =
            make!(precision, Family::Dense(DenseBasis::new(&device.inner, &element, &rule, num_comp)?));
        Ok(Self { places: Some((element.nodes(), rule.points().to_vec())), ..Self::new(device, typed) })
    }

    /// See [`TensorBasis::with_layout`].
    pub fn with_layout(&self, layout: Layout) -> Self {
        self.with(derive_each!(&self.typed, family => match family {
            Family::Tensor(basis) => Family::Tensor(basis.with_layout(layout)),
            Family::Dense(basis) => Family::Dense(basis.with_layout(layout)),
        }))
    }

    /// See [`DenseBasis::with_leading_dims`].
    pub fn with_leading_dims(&self, at_nodes: i64, at_points: i64) -> Result<Self> {
        let (at_nodes, at_points) = (count("at_nodes", at_nodes)?, count("at_points", at_points)?);
        Ok(self.with(derive_each!(&self.typed, family => match family {
            Family::Tensor(_) => return Err(invalid("a tensor basis has no leading dimensions")),
            Family::Dense(basis) => Family::Dense(basis.with_leading_dims(at_nodes, at_points)?),
        })))
    }

    /// Its own.
    pub fn sizes(&self) -> Sizes {
        let [dim, p, q, num_comp] = each!(&self.typed, family => each_family!(family, basis => {
            let shape = basis.shape();
            [shape.dim, shape.p, shape.q, shape.num_comp].map(|size| size as i64)
        }));
        Sizes { dim, p, q, num_comp }
    }

    /// The table, if it has that one.
    pub fn table(&self, table: Table) -> Option<&[f64]> {
        each!(&self.typed, family => match (family, table) {
            (_, Table::Interp) => Some(each_family!(family, basis => &basis.tables().interp)),
            (_, Table::Weights) => each_family!(family, basis => basis.tables().weights.as_deref()),
            (Family::Tensor(basis), Table::Derivative) => basis.tables().grad.as_deref(),
            (Family::Tensor(basis), Table::Nodes) => basis.nodes(),
            (Family::Tensor(basis), Table::Points) => basis.tables().points.as_deref(),
            (Family::Dense(basis), Table::Derivative) => basis.tables().derivative.as_deref(),
            (Family::Dense(_), Table::Nodes) => self.places.as_ref()?.0.as_deref(),
            (Family::Dense(_), Table::Points) => Some(&self.places.as_ref()?.1),
        })
    }

    /// A map to its quadrature points.
    pub fn map(&self, evaluation: Evaluation) -> Result<Map> {
        Ok(Map::movable(&self.device, derive_each!(&self.typed, family => family.map(evaluation)?)))
    }

    /// A map to arbitrary points. With a geometry, its derivatives are physical.
    pub fn map_at(
        &self,
        points: &Points,
        evaluation: Evaluation,
        geometry: Option<&Geometry>,
    ) -> Result<Map> {
        let typed = derive_each!(&self.typed, family => {
            let at = family.at(points)?;
            match (evaluation, geometry) {
                (Evaluation::Interp, _) => at.interp(),
                (Evaluation::Grad, None) => at.grad(),
                (Evaluation::InterpGrad, None) => at.interp_grad(),
                (Evaluation::Grad, Some(geometry)) => at.physical_grad(geometry.typed.get("the geometry")?),
                (Evaluation::InterpGrad, Some(geometry)) => at.interp_physical_grad(geometry.typed.get("the geometry")?),
                (Evaluation::Div | Evaluation::Curl, _) => Err(invalid("at arbitrary points there is no `div` or `curl`")),
            }?
        });
        Ok(Map::bound_to(&points.device, typed))
    }

    /// See [`TensorBasis::weights`].
    pub fn weights(&self, output: Array) -> Result<()> {
        each!(&self.typed, family => each_family!(family, basis => basis.weights(output.view_mut("output", &self.device)?)))
    }

    fn new(device: &Device, typed: typed!(Family)) -> Self {
        Self { device: device.clone(), typed, places: None }
    }

    fn with(&self, typed: typed!(Family)) -> Self {
        Self { places: self.places.clone(), ..Self::new(&self.device, typed) }
    }
}

impl<T: Scalar> Family<T> {
    pub fn at<'a>(&'a self, points: &'a Points) -> Result<BasisAtPoints<'a, T>> {
        let points = points.typed.get::<Set<T>>("the points")?.points();
        Ok(each_family!(self, basis => basis.at(points)))
    }

    pub fn tensor(&self, role: &str) -> Result<&TensorBasis<T>> {
        match self {
            Self::Tensor(basis) => Ok(basis),
            Self::Dense(_) => {
                Err(invalid(format!("{role} is a non-tensor basis; the call needs a tensor basis")))
            }
        }
    }

    fn map(&self, evaluation: Evaluation) -> Result<LinearMap<T>> {
        match (self, evaluation) {
            (_, Evaluation::Interp) => each_family!(self, basis => basis.interp()),
            (_, Evaluation::Grad) => each_family!(self, basis => basis.grad()),
            (_, Evaluation::InterpGrad) => Err(invalid("`interp_grad` is only for arbitrary points")),
            (Self::Dense(basis), Evaluation::Div) => basis.div(),
            (Self::Dense(basis), Evaluation::Curl) => basis.curl(),
            (Self::Tensor(_), _) => Err(invalid("a tensor basis has a `grad`, and no `div` or `curl`")),
        }
    }
}

impl Sizes {
    fn shape(self) -> Result<Shape> {
        let Self { dim, p, q, num_comp } = self;
        Ok(Shape {
            dim: count("DIM", dim)?,
            p: count("P", p)?,
            q: count("Q", q)?,
            num_comp: count("NUM_COMP", num_comp)?,
        })
    }
}
