//! A wrong remapping gets an error that names the cause.

use basisjit::{Device, FieldLayout, Fields, Horizontal, Levels, Outside, Points, Remapper, Staggering};

use super::in_one_column;
use crate::harness::{Suite, assert_error, tests};
use crate::oracle::{shape, standard_basis};
use crate::streams::with_own_stream;

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing): levels_are_checked, arrays_must_fit);
    tests!(suite.on_devices(Cuda): updates_report_at_the_next_wait);
}

fn levels_are_checked(device: &Device) {
    let builder = |num_levels| Levels::<f64>::builder(device, num_levels);
    assert_error(builder(0).at(&[0]), &["0 levels"]);
    assert_error(builder(65_536).at(&[0]), &["65536 levels", "65535"]);
    assert_error(
        builder(3).at(&device.upload(&[2, 3]).unwrap()),
        &["index 1", "past the column", "3 levels"],
    );
    assert_error(builder(3).between(&[-1], &[3], &[0.0]), &["index 0", "past the column"]);
    assert_error(builder(3).between(&[-1, 0], &[1, 1], &[f64::NAN; 2]), &["index 1", "not finite"]);
    assert_error(builder(3).between(&[0, 0], &[1], &[0.0; 2]), &["high has 1 values", "2 targets"]);
    assert_error(builder(3).per_column(2).at(&[0; 3]), &["3 targets", "2 columns"]);
    let heights =
        |faces: &[f64], height| builder(2).heights(faces, &[height], Staggering::Centres, Outside::Fill);
    assert_error(heights(&[0.0, 1.0], 0.5), &["faces has 2 values", "3 each"]);
    assert_error(heights(&[0.0, 1.0, 1.0], 0.5), &["faces[2] is 1", "strictly"]);
    assert_error(heights(&[0.0, 1.0, 2.0], f64::NAN), &["heights[0] is NaN"]);
}

fn arrays_must_fit(device: &Device) {
    let solid = Points::new(device, 3, 1, &[0], &[0.0; 3]).unwrap();
    assert_error(
        Remapper::new(&standard_basis(device, shape(3, 2, 1, 1)), solid, Horizontal::Spectral),
        &["DIM is 3", "1 or 2"],
    );
    let weighted = Points::builder(device, 1, 1).weights(2).elements(&[0], &[0.5; 2]).unwrap();
    assert_error(
        Remapper::new(&standard_basis(device, shape(1, 2, 1, 1)), weighted, Horizontal::Bilinear),
        &["coordinates"],
    );

    let (remapper, levels) = (in_one_column(device, 2), Levels::builder(device, 3).at(&[0]).unwrap());
    let (array, mut output) = (device.zeros::<f64>(6).unwrap(), device.upload(&[9.0; 4]).unwrap());
    let fields = |len: usize| Fields::new(array.slice(..len).unwrap(), FieldLayout::Vijfh);
    assert_error(remapper.apply(&levels, &[fields(3), fields(4)], &mut output), &["4 values", "3 levels"]);
    assert_error(remapper.apply(&levels, &[fields(3)], &mut output), &["output has 4 values", "need 2"]);
    assert_error(remapper.apply(&levels, &[fields(6).select(1..3)], &mut output), &["1..3", "array of 2"]);
    let others = Levels::builder(device, 3).per_column(5).at(&[0; 5]).unwrap();
    assert_error(remapper.apply(&others, &[fields(6)], &mut output), &["5 columns", "2 points"]);
    assert_eq!(output.to_vec().unwrap(), [9.0; 4]);
}

fn updates_report_at_the_next_wait(gpu: &Device) {
    with_own_stream(gpu, |device, _| {
        let mut levels = Levels::builder(device, 2).at(&[0, 0]).unwrap();
        let (bad, xi) = (device.upload(&[1, 2]).unwrap(), device.zeros(2).unwrap());
        levels.update(&bad, &bad, &xi).unwrap();
        assert_error(device.synchronize(), &["index 1", "past the column"]);
        assert_eq!(super::remap(device, &in_one_column(device, 1), &levels, &[4.0, 5.0]), [5.0, -1.0]);
    });
}
