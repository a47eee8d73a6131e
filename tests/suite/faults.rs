//! Ways in which basis kernels are known to break.

use basisjit::{Device, KernelSpec, Layout, Nodes, Tables, TensorBasis, TensorSpec, Update, View};

use crate::harness::{Suite, assert_close, tests};
use crate::oracle::{Case, MAPS, digits, evaluate, select, shape, spec, standard_basis};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing):
        low_orders_launch, large_shapes_have_no_cliff, lopsided_shapes_work, more_nodes_than_points, partial_tiles,
        prefetches_stay_in_bounds, weights_stay_in_bounds, empty_input_succeeds, a_nan_stays_in_its_element,
    );
    tests!(suite.on_devices(RealGpu): more_than_four_billion_outputs, dependent_applies_stay_in_order);
}

fn low_orders_launch(device: &Device) {
    for shape in (1..=3).map(|dim| shape(dim, 2, 2, 1)) {
        let ones = vec![1.0; 1000 * shape.num_nodes()];
        assert_close(
            &evaluate(device, &standard_basis::<f64>(device, shape).interp().unwrap(), &ones),
            &ones,
            1e-15,
        );
    }
}

fn large_shapes_have_no_cliff(device: &Device) {
    for (p, q) in [(9, 10), (6, 11), (13, 13), (20, 20)] {
        for map in MAPS {
            for (symmetric, update) in [(true, Update::Overwrite), (false, Update::Add)] {
                Case { spec: TensorSpec { update, ..spec(shape(3, p, q, 1), map) }, num_elem: 3, symmetric }
                    .check(device);
            }
        }
    }
}

fn lopsided_shapes_work(device: &Device) {
    for (dim, p, q) in [(1, 1, 32), (2, 32, 1), (2, 32, 32), (3, 1, 20), (3, 20, 1), (3, 1, 1), (3, 20, 19)] {
        for map in MAPS {
            let spec = TensorSpec { layout: Layout::ElemMajor, ..spec(shape(dim, p, q, 2), map) };
            Case { spec, num_elem: 3, symmetric: true }.check(device);
        }
    }
}

/// x³ has the slope 1 at both Gauss points.
fn more_nodes_than_points(device: &Device) {
    let nodes = Nodes::Lobatto.points(4).unwrap();
    for shape in (1..=3).map(|dim| shape(dim, 4, 2, 1)) {
        let u: Vec<_> = (0..shape.num_nodes()).map(|node| nodes[node % 4].powi(3)).collect();
        let mut expected = vec![0.0; shape.dim * shape.num_points()];
        expected[..shape.num_points()].fill(1.0);
        assert_close(
            &evaluate(device, &standard_basis::<f64>(device, shape).grad().unwrap(), &u),
            &expected,
            1e-14,
        );
    }
}

fn partial_tiles(device: &Device) {
    for (shape, layout) in [
        (shape(1, 4, 5, 1), Layout::CompMajor),
        (shape(2, 7, 6, 2), Layout::ElemMajor),
        (shape(3, 2, 2, 1), Layout::CompMajor),
        (shape(3, 3, 4, 5), Layout::ElemMajor),
    ] {
        for map in MAPS {
            let spec = TensorSpec { layout, ..spec(shape, map) };
            let kernel = crate::specs::render(&KernelSpec::Tensor(spec), 90).remove(0);
            let tile = kernel.plan().lines().find_map(|line| line.strip_prefix("tile_elems = "));
            let tile: usize = tile.unwrap().parse().unwrap();
            // A GPU shortens its tiles until each multiprocessor has one.
            let full = tile * device.gpu().map_or(1, |gpu| gpu.multiprocessors);
            for num_elem in [1, tile - 1, tile, tile + 1, full - 1, full, full + 1] {
                Case { spec, num_elem, symmetric: true }.check(device);
            }
        }
    }
}

/// Only an input of several megabytes is prefetched ahead.
fn prefetches_stay_in_bounds(device: &Device) {
    for (num_comp, layout) in [(1, Layout::CompMajor), (3, Layout::ElemMajor), (64, Layout::ElemMajor)] {
        for map in [MAPS[1], MAPS[3]] {
            let spec = TensorSpec { layout, ..spec(shape(2, 7, 6, num_comp), map) };
            Case { spec, num_elem: 7001 / num_comp, symmetric: true }.check(device);
        }
    }
}

fn weights_stay_in_bounds(device: &Device) {
    let mut fenced = device.upload(&[-7.0; 156]).unwrap();
    standard_basis::<f64>(device, shape(3, 3, 2, 1)).weights(fenced.slice_mut(50..106).unwrap()).unwrap();
    assert_close(&fenced.to_vec().unwrap(), &[&[-7.0; 50][..], &[1.0; 56], &[-7.0; 50]].concat(), 2e-15);
}

fn empty_input_succeeds(device: &Device) {
    let basis = standard_basis::<f64>(device, shape(3, 3, 4, 5));
    let (input, mut fenced) = (device.zeros(0).unwrap(), device.upload(&[-7.0; 2]).unwrap());
    for map in MAPS.map(|map| select(&basis, map)) {
        map.apply(&input, fenced.slice_mut(1..1).unwrap()).unwrap();
        map.apply_add(&input, fenced.slice_mut(1..1).unwrap()).unwrap();
        assert!(evaluate(device, &map, &[]).is_empty());
    }
    basis.weights(fenced.slice_mut(1..1).unwrap()).unwrap();
    assert_eq!(fenced.to_vec().unwrap(), [-7.0; 2]);
}

fn a_nan_stays_in_its_element(device: &Device) {
    let shape = shape(3, 2, 2, 1);
    let mut u = vec![1.0; 20 * 8];
    u[5 * 8 + 3] = f64::NAN;
    let values = evaluate(device, &standard_basis::<f64>(device, shape).interp().unwrap(), &u);
    assert!(values.iter().enumerate().all(|(index, value)| value.is_nan() == (index / 8 == 5)));
}

/// It takes 18 GB. Only the last element of the last component is not zero.
fn more_than_four_billion_outputs(device: &Device) {
    const NUM_ELEM: usize = 932_068;
    let nodes = Nodes::Lobatto.points(2).unwrap();
    let slopes = [2.0, 3.0, 5.0];
    let last: Vec<f32> =
        (0..8).map(|node| digits(node, 2, 3).zip(slopes).map(|(i, s)| s * nodes[i] as f32).sum()).collect();
    let mut u = device.zeros::<f32>(3 * NUM_ELEM * 8).unwrap();
    let start = u.len() - 8;
    device.copy(&last, u.slice_mut(start..).unwrap()).unwrap();
    let read = |view: View<'_, f32>| -> Vec<f64> {
        device.download(view).unwrap().into_iter().map(f64::from).collect()
    };

    for layout in [Layout::CompMajor, Layout::ElemMajor] {
        let grad = standard_basis::<f32>(device, shape(3, 2, 8, 3)).with_layout(layout).grad().unwrap();
        let du = grad.evaluate(&u).unwrap();
        assert!(du.len() > 1 << 32);
        for (dir, slope) in slopes.into_iter().enumerate() {
            let end = (dir + 1) * 3 * NUM_ELEM * 512;
            let expected = [[0.0; 512], [f64::from(slope); 512]].concat();
            assert_close(&read(du.slice(end - 1024..end).unwrap()), &expected, 1e-5);
        }
        // Each derivative of a trilinear function sums to ±64 over the 512 points, so Gᵀ G u = 64 u.
        let back = grad.transpose().evaluate(&du).unwrap();
        let expected: Vec<_> = last.iter().map(|&value| 64.0 * f64::from(value)).collect();
        assert_close(&read(back.slice(start..).unwrap()), &expected, 1e-2);
    }
}

/// A kernel may start while the one before it drains, and must still see all that it wrote.
fn dependent_applies_stay_in_order(device: &Device) {
    let shape = shape(3, 2, 2, 1);
    let identity = Tables::new([1.0, 0.0, 0.0, 1.0]);
    let map = TensorBasis::<f64>::from_tables(device, shape, identity).unwrap().interp().unwrap();
    for num_elem in [1, 3000, 400_000] {
        let ones = device.upload(&vec![1.0; 8 * num_elem]).unwrap();
        let (mut a, mut b) = (device.zeros(ones.len()).unwrap(), device.zeros(ones.len()).unwrap());
        for _ in 0..200 {
            map.apply_add(&ones, &mut a).unwrap();
            map.apply(&a, &mut b).unwrap();
            map.transpose().apply_add(&ones, &mut b).unwrap();
            map.transpose().apply(&b, &mut a).unwrap();
        }
        assert!(a.to_vec().unwrap().iter().all(|&value| value == 400.0));
    }
}
