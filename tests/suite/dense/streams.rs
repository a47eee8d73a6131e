//! Tables are in device memory, which streams share and graphs refer to.

use basisjit::{
    Cell, CellQuadrature, DenseBasis, DenseShape, DenseTables, Device, Element, Layout, Points, Space,
};
use cudarc::driver::result;

use crate::harness::{Suite, assert_close, tests};
use crate::streams::{replay, with_own_stream};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Cuda): remade_maps_replay_from_a_graph);
    tests!(suite.once(Emulator): dropped_tables_are_freed_after_their_work);
}

/// A capture fails on any allocation or wait, so neither making a map again nor dropping it has one.
fn remade_maps_replay_from_a_graph(gpu: &Device) {
    let (element, rule) = (
        Element::lagrange(Cell::Triangle, 3).unwrap(),
        CellQuadrature::of_degree(Cell::Triangle, 2).unwrap(),
    );
    let basis = DenseBasis::<f64>::new(gpu, &element, &rule, 1).unwrap();
    basis.prepare().unwrap();
    with_own_stream(gpu, |device, stream| {
        let points = Points::new(device, 2, 2, &[1], &[0.0, 0.0]).unwrap();
        let at_points = || basis.at(&points).interp().unwrap();
        at_points().prepare().unwrap();
        at_points().transpose().prepare().unwrap();
        let u = device.upload(&[3.0; 20]).unwrap();
        let [mut values, mut weights, mut value, mut r] = [6, 6, 1, 20].map(|len| device.zeros(len).unwrap());
        replay(stream, 2, || {
            let moved = basis.on(device).unwrap().with_layout(Layout::ElemMajor);
            moved.interp().unwrap().apply_add(&u, &mut values).unwrap();
            moved.weights(&mut weights).unwrap();
            at_points().apply_add(&u, &mut value).unwrap();
            at_points().transpose().apply(&value, &mut r).unwrap();
        });
        assert_close(&values.to_vec().unwrap(), &[6.0; 6], 1e-13);
        assert_close(&weights.to_vec().unwrap(), &[1.0 / 6.0; 6], 1e-15);
        assert_close(&r.to_vec().unwrap(), &[&[0.0; 10][..], &[6.0], &[0.0; 9]].concat(), 1e-13);
    });
}

/// The emulator runs a stream's work only when it is waited for, and crashes on memory that has been freed.
fn dropped_tables_are_freed_after_their_work() {
    const BASES: usize = 2500;
    let sandbox = crate::process::Sandbox::new();
    let mut options = basisjit::JitOptions::from_env().unwrap();
    options.cache_dir = Some(sandbox.path("cache"));
    let gpu = Device::cuda_with(0, options).unwrap();
    with_own_stream(&gpu, |device, _| {
        let (input, mut sum) = (device.upload(&[1.0]).unwrap(), device.zeros::<f64>(1).unwrap());
        let (shape, before) =
            (DenseShape { dim: 1, p: 1, q: 1, num_comp: 1 }, result::mem_get_info().unwrap().0);
        let mut first_bytes = None;
        for _ in 0..BASES {
            let map = DenseBasis::from_tables(&gpu, shape, DenseTables::new(Space::H1, [2.0]))
                .unwrap()
                .interp()
                .unwrap();
            map.prepare().unwrap();
            map.on(device).unwrap().apply_add(&input, &mut sum).unwrap();
            first_bytes.get_or_insert(before - result::mem_get_info().unwrap().0);
        }
        assert!(before - result::mem_get_info().unwrap().0 < first_bytes.unwrap() * BASES / 2);
        assert_eq!(sum.to_vec().unwrap(), [2.0 * BASES as f64]);
    });
}
