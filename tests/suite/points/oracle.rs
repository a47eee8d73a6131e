//! A map to points, checked against its matrix written out entry by entry.

use basisjit::{
    BasisAtPoints, Cell, CellQuadrature, DenseBasis, Device, Direction, Element, Layout, LinearMap, Nodes,
    PointEval, PointWeights, Points, PointsSpec, Precision, Quadrature, Scalar, Tables, TensorBasis, Update,
};
use fastrand::Rng;

use crate::dense::{random_points, tabulate};
use crate::oracle::{apply_fenced, digits, narrow, old_output, random, shape, tolerance};

pub const EVALS: [PointEval; 6] = [
    PointEval::Interp,
    PointEval::Grad,
    PointEval::InterpGrad,
    PointEval::PhysicalGrad,
    PointEval::InterpPhysicalGrad,
    PointEval::Source,
];
const FILL: f64 = -5.5;

/// The Lagrange polynomial of node `j`, and its derivative, straight from the definition.
pub fn lagrange(nodes: &[f64], j: usize, x: f64) -> (f64, f64) {
    let others = || (0..nodes.len()).filter(|&k| k != j);
    let without = |left_out: usize| {
        others().filter(|&k| k != left_out).map(|k| (x - nodes[k]) / (nodes[j] - nodes[k])).product::<f64>()
    };
    (without(j), others().map(|k| without(k) / (nodes[j] - nodes[k])).sum())
}

/// Elements for points, from each element's count.
pub fn grouped(counts: &[usize]) -> Vec<i32> {
    counts.iter().zip(0..).flat_map(|(&count, elem)| std::iter::repeat_n(elem, count)).collect()
}

/// The same points in a random order, among some unlocated ones.
pub fn shuffled(counts: &[usize]) -> Vec<i32> {
    let mut elements = grouped(counts);
    elements.extend([-1, -1, -7]);
    Rng::with_seed(3).shuffle(&mut elements);
    elements
}

#[derive(Clone)]
pub struct Case {
    pub spec: PointsSpec,
    pub num_elem: usize,
    pub elements: Vec<i32>,
}

/// Each element is the reference cell under x = (1 + stretch) ξ + shear × (ξ of the next axis, if there is one).
struct Affine {
    stretch: f64,
    shear: f64,
}

impl Affine {
    fn of(elem: usize) -> Self {
        Self { stretch: (elem % 5) as f64 / 4.0, shear: (elem % 3) as f64 / 2.0 - 0.25 }
    }

    /// ∂ξ_axis / ∂x_dir.
    fn inverse(&self, axis: usize, dir: usize) -> f64 {
        let diagonal = 1.0 + self.stretch;
        if dir < axis { 0.0 } else { (-self.shear / diagonal).powi((dir - axis) as i32) / diagonal }
    }
}

impl Case {
    pub fn check(&self, device: &Device) {
        match self.spec.precision {
            Precision::F64 => self.check_as::<f64>(device),
            Precision::F32 => self.check_as::<f32>(device),
        }
    }

    fn check_as<T: Scalar>(&self, device: &Device) {
        let PointsSpec { dim, p, num_comp, eval, direction, update, .. } = self.spec;
        let (mut generator, num_points) = (Rng::with_seed(11), self.elements.len());
        let nodes = Nodes::Lobatto.points(p).unwrap();
        let element = self.cell().map(|cell| Element::lagrange(cell, p - 1).unwrap());
        let coords = match self.cell() {
            Some(cell) => random_points(&mut generator, cell, num_points),
            None => random(&mut generator, dim * num_points),
        };
        let functions: Vec<_> =
            coords.iter().flat_map(|&x| (0..p).map(|j| lagrange(&nodes, j, x)).collect::<Vec<_>>()).collect();

        let builder = Points::<T>::builder(device, dim, self.num_elem).fill(T::from_f64(FILL));
        let points = match self.spec.weights {
            PointWeights::Given => builder
                .weights(p)
                .elements(&self.elements, &narrow(&functions.iter().map(|pair| pair.0).collect::<Vec<_>>())),
            _ => builder.elements(&self.elements, &narrow(&coords)),
        }
        .unwrap();
        let map = match &element {
            Some(element) => {
                let rule = CellQuadrature::of_degree(element.cell(), 0).unwrap();
                let basis = DenseBasis::new(device, element, &rule, num_comp).unwrap();
                self.select(basis.with_layout(self.spec.layout).at(&points), &points)
            }
            None => self.select(self.basis(device, &nodes).at(&points), &points),
        };

        let num_nodes = element.as_ref().map_or(p.pow(dim as u32), Element::num_unknowns);
        let channels = eval.num_channels(dim);
        let (at_nodes, at_points) = (num_comp * self.num_elem * num_nodes, channels * num_comp * num_points);
        let forward = direction == Direction::Forward;
        let (input_len, output_len) = if forward { (at_nodes, at_points) } else { (at_points, at_nodes) };
        let (mut input, old) =
            (random(&mut generator, input_len), old_output(&mut generator, update, output_len));
        let mut expected = if update == Update::Add { old.clone() } else { vec![0.0; output_len] };
        for place in (0..at_points).filter(|place| self.elements[place % num_points] < 0) {
            match (forward, update) {
                (true, Update::Overwrite) => expected[place] = FILL,
                (true, Update::Add) => {}
                (false, _) => input[place] = f64::NAN,
            }
        }
        let output = apply_fenced(device, &map, update, &input, &old);

        let mut scales: Vec<_> = expected.iter().map(|value| value.abs()).collect();
        for (point, elem) in self
            .elements
            .iter()
            .enumerate()
            .filter_map(|(point, &elem)| Some((point, usize::try_from(elem).ok()?)))
        {
            // An element's tables come by another way than its values at points do, and have tests of their own.
            let tables = element.as_ref().map(|element| {
                tabulate(element, &coords[point..].iter().step_by(num_points).copied().collect::<Vec<_>>())
            });
            let rows = self.rows(elem, num_nodes, |node, derived| match (&tables, derived) {
                (Some(tables), None) => tables.interp[node],
                (Some(tables), Some(dir)) => tables.derivative.as_ref().unwrap()[dir * num_nodes + node],
                (None, _) => {
                    let along = |(axis, j)| functions[(axis * num_points + point) * p + j];
                    digits(node, p, dim)
                        .enumerate()
                        .map(|at| if derived == Some(at.0) { along(at).1 } else { along(at).0 })
                        .product()
                }
            });
            for (channel, row) in rows.iter().enumerate() {
                let row_size = row.iter().map(|weight| weight.abs()).sum::<f64>();
                for (comp, (node, weight)) in
                    (0..num_comp).flat_map(|comp| row.iter().enumerate().map(move |entry| (comp, entry)))
                {
                    let item = if self.spec.layout == Layout::ElemMajor {
                        elem * num_comp + comp
                    } else {
                        comp * self.num_elem + elem
                    };
                    let (nodal, value) =
                        (item * num_nodes + node, (channel * num_comp + comp) * num_points + point);
                    let (from, to) = if forward { (nodal, value) } else { (value, nodal) };
                    expected[to] += weight * input[from];
                    scales[to] += if forward { weight.abs() } else { row_size };
                }
            }
        }
        for (index, (actual, expected)) in output.iter().zip(expected).enumerate() {
            let is_close = (actual - expected).abs() <= tolerance(T::PRECISION) * scales[index];
            assert!(
                is_close,
                "{:?} on {} elements, {num_points} points: value {index} is {actual}; expected {expected}",
                self.spec, self.num_elem
            );
        }
    }

    fn basis<T: Scalar>(&self, device: &Device, nodes: &[f64]) -> TensorBasis<T> {
        let PointsSpec { dim, p, num_comp, .. } = self.spec;
        let basis = match self.spec.weights {
            PointWeights::Tables { q } => {
                let points = Nodes::ChebyshevGauss.points(q).unwrap();
                let interp: Vec<_> =
                    points.iter().flat_map(|&x| (0..p).map(move |j| lagrange(nodes, j, x).0)).collect();
                TensorBasis::from_tables(
                    device,
                    shape(dim, p, q, num_comp),
                    Tables::new(interp).with_points(points),
                )
            }
            _ => TensorBasis::lagrange(device, shape(dim, p, 1, num_comp), Nodes::Lobatto, Quadrature::Gauss),
        };
        basis.unwrap().with_layout(self.spec.layout)
    }

    fn select<T: Scalar>(&self, at: BasisAtPoints<'_, T>, points: &Points<T>) -> LinearMap<T> {
        let PointsSpec { dim, p, .. } = self.spec;
        let geometry = || {
            let corner = |axis: usize, node: usize| {
                if axis < dim { (2 * (node >> axis & 1)) as f64 - 1.0 } else { 0.0 }
            };
            let coordinate = |index: usize| {
                let (axis, affine) =
                    ((index >> dim) / self.num_elem, Affine::of((index >> dim) % self.num_elem));
                (1.0 + affine.stretch) * corner(axis, index) + affine.shear * corner(axis + 1, index)
            };
            let basis = TensorBasis::lagrange(
                points.device(),
                shape(dim, 2, 1, dim),
                Nodes::Lobatto,
                Quadrature::Gauss,
            )
            .unwrap();
            basis
                .at(points)
                .geometry(&narrow::<T>(
                    &(0..(dim * self.num_elem) << dim).map(coordinate).collect::<Vec<_>>(),
                ))
                .unwrap()
        };
        let forward = match self.spec.eval {
            PointEval::Interp => at.interp(),
            PointEval::Grad => at.grad(),
            PointEval::InterpGrad => at.interp_grad(),
            PointEval::PhysicalGrad => at.physical_grad(&geometry()),
            PointEval::InterpPhysicalGrad => at.interp_physical_grad(&geometry()),
            _ => {
                let jacobian: Vec<_> =
                    (0..self.num_elem).flat_map(|elem| vec![determinant(elem); p.pow(dim as u32)]).collect();
                at.sources(&narrow::<T>(&jacobian), &(0..p).map(node_weight).collect::<Vec<_>>())
                    .map(|sources| sources.sum().transpose())
            }
        }
        .unwrap();
        if self.spec.direction == Direction::Forward { forward } else { forward.transpose() }
    }

    fn cell(&self) -> Option<Cell> {
        if let PointWeights::Cell(cell) = self.spec.weights { Some(cell) } else { None }
    }

    /// A point's row of the matrix for each channel, from each node's function or its derivative along an axis.
    fn rows(
        &self,
        elem: usize,
        num_nodes: usize,
        product: impl Fn(usize, Option<usize>) -> f64,
    ) -> Vec<Vec<f64>> {
        let PointsSpec { dim, p, eval, .. } = self.spec;
        let row = |entry: &dyn Fn(usize) -> f64| (0..num_nodes).map(entry).collect::<Vec<_>>();
        let values = || row(&|node| product(node, None));
        let reference = (0..dim).map(|dir| row(&|node| product(node, Some(dir))));
        let physical = (0..dim).map(|dir| {
            row(&|node| {
                (0..dim).map(|axis| Affine::of(elem).inverse(axis, dir) * product(node, Some(axis))).sum()
            })
        });
        match eval {
            PointEval::Interp => vec![values()],
            PointEval::Grad => reference.collect(),
            PointEval::InterpGrad => [values()].into_iter().chain(reference).collect(),
            PointEval::PhysicalGrad => physical.collect(),
            PointEval::InterpPhysicalGrad => [values()].into_iter().chain(physical).collect(),
            _ => vec![row(&|node| {
                product(node, None)
                    / (determinant(elem) * digits(node, p, dim).map(node_weight).product::<f64>())
            })],
        }
    }
}

fn determinant(elem: usize) -> f64 {
    [0.5, 2.0, -1.25][elem % 3]
}

fn node_weight(j: usize) -> f64 {
    0.25 + j as f64 / 8.0
}
