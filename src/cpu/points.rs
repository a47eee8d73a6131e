//! Maps between nodal values and arbitrary points, a point at a time and in `f64`.

use std::array::from_fn;

use super::PointSet;
use super::functions::{Functions, Jet};
use crate::spec::{Direction, FaultKind, Faults, PointEval, PointTables, PointsSpec, Scalar, Update, fits};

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
        let (mut functions, instead) =
            (Functions::new(spec, self.tables), if spec.update == Update::Add { 0.0 } else { fill.into() });
        let (mut nodes, num_nodes) = (Vec::new(), spec.num_nodes());
        for cell in &points.cells {
            self.load(nodal, cell.elem, &mut nodes);
            self.tables.convert(Direction::Forward, &mut nodes);
            for point in cell.points.clone() {
                functions.move_to(points.position(point));
                for (comp, nodes) in nodes.chunks(num_nodes).enumerate() {
                    let jet = self
                        .apply_metric(metric, point, false, functions.contract(nodes))
                        .unwrap_or([instead; 4]);
                    for (entry, place) in self.channels(comp, points.order[point] as usize) {
                        write(spec.update, &mut values[place], jet[entry]);
                    }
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
        let (mut functions, mut sums) =
            (Functions::new(spec, self.tables), vec![0.0; spec.num_comp * spec.num_nodes()]);
        for cell in &points.cells {
            for point in cell.points.clone() {
                functions.move_to(points.position(point));
                for (comp, sums) in sums.chunks_mut(spec.num_nodes()).enumerate() {
                    let mut jet = [0.0; 4];
                    self.channels(comp, points.order[point] as usize)
                        .for_each(|(entry, place)| jet[entry] = values[place].into());
                    functions.spread(self.apply_metric(metric, point, true, jet).unwrap_or_default(), sums);
                }
            }
            self.tables.convert(Direction::Transpose, &mut sums);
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
        let (mut functions, mut metric, order) =
            (Functions::new(&plain, self.tables), Vec::new(), if is_source { 1 } else { plain.dim });
        let (mut nodes, num_nodes) = (Vec::new(), plain.num_nodes());
        for cell in &self.points.cells {
            self.load(nodal, cell.elem, &mut nodes);
            // From the first node, and in units of the element's reach from there, rounding errors are all of one size.
            let mut reaches = [0.0; 3];
            for (coords, reach) in nodes.chunks_mut(num_nodes).zip(&mut reaches).filter(|_| !is_source) {
                let origin = coords[0];
                coords.iter_mut().for_each(|x| *x -= origin);
                *reach = largest(coords.iter().copied());
            }
            self.tables.convert(Direction::Forward, &mut nodes);
            for point in cell.points.clone() {
                functions.move_to(self.points.position(point));
                let inverse = if is_source {
                    source_scale::<T>(&functions, &nodes).map(|scale| [[scale; 3]; 3])
                } else {
                    let column =
                        |comp| nodes.chunks(num_nodes).nth(comp).map(|coords| functions.contract(coords));
                    inverse_jacobian::<T>(
                        order,
                        from_fn(|comp| (column(comp).unwrap_or_default(), 1.0 / reaches[comp])),
                    )
                };
                let inverse =
                    inverse.filter(|inverse| inverse.as_flattened().iter().all(|&entry| fits::<T>(entry)));
                if inverse.is_none() {
                    faults.report(FaultKind::Jacobian, self.points.order[point] as usize);
                }
                metric.extend(inverse.unwrap_or_default()[..order].iter().flat_map(|row| &row[..order]));
            }
        }
        metric
    }

    /// Of a source: a field for each point.
    pub fn write_deltas(&self, metric: &[f64], output: &mut [T]) {
        let (mut functions, mut delta) =
            (Functions::new(self.spec, self.tables), vec![0.0; self.spec.num_nodes()]);
        output.fill(T::default());
        for (elem, point, index) in self.points.located() {
            functions.move_to(self.points.position(point));
            functions.spread([metric[point], 0.0, 0.0, 0.0], &mut delta);
            for (node, value) in
                output[(index * self.points.num_elem + elem) * delta.len()..].iter_mut().zip(&mut delta)
            {
                *node = T::from_f64(std::mem::take(value));
            }
        }
    }

    /// An element's values, as `[comp][node]`.
    fn load(&self, nodal: &[T], elem: usize, nodes: &mut Vec<f64>) {
        nodes.clear();
        for comp in 0..self.spec.num_comp {
            let values =
                &nodal[self.spec.nodal_offset(self.points.num_elem, elem, comp)..][..self.spec.num_nodes()];
            nodes.extend(values.iter().map(|&value| value.into()));
        }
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
fn source_scale<T: Scalar>(functions: &Functions, determinants: &[f64]) -> Option<f64> {
    let largest = largest(determinants.iter().copied());
    let interpolant = functions.contract(determinants)[0];
    let are_finite = determinants.iter().all(|node| node.is_finite());
    (are_finite && interpolant.abs() > T::PRECISION.rounding() * largest).then(|| 1.0 / interpolant)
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
