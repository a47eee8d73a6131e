//! Operators against their integrals and their matrices.

use basisjit::GeometryForm::{self, Affine, Stored, Trilinear};
use basisjit::{BuiltIn, Components, Device, Expression, Operator};
use fastrand::Rng;

use super::forms::Form;
use super::problem::{Case, Problem, Rule, dot};
use crate::harness::{Suite, tests};
use crate::oracle::{narrow, random, shape};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing):
        every_form_gives_its_integrals, random_cases_give_their_integrals, the_bake_off_problems_give_their_integrals,
        the_limits_give_their_integrals, any_count_of_elements_is_right, it_agrees_with_the_assembled_matrix,
        deterministic_applies_give_the_same_bits, an_expression_is_physics_too,
    );
    tests!(suite.on_devices(RealGpu): large_meshes_agree_with_the_cpu);
}

pub const GEOMETRIES: [GeometryForm; 3] = [Affine, Trilinear, Stored];
pub const DIFFUSION: Form = Form::BuiltIn(BuiltIn::Diffusion);

fn every_form_gives_its_integrals(device: &Device) {
    for (turn, form) in Form::all().into_iter().enumerate() {
        Case::new(form, shape(2, 3, 4, 1 + turn % 2), GEOMETRIES[turn % 3]).check::<f64>(device);
        Case::new(form, shape(3, 3, 4, 1), GEOMETRIES[(turn + 1) % 3]).check::<f64>(device);
    }
    Case::new(Form::Functions, shape(1, 2, 3, 1), Affine).check::<f32>(device);
}

pub fn random_case(generator: &mut Rng) -> Case {
    let mut pick = |options: std::ops::RangeInclusive<usize>| generator.usize(options);
    let (dim, forms) = ([1, 2, 2, 3, 3, 3][pick(0..=5)], Form::all());
    let most = [4, if dim == 3 { 7 } else { 12 }][pick(0..=1)];
    let p = pick(1..=most);
    let q = [p, p + 1, pick(1..=most)][pick(0..=2)];
    let base = Case::new(
        forms[pick(0..=forms.len() - 1)],
        shape(dim, p, q, [1, 1, 2, 3][pick(0..=3)]),
        GEOMETRIES[pick(0..=2)],
    );
    Case {
        rule: [Rule::Gauss, Rule::Lopsided, Rule::Lobatto][pick(0..=if q > 1 { 2 } else { 1 })],
        components: [Components::Blocked, Components::Interleaved][pick(0..=1)],
        num_elem: (3_000_000 / (base.shape.num_nodes() * base.shape.num_points())).clamp(2, 200)
            + pick(0..=9),
        is_deterministic: pick(0..=3) == 0,
        ..base
    }
}

fn random_cases_give_their_integrals(device: &Device) {
    let mut generator = Rng::with_seed(21 + device.gpu().map_or(100, |gpu| gpu.ordinal as u64));
    for turn in 0..crate::harness::num_cases() / 4 {
        let case = random_case(&mut generator);
        if turn % 3 == 0 { case.check::<f32>(device) } else { case.check::<f64>(device) }
    }
}

fn the_bake_off_problems_give_their_integrals(device: &Device) {
    for (turn, p) in [2, 3, 4, 6].into_iter().enumerate() {
        let problems = [
            (Form::BuiltIn(BuiltIn::Mass), p + 1, Rule::Gauss),
            (DIFFUSION, p + 1, Rule::Gauss),
            (DIFFUSION, p, Rule::Lobatto),
        ];
        for (index, (form, q, rule)) in problems.into_iter().enumerate() {
            Case { rule, ..Case::new(form, shape(3, p, q, 1), GEOMETRIES[1 + (turn + index) % 2]) }
                .check::<f64>(device);
        }
    }
    // Its mesh has more nodes than it has points.
    Case { rule: Rule::Lobatto, ..Case::new(DIFFUSION, shape(3, 2, 2, 1), Stored) }.check::<f64>(device);
}

/// Some of these do not fit shared memory.
fn the_limits_give_their_integrals(device: &Device) {
    for (form, shape, num_elem) in [
        (DIFFUSION, shape(1, 32, 32, 1), 9),
        (DIFFUSION, shape(2, 32, 31, 1), 3),
        (Form::BuiltIn(BuiltIn::Helmholtz), shape(3, 3, 20, 2), 9),
        (Form::BuiltIn(BuiltIn::Mass), shape(3, 20, 2, 1), 2),
        (Form::Advection, shape(2, 2, 3, 64), 5),
    ] {
        Case { num_elem, ..Case::new(form, shape, Stored) }.check::<f64>(device);
    }
}

fn any_count_of_elements_is_right(device: &Device) {
    let many = 1500 * device.gpu().map_or(2, |gpu| gpu.multiprocessors);
    for num_elem in [0, 1, 31, 32, 33, 129, many + 1] {
        Case { num_elem, ..Case::new(DIFFUSION, shape(1, 4, 5, 2), Stored) }.check::<f64>(device);
        Case { num_elem, ..Case::new(DIFFUSION, shape(3, 2, 2, 1), Trilinear) }.check::<f64>(device);
        Case { num_elem, ..Case::new(Form::BuiltIn(BuiltIn::VariableDiffusion), shape(2, 5, 6, 1), Stored) }
            .check::<f64>(device);
    }
}

fn it_agrees_with_the_assembled_matrix(device: &Device) {
    let linear = Form::all().into_iter().filter(|form| form.is_linear());
    let cases = linear
        .enumerate()
        .map(|(turn, form)| Case::new(form, shape(3 - turn % 2, 3, 4, 1 + turn % 2), GEOMETRIES[turn % 3]));
    let coupled = (1..=3).map(|dim| Case {
        components: Components::Interleaved,
        ..Case::new(Form::Coupled, shape(dim, 2, 3, 2), Stored)
    });
    for case in cases.chain(coupled).chain([Case::new(Form::Advection, shape(2, 2, 3, 3), Trilinear)]) {
        let problem = Case { num_elem: 5, ..case }.problem();
        let (matrix, operator) = (problem.matrix(), problem.operator::<f64>(device));
        let input = random(&mut Rng::with_seed(1), matrix.len());
        let product: Vec<_> = matrix.iter().map(|row| dot(row, &input)).collect();
        Problem::assert_agrees(&operator.evaluate(&device.upload(&input).unwrap()).unwrap(), &product);

        let mut diagonal: Vec<_> = matrix.iter().enumerate().map(|(index, row)| row[index]).collect();
        Problem::assert_agrees(&operator.diagonal().unwrap(), &diagonal);
        let fixed = problem.offsets[1];
        diagonal[fixed as usize] = 1.0;
        Problem::assert_agrees(&operator.with_dirichlet(&[fixed]).unwrap().diagonal().unwrap(), &diagonal);
    }
}

/// Their geometry and their diagonals take several chunks.
fn large_meshes_agree_with_the_cpu(device: &Device) {
    for geometry in [Trilinear, Stored] {
        let problem =
            Case { num_elem: 250_001, ..Case::new(DIFFUSION, shape(3, 2, 3, 1), geometry) }.problem();
        let input = random(&mut Rng::with_seed(1), problem.num_nodes);
        let [on_gpu, on_cpu] = [device, &Device::cpu()].map(|device| {
            let operator = problem.operator::<f64>(device);
            [operator.evaluate(&device.upload(&input).unwrap()), operator.diagonal()].map(Result::unwrap)
        });
        on_gpu
            .iter()
            .zip(on_cpu)
            .for_each(|(own, other)| Problem::assert_agrees(own, &other.to_vec().unwrap()));
    }
}

/// All elements meet at a few nodes, where atomics would add in any order.
fn deterministic_applies_give_the_same_bits(device: &Device) {
    let num_elem = 100 * device.gpu().map_or(2, |gpu| gpu.multiprocessors);
    let mut problem =
        Case { num_elem, is_deterministic: true, ..Case::new(DIFFUSION, shape(3, 2, 2, 1), Trilinear) }
            .problem();
    problem.offsets.iter_mut().for_each(|node| *node %= 50);
    let input = device.upload(&random(&mut Rng::with_seed(2), problem.num_nodes)).unwrap();
    let results =
        [(); 4].map(|()| problem.operator::<f64>(device).evaluate(&input).unwrap().to_vec().unwrap());
    assert!(results.iter().all(|result| *result == results[0]));
    problem.check(&problem.operator::<f64>(device), &[]);
}

fn an_expression_is_physics_too(device: &Device) {
    let problem = Case::new(Form::Reaction, shape(2, 3, 4, 2), Stored).problem();
    let (expression, data) =
        (Expression::trace(&Form::Reaction, 2, 2).unwrap(), narrow::<f64>(&problem.data));
    let builder = Operator::builder(expression.clone(), &problem.basis(device), &problem.restriction(device));
    let operator = problem.finish(device, builder.params(&problem.params).data(&data)).unwrap();
    assert_eq!(
        (operator.expression(), expression.is_linear(), expression.built_in()),
        (&expression, false, None)
    );
    problem.check(&operator, &[]);
}
