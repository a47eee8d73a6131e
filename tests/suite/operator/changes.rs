//! What can change once an operator is built: its parameters, data, Dirichlet unknowns and stream.

use basisjit::GeometryForm::{Stored, Trilinear};
use basisjit::{Components, Device, Operator, Restriction};
use fastrand::Rng;

use super::forms::Form;
use super::problem::{Case, Problem};
use crate::harness::{Suite, tests};
use crate::oracle::{random, shape};
use crate::streams::{replay, with_own_stream};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing): parameters_and_data_change_one_clone, dirichlet_unknowns_are_left_alone, fortran_counts_from_one);
    tests!(suite.on_devices(Cuda): applies_replay_from_a_graph);
}

fn coupled() -> Case {
    Case::new(Form::Coupled, shape(2, 4, 5, 2), Stored)
}

fn parameters_and_data_change_one_clone(device: &Device) {
    let (old, mut new) = (coupled().problem(), coupled().problem());
    let first = old.operator::<f64>(device);
    let mut second = first.clone();
    for turn in 0..2 {
        (new.params[0], new.data) = (3.0 + turn as f64, random(&mut Rng::with_seed(turn), old.data.len()));
        second.set_params(&new.params).unwrap();
        second.set_data(&device.upload(&new.data).unwrap()).unwrap();
        new.check(&second, &[]);
    }
    old.check(&first, &[]);
}

fn dirichlet_unknowns_are_left_alone(device: &Device) {
    let small = Case::new(Form::Reaction, shape(2, 2, 2, 2), Trilinear);
    let line = Case::new(Form::Reaction, shape(1, 4, 5, 2), Stored);
    for (turn, case) in [coupled(), coupled(), small, small, line, line, line].into_iter().enumerate() {
        let components = [Components::Blocked, Components::Interleaved][turn % 2];
        let problem = Case { components, is_deterministic: turn % 3 == 0, ..case }.problem();
        let (len, mut operator) = (problem.num_unknowns(), problem.operator::<f64>(device));
        let node = |unknown| if turn % 2 == 0 { unknown % problem.num_nodes } else { unknown / 2 };
        let whole_nodes = (0..len).filter(|&unknown| node(unknown) % 3 == 0).collect();
        for fixed in
            [whole_nodes, (0..len).rev().step_by(5).chain([len - 1]).collect(), (0..len).collect(), vec![]]
        {
            let given: Vec<_> = fixed.iter().map(|&unknown: &usize| unknown as i64).collect();
            operator = operator.with_dirichlet(&device.upload(&given).unwrap()).unwrap();
            problem.check(&operator, &fixed);
            let mut ones = device.upload(&vec![1.0; len]).unwrap();
            operator.zero_dirichlet(&mut ones).unwrap();
            let expected: Vec<_> = (0..len).map(|unknown| f64::from(!fixed.contains(&unknown))).collect();
            assert_eq!(ones.to_vec().unwrap(), expected);
        }
    }
}

fn fortran_counts_from_one(device: &Device) {
    let problem = coupled().problem();
    let offsets: Vec<_> = problem.offsets.iter().map(|offset| offset + 1).collect();
    let restriction = Restriction::one_based(device, 16, problem.num_nodes, &offsets)
        .unwrap()
        .with_comps(2, Components::Blocked)
        .unwrap();
    let builder = Operator::builder(Form::Coupled, &problem.basis::<f64>(device), &restriction);
    let operator = problem.finish(device, builder.params(&problem.params).data(&problem.data)).unwrap();
    problem.check(&operator.with_dirichlet(&offsets[..1]).unwrap(), &[problem.offsets[0] as usize]);
}

/// A capture fails on any allocation or wait.
fn applies_replay_from_a_graph(gpu: &Device) {
    for is_deterministic in [false, true] {
        let problem = Case { is_deterministic, ..coupled() }.problem();
        let mut input = random(&mut Rng::with_seed(1), problem.num_unknowns());
        input[7] = 0.0;
        let mut expected: Vec<_> =
            problem.integrals(&input).0.iter().map(|integral| 2.0 * integral).collect();
        expected[7] = 0.0;
        let operator = problem.operator::<f64>(gpu).with_dirichlet(&[7]).unwrap();
        with_own_stream(gpu, |device, stream| {
            // SAFETY: no other stream uses it, and the replay is waited for.
            let operator = unsafe { operator.on(device) }.unwrap();
            let (input, mut output) = (device.upload(&input).unwrap(), device.zeros(input.len()).unwrap());
            replay(stream, 3, || {
                operator
                    .apply(&input, &mut output)
                    .and_then(|()| operator.apply_add(&input, &mut output))
                    .unwrap()
            });
            Problem::assert_agrees(&output, &expected);
        });
    }
}
