//! The cases of tensor bases.

use anyhow::Result;
use basisjit::{Eval, Operation, Scalar, Shape, TensorSpec, WeightsSpec};

use super::Bench;
use super::peers::{PeerBasis, Work};
use super::report::{Case, Timing};
use crate::timing::seconds_per_call;
use crate::workload::{tensor_basis, tensor_map};

impl Bench<'_> {
    pub(super) fn tensor<T: Scalar>(&self, operation: &Operation, spec: &TensorSpec) -> Result<Case> {
        let shape = spec.shape;
        let map = tensor_map::<T>(&self.device, spec, self.sizes)?;
        let num_elem = self.sizes.tensor_elems(&self.device, shape);
        let TensorSpec { eval, direction, update, layout, .. } = *spec;
        let work = Work {
            basis: PeerBasis::Tensor(shape),
            is_derivative: eval == Eval::Grad,
            direction,
            update,
            layout,
            num_elem,
        };
        // The peer makes its own tables.
        let work = (!self.sizes.asymmetric).then_some(work);
        let timing = self.time_map(&map, spec.update, num_elem * spec.values_per_elem().0, work)?;
        let case = Case::new(operation, shape, num_elem, timing).with_modes(spec.layout, spec.update);
        Ok(if self.sizes.asymmetric { case.with_variant("asymmetric") } else { case })
    }

    pub(super) fn weights<T: Scalar>(&self, operation: &Operation, spec: &WeightsSpec) -> Result<Case> {
        let shape = Shape { dim: spec.dim, p: 1, q: spec.q, num_comp: 1 };
        let (basis, num_elem) = (tensor_basis::<T>(&self.device, shape)?, self.num_elem(shape.num_points()));
        let mut output = self.device.zeros::<T>(num_elem * shape.num_points())?;
        let seconds = seconds_per_call(&self.device, || Ok(basis.weights(&mut output)?))?;
        let timing = Timing { bytes: output.len() * size_of::<T>(), seconds, peer: None };
        Ok(Case::new(operation, Shape { p: 0, num_comp: 0, ..shape }, num_elem, timing))
    }
}
