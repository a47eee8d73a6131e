//! The cases of non-tensor bases.

use anyhow::Result;
use basisjit::{DenseBasis, DenseSpec, Operation, Scalar, Space};

use super::Bench;
use super::peers::{PeerBasis, Work};
use super::report::{Case, Timing};
use crate::timing::seconds_per_call;
use crate::workload::{dense_basis, dense_map};

impl Bench<'_> {
    pub(super) fn dense<T: Scalar>(&self, operation: &Operation, spec: &DenseSpec) -> Result<Case> {
        let (basis, is_derivative) =
            (dense_basis::<T>(&self.device, operation)?, operation.derivative().is_some());
        let map = dense_map(&basis, operation, spec)?;
        let num_elem = self.sizes.dense_elems(&self.device, spec);
        let work = Work {
            basis: PeerBasis::Dense(&basis, spec),
            is_derivative,
            direction: spec.direction,
            update: spec.update,
            layout: spec.layout,
            num_elem,
        };
        let mut timing = self.time_map(&map, spec.update, num_elem * spec.values_per_elem().0, Some(work))?;
        let (input, output) =
            DenseSpec { node_stride: spec.p, point_stride: spec.q, ..*spec }.values_per_elem();
        timing.bytes = num_elem * super::bytes::<T>(spec.update, input, output);
        let case =
            Case::new(operation, operation.shape, num_elem, timing).with_modes(spec.layout, spec.update);
        let is_vector = operation.space != Space::H1 && !is_derivative;
        Ok(padded(if is_vector { case.with_variant(operation.space.name()) } else { case }, &basis))
    }

    pub(super) fn dense_weights<T: Scalar>(&self, operation: &Operation) -> Result<Case> {
        let (basis, q) = (dense_basis::<T>(&self.device, operation)?, operation.shape.q);
        let num_elem = self.num_elem(q);
        let mut output = self.device.zeros::<T>(num_elem * basis.leading_dims().1)?;
        let seconds = seconds_per_call(&self.device, || Ok(basis.weights(&mut output)?))?;
        let timing = Timing { bytes: num_elem * q * size_of::<T>(), seconds, peer: None };
        Ok(padded(Case::new(operation, operation.shape, num_elem, timing), &basis))
    }
}

fn padded<T: Scalar>(case: Case, basis: &DenseBasis<T>) -> Case {
    if basis.leading_dims() == (basis.shape().p, basis.shape().q) {
        case
    } else {
        case.with_variant("padded")
    }
}
