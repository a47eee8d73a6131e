//! The cases of tensor bases.

use anyhow::Result;
use basisjit::{Eval, Scalar, Shape, TensorSpec, WeightsSpec};

use super::Bench;
use super::peers::{PeerBasis, Work};
use super::report::{Case, Timing};
use super::timing::seconds_per_call;
use crate::apply::select;
use crate::kernels::Job;

impl Bench<'_> {
    pub(super) fn tensor<T: Scalar>(&self, job: &Job, spec: &TensorSpec) -> Result<Case> {
        let shape = spec.shape;
        let map = select(&self.basis::<T>(shape)?.with_layout(spec.layout), (spec.eval, spec.direction))?;
        let num_elem = self.num_elem(shape.num_comp * shape.num_nodes().max(shape.num_points()));
        let TensorSpec { eval, direction, update, layout, .. } = *spec;
        let work = Work {
            basis: PeerBasis::Tensor(shape),
            is_derivative: eval == Eval::Grad,
            direction,
            update,
            layout,
            num_elem,
        };
        let timing = self.time_map(&map, spec.update, num_elem * spec.values_per_elem().0, Some(work))?;
        Ok(Case::new("tensor", job, shape, num_elem, timing).with_modes(spec.layout, spec.update))
    }

    pub(super) fn weights<T: Scalar>(&self, job: &Job, spec: &WeightsSpec) -> Result<Case> {
        let shape = Shape { dim: spec.dim, p: 1, q: spec.q, num_comp: 1 };
        let (basis, num_elem) = (self.basis::<T>(shape)?, self.num_elem(shape.num_points()));
        let mut output = self.device.zeros::<T>(num_elem * shape.num_points())?;
        let seconds = seconds_per_call(&self.device, || Ok(basis.weights(&mut output)?))?;
        let timing = Timing { bytes: output.len() * size_of::<T>(), seconds, peer: None };
        Ok(Case::new("tensor", job, Shape { p: 0, num_comp: 0, ..shape }, num_elem, timing))
    }
}
