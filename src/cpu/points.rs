//! Maps between nodal values and arbitrary points, a point at a time and in `f64`.

use std::array::from_fn;

use super::PointSet;
use crate::spec::{
    FaultKind, Faults, PointEval, PointTables, PointWeights, PointsSpec, Scalar, Update, Weights,
};

/// One component at one point: its value, and its derivatives along x, y and z.
type Jet = [f64; 4];

/// The basis at one point. An axis that the cell lacks has the single function 1.
struct Axes<'a> {
    spec: &'a PointsSpec,
    tables: &'a PointTables,
    along: [Weights; 3],
}

impl<'a> Axes<'a> {
    fn new(spec: &'a PointsSpec, tables: &'a PointTables) -> Self {
        let mut unit = Weights::ZERO;
        unit.value[0] = 1.0;
        Self { spec, tables, along: [unit; 3] }
    }

    fn move_to<T: Scalar>(&mut self, position: &[T]) {
        for (weights, rows) in self.along.iter_mut().zip(position.chunks(self.spec.axis_rows())) {
            match self.spec.weights {
                PointWeights::Given => {
                    weights.value.iter_mut().zip(rows).for_each(|(value, &given)| *value = given.into())
                }
                _ => self.tables.tabulate(rows[0].into(), weights),
            }
            if self.spec.eval == PointEval::Source {
                weights
                    .value
                    .iter_mut()
                    .zip(&self.tables.node_factors)
                    .for_each(|(value, factor)| *value *= factor);
            }
        }
    }

    /// Visits each x line, in order, with its weight and that weight's derivatives along y and z.
    fn for_each_line<L>(&self, mut lines: impl Iterator<Item = L>, mut visit: impl FnMut(L, [f64; 3])) {
        let [_, y, z] = &self.along;
        for k in 0..self.spec.p {
            for (j, line) in (0..self.spec.p).zip(lines.by_ref()) {
                visit(line, [y.value[j] * z.value[k], y.slope[j] * z.value[k], y.value[j] * z.slope[k]]);
            }
        }
    }

    fn contract<T: Scalar>(&self, nodes: &[T]) -> Jet {
        let (x, mut jet) = (&self.along[0], [0.0; 4]);
        // A NaN at a node whose given weight is zero must not spread.
        let masks = self.spec.weights == PointWeights::Given;
        let times = |weight: f64, value: f64| if masks && weight == 0.0 { 0.0 } else { weight * value };
        let dot = |weights: &[f64], line: &[T]| {
            weights.iter().zip(line).map(|(&weight, &node)| times(weight, node.into())).sum::<f64>()
        };
        self.for_each_line(nodes.chunks(self.spec.p), |line, [weight, along_y, along_z]| {
            let value = dot(&x.value, line);
            jet[0] += times(weight, value);
            if self.spec.eval.has_grad() {
                jet = [
                    jet[0],
                    jet[1] + weight * dot(&x.slope, line),
                    jet[2] + along_y * value,
                    jet[3] + along_z * value,
                ];
            }
        });
        jet
    }

    fn spread(&self, jet: Jet, sums: &mut [f64]) {
        let x = &self.along[0];
        self.for_each_line(sums.chunks_mut(self.spec.p), |line, [weight, along_y, along_z]| {
            let (value, slope) = (weight * jet[0] + along_y * jet[2] + along_z * jet[3], weight * jet[1]);
            for (i, sum) in line.iter_mut().enumerate() {
                *sum += x.value[i] * value + x.slope[i] * slope;
            }
        });
    }
}

/// One map at one set of points.
pub(crate) struct PointKernel<'a, T> {
    pub spec: &'a PointsSpec,
    pub tables: &'a PointTables,
    pub points: &'a PointSet<T>,
}

impl<T: Scalar> PointKernel<'_, T> {
    /// The metric is `[sorted point][row][column]`.
    pub fn forward(&self, metric: &[f64], nodal: &[T], values: &mut [T], fill: T) {
        let Self { spec, points, .. } = *self;
        let (mut axes, instead) =
            (Axes::new(spec, self.tables), if spec.update == Update::Add { 0.0 } else { fill.into() });
        for (elem, point, index) in points.located() {
            axes.move_to(points.position(point));
            for comp in 0..spec.num_comp {
                let jet = self
                    .apply_metric(metric, point, false, axes.contract(self.nodes(nodal, elem, comp)))
                    .unwrap_or([instead; 4]);
                for (entry, place) in self.channels(comp, index) {
                    write(spec.update, &mut values[place], jet[entry]);
                }
            }
        }
        for &index in points.order[points.num_located()..].iter().filter(|_| spec.update == Update::Overwrite)
        {
            values[index as usize..].iter_mut().step_by(points.num_points).for_each(|value| *value = fill);
        }
    }

    pub fn transpose(&self, metric: &[f64], values: &[T], nodal: &mut [T]) {
        let Self { spec, points, .. } = *self;
        if spec.update == Update::Overwrite && points.cells.len() < points.num_elem {
            nodal.fill(T::default());
        }
        let (mut axes, mut sums) =
            (Axes::new(spec, self.tables), vec![0.0; spec.num_comp * spec.num_nodes()]);
        for cell in &points.cells {
            for point in cell.points.clone() {
                axes.move_to(points.position(point));
                for (comp, sums) in sums.chunks_mut(spec.num_nodes()).enumerate() {
                    let mut jet = [0.0; 4];
                    self.channels(comp, points.order[point] as usize)
                        .for_each(|(entry, place)| jet[entry] = values[place].into());
                    axes.spread(self.apply_metric(metric, point, true, jet).unwrap_or_default(), sums);
                }
            }
            for (comp, sums) in sums.chunks_mut(spec.num_nodes()).enumerate() {
                for (node, sum) in
                    nodal[spec.nodal_offset(points.num_elem, cell.elem, comp)..].iter_mut().zip(sums)
                {
                    write(spec.update, node, std::mem::take(sum));
                }
            }
        }
    }

    /// For the spec of a source, 1 / J from the nodal determinants. For that of the coordinates' gradient, the
    /// inverse Jacobians. One that vanishes gives zeros.
    pub fn metric(&self, nodal: &[T], faults: &mut Faults) -> Vec<f64> {
        let is_source = self.spec.eval == PointEval::Source;
        let plain = if is_source { PointsSpec { eval: PointEval::Interp, ..*self.spec } } else { *self.spec };
        let (mut axes, mut metric, order) =
            (Axes::new(&plain, self.tables), Vec::new(), if is_source { 1 } else { plain.dim });
        for (elem, point, index) in self.points.located() {
            axes.move_to(self.points.position(point));
            let inverse = if is_source {
                source_scale(&axes, self.nodes(nodal, elem, 0)).map(|scale| [[scale; 3]; 3])
            } else {
                inverse_jacobian::<T>(
                    &axes,
                    from_fn(|comp| if comp < order { self.nodes(nodal, elem, comp) } else { &[] }),
                )
            };
            let inverse = inverse.filter(|inverse| {
                inverse.as_flattened().iter().all(|&entry| T::from_f64(entry).into().is_finite())
            });
            if inverse.is_none() {
                faults.report(FaultKind::Jacobian, index);
            }
            metric.extend(inverse.unwrap_or_default()[..order].iter().flat_map(|row| &row[..order]));
        }
        metric
    }

    /// Of a source: a field for each point.
    pub fn write_deltas(&self, metric: &[f64], output: &mut [T]) {
        let (mut axes, mut delta) = (Axes::new(self.spec, self.tables), vec![0.0; self.spec.num_nodes()]);
        output.fill(T::default());
        for (elem, point, index) in self.points.located() {
            axes.move_to(self.points.position(point));
            axes.spread([metric[point], 0.0, 0.0, 0.0], &mut delta);
            for (node, value) in
                output[(index * self.points.num_elem + elem) * delta.len()..].iter_mut().zip(&mut delta)
            {
                *node = T::from_f64(std::mem::take(value));
            }
        }
    }

    fn nodes<'a>(&self, nodal: &'a [T], elem: usize, comp: usize) -> &'a [T] {
        &nodal[self.spec.nodal_offset(self.points.num_elem, elem, comp)..][..self.spec.num_nodes()]
    }

    /// Each channel's entry in a jet, and its place among the values at the points.
    fn channels(&self, comp: usize, index: usize) -> impl Iterator<Item = (usize, usize)> + use<T> {
        let (first, num_comp, num_points) =
            (usize::from(!self.spec.eval.has_value()), self.spec.num_comp, self.points.num_points);
        (0..self.spec.num_channels())
            .map(move |channel| (first + channel, (channel * num_comp + comp) * num_points + index))
    }

    /// None if zeros mark a fault.
    fn apply_metric(&self, metric: &[f64], point: usize, transposed: bool, jet: Jet) -> Option<Jet> {
        let (order, first) =
            (self.spec.eval.metric_order(self.spec.dim), usize::from(self.spec.eval.has_grad()));
        let entry = |i: usize, j: usize| {
            metric[point * order * order + if transposed { j * order + i } else { i * order + j }]
        };
        let mut result = jet;
        for i in 0..order {
            result[first + i] = (0..order).map(|j| entry(i, j) * jet[first + j]).sum();
        }
        (order == 0 || (0..order).any(|j| entry(0, j) != 0.0)).then_some(result)
    }
}

pub(super) fn write<T: Scalar>(update: Update, target: &mut T, value: f64) {
    *target = T::from_f64(if update == Update::Add { (*target).into() + value } else { value });
}

/// None if J is lost in the rounding of the largest determinant.
fn source_scale<T: Scalar>(axes: &Axes, determinants: &[T]) -> Option<f64> {
    let largest = largest(determinants.iter().map(|&node| node.into()));
    let interpolant = axes.contract(determinants)[0];
    let are_finite = determinants.iter().all(|&node| node.into().is_finite());
    (are_finite && interpolant.abs() > T::PRECISION.rounding() * largest).then(|| 1.0 / interpolant)
}

/// From the nodes' coordinates. None if it is singular to rounding.
fn inverse_jacobian<T: Scalar>(axes: &Axes, coords: [&[T]; 3]) -> Option<[[f64; 3]; 3]> {
    let dim = axes.spec.dim;
    // From the first node, and in units of the element's reach from there, rounding errors are all of one size.
    let columns = coords.map(|nodes| {
        let centred: Vec<f64> = nodes.iter().map(|&node| node.into() - nodes[0].into()).collect();
        (axes.contract(&centred), 1.0 / largest(centred.iter().copied()))
    });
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
