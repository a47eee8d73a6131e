//! Meshes whose elements come in a scattered order, which an operator takes in one of its own.

use basisjit::{Device, GeometryForm, Layout};
use fastrand::Rng;

use super::applies::{DIFFUSION, GEOMETRIES};
use super::forms::Form;
use super::problem::{Case, Problem};
use crate::harness::{Suite, assert_error, tests};
use crate::oracle::{random, shape, standard_basis};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing):
        shuffled_elements_give_their_integrals, all_shuffles_are_taken_in_one_order, a_shuffled_element_keeps_its_number,
    );
}

fn shuffled(form: Form, geometry: GeometryForm, seed: u64) -> Problem {
    let case =
        Case { num_elem: 4500, is_deterministic: seed > 0, ..Case::new(form, shape(2, 4, 3, 1), geometry) };
    let (mut problem, mut order) = (case.problem(), (0..case.num_elem).collect::<Vec<_>>());
    Rng::with_seed(seed).shuffle(&mut order);
    fn permute<V: Copy>(fields: &[V], elem_len: usize, order: &[usize]) -> Vec<V> {
        let elems = |field| {
            order.iter().flat_map(move |elem| &fields[(field * order.len() + elem) * elem_len..][..elem_len])
        };
        (0..fields.len() / elem_len / order.len()).flat_map(elems).copied().collect()
    }
    problem.offsets = permute(&problem.offsets, case.shape.num_nodes(), &order);
    problem.coords = permute(&problem.coords, problem.mesh.num_nodes(), &order);
    problem.data = permute(&problem.data, case.shape.num_points(), &order);
    problem
}

fn shuffled_elements_give_their_integrals(device: &Device) {
    for (seed, geometry) in (0..).zip(GEOMETRIES) {
        let mut problem = shuffled(Form::Advection, geometry, seed);
        let fixed = [0, 77, 30_000];
        let mut operator =
            problem.operator::<f64>(device).with_dirichlet(&fixed.map(|unknown| unknown as i32)).unwrap();
        problem.data = random(&mut Rng::with_seed(seed), problem.data.len());
        operator.set_data(&problem.data).unwrap();
        problem.check(&operator, &fixed);

        let (diagonal, mut unit) =
            (operator.diagonal().unwrap().to_vec().unwrap(), vec![0.0; problem.num_nodes]);
        let node = problem.offsets[100] as usize;
        unit[node] = 1.0;
        let (column, scale) = problem.integrals(&unit);
        assert!((diagonal[node] - column[node]).abs() < 1e-12 * scale);
    }
}

/// So their sums are rounded alike.
fn all_shuffles_are_taken_in_one_order(device: &Device) {
    let [first, second] = [(1, Layout::CompMajor), (2, Layout::ElemMajor)].map(|(seed, layout)| {
        let problem = shuffled(DIFFUSION, GeometryForm::Trilinear, seed);
        let (mesh, mut coords) =
            (standard_basis(device, problem.mesh).with_layout(layout), problem.coords.clone());
        if layout == Layout::ElemMajor {
            let (xs, ys) = problem.coords.split_at(coords.len() / 2);
            coords = xs.chunks(9).zip(ys.chunks(9)).flat_map(|(x, y)| [x, y].concat()).collect();
        }
        let input = device.upload(&random(&mut Rng::with_seed(9), problem.num_nodes)).unwrap();
        problem
            .builder::<f64>(device)
            .build(&mesh, &coords)
            .unwrap()
            .evaluate(&input)
            .unwrap()
            .to_vec()
            .unwrap()
    });
    assert!(first == second);
}

fn a_shuffled_element_keeps_its_number(device: &Device) {
    let mut problem = shuffled(DIFFUSION, GeometryForm::Stored, 0);
    for elem in [1234, 2000, 4000] {
        problem.coords[elem * 9..][..9].iter_mut().for_each(|x| *x = -*x);
    }
    assert_error(problem.finish(device, problem.builder::<f64>(device)), &["element 1234 is inverted"]);
}
