//! The cases of arbitrary points and of sources.

use anyhow::Result;
use basisjit::{Direction, KernelSpec, Operation, PointEval, PointWeights, PointsSpec, Scalar, Update};

use super::peers::{PeerBasis, Work};
use super::report::{Case, Timing};
use super::{Bench, zeroing};
use crate::timing::seconds_per_call;
use crate::values::name_of;
use crate::workload::{Cloud, SPREADS, Sizes, Spread};

const DEFAULT_DELTAS: usize = 16;

impl Bench<'_> {
    pub(super) fn points<T: Scalar>(&self, operation: &Operation, spec: &PointsSpec) -> Result<Vec<Case>> {
        let mut sizes = self.sizes.clone();
        if matches!(operation.spec(), KernelSpec::Deltas(_)) {
            let total = sizes.num_points.or(sizes.points_per_elem.is_none().then_some(DEFAULT_DELTAS));
            let num_elem = Some(sizes.num_elem(&self.device, spec.num_nodes()));
            sizes = Sizes { num_elem, num_points: total, ..sizes };
        }
        sizes.spread.iter().map(|&spread| self.spread_points::<T>(operation, spec, &sizes, spread)).collect()
    }

    fn spread_points<T: Scalar>(
        &self,
        operation: &Operation,
        spec: &PointsSpec,
        sizes: &Sizes,
        spread: Spread,
    ) -> Result<Case> {
        let (device, cloud) = (&self.device, Cloud::<T>::new(&self.device, spec, sizes, spread)?);
        let Cloud { num_elem, num_points, ref elements, ref positions, .. } = cloud;
        let mut timing = match operation.spec() {
            KernelSpec::PointSet(_) => {
                let mut points = cloud.points(device)?;
                let seconds = seconds_per_call(device, || Ok(points.update(elements, positions)?))?;
                Timing { bytes: num_points * size_of::<i32>(), seconds, peer: None }
            }
            KernelSpec::Geometry(_) => {
                let (mut geometry, coords) = cloud.geometry(&cloud.points(device)?)?;
                let coords = device.upload(&coords)?;
                let seconds = seconds_per_call(device, || Ok(geometry.update(&coords)?))?;
                Timing {
                    bytes: (coords.len() + spec.dim.pow(2) * num_points) * size_of::<T>(),
                    seconds,
                    peer: None,
                }
            }
            KernelSpec::Deltas(_) => {
                let sources = cloud.sources(&cloud.points(device)?)?;
                let mut output =
                    device.zeros::<T>((num_elem * spec.num_nodes()).saturating_mul(num_points))?;
                let seconds = seconds_per_call(device, || Ok(sources.deltas(&mut output)?))?;
                Timing { bytes: output.len() * size_of::<T>(), seconds, peer: zeroing::time(&mut output)? }
            }
            _ => self.time_point_map(operation, spec, &cloud, spread)?,
        };
        timing.bytes += positions.len() * size_of::<T>();

        let mut case = Case::new(operation, operation.shape, num_elem, timing)
            .with_points(num_points)
            .with_modes(spec.layout, spec.update);
        match spread {
            Spread::Even => {}
            Spread::Shuffled => case.op += "_shuffled",
            _ => case = case.with_variant(name_of(&SPREADS, spread)),
        }
        Ok(match spec.weights {
            PointWeights::Lagrange => case,
            PointWeights::Cell(cell) => case.with_variant(cell.name()),
            PointWeights::Given => case.with_variant("given"),
            _ => case.with_variant("tables"),
        })
    }

    fn time_point_map<T: Scalar>(
        &self,
        &Operation { shape, .. }: &Operation,
        spec: &PointsSpec,
        cloud: &Cloud<T>,
        spread: Spread,
    ) -> Result<Timing> {
        let PointsSpec { eval, direction, update, layout, .. } = *spec;
        // libCEED takes only tensor bases and equal counts, and is wrong for P > Q.
        let is_padded = spread == Spread::Even
            && cloud.num_points.is_multiple_of(cloud.num_elem)
            && matches!(spec.weights, PointWeights::Lagrange | PointWeights::Tables { .. })
            && shape.q >= shape.p;
        let work = (is_padded && matches!(eval, PointEval::Interp | PointEval::Grad)).then(|| Work {
            basis: PeerBasis::AtPoints(shape, cloud.positions.view()),
            is_derivative: eval.has_grad(),
            direction,
            update,
            layout,
            num_elem: cloud.num_elem,
        });
        let mut timing = self.time_map(&cloud.map(&self.device)?, update, cloud.input_len(), work)?;
        // Only an overwriting transpose touches the elements that have no points.
        let spared_passes = match (direction, update) {
            (Direction::Forward, _) => 1,
            (Direction::Transpose, Update::Add) => 2,
            (Direction::Transpose, Update::Overwrite) => 0,
        };
        timing.bytes -= spared_passes * cloud.num_empty * shape.num_comp * spec.num_nodes() * size_of::<T>();
        Ok(timing)
    }
}
