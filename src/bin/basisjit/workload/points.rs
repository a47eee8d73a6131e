//! Arbitrary points, and the maps to them.

use anyhow::Result;
use basisjit::{
    BasisAtPoints, Buffer, Cell, CellQuadrature, DenseBasis, Device, Direction, Element, Geometry, Layout,
    LinearMap, Nodes, PointEval, PointWeights, Points, PointsSpec, Quadrature, Scalar, Shape, Sources,
    TensorBasis,
};
use fastrand::Rng;

use super::arrays::random_in;
use super::{Sizes, tensor_basis};
use crate::WrongCall;

pub const SPREADS: [(&str, Spread); 5] = [
    ("even", Spread::Even),
    ("shuffled", Spread::Shuffled),
    ("ragged", Spread::Ragged),
    ("few", Spread::Few),
    ("one", Spread::One),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Spread {
    Even,
    Shuffled,
    Ragged,
    Few,
    One,
}

impl Spread {
    fn elements(self, num_elem: usize, num_points: usize) -> Vec<i32> {
        let mut generator = Rng::with_seed(2);
        let elem_of = |point: usize| match self {
            Self::Even | Self::Shuffled => point * num_elem / num_points,
            Self::Ragged => generator.usize(..num_elem),
            Self::Few => point * num_elem / num_points / 20 * 20,
            Self::One => num_elem / 2,
        };
        let mut elements: Vec<_> = (0..num_points).map(elem_of).map(|elem| elem as i32).collect();
        if self == Self::Shuffled {
            generator.shuffle(&mut elements)
        } else {
            elements.sort_unstable()
        }
        elements
    }
}

enum AnyBasis<T> {
    Tensor(TensorBasis<T>),
    Dense(DenseBasis<T>),
}

impl<T: Scalar> AnyBasis<T> {
    fn at<'a>(&'a self, points: &'a Points<T>) -> BasisAtPoints<'a, T> {
        match self {
            Self::Tensor(basis) => basis.at(points),
            Self::Dense(basis) => basis.at(points),
        }
    }
}

/// Points for a spec. Any device on the stream of their arrays can use them.
pub struct Cloud<T: Scalar> {
    spec: PointsSpec,
    pub num_elem: usize,
    pub num_points: usize,
    /// Elements without points.
    pub num_empty: usize,
    pub elements: Buffer<i32>,
    pub positions: Buffer<T>,
}

impl<T: Scalar> Cloud<T> {
    pub fn new(device: &Device, spec: &PointsSpec, sizes: &Sizes, spread: Spread) -> Result<Self> {
        let (PointsSpec { dim, p, num_comp, .. }, num_nodes) = (*spec, spec.num_nodes());
        let per_elem = sizes.points_per_elem.unwrap_or(num_nodes);
        let num_elem = sizes.num_elem(device, (dim + num_comp) * per_elem + num_comp * num_nodes);
        let num_points = checked_points(sizes.num_points.unwrap_or(per_elem * num_elem))?;
        let positions = match spec.weights {
            // Positive ones, so that no source's Jacobian vanishes.
            PointWeights::Given => random_in(device, 0.5..1.5, dim * num_points * p),
            // This corner is inside every cell.
            PointWeights::Cell(_) => random_in(device, 0.0..1.0 / 3.0, dim * num_points),
            _ => random_in(device, -1.0..1.0, dim * num_points),
        }?;
        let (elements, mut is_empty) = (spread.elements(num_elem, num_points), vec![true; num_elem]);
        elements.iter().for_each(|&elem| is_empty[elem as usize] = false);
        let num_empty = is_empty.into_iter().filter(|&is_empty| is_empty).count();
        Ok(Self {
            spec: *spec,
            num_elem,
            num_points,
            num_empty,
            elements: device.upload(&elements)?,
            positions,
        })
    }

    pub fn input_len(&self) -> usize {
        let Self { spec, num_elem, num_points, .. } = *self;
        spec.num_comp
            * match spec.direction {
                Direction::Forward => num_elem * spec.num_nodes(),
                Direction::Transpose => num_points * spec.eval.num_channels(spec.dim),
            }
    }

    pub fn points(&self, device: &Device) -> Result<Points<T>> {
        let builder = Points::builder(device, self.spec.dim, self.num_elem);
        let builder =
            if self.spec.weights == PointWeights::Given { builder.weights(self.spec.p) } else { builder };
        Ok(builder.elements(&self.elements, &self.positions)?)
    }

    pub fn map(&self, device: &Device) -> Result<LinearMap<T>> {
        let (points, basis) = (self.points(device)?, self.basis(device, self.spec.p, self.spec.num_comp)?);
        let (at, geometry) = (basis.at(&points), || self.geometry(&points).map(|(geometry, _)| geometry));
        let forward = match self.spec.eval {
            PointEval::Interp => at.interp()?,
            PointEval::Grad => at.grad()?,
            PointEval::InterpGrad => at.interp_grad()?,
            PointEval::PhysicalGrad => at.physical_grad(&geometry()?)?,
            PointEval::InterpPhysicalGrad => at.interp_physical_grad(&geometry()?)?,
            _ => self.sources(&points)?.sum().transpose(),
        };
        Ok(if self.spec.direction == Direction::Forward { forward } else { forward.transpose() })
    }

    /// Of a mesh in which every element is the reference cell, with its coordinates.
    pub fn geometry(&self, points: &Points<T>) -> Result<(Geometry<T>, Vec<T>)> {
        let (dim, p) = (self.spec.dim, self.spec.p.max(2));
        let basis = self.basis(points.device(), p, dim)?;
        let nodes = match &basis {
            AnyBasis::Dense(basis) => basis.element().and_then(Element::nodes).unwrap_or_default().to_vec(),
            AnyBasis::Tensor(basis) => {
                let (line, len) = (Nodes::Lobatto.points(p)?, basis.shape().num_nodes());
                (0..dim * len).map(|index| line[index % len / p.pow((index / len) as u32) % p]).collect()
            }
        };
        let nodes: Vec<_> = nodes.into_iter().map(T::from_f64).collect();
        let coords = match self.spec.layout {
            Layout::ElemMajor => nodes.repeat(self.num_elem),
            _ => nodes.chunks(nodes.len() / dim).flat_map(|axis| axis.repeat(self.num_elem)).collect(),
        };
        Ok((basis.at(points).geometry(&coords)?, coords))
    }

    pub fn sources(&self, points: &Points<T>) -> Result<Sources<T>> {
        let basis = self.basis(points.device(), self.spec.p, self.spec.num_comp)?;
        let determinants = vec![T::from_f64(0.5); self.num_elem * self.spec.num_nodes()];
        Ok(basis
            .at(points)
            .sources(&determinants, &Quadrature::Lobatto.points_and_weights(self.spec.p)?.1)?)
    }

    fn basis(&self, device: &Device, p: usize, num_comp: usize) -> Result<AnyBasis<T>> {
        let shape = Shape { dim: self.spec.dim, p, q: 1, num_comp };
        let basis = match self.spec.weights {
            PointWeights::Cell(cell) => {
                return Ok(AnyBasis::Dense(
                    lagrange(device, cell, p - 1, num_comp)?.with_layout(self.spec.layout),
                ));
            }
            PointWeights::Tables { q } => {
                let shape = Shape { q: q.max(p), ..shape };
                TensorBasis::from_tables(device, shape, tensor_basis::<T>(device, shape)?.tables().clone())?
            }
            _ => tensor_basis(device, shape)?,
        };
        Ok(AnyBasis::Tensor(basis.with_layout(self.spec.layout)))
    }
}

fn lagrange<T: Scalar>(
    device: &Device,
    cell: Cell,
    degree: usize,
    num_comp: usize,
) -> basisjit::Result<DenseBasis<T>> {
    DenseBasis::new(device, &Element::lagrange(cell, degree)?, &CellQuadrature::of_degree(cell, 0)?, num_comp)
}

pub(super) fn checked_points(count: usize) -> Result<usize, WrongCall> {
    let fits = i32::try_from(count).is_ok();
    fits.then_some(count)
        .ok_or_else(|| WrongCall(format!("the case has {count} points; the limit is {}", i32::MAX)))
}
