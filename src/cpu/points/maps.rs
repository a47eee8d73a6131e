//! Maps between nodal values and arbitrary points.

use std::array::from_fn;
use std::ops::Range;
use std::sync::Arc;

use super::PointSet;
use super::batch::{BATCH, Batch, Method, SHORT_BATCH, batches};
use crate::cpu::threads::{Shared, moving};
use crate::cpu::{Cpu, Threads};
use crate::math::algebra::{times, transposed_times, with_dim};
use crate::spec::{Direction, PointTables, PointsSpec, Scalar, Update};

/// One map, for any set of points and in every mode.
pub(crate) struct PointKernel(pub(super) Method);

/// What a call has besides its arrays.
#[derive(Clone, Copy)]
pub(crate) struct PointCall<'a, T> {
    pub threads: Threads,
    pub points: &'a PointSet<T>,
    /// `[sorted point][row][column]`.
    pub metric: &'a [f64],
    pub update: Update,
}

impl PointKernel {
    pub fn new(cpu: Cpu, spec: PointsSpec, tables: &Arc<PointTables>) -> Self {
        Self(Method::new(cpu, spec, tables))
    }

    pub fn forward<T: Scalar>(&self, call: PointCall<T>, nodal: &[T], values: &mut [T], fill: T) {
        let (PointCall { threads, points, metric, update }, spec) = (call, self.spec());
        let (instead, values) = (if update == Update::Add { 0.0 } else { fill.into() }, Shared::new(values));
        let run = |share: Range<usize>, batch: &mut Batch| {
            for (elem, range) in points.cells_within(share) {
                batch.load(nodal, points.num_elem, elem);
                batch.convert(Direction::Forward);
                for range in batches(range, SHORT_BATCH) {
                    batch.move_to(points, range.clone());
                    for comp in 0..spec.num_comp {
                        batch.evaluate(comp);
                        self.apply_metric(batch, (metric, range.clone()), Direction::Forward, instead);
                        for (row, start) in self.channels(comp, points.num_points) {
                            for (&index, &value) in points.order[range.clone()].iter().zip(&batch.jets[row]) {
                                // SAFETY: no other thread has this point.
                                write(update, unsafe { values.at(start + index as usize) }, value);
                            }
                        }
                    }
                }
            }
        };
        threads.split(points.num_located(), self.0.nanos(points), &|share| {
            self.0.with_batch(|batch| run(share, batch))
        });
        if update == Update::Overwrite {
            let (unlocated, rows) =
                (&points.order[points.num_located()..], spec.num_channels() * spec.num_comp);
            threads.split(unlocated.len(), moving::<T>(4 * rows), &|share| {
                for (row, &index) in itertools::iproduct!(0..rows, &unlocated[share]) {
                    // SAFETY: as above.
                    *unsafe { values.at(row * points.num_points + index as usize) } = fill;
                }
            });
        }
    }

    pub fn transpose<T: Scalar>(&self, call: PointCall<T>, values: &[T], nodal: &mut [T]) {
        let (PointCall { threads, points, metric, update }, spec) = (call, self.spec());
        if update == Update::Overwrite && points.cells.len() < points.num_elem {
            threads.fill(nodal, T::default());
        }
        let nodal = Shared::new(nodal);
        let run = |share: Range<usize>, batch: &mut Batch| {
            for cell in points.cells_starting_in(share) {
                batch.nodes.fill(0.0);
                for range in batches(cell.points.clone(), BATCH) {
                    batch.move_to(points, range.clone());
                    for comp in 0..spec.num_comp {
                        for (row, start) in self.channels(comp, points.num_points) {
                            for (&index, value) in
                                points.order[range.clone()].iter().zip(&mut batch.jets[row])
                            {
                                *value = values[start + index as usize].into();
                            }
                        }
                        self.apply_metric(batch, (metric, range.clone()), Direction::Transpose, 0.0);
                        batch.spread(comp);
                    }
                }
                batch.convert(Direction::Transpose);
                let len = batch.num_nodes();
                for comp in 0..spec.num_comp {
                    let start = spec.nodal_offset(points.num_elem, cell.elem, comp);
                    // SAFETY: no other thread has this element.
                    let pairs =
                        unsafe { nodal.slice(start..start + len) }.iter_mut().zip(&batch.nodes[comp * len..]);
                    pairs.for_each(|(node, &sum)| write(update, node, sum));
                }
            }
        };
        threads.split(points.num_located(), self.0.nanos(points), &|share| {
            self.0.with_batch(|batch| run(share, batch))
        });
    }

    /// Of a source: a field for each point.
    pub fn write_deltas<T: Scalar>(
        &self,
        PointCall { threads, points, metric, .. }: PointCall<T>,
        output: &mut [T],
    ) {
        threads.fill(output, T::default());
        self.0.with_batch(|batch| {
            for (elem, point, index) in points.located() {
                batch.nodes.fill(0.0);
                batch.move_to(points, point..point + 1);
                batch.jets[0][0] = metric[point];
                batch.spread(0);
                let (len, field) = (batch.num_nodes(), index * points.num_elem + elem);
                output[field * len..]
                    .iter_mut()
                    .zip(&batch.nodes[..len])
                    .for_each(|(node, &value)| *node = T::from_f64(value));
            }
        });
    }

    fn spec(&self) -> &PointsSpec {
        &self.0.functions.spec
    }

    /// Each channel's row among the jets, and its start among the values at the points.
    #[inline]
    fn channels(&self, comp: usize, num_points: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (first, num_comp) = (usize::from(!self.spec().eval.has_value()), self.spec().num_comp);
        (0..self.spec().num_channels())
            .map(move |channel| (first + channel, (channel * num_comp + comp) * num_points))
    }

    /// Where zeros mark a fault, the whole jet gets `instead`.
    #[inline]
    fn apply_metric(
        &self,
        batch: &mut Batch,
        (metric, points): (&[f64], Range<usize>),
        direction: Direction,
        instead: f64,
    ) {
        let (eval, dim) = (self.spec().eval, self.spec().dim);
        let (order, first) = (eval.metric_order(dim), usize::from(eval.has_grad()));
        if order == 0 {
            return;
        }
        with_dim!(order, D => {
            for (lane, matrix) in metric.as_chunks::<D>().0.as_chunks::<D>().0[points].iter().enumerate() {
                let jet: [f64; D] = from_fn(|k| batch.jets[first + k][lane]);
                let result = match direction {
                    Direction::Forward => times(matrix, jet),
                    Direction::Transpose => transposed_times(matrix, jet),
                };
                (0..D).for_each(|k| batch.jets[first + k][lane] = result[k]);
                if matrix[0] == [0.0; D] {
                    batch.jets[..first + D].iter_mut().for_each(|row| row[lane] = instead);
                }
            }
        });
    }
}

#[inline(always)]
pub(in crate::cpu) fn write<T: Scalar>(update: Update, target: &mut T, value: f64) {
    *target = T::from_f64(if update == Update::Add { (*target).into() + value } else { value });
}
