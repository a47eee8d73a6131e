//! An apply, checked against the Kronecker product written out entry by entry.

use basisjit::{
    Device, Direction, Eval, Layout, LinearMap, Nodes, Precision, Quadrature, Scalar, Shape, Tables,
    TensorBasis, TensorSpec, Update, View, ViewMut,
};
use fastrand::Rng;

pub const MAPS: [(Eval, Direction); 4] = [
    (Eval::Interp, Direction::Forward),
    (Eval::Grad, Direction::Forward),
    (Eval::Interp, Direction::Transpose),
    (Eval::Grad, Direction::Transpose),
];

/// An odd count, so that the arrays have only the scalar's own alignment.
const GUARD_LEN: usize = 67;
const GUARD: f64 = -77.0;
/// A dense product is slow, so a large case is checked at this many entries' worth of outputs.
const MAX_DENSE_WORK: usize = 4_000_000;

#[derive(Debug, Clone, Copy)]
pub struct Case {
    pub spec: TensorSpec,
    pub num_elem: usize,
    /// Symmetric tables may take another kernel than others.
    pub symmetric: bool,
}

pub fn shape(dim: usize, p: usize, q: usize, num_comp: usize) -> Shape {
    Shape { dim, p, q, num_comp }
}

/// Overwriting, in `f64` and the default layout.
pub fn spec(shape: Shape, (eval, direction): (Eval, Direction)) -> TensorSpec {
    TensorSpec {
        shape,
        eval,
        direction,
        update: Update::Overwrite,
        precision: Precision::F64,
        layout: Layout::CompMajor,
    }
}

/// Lobatto nodes at Gauss points.
pub fn standard_basis<T: Scalar>(device: &Device, shape: Shape) -> TensorBasis<T> {
    TensorBasis::lagrange(device, shape, Nodes::Lobatto, Quadrature::Gauss).unwrap()
}

pub fn select<T: Scalar>(basis: &TensorBasis<T>, (eval, direction): (Eval, Direction)) -> LinearMap<T> {
    let map = if eval == Eval::Grad { basis.grad() } else { basis.interp() }.unwrap();
    if direction == Direction::Transpose { map.transpose() } else { map }
}

pub fn evaluate<T: Scalar>(device: &Device, map: &LinearMap<T>, input: &[f64]) -> Vec<f64> {
    let output = map.evaluate(&device.upload(&narrow(input)).unwrap()).unwrap();
    output.to_vec().unwrap().into_iter().map(Into::into).collect()
}

pub fn random(generator: &mut Rng, len: usize) -> Vec<f64> {
    // Both precisions hold these exactly.
    (0..len).map(|_| f64::from(2.0 * generator.f32() - 1.0)).collect()
}

/// The documented bound on the error, relative to Σ|weights| × the largest input.
pub fn tolerance(precision: Precision) -> f64 {
    if precision == Precision::F64 { 1e-13 } else { 5e-5 }
}

/// The coordinates of a node or point in an element with `len` along each direction.
pub fn digits(index: usize, len: usize, dim: usize) -> impl Iterator<Item = usize> + Clone {
    (0..dim).map(move |axis| index / len.pow(axis as u32) % len)
}

pub fn narrow<T: Scalar>(values: &[f64]) -> Vec<T> {
    values.iter().copied().map(T::from_f64).collect()
}

/// What an output holds beforehand. An overwriting call must not read it.
pub fn old_output(generator: &mut Rng, update: Update, len: usize) -> Vec<f64> {
    if update == Update::Add { random(generator, len) } else { vec![f64::NAN; len] }
}

/// Applies the map to an output that holds `old`, and checks that it writes nowhere else.
pub fn apply_fenced<T: Scalar>(
    device: &Device,
    map: &LinearMap<T>,
    update: Update,
    input: &[f64],
    old: &[f64],
) -> Vec<f64> {
    fenced(device, input, old, |from, to| {
        if update == Update::Add { map.apply_add(from, to) } else { map.apply(from, to) }.unwrap()
    })
}

/// The same for any call.
pub fn fenced<T: Scalar>(
    device: &Device,
    input: &[f64],
    old: &[f64],
    call: impl for<'a> FnOnce(View<'a, T>, ViewMut<'a, T>),
) -> Vec<f64> {
    // The input ends with its allocation, where the emulator and compute-sanitizer catch any further read.
    let d_input = device.upload(&narrow::<T>(&[&[f64::NAN; GUARD_LEN][..], input].concat())).unwrap();
    let guard = [GUARD; GUARD_LEN];
    let mut d_output = device.upload(&narrow::<T>(&[&guard[..], old, &guard].concat())).unwrap();
    let from = d_input.slice(GUARD_LEN..).unwrap();
    let to = d_output.slice_mut(GUARD_LEN..GUARD_LEN + old.len()).unwrap();
    call(from, to);

    let fenced: Vec<f64> = d_output.to_vec().unwrap().into_iter().map(Into::into).collect();
    let (before, rest) = fenced.split_at(GUARD_LEN);
    let (output, after) = rest.split_at(old.len());
    assert!(before == guard && after == guard, "the call wrote outside its output");
    output.to_vec()
}

impl Case {
    pub fn check(&self, device: &Device) {
        match self.spec.precision {
            Precision::F64 => self.check_as::<f64>(device),
            Precision::F32 => self.check_as::<f32>(device),
        }
    }

    fn check_as<T: Scalar>(&self, device: &Device) {
        let TensorSpec { shape, update, .. } = self.spec;
        let mut generator = Rng::with_seed(7);
        let (interp, grad) = (self.table(&mut generator, 1.0), self.table(&mut generator, -1.0));
        let tables = Tables::new(&interp[..]).with_grad(&grad[..]);
        let basis =
            TensorBasis::<T>::from_tables(device, shape, tables).unwrap().with_layout(self.spec.layout);
        let map = select(&basis, (self.spec.eval, self.spec.direction));

        let at_nodes = shape.num_comp * self.num_elem * shape.num_nodes();
        let at_points = self.num_dirs() * shape.num_comp * self.num_elem * shape.num_points();
        let forward = self.spec.direction == Direction::Forward;
        let (input_len, output_len) = if forward { (at_nodes, at_points) } else { (at_points, at_nodes) };
        let input = random(&mut generator, input_len);
        let old = old_output(&mut generator, update, output_len);

        let output = apply_fenced(device, &map, update, &input, &old);
        assert!(
            output.iter().all(|value| value.is_finite()),
            "{self:?} left a value unwritten, or read outside"
        );

        let row_len = if forward { shape.num_nodes() } else { self.num_dirs() * shape.num_points() };
        let samples = MAX_DENSE_WORK / row_len;
        let checked: Vec<_> = if output_len <= samples {
            (0..output_len).collect()
        } else {
            (0..samples).map(|_| generator.usize(..output_len)).chain([0, output_len - 1]).collect()
        };
        for index in checked {
            let start = if update == Update::Add { old[index] } else { 0.0 };
            let (mut expected, mut scale) = (start, start.abs());
            self.for_each_in_row(index, &interp, &grad, |weight, column| {
                expected += weight * input[column];
                scale += weight.abs();
            });
            let (actual, bound) = (output[index], tolerance(T::PRECISION) * scale);
            assert!(
                (actual - expected).abs() <= bound,
                "{self:?}: value {index} is {actual}; expected {expected}"
            );
        }
    }

    /// Random entries, which if the case is symmetric take `sign` in the mirror.
    fn table(&self, generator: &mut Rng, sign: f64) -> Vec<f64> {
        let entries = random(generator, self.spec.shape.q * self.spec.shape.p);
        let mirror_weight = if self.symmetric { sign } else { 0.0 };
        entries
            .iter()
            .zip(entries.iter().rev())
            .map(|(entry, mirror)| entry + mirror_weight * mirror)
            .collect()
    }

    fn num_dirs(&self) -> usize {
        if self.spec.eval == Eval::Grad { self.spec.shape.dim } else { 1 }
    }

    /// Visits the entries of one row of the whole matrix, with their columns.
    fn for_each_in_row(&self, row: usize, interp: &[f64], grad: &[f64], mut visit: impl FnMut(f64, usize)) {
        let Shape { dim, p, q, num_comp } = self.spec.shape;
        let (num_elem, num_nodes, num_points) = (self.num_elem, p.pow(dim as u32), q.pow(dim as u32));
        let entry = |dir: usize, point: usize, node: usize| -> f64 {
            let table = |axis| if self.spec.eval == Eval::Grad && axis == dir { grad } else { interp };
            let pairs = digits(point, q, dim).zip(digits(node, p, dim));
            pairs.enumerate().map(|(axis, (j, i))| table(axis)[j * p + i]).product()
        };
        let elem_major = self.spec.layout == Layout::ElemMajor;

        if self.spec.direction == Direction::Forward {
            let (point, item) = (row % num_points, row / num_points);
            let (elem, comp, dir) = (item % num_elem, item / num_elem % num_comp, item / num_elem / num_comp);
            let item = if elem_major { elem * num_comp + comp } else { comp * num_elem + elem };
            (0..num_nodes).for_each(|node| visit(entry(dir, point, node), item * num_nodes + node));
        } else {
            let (node, item) = (row % num_nodes, row / num_nodes);
            let (elem, comp) = if elem_major {
                (item / num_comp, item % num_comp)
            } else {
                (item % num_elem, item / num_elem)
            };
            for dir in 0..self.num_dirs() {
                let first = ((dir * num_comp + comp) * num_elem + elem) * num_points;
                (0..num_points).for_each(|point| visit(entry(dir, point, node), first + point));
            }
        }
    }
}
