//! An operator on random elements with random connections, and its integrals written out function by function.

use basisjit::{
    BuiltIn, Components, Device, GeometryForm, Nodes, Operator, OperatorBuilder, OperatorSpec, Quadrature,
    Restriction, Scalar, Shape, TensorBasis, Update,
};
use fastrand::Rng;

use super::forms::{Form, Jets};
use crate::harness::assert_close;
use crate::oracle::{digits, fenced, narrow, old_output, random, shape, standard_basis, tolerance};
use crate::specs::operator_spec;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Rule {
    Gauss,
    /// With Q = P, the points are the nodes.
    Lobatto,
    /// Its tables have no symmetry.
    Lopsided,
}

#[derive(Debug, Clone, Copy)]
pub struct Case {
    pub form: Form,
    pub shape: Shape,
    pub geometry: GeometryForm,
    pub rule: Rule,
    pub components: Components,
    pub num_elem: usize,
    pub is_deterministic: bool,
}

/// All of its numbers are exact in `f32`, but for the coordinates.
#[derive(Clone)]
pub struct Problem {
    pub case: Case,
    pub num_nodes: usize,
    pub offsets: Vec<i32>,
    pub mesh: Shape,
    /// `[axis][elem][node]`.
    pub coords: Vec<f64>,
    pub data: Vec<f64>,
    pub params: Vec<f64>,
}

impl Case {
    pub fn new(form: Form, mut shape: Shape, geometry: GeometryForm) -> Self {
        if form == Form::BuiltIn(BuiltIn::Elasticity) {
            shape.num_comp = shape.dim;
        }
        Self {
            form,
            shape,
            geometry,
            rule: Rule::Gauss,
            components: Components::Blocked,
            num_elem: 37,
            is_deterministic: false,
        }
    }

    pub fn problem(self) -> Problem {
        let (Shape { dim, .. }, Self { num_elem, geometry, .. }, mut generator) =
            (self.shape, self, Rng::with_seed(3));
        let elem_nodes = self.shape.num_nodes();
        // Most nodes are shared, and some are in no element. None is twice in one.
        let num_nodes = elem_nodes + num_elem * elem_nodes / 2;
        let mut numbers: Vec<_> = (0..num_nodes as i32).collect();
        generator.shuffle(&mut numbers);
        let mut offsets: Vec<_> = (0..num_elem)
            .flat_map(|_| &numbers[generator.usize(..=num_nodes - elem_nodes)..][..elem_nodes])
            .copied()
            .collect();
        // Every other element follows its neighbour along x, which kernels may make use of.
        for pair in offsets.chunks_exact_mut(2 * elem_nodes) {
            let (left, right) = pair.split_at_mut(elem_nodes);
            for (row, own) in left.chunks(self.shape.p).zip((0..).step_by(self.shape.p)) {
                let shared = row[self.shape.p - 1];
                right
                    .iter()
                    .position(|&node| node == shared)
                    .into_iter()
                    .for_each(|old| right.swap(old, own));
                right[own] = shared;
            }
        }

        let (mesh, line) = (shape(dim, 3, 1, dim), [-1.0, 0.0, 1.0]);
        let mut coords = Vec::new();
        for (axis, _) in (0..dim).flat_map(|axis| (0..num_elem).map(move |elem| (axis, elem))) {
            let weights = random(&mut generator, 1 << dim);
            coords.extend((0..mesh.num_nodes()).map(|node| {
                let place: Vec<f64> = digits(node, 3, dim).map(|k| line[k]).collect();
                let monomial = |mode: usize| {
                    (0..dim).filter(|dir| mode >> dir & 1 == 1).map(|dir| place[dir]).product::<f64>()
                };
                let modes = (0..1_usize << dim)
                    .filter(|mode| mode.count_ones() < 2 || geometry > GeometryForm::Affine);
                let bulge = if geometry == GeometryForm::Stored {
                    (2.0 + weights[0]) * place[0] * place[0]
                } else {
                    0.0
                };
                0.7 * place[axis]
                    + 0.03 * (modes.map(|mode| weights[mode] * monomial(mode)).sum::<f64>() + 0.5 * bulge)
            }));
        }
        let (num_data, num_params) = self.form.counts(dim);
        let data = random(&mut generator, num_data * num_elem * self.shape.num_points());
        Problem {
            case: self,
            num_nodes,
            offsets,
            mesh,
            coords,
            data,
            params: random(&mut generator, num_params),
        }
    }

    /// In `f64`.
    pub fn spec(self) -> OperatorSpec {
        let spec = match self.form {
            Form::BuiltIn(physics) => operator_spec(physics, self.shape),
            physics => operator_spec(physics, self.shape),
        };
        OperatorSpec { components: self.components, ..spec }
    }

    /// Overwriting and adding.
    pub fn check<T: Scalar>(self, device: &Device) {
        let problem = self.problem();
        let operator = problem.operator::<T>(device);
        let is_affine = self.num_elem == 0 || (self.shape.dim, self.geometry) == (1, GeometryForm::Trilinear);
        assert_eq!(
            operator.geometry_form(),
            if is_affine { GeometryForm::Affine } else { self.geometry },
            "{self:?}"
        );
        problem.check(&operator, &[]);
    }

    fn quadrature(self) -> Quadrature {
        match self.rule {
            Rule::Gauss => Quadrature::Gauss,
            Rule::Lobatto => Quadrature::Lobatto,
            Rule::Lopsided => {
                let (points, weights) = Quadrature::Gauss.points_and_weights(self.shape.q).unwrap();
                let weights =
                    weights.iter().zip(&points).map(|(weight, x)| weight * (1.0 + 0.3 * x)).collect();
                Quadrature::Custom { points: points.iter().map(|x| 0.9 * x + 0.05).collect(), weights }
            }
        }
    }
}

impl Problem {
    pub fn restriction<T: Scalar>(&self, device: &Device) -> Restriction<T> {
        let Case { shape, components, .. } = self.case;
        let scalar = Restriction::new(device, shape.num_nodes(), self.num_nodes, &self.offsets).unwrap();
        scalar.with_comps(shape.num_comp, components).unwrap()
    }

    pub fn basis<T: Scalar>(&self, device: &Device) -> TensorBasis<T> {
        TensorBasis::lagrange(device, self.case.shape, self.nodes(), self.case.quadrature()).unwrap()
    }

    /// It lacks the data.
    pub fn builder<'a, T: Scalar>(&self, device: &Device) -> OperatorBuilder<'a, T> {
        let (basis, restriction) = (self.basis(device), self.restriction(device));
        let builder = match self.case.form {
            Form::BuiltIn(physics) => Operator::builder(physics, &basis, &restriction),
            physics => Operator::builder(physics, &basis, &restriction),
        };
        if self.case.is_deterministic { builder.deterministic() } else { builder }
            .params(&narrow(&self.params))
    }

    pub fn finish<T: Scalar>(
        &self,
        device: &Device,
        builder: OperatorBuilder<T>,
    ) -> basisjit::Result<Operator<T>> {
        builder.build(&standard_basis(device, self.mesh), &narrow::<T>(&self.coords))
    }

    pub fn operator<T: Scalar>(&self, device: &Device) -> Operator<T> {
        self.finish(device, self.builder(device).data(&narrow::<T>(&self.data))).unwrap()
    }

    pub fn num_unknowns(&self) -> usize {
        self.num_nodes * self.case.shape.num_comp
    }

    /// Overwriting and adding, given the operator's Dirichlet unknowns.
    pub fn check<T: Scalar>(&self, operator: &Operator<T>, fixed: &[usize]) {
        let mut generator = Rng::with_seed(4);
        let input = random(&mut generator, self.num_unknowns());
        let mut free = input.clone();
        fixed.iter().for_each(|&unknown| free[unknown] = 0.0);
        let (mut integrals, scale) = self.integrals(&free);
        fixed.iter().for_each(|&unknown| integrals[unknown] = input[unknown]);

        for update in [Update::Overwrite, Update::Add] {
            let old = old_output(&mut generator, update, input.len());
            let actual = fenced::<T>(operator.device(), &input, &old, |from, to| {
                if update == Update::Add { operator.apply_add(from, to) } else { operator.apply(from, to) }
                    .unwrap()
            });
            for (index, actual) in actual.into_iter().enumerate() {
                let start = if update == Update::Add { old[index] } else { 0.0 };
                let (expected, bound) =
                    (start + integrals[index], tolerance(T::PRECISION) * (scale + start.abs()));
                assert!(
                    (actual - expected).abs() <= bound,
                    "{:?}, {update:?}: value {index} is {actual}; expected {expected}",
                    self.case
                );
            }
        }
    }

    /// Of an operator's results, given the largest of them.
    #[track_caller]
    pub fn assert_agrees<T: Scalar>(actual: &basisjit::Buffer<T>, expected: &[f64]) {
        let scale = expected.iter().fold(0.0_f64, |most, value| most.max(value.abs()));
        let actual: Vec<f64> = actual.to_vec().unwrap().into_iter().map(Into::into).collect();
        assert_close(&actual, expected, 10.0 * tolerance(T::PRECISION) * scale);
    }

    /// With the largest sum of the magnitudes of an integral's terms.
    pub fn integrals(&self, input: &[f64]) -> (Vec<f64>, f64) {
        let (mut sums, mut magnitudes) = (vec![0.0; input.len()], vec![0.0_f64; input.len()]);
        self.at_each_point(|unknowns, functions, integrand| {
            let jet = |unknowns: &Vec<usize>| {
                [0, 1, 2, 3].map(|slot| {
                    unknowns.iter().zip(functions).map(|(&unknown, jet)| input[unknown] * jet[slot]).sum()
                })
            };
            for (unknowns, terms) in unknowns.iter().zip(integrand(unknowns.iter().map(jet).collect())) {
                for (&unknown, function) in unknowns.iter().zip(functions) {
                    sums[unknown] += dot(function, &terms);
                    magnitudes[unknown] += dot(&function.map(f64::abs), &terms.map(f64::abs));
                }
            }
        });
        (sums, magnitudes.into_iter().fold(0.0, f64::max))
    }

    /// Of linear physics, as rows.
    pub fn matrix(&self) -> Vec<Vec<f64>> {
        let mut matrix = vec![vec![0.0; self.num_unknowns()]; self.num_unknowns()];
        self.at_each_point(|unknowns, functions, integrand| {
            for (comp, node) in
                (0..unknowns.len()).flat_map(|comp| (0..functions.len()).map(move |node| (comp, node)))
            {
                let mut trial = vec![[0.0; 4]; unknowns.len()];
                trial[comp] = functions[node];
                for (rows, terms) in unknowns.iter().zip(integrand(trial)) {
                    rows.iter()
                        .zip(functions)
                        .for_each(|(&row, test)| matrix[row][unknowns[comp][node]] += dot(test, &terms));
                }
            }
        });
        matrix
    }

    fn nodes(&self) -> Nodes {
        if self.case.shape.p == 1 { Nodes::Gauss } else { Nodes::Lobatto }
    }

    /// It gives the element's unknowns as `[comp][node]`, its functions' physical jets, and the weighted integrand.
    fn at_each_point(
        &self,
        mut visit: impl FnMut(&[Vec<usize>], &[[f64; 4]], &dyn Fn(Jets<f64>) -> Jets<f64>),
    ) {
        let Case { form, shape: shape @ Shape { dim, p, q, num_comp }, num_elem, components, .. } = self.case;
        let (points, weights) = self.case.quadrature().points_and_weights(q).unwrap();
        let lines = [self.nodes().points(p), Nodes::Lobatto.points(self.mesh.p)].map(Result::unwrap);
        let unknown = |comp, node: i32| match components {
            Components::Blocked => comp * self.num_nodes + node as usize,
            _ => node as usize * num_comp + comp,
        };
        for point in 0..shape.num_points() {
            let place: Vec<_> = digits(point, q, dim).map(|k| points[k]).collect();
            let [functions, of_mesh] = lines.each_ref().map(|line| reference_jets(line, &place));
            for (elem, nodes) in self.offsets.chunks(shape.num_nodes()).enumerate() {
                let jacobian = [0, 1, 2].map(|axis| {
                    [0, 1, 2].map(|dir| match axis < dim {
                        true => self.coords[(axis * num_elem + elem) * of_mesh.len()..]
                            .iter()
                            .zip(&of_mesh)
                            .map(|(x, jet)| x * jet[1 + dir])
                            .sum(),
                        false => f64::from(axis == dir),
                    })
                });
                let cofactors =
                    [0, 1, 2].map(|axis| cross(jacobian[(axis + 1) % 3], jacobian[(axis + 2) % 3]));
                let determinant = dot(&jacobian[0], &cofactors[0]);
                let physical = |jet: &[f64; 4]| {
                    let [x, y, z] = cofactors.map(|row| dot(&row, &jet[1..]) / determinant);
                    [jet[0], x, y, z]
                };
                let volume = determinant * digits(point, q, dim).map(|k| weights[k]).product::<f64>();
                let data: Vec<_> = self
                    .data
                    .iter()
                    .skip(elem * shape.num_points() + point)
                    .step_by(num_elem * shape.num_points())
                    .copied()
                    .collect();
                let term = |at: [usize; 2], u: &Jets<f64>| {
                    if at[1] > dim { 0.0 } else { volume * form.term(dim, at, u, [&data, &self.params]) }
                };
                let unknowns: Vec<_> = (0..num_comp)
                    .map(|comp| nodes.iter().map(|&node| unknown(comp, node)).collect())
                    .collect();
                let functions: Vec<_> = functions.iter().map(physical).collect();
                visit(&unknowns, &functions, &|u| {
                    (0..num_comp).map(|comp| [0, 1, 2, 3].map(|slot| term([comp, slot], &u))).collect()
                });
            }
        }
    }
}

/// Of every tensor product of the Lagrange polynomials on these nodes.
fn reference_jets(nodes: &[f64], place: &[f64]) -> Jets<f64> {
    let polynomial = |own: usize, x: f64| {
        let others = nodes.iter().filter(|&&other| other != nodes[own]);
        others.fold([1.0, 0.0], |[value, slope], other| {
            [value * (x - other), slope * (x - other) + value].map(|y| y / (nodes[own] - other))
        })
    };
    let lines: Vec<Vec<_>> =
        place.iter().map(|&x| (0..nodes.len()).map(|own| polynomial(own, x)).collect()).collect();
    let entry = |node, slot: usize| {
        let factors = digits(node, nodes.len(), place.len())
            .enumerate()
            .map(|(axis, k)| lines[axis][k][usize::from(slot == axis + 1)]);
        if slot > place.len() { 0.0 } else { factors.product() }
    };
    (0..nodes.len().pow(place.len() as u32)).map(|node| [0, 1, 2, 3].map(|slot| entry(node, slot))).collect()
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [0, 1, 2].map(|k| a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3])
}
