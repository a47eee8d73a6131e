//! Wrong points get an error that names the cause.

use basisjit::{Device, Points, Tables, TensorBasis};

use crate::harness::{Suite, assert_error, tests};
use crate::oracle::{evaluate, shape, standard_basis};
use crate::streams::with_own_stream;

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing): bad_items_are_named, sizes_must_fit, bases_must_fit, jacobians_must_not_vanish, a_collapsed_element_has_no_points);
    tests!(suite.on_devices(Cuda): updates_report_at_the_next_wait);
}

fn bad_items_are_named(device: &Device) {
    let builder = || Points::<f64>::builder(device, 1, 3);
    let on_device = device.upload(&[0, -1, 3, 9]).unwrap();
    assert_error(builder().elements(&on_device, &[0.0; 4]), &["elements[2] is past the mesh", "3 elements"]);
    assert_error(builder().one_based().elements(&[3, 4], &[0.0; 2]), &["elements[1]", "numbered from 1"]);
    assert_error(builder().elements(&[1_i64 << 32], &[0.0]), &["elements[0] is past the mesh"]);
    for (offsets, culprit) in
        [([1, 1, 2, 4], 0), ([0, 3, 2, 4], 2), ([0, 9, 9, 4], 1), ([0, 1, 2, 3], 3), ([0, -1, 2, 4], 1)]
    {
        assert_error(
            builder().ragged(&offsets, &[0.0; 4]),
            &[&format!("offsets[{culprit}] is out of place")],
        );
    }
    assert_error(builder().padded(&[2, 3, 0], &[0.0; 6]), &["counts[1]"]);
    assert_error(builder().padded(&[2, 0, -1], &[0.0; 6]), &["counts[2]"]);
    assert_error(builder().elements(&[2, 1, 0], &[0.0, f64::INFINITY, f64::NAN]), &["index 1", "not finite"]);

    // With host arrays the error comes at once, and the good points work.
    let mut points = builder().fill(-1.0).elements(&[0], &[0.0]).unwrap();
    assert_error(points.update(&[2, 3], &[0.0; 2]), &["elements[1] is past the mesh"]);
    let interp = standard_basis::<f64>(device, shape(1, 1, 1, 1)).at(&points).interp().unwrap();
    assert_eq!(evaluate(device, &interp, &[5.0, 6.0, 7.0]), [7.0, -1.0]);
    assert_error(points.update(&[1, 1], &[f64::NAN, 0.0]), &["index 0", "not finite"]);
    assert_eq!(evaluate(device, &interp, &[5.0, 6.0, 7.0]), [-1.0, 6.0]);
    assert_eq!(evaluate(device, &interp.transpose(), &[3.0, 4.0]), [0.0, 4.0, 0.0]);

    let mut ragged = builder().fill(-1.0).ragged(&[0, 1, 1, 1], &[0.0]).unwrap();
    assert_error(ragged.update(&[0, 2, 99, 4], &[0.0; 4]), &["offsets[2]"]);
    let interp = standard_basis::<f64>(device, shape(1, 1, 1, 1)).at(&ragged).interp().unwrap();
    assert_eq!(evaluate(device, &interp, &[5.0, 6.0, 7.0]), [-1.0; 4]);
}

/// On a stream of its own, so that no other test gets the error.
fn updates_report_at_the_next_wait(gpu: &Device) {
    with_own_stream(gpu, |device, _| {
        let (bad, coords) = (device.upload(&[1, 2, 0, 77]).unwrap(), device.zeros::<f64>(4).unwrap());
        let mut points = Points::builder(device, 1, 2).fill(-1.0).elements(&[0], &[0.0]).unwrap();
        let interp = standard_basis::<f64>(device, shape(1, 1, 1, 1)).at(&points).interp().unwrap();
        let (u, mut values) = (device.upload(&[5.0, 6.0]).unwrap(), device.zeros(4).unwrap());
        for wait in 0..3 {
            points.update(&bad, &coords).unwrap();
            interp.apply(&u, &mut values).unwrap();
            let outcome = match wait {
                0 => points.check(),
                1 => device.synchronize(),
                _ => values.to_vec().map(drop),
            };
            assert_error(outcome, &["elements[1] is past the mesh", "earlier update"]);
            assert_eq!(values.to_vec().unwrap(), [6.0, -1.0, 5.0, -1.0]);
        }
        points.update(&bad, &coords).unwrap();
        drop((points, interp));
        assert_error(device.synchronize(), &["elements[1]"]);
    });
}

fn sizes_must_fit(device: &Device) {
    let builder = || Points::<f64>::builder(device, 2, 3);
    assert_error(Points::<f64>::new(device, 4, 1, &[0], &[0.0; 4]), &["DIM is 4"]);
    assert_error(Points::<f64>::new(device, 1, 1 << 31, &[0], &[0.0]), &["2147483648 elements", "limit"]);
    assert_error(builder().weights(0).elements(&[0], &[0.0; 2]), &["P is 0"]);
    assert_error(builder().elements(&[0], &[0.0; 3]), &["coordinates have 3 values", "multiple of the 2"]);
    assert_error(builder().elements(&[0], &[0.0; 4]), &["elements has 1 values", "2 points"]);
    assert_error(builder().ragged(&[0, 1, 2], &[0.0; 4]), &["offsets has 3 values", "need 4"]);
    assert_error(builder().padded(&[1, 1, 0], &[0.0; 4]), &["room for 2 points", "3 elements"]);
    let (one, two) = ((&[0.0]).into(), (&[0.0; 2]).into());
    assert_error(builder().elements(&[0], [one, two] as [basisjit::View<f64>; 2]), &["2 values for axis 1"]);
    assert_error(builder().elements(&[0], [one, one, one]), &["3 arrays"]);

    let mut points = builder().elements(&[2], &[0.0; 2]).unwrap();
    assert_error(points.update(&[0, 1], &[0.0; 2]), &["elements has 2 values"]);
    let basis = standard_basis::<f64>(device, shape(2, 1, 1, 1));
    let grad = basis.at(&points).grad().unwrap();
    let (u, mut output) = (device.upload(&[5.0, 6.0, 7.0]).unwrap(), device.upload(&[9.0; 3]).unwrap());
    assert_error(
        grad.apply(u.slice(..2).unwrap(), &mut output),
        &["input has 2 values", "3 elements", "need 3"],
    );
    assert_error(grad.apply(&u, &mut output), &["output has 3 values", "1 points", "need 2"]);
    let sources = basis.at(&points).sources(&u, &[2.0]).unwrap();
    assert_error(sources.deltas(output.slice_mut(1..).unwrap()), &["output has 2 values", "need 3"]);
    assert_eq!(output.to_vec().unwrap(), [9.0; 3]);
    assert_eq!(evaluate(device, &basis.at(&points).interp().unwrap(), &[5.0, 6.0, 7.0]), [7.0]);
}

fn bases_must_fit(device: &Device) {
    let points = Points::<f64>::new(device, 1, 1, &[0], &[0.0]).unwrap();
    let weighted = Points::<f64>::builder(device, 1, 1).weights(2).elements(&[0], &[0.5; 2]).unwrap();
    let basis = |dim, p, num_comp| standard_basis::<f64>(device, shape(dim, p, 1, num_comp));
    assert_error(basis(2, 2, 1).at(&points).interp(), &["DIM = 2", "have 1"]);
    assert_error(basis(1, 3, 1).at(&weighted).interp(), &["P = 3", "2 weights"]);
    assert_error(basis(1, 2, 1).at(&weighted).grad(), &["no derivatives"]);
    assert_error(basis(1, 2, 2).at(&points).geometry(&[0.0; 4]), &["2 components"]);
    assert_error(basis(1, 2, 1).at(&points).geometry(&[0.0; 4]), &["4 values", "need 2"]);
    assert_error(basis(1, 2, 1).at(&points).sources(&[1.0; 2], &[1.0, 0.0]), &["weights[1] is 0"]);
    let elsewhere =
        basis(1, 2, 1).at(&Points::new(device, 1, 1, &[0], &[0.0]).unwrap()).geometry(&[0.0, 1.0]).unwrap();
    assert_error(basis(1, 2, 1).at(&points).physical_grad(&elsewhere), &["other points"]);

    let tabled = |q, tables| {
        TensorBasis::<f64>::from_tables(device, shape(1, 2, q, 1), tables).unwrap().at(&points).interp()
    };
    assert_error(tabled(1, Tables::new([0.5; 2]).with_points([0.0])), &["Q = 1", "P = 2", "nodes"]);
    assert_error(tabled(2, Tables::new([0.5; 4])), &["with_points"]);
    assert_error(tabled(2, Tables::new([0.5; 4]).with_points([1.0, 1.0])), &["too close"]);
}

fn jacobians_must_not_vanish(device: &Device) {
    let points = Points::<f64>::new(device, 2, 1, &[0, 0], &[0.5, 0.3, -1.0, 1.0]).unwrap();
    let (scalar, vector) =
        (standard_basis::<f64>(device, shape(2, 2, 1, 1)), standard_basis::<f64>(device, shape(2, 2, 1, 2)));
    // J = x − 0.3, which is zero only to rounding.
    assert_error(
        scalar.at(&points).sources(&[-1.3, 0.7, -1.3, 0.7], &[1.0; 2]),
        &["Jacobian vanishes", "index 1"],
    );
    assert_error(scalar.at(&points).sources(&[0.0; 4], &[1.0; 2]), &["Jacobian vanishes", "index 0"]);
    assert_error(scalar.at(&points).sources(&[f64::NAN; 4], &[1.0; 2]), &["not finite"]);
    // A triangle, whose top edge is a point.
    assert_error(
        vector.at(&points).geometry(&[0.0, 1.0, 0.5, 0.5, 0.0, 0.0, 1.0, 1.0]),
        &["Jacobian vanishes", "index 1"],
    );
    // Tiny and thin is not singular.
    let thin = vector.at(&points).geometry(&[0.0, 2e-150, 0.0, 2e-150, 0.0, 0.0, 2e-170, 2e-170]).unwrap();
    let slopes =
        evaluate(device, &scalar.at(&points).physical_grad(&thin).unwrap(), &[0.0, 0.0, 2e-170, 2e-170]);
    crate::harness::assert_close(&slopes, &[0.0, 0.0, 1.0, 1.0], 1e-14);
}

/// Far from the origin, its Jacobian is all rounding errors unless they are taken out.
fn a_collapsed_element_has_no_points(device: &Device) {
    let basis = standard_basis::<f32>(device, shape(1, 4, 1, 1));
    let points = Points::builder(device, 1, 2).fill(-1.0).elements(&[1, 0], &[0.3_f32; 2]).unwrap();
    let line: Vec<_> = basis.nodes().unwrap().iter().map(|&x| x as f32).collect();
    let mut geometry = basis.at(&points).geometry(&line.repeat(2)).unwrap();
    assert_error(geometry.update(&[&line[..], &[5.0; 4]].concat()), &["Jacobian vanishes", "index 0"]);
    let both = basis.at(&points).interp_physical_grad(&geometry).unwrap();
    crate::harness::assert_close(
        &evaluate(device, &both, &basis.nodes().unwrap().repeat(2)),
        &[-1.0, 0.3, -1.0, 1.0],
        1e-6,
    );
    assert_eq!(evaluate(device, &both.transpose(), &[f64::NAN, 0.0, f64::NAN, 0.0]), [0.0; 8]);
}
