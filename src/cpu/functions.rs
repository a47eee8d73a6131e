//! A basis's functions at one arbitrary point, in `f64`.

use crate::math::lattice_polynomials;
use crate::spec::{Cell, PointEval, PointTables, PointWeights, PointsSpec, Scalar, Weights};

/// One component at one point: its value, and its derivatives along x, y and z.
pub(super) type Jet = [f64; 4];

/// An axis that the cell lacks has the single function 1.
pub(super) struct Functions<'a> {
    spec: &'a PointsSpec,
    tables: &'a PointTables,
    along: [Weights; 3],
    /// On a non-tensor cell, in place of those: the polynomials of its lattice.
    lattice: Vec<Jet>,
}

impl<'a> Functions<'a> {
    pub fn new(spec: &'a PointsSpec, tables: &'a PointTables) -> Self {
        let mut unit = Weights::ZERO;
        unit.value[0] = 1.0;
        Self { spec, tables, along: [unit; 3], lattice: Vec::new() }
    }

    pub fn move_to<T: Scalar>(&mut self, position: &[T]) {
        if let Some(cell) = self.spec.cell() {
            return self
                .move_in(cell, std::array::from_fn(|axis| position.get(axis).map_or(0.0, |&x| x.into())));
        }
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

    fn move_in(&mut self, cell: Cell, point: [f64; 3]) {
        let (degree, z) = (self.spec.p - 1, &mut self.along[2]);
        if cell == Cell::Prism {
            self.tables.tabulate(point[2], z);
        }
        self.lattice.clear();
        for (weight, slope) in z.value.iter().zip(z.slope).take(cell.layers(degree)) {
            self.lattice.extend(lattice_polynomials(cell.simplex_dim(), degree, point).map(|jet| {
                let [x, y, z] = jet.slope.map(|along| weight * along);
                [weight * jet.value, x, y, z + slope * jet.value]
            }));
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

    pub fn contract(&self, nodes: &[f64]) -> Jet {
        if self.spec.cell().is_some() {
            let add = |sum: Jet, (jet, node): (&Jet, &f64)| std::array::from_fn(|k| sum[k] + jet[k] * node);
            return self.lattice.iter().zip(nodes).fold([0.0; 4], add);
        }
        let (x, mut jet) = (&self.along[0], [0.0; 4]);
        // A NaN at a node whose given weight is zero must not spread.
        let masks = self.spec.weights == PointWeights::Given;
        let times = |weight: f64, value: f64| if masks && weight == 0.0 { 0.0 } else { weight * value };
        let dot = |weights: &[f64], line: &[f64]| {
            weights.iter().zip(line).map(|(&weight, &node)| times(weight, node)).sum::<f64>()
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

    pub fn spread(&self, jet: Jet, sums: &mut [f64]) {
        if self.spec.cell().is_some() {
            for (sum, function) in sums.iter_mut().zip(&self.lattice) {
                *sum += function.iter().zip(jet).map(|(weight, value)| weight * value).sum::<f64>();
            }
            return;
        }
        let x = &self.along[0];
        self.for_each_line(sums.chunks_mut(self.spec.p), |line, [weight, along_y, along_z]| {
            let (value, slope) = (weight * jet[0] + along_y * jet[2] + along_z * jet[3], weight * jet[1]);
            for (i, sum) in line.iter_mut().enumerate() {
                *sum += x.value[i] * value + x.slope[i] * slope;
            }
        });
    }
}
