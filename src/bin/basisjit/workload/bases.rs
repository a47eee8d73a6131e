//! Tensor and non-tensor bases. The latter have random tables, since the entries do not affect the time.

use basisjit::{
    DenseBasis, DenseShape, DenseSpec, DenseTables, Device, Direction, LinearMap, Nodes, Operation,
    Quadrature, Result, Scalar, Shape, Space, TensorBasis, TensorSpec,
};
use fastrand::Rng;

use super::Sizes;
use crate::apply::select;

pub fn tensor_basis<T: Scalar>(device: &Device, shape: Shape) -> Result<TensorBasis<T>> {
    TensorBasis::lagrange(device, shape, Nodes::Lobatto, Quadrature::Gauss)
}

pub(super) fn nodes_for(p: usize, sizes: &Sizes) -> Result<Nodes> {
    let shifted = Nodes::Lobatto.points(p)?.into_iter().map(|node| node + 1e-3);
    Ok(if sizes.asymmetric { Nodes::Custom(shifted.collect()) } else { Nodes::Lobatto })
}

pub fn tensor_map<T: Scalar>(device: &Device, spec: &TensorSpec, sizes: &Sizes) -> Result<LinearMap<T>> {
    let basis = TensorBasis::lagrange(device, spec.shape, nodes_for(spec.shape.p, sizes)?, Quadrature::Gauss);
    select(&basis?.with_layout(spec.layout), (spec.eval, spec.direction))
}

pub fn dense_basis<T: Scalar>(device: &Device, operation: &Operation) -> Result<DenseBasis<T>> {
    let (Operation { shape: Shape { dim, p, q, num_comp }, space, leading_dims, .. }, mut generator) =
        (operation.clone(), Rng::with_seed(4));
    let mut random = |len: usize| (0..len).map(|_| 2.0 * generator.f64() - 1.0).collect::<Vec<_>>();
    let [interp, derivative] = space.q_comps(dim).map(|q_comp| random(q_comp * q * p));
    let tables = DenseTables::new(space, interp).with_derivative(derivative).with_weights(random(q));
    DenseBasis::from_tables(device, DenseShape { dim, p, q, num_comp }, tables)?
        .with_leading_dims(leading_dims.0, leading_dims.1)
}

pub fn dense_map<T: Scalar>(
    basis: &DenseBasis<T>,
    operation: &Operation,
    spec: &DenseSpec,
) -> Result<LinearMap<T>> {
    let arranged = basis.with_layout(spec.layout);
    let forward = match operation.derivative() {
        None => arranged.interp(),
        Some(Space::HDiv) => arranged.div(),
        Some(Space::HCurl) => arranged.curl(),
        Some(_) => arranged.grad(),
    }?;
    Ok(if spec.direction == Direction::Forward { forward } else { forward.transpose() })
}
