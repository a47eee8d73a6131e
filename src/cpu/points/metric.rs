//! The small matrix that a source or a physical gradient has at each point.

use std::array::from_fn;
use std::sync::Arc;

use super::PointSet;
use super::batch::{Method, SHORT_BATCH, batches};
use crate::cpu::Cpu;
use crate::cpu::threads::FirstFault;
use crate::spec::{Direction, FaultKind, Faults, PointEval, PointTables, PointsSpec, Scalar, fits};

/// One component at one point: its value, and its derivatives along x, y and z.
type Jet = [f64; 4];

/// For the spec of a source, 1 / J from the nodal determinants. For that of the coordinates' gradient, the inverse
/// Jacobians. One that vanishes gives zeros. They are `[sorted point][row][column]`.
pub(crate) fn point_metric<T: Scalar>(
    cpu: Cpu,
    (spec, tables): (&PointsSpec, &Arc<PointTables>),
    (points, nodal): (&PointSet<T>, &[T]),
    metric: &mut Vec<f64>,
) -> Faults {
    let is_source = spec.eval == PointEval::Source;
    let (plain, order) =
        if is_source { (PointsSpec { eval: PointEval::Interp, ..*spec }, 1) } else { (*spec, spec.dim) };
    let (method, faults) = (Method::new(cpu, plain, tables), FirstFault::default());
    metric.resize(points.num_located() * order * order, 0.0);
    cpu.threads.split_array((metric, order * order), method.nanos(points), |share, metric| {
        let (mut entries, mut jets) = (metric.iter_mut(), [[Jet::default(); 3]; SHORT_BATCH]);
        method.with_batch(|batch| {
            for (elem, range) in points.cells_within(share) {
                batch.load(nodal, points.num_elem, elem);
                // From the first node, and in units of the element's reach from there, rounding errors are all of one size.
                let mut reaches = [0.0; 3];
                for (values, reach) in batch.nodes.chunks_mut(plain.num_nodes()).zip(&mut reaches) {
                    let origin = if is_source { 0.0 } else { values[0] };
                    values.iter_mut().for_each(|x| *x -= origin);
                    *reach = largest(values.iter().copied());
                }
                let is_finite = !is_source || batch.nodes.iter().all(|node| node.is_finite());
                batch.convert(Direction::Forward);
                for range in batches(range, SHORT_BATCH) {
                    batch.move_to(points, range.clone());
                    for comp in 0..order {
                        batch.evaluate(comp);
                        for (lane, jets) in jets[..range.len()].iter_mut().enumerate() {
                            jets[comp] = from_fn(|row| batch.jets[row][lane]);
                        }
                    }
                    for (point, jets) in range.zip(&jets) {
                        let inverse = if is_source {
                            // J may be lost in the rounding of the largest determinant.
                            let is_regular =
                                is_finite && jets[0][0].abs() > T::PRECISION.rounding() * reaches[0];
                            is_regular.then(|| [[1.0 / jets[0][0]; 3]; 3])
                        } else {
                            inverse_jacobian::<T>(order, from_fn(|comp| (jets[comp], 1.0 / reaches[comp])))
                        };
                        let inverse = inverse
                            .filter(|inverse| inverse.as_flattened().iter().all(|&entry| fits::<T>(entry)));
                        if inverse.is_none() {
                            faults.report(FaultKind::Jacobian, points.order[point] as usize);
                        }
                        let rows = inverse.unwrap_or_default();
                        rows[..order]
                            .iter()
                            .flat_map(|row| &row[..order])
                            .zip(&mut entries)
                            .for_each(|(&value, entry)| *entry = value);
                    }
                }
            }
        });
    });
    faults.into_faults()
}

/// From each coordinate's jet and the inverse of its reach. None if it is singular to rounding.
fn inverse_jacobian<T: Scalar>(dim: usize, columns: [(Jet, f64); 3]) -> Option<[[f64; 3]; 3]> {
    let at = |dir: usize, comp: usize| {
        let (jet, scale) = columns[comp % 3];
        if (dir % 3).max(comp % 3) < dim { scale * jet[1 + dir % 3] } else { f64::from(dir % 3 == comp % 3) }
    };
    let cofactors: [[f64; 3]; 3] =
        from_fn(|i| from_fn(|j| at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1)));
    let determinant: f64 = (0..3).map(|j| at(0, j) * cofactors[0][j]).sum();
    let is_regular = determinant.abs()
        > T::PRECISION.rounding()
            * largest(cofactors[..dim].iter().flat_map(|row| row[..dim].iter().copied()));
    is_regular.then(|| {
        from_fn(|i| from_fn(|j| if i < dim { cofactors[j][i] / determinant * columns[i].1 } else { 0.0 }))
    })
}

fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, |most, value| most.max(value.abs()))
}
