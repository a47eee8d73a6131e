//! A conforming mesh of the unit cube, and an operator on it.

use std::f64::consts::TAU;

use anyhow::{Result, ensure};
use basisjit::{
    Buffer, Device, GeometryForm, Nodes, Operator, OperatorSpec, Physics, Quadrature, Restriction, Scalar,
    Shape, TensorBasis,
};
use fastrand::Rng;
use rayon::prelude::*;

use super::arrays::random_in;
use super::bases::nodes_for;
use super::mesh::WAVE;
use super::{Sizes, tensor_basis};

pub const GEOMETRIES: [(&str, Geometry); 3] =
    [("affine", Geometry::Affine), ("trilinear", Geometry::Trilinear), ("curved", Geometry::Curved)];
/// The most that a vertex of the trilinear mesh is moved along each axis, relative to an element.
const PERTURBATION: f64 = 0.15;
/// Arrays are made on the host in pieces of so many values.
const PIECE_LEN: usize = 1 << 23;

#[derive(Clone, Copy, PartialEq)]
pub enum Geometry {
    Affine,
    /// Each vertex is moved at random.
    Trilinear,
    /// The wavy mesh, of the field's order or at least quadratic.
    Curved,
}

impl Geometry {
    /// That which an operator on it takes.
    pub fn form(self) -> GeometryForm {
        match self {
            Self::Affine => GeometryForm::Affine,
            Self::Trilinear => GeometryForm::Trilinear,
            Self::Curved => GeometryForm::Stored,
        }
    }
}

pub struct Cube {
    pub shape: Shape,
    pub num_elem: usize,
    pub num_nodes: usize,
    pub offsets: Buffer<i32>,
    pub quadrature: Quadrature,
    /// Elements along each axis.
    pub side: usize,
    nodes: Nodes,
    is_deterministic: bool,
    /// Each element's place in lexicographic order, unless that is their own.
    order: Option<Vec<usize>>,
}

/// What an operator needs besides the connectivity.
pub struct Medium<T: Scalar> {
    pub mesh: Shape,
    /// `[axis][elem][node]`.
    pub coords: Buffer<T>,
    pub params: Vec<T>,
    data: Buffer<T>,
}

impl Cube {
    pub fn new(device: &Device, shape: Shape, sizes: &Sizes) -> Result<Self> {
        let Shape { dim, p, q, num_comp } = shape;
        // Elements share their faces' nodes, unless they have only one.
        let (step, usual) = ((p - 1).max(1), sizes.values(device) / 4 / num_comp);
        let root = |count: usize| (count as f64).powf(1.0 / dim as f64);
        let side = (sizes.num_elem.map_or(root(usual) / step as f64, root).round() as usize).max(1);
        let (num_elem, row) = (side.pow(dim as u32), (side - 1) * step + p);
        ensure!(
            num_elem * shape.num_nodes() <= i32::MAX as usize,
            "the elements have more than {} nodes, which is the limit",
            i32::MAX
        );

        let (num_nodes, mut generator) = (row.pow(dim as u32), Rng::with_seed(5));
        let mut shuffled = |len: usize| {
            let mut order: Vec<_> = (0..len).collect();
            generator.shuffle(&mut order);
            order
        };
        let (order, numbers) = sizes.renumbered.then(|| (shuffled(num_elem), shuffled(num_nodes))).unzip();
        let mut cube = Self {
            shape,
            num_elem,
            num_nodes,
            offsets: device.zeros(0)?,
            quadrature: if p == q && p > 1 && !sizes.gauss { Quadrature::Lobatto } else { Quadrature::Gauss },
            nodes: nodes_for(p, sizes)?,
            is_deterministic: sizes.deterministic,
            side,
            order,
        };
        cube.offsets = cube.tabulate(device, (1, p), |_, cell, node| {
            let index = (0..dim).rev().fold(0, |index, axis| index * row + cell[axis] * step + node[axis]);
            numbers.as_ref().map_or(index, |numbers| numbers[index]) as i32
        })?;
        Ok(cube)
    }

    pub fn medium<T: Scalar>(&self, spec: &OperatorSpec, geometry: Geometry) -> Result<Medium<T>> {
        let (&Self { shape: Shape { dim, p, .. }, side, .. }, device) = (self, self.offsets.device());
        let mesh =
            Shape { dim, p: if geometry == Geometry::Curved { p.max(3) } else { 2 }, q: 1, num_comp: dim };
        let line = Nodes::Lobatto.points(mesh.p)?;
        let straight = |cell: usize, node: usize| (cell as f64 + line[node].midpoint(1.0)) / side as f64;
        let sines: Vec<_> =
            (0..side * mesh.p).map(|index| (TAU * straight(index / mesh.p, index % mesh.p)).sin()).collect();
        let coords = self.tabulate(device, (dim, mesh.p), |axis, cell, node| {
            let shift = match geometry {
                Geometry::Affine => 0.0,
                Geometry::Trilinear => {
                    let vertex =
                        (0..dim).fold(axis, |index, axis| index * (side + 1) + cell[axis] + node[axis]);
                    PERTURBATION / side as f64 * (2.0 * Rng::with_seed(vertex as u64).f64() - 1.0)
                }
                Geometry::Curved => {
                    let bulge = (0..dim).map(|axis| sines[cell[axis] * mesh.p + node[axis]]).product::<f64>();
                    // With very few elements, the waves vanish at all nodes.
                    WAVE * (bulge + straight(cell[0], node[0]).powi(2) / 8.0)
                }
            };
            T::from_f64(straight(cell[axis], node[axis]) + shift)
        })?;
        let data = random_in(
            device,
            1.0..2.0,
            spec.expression.num_data() * self.num_elem * self.shape.num_points(),
        )?;
        let params = (0..spec.expression.num_params()).map(|index| T::from_f64(1.5 + index as f64)).collect();
        Ok(Medium { mesh, coords, params, data })
    }

    pub fn restriction<T: Scalar>(&self, device: &Device) -> Result<Restriction<T>> {
        Ok(Restriction::new(device, self.shape.num_nodes(), self.num_nodes, &self.offsets)?)
    }

    pub fn operator<T: Scalar>(
        &self,
        spec: &OperatorSpec,
        restriction: &Restriction<T>,
        medium: &Medium<T>,
    ) -> Result<Operator<T>> {
        match spec.expression.built_in() {
            // The CPU would only interpret its expression.
            Some(physics) => self.operator_of(physics, spec, restriction, medium),
            None => self.operator_of(spec.expression.clone(), spec, restriction, medium),
        }
    }

    fn operator_of<T: Scalar>(
        &self,
        physics: impl Physics,
        spec: &OperatorSpec,
        restriction: &Restriction<T>,
        medium: &Medium<T>,
    ) -> Result<Operator<T>> {
        let (device, restriction) =
            (restriction.device(), restriction.with_comps(self.shape.num_comp, spec.components)?);
        let basis = TensorBasis::lagrange(device, self.shape, self.nodes.clone(), self.quadrature.clone())?;
        let builder =
            Operator::builder(physics, &basis, &restriction).params(&medium.params).data(&medium.data);
        let builder = if self.is_deterministic { builder.deterministic() } else { builder };
        Ok(builder.build(&tensor_basis(device, medium.mesh)?, &medium.coords)?)
    }

    /// `[field][elem][node]`, from the field and the places of the element and of its node.
    fn tabulate<V: basisjit::Value>(
        &self,
        device: &Device,
        (num_fields, p): (usize, usize),
        value: impl Fn(usize, [usize; 3], [usize; 3]) -> V + Sync,
    ) -> Result<Buffer<V>> {
        let (&Self { side, num_elem, .. }, order) = (self, self.order.as_deref());
        let digits = |index: usize, len: usize| [index % len, index / len % len, index / len / len];
        let nodes: Vec<_> = (0..p.pow(self.shape.dim as u32)).map(|node| digits(node, p)).collect();
        let (len, piece_len) = (num_fields * num_elem * nodes.len(), PIECE_LEN.next_multiple_of(nodes.len()));
        let (mut buffer, mut piece) = (device.zeros(len)?, vec![V::default(); len.min(piece_len)]);
        for start in (0..len).step_by(piece_len) {
            piece.truncate(len - start);
            piece.par_chunks_mut(nodes.len()).enumerate().for_each(|(item, values)| {
                let item = start / nodes.len() + item;
                let cell = digits(order.map_or(item % num_elem, |order| order[item % num_elem]), side);
                values
                    .iter_mut()
                    .zip(&nodes)
                    .for_each(|(to, &node)| *to = value(item / num_elem, cell, node));
            });
            device.copy(&piece, buffer.slice_mut(start..start + piece.len())?)?;
        }
        Ok(buffer)
    }
}
