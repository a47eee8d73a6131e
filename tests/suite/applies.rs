//! Every kind of apply equals the Kronecker product of its tables.

use basisjit::{Device, Layout, Precision, Shape, TensorSpec, Update};
use fastrand::Rng;
use proptest::prelude::*;
use proptest::sample::select as one_of;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::harness::{Suite, tests};
use crate::oracle::{Case, MAPS, evaluate, random, select, shape, spec, standard_basis};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing):
        every_mode_in_1d, every_mode_in_2d, every_mode_in_3d, random_shapes, many_components,
        transposes_are_adjoint, repeated_calls_give_the_same_bits, threads_share_a_map,
    );
}

fn every_mode_in_1d(device: &Device) {
    every_mode(device, shape(1, 4, 5, 3), 1501);
}

fn every_mode_in_2d(device: &Device) {
    every_mode(device, shape(2, 7, 6, 2), 101);
}

fn every_mode_in_3d(device: &Device) {
    every_mode(device, shape(3, 3, 4, 5), 37);
}

fn every_mode(device: &Device, shape: Shape, num_elem: usize) {
    for map in MAPS {
        for update in [Update::Overwrite, Update::Add] {
            for layout in [Layout::CompMajor, Layout::ElemMajor] {
                for precision in [Precision::F64, Precision::F32] {
                    let spec = TensorSpec { update, layout, precision, ..spec(shape, map) };
                    Case { spec, num_elem, symmetric: true }.check(device);
                }
            }
        }
    }
}

/// `BASISJIT_TEST_CASES` asks for a longer run.
fn random_shapes(device: &Device) {
    let shapes = (1..=3_usize).prop_flat_map(|dim| {
        let len = || prop_oneof![2 => 1..=8_usize, 1 => 1..=if dim == 3 { 20_usize } else { 32 }];
        (len(), len(), 1..=7_usize).prop_map(move |(p, q, num_comp)| shape(dim, p, q, num_comp))
    });
    let modes = (
        one_of(&MAPS),
        one_of(&[Update::Overwrite, Update::Add]),
        one_of(&[Precision::F64, Precision::F32]),
        one_of(&[Layout::CompMajor, Layout::ElemMajor]),
    );
    // Enough, at the most, to give each multiprocessor several full tiles.
    let values = 1..20_000 * device.gpu().map_or(2, |gpu| gpu.multiprocessors.max(2));
    let cases = (shapes, modes, values, any::<bool>()).prop_map(|(shape, modes, values, symmetric)| {
        let (map, update, precision, layout) = modes;
        let num_elem = values.div_ceil(shape.num_comp * shape.num_nodes().max(shape.num_points()));
        Case { spec: TensorSpec { update, precision, layout, ..spec(shape, map) }, num_elem, symmetric }
    });

    let count = crate::harness::num_cases() as u32;
    let config = Config {
        cases: count,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 32,
        failure_persistence: None,
        ..Config::default()
    };
    let check = |case: Case| {
        case.check(device);
        Ok(())
    };
    TestRunner::new(config).run(&cases, check).unwrap();
}

fn many_components(device: &Device) {
    // 1021 is prime, so no tile of components divides it.
    for (shape, map) in
        [shape(1, 2, 3, 1024), shape(2, 3, 2, 1021), shape(3, 2, 2, 1024), shape(1, 1, 1, 1021)]
            .into_iter()
            .zip(MAPS)
    {
        for layout in [Layout::CompMajor, Layout::ElemMajor] {
            Case { spec: TensorSpec { layout, ..spec(shape, map) }, num_elem: 3, symmetric: false }
                .check(device);
        }
    }
}

/// ⟨Bu, v⟩ = ⟨u, Bᵀv⟩.
fn transposes_are_adjoint(device: &Device) {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut generator = Rng::with_seed(3);
    for shape in [shape(1, 4, 5, 3), shape(2, 7, 6, 2), shape(3, 3, 4, 5)] {
        let basis = standard_basis::<f64>(device, shape);
        for map in [basis.interp().unwrap(), basis.grad().unwrap()] {
            let u = random(&mut generator, 11 * shape.num_comp * shape.num_nodes());
            let forward = evaluate(device, &map, &u);
            let v = random(&mut generator, forward.len());
            let (left, right) = (dot(&forward, &v), dot(&u, &evaluate(device, &map.transpose(), &v)));
            assert!((left - right).abs() < 1e-11 * left.abs(), "{shape:?}: {left} and {right}");
            assert_eq!(evaluate(device, &map.transpose().transpose(), &u), forward);
        }
    }
}

fn repeated_calls_give_the_same_bits(device: &Device) {
    let shape = shape(3, 3, 4, 5);
    for which in MAPS {
        let map = select(&standard_basis::<f32>(device, shape), which);
        let input = random(&mut Rng::with_seed(5), 200 * spec(shape, which).values_per_elem().0);
        let first = evaluate(device, &map, &input);
        assert!((0..3).all(|_| evaluate(device, &map, &input) == first));
    }
}

/// The threads also race to build the kernel.
fn threads_share_a_map(device: &Device) {
    let shape = shape(2, 2, 6, 1);
    let interp = standard_basis::<f64>(device, shape).interp().unwrap();
    std::thread::scope(|scope| {
        for thread in 1..=8 {
            let interp = &interp;
            scope.spawn(move || {
                let values = evaluate(device, interp, &vec![thread as f64; 100 * thread * shape.num_nodes()]);
                assert!(values.iter().all(|value| (value - thread as f64).abs() < 1e-13));
            });
        }
    });
}
