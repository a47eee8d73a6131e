//! The cases of non-tensor bases. Their tables are random, since the entries do not affect the time.

use anyhow::Result;
use basisjit::{DenseBasis, DenseSpec, DenseTables, Direction, Scalar, Space};
use fastrand::Rng;

use super::Bench;
use super::peers::{PeerBasis, Work};
use super::report::{Case, Timing};
use super::timing::seconds_per_call;
use crate::kernels::{Basis, Job, Op, SPACES, name_of};

impl Bench<'_> {
    pub(super) fn dense<T: Scalar>(&self, job: &Job, spec: &DenseSpec) -> Result<Case> {
        let (basis, is_derivative) = (self.dense_basis::<T>(job)?, matches!(job.op, Op::Dense(Some(_), _)));
        let arranged = basis.with_layout(spec.layout);
        let forward = match job.basis.space {
            _ if !is_derivative => arranged.interp(),
            Space::HDiv => arranged.div(),
            Space::HCurl => arranged.curl(),
            _ => arranged.grad(),
        }?;
        let map = if spec.direction == Direction::Forward { forward } else { forward.transpose() };
        let num_elem = self.num_elem(spec.num_comp * spec.p.max(spec.q));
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
            Case::new("dense", job, job.basis.shape, num_elem, timing).with_modes(spec.layout, spec.update);
        let is_vector = job.basis.space != Space::H1 && !is_derivative;
        Ok(padded(
            if is_vector { case.with_variant(name_of(&SPACES, job.basis.space)) } else { case },
            &basis,
        ))
    }

    pub(super) fn dense_weights<T: Scalar>(&self, job: &Job) -> Result<Case> {
        let (basis, q) = (self.dense_basis::<T>(job)?, job.basis.shape.q);
        let num_elem = self.num_elem(q);
        let mut output = self.device.zeros::<T>(num_elem * basis.leading_dims().1)?;
        let seconds = seconds_per_call(&self.device, || Ok(basis.weights(&mut output)?))?;
        let timing = Timing { bytes: num_elem * q * size_of::<T>(), seconds, peer: None };
        Ok(padded(Case::new("dense", job, job.basis.shape, num_elem, timing), &basis))
    }

    fn dense_basis<T: Scalar>(&self, job: &Job) -> Result<DenseBasis<T>> {
        let (Basis { shape, space, .. }, mut generator) = (job.basis, Rng::with_seed(4));
        let mut random = |len: usize| (0..len).map(|_| 2.0 * generator.f64() - 1.0).collect::<Vec<_>>();
        let [interp, derivative] = space.q_comps(shape.dim).map(|q_comp| random(q_comp * shape.q * shape.p));
        let tables =
            DenseTables::new(space, interp).with_derivative(derivative).with_weights(random(shape.q));
        let (at_nodes, at_points) = self.args.kernels.leading_dims(shape);
        Ok(DenseBasis::from_tables(&self.device, job.basis.dense_shape(), tables)?
            .with_leading_dims(at_nodes, at_points)?)
    }
}

fn padded<T: Scalar>(case: Case, basis: &DenseBasis<T>) -> Case {
    if basis.leading_dims() == (basis.shape().p, basis.shape().q) {
        case
    } else {
        case.with_variant("padded")
    }
}
