//! The vertical rules, and bilinear weights.

use basisjit::{
    Device, FieldLayout, Horizontal, Levels, Nodes, Outside, Points, Quadrature, Remapper, Staggering,
    TensorBasis,
};

use super::{in_one_column, remap};
use crate::harness::{Suite, assert_close, tests};
use crate::oracle::{evaluate, shape, standard_basis};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing):
        heights_follow_their_rule, climacore_s_rule_is_its_table, columns_have_their_own_faces, bilinear_never_overshoots,
        nan_at_zero_weight_does_not_spread,
    );
}

const FACES: [f64; 4] = [0.0, 100.0, 300.0, 700.0];
const CENTRES: [f64; 3] = [50.0, 200.0, 500.0];

/// The field is the height itself, on a stretched grid.
fn heights_follow_their_rule(device: &Device) {
    let heights = [-10.0, 0.0, 20.0, 100.0, 350.0, 700.0, 800.0];
    for (staggering, outside, expected) in [
        (Staggering::Faces, Outside::Fill, [-1.0, 0.0, 20.0, 100.0, 350.0, 700.0, -1.0]),
        (Staggering::Faces, Outside::Nearest, [0.0, 0.0, 20.0, 100.0, 350.0, 700.0, 700.0]),
        (Staggering::Faces, Outside::Extrapolate, heights),
        (Staggering::Centres, Outside::Fill, [-1.0, 50.0, 50.0, 100.0, 350.0, 500.0, -1.0]),
        (Staggering::Centres, Outside::Nearest, [50.0, 50.0, 50.0, 100.0, 350.0, 500.0, 500.0]),
        (Staggering::Centres, Outside::Extrapolate, heights),
        (Staggering::ClimaCoreCentres, Outside::Nearest, [50.0, 50.0, 50.0, 125.0, 387.5, 500.0, 500.0]),
        (Staggering::ClimaCoreCentres, Outside::Extrapolate, [-10.0, 0.0, 20.0, 125.0, 387.5, 700.0, 800.0]),
    ] {
        let mut field = if staggering == Staggering::Faces { FACES.to_vec() } else { CENTRES.to_vec() };
        let mut faces = FACES;
        for _ascending_then_descending in 0..2 {
            let levels = Levels::builder(device, field.len())
                .one_based()
                .heights(&faces, &heights, staggering, outside)
                .unwrap();
            assert_close(&remap(device, &in_one_column(device, 1), &levels, &field), &expected, 1e-12);
            faces.reverse();
            field.reverse();
        }
    }
}

fn climacore_s_rule_is_its_table(device: &Device) {
    let (field, heights) = ([3.0, -8.0, 21.0], (0..=80).map(|k| 10.0 * f64::from(k)).collect::<Vec<_>>());
    let expected = heights.iter().map(|&z| {
        let cell = FACES.iter().rposition(|&face| face <= z).unwrap().min(2);
        let s = (2.0 * z - FACES[cell] - FACES[cell + 1]) / (FACES[cell + 1] - FACES[cell]);
        let (low, high, xi) =
            if s < 0.0 { (cell.max(1) - 1, cell, s + 1.0) } else { (cell, (cell + 1).min(2), s - 1.0) };
        ((1.0 - xi) * field[low] + (1.0 + xi) * field[high]) / 2.0
    });
    let levels = Levels::builder(device, 3)
        .heights(&FACES, &heights, Staggering::ClimaCoreCentres, Outside::Nearest)
        .unwrap();
    assert_close(
        &remap(device, &in_one_column(device, 1), &levels, &field),
        &expected.collect::<Vec<_>>(),
        1e-13,
    );
}

/// Pressure levels, the first of which is below the ground in the second column.
fn columns_have_their_own_faces(device: &Device) {
    let pressures = [1000.0, 600.0, 200.0, 800.0, 500.0, 100.0];
    let levels = Levels::builder(device, 3)
        .per_column(2)
        .heights(&pressures, &[900.0, 400.0], Staggering::Faces, Outside::Fill)
        .unwrap();
    assert_close(
        &remap(device, &in_one_column(device, 2), &levels, &[0.0, 4.0, 8.0]),
        &[1.0, -1.0, 6.0, 5.0],
        1e-14,
    );
}

/// A step between the middle nodes, which polynomials overshoot.
fn bilinear_never_overshoots(device: &Device) {
    let basis =
        TensorBasis::<f64>::lagrange(device, shape(1, 4, 1, 1), Nodes::Gauss, Quadrature::Gauss).unwrap();
    let inner = basis.nodes().unwrap()[2];
    let run = |horizontal| {
        let points = Points::new(device, 1, 1, &[0; 5], &[-1.0, -0.6, inner / 2.0, 0.6, 1.0]).unwrap();
        remap(
            device,
            &Remapper::new(&basis, points, horizontal).unwrap(),
            &Levels::builder(device, 1).at(&[0]).unwrap(),
            &[0.0, 0.0, 1.0, 1.0],
        )
    };
    assert_close(&run(Horizontal::Bilinear), &[0.0, 0.0, 0.75, 1.0, 1.0], 1e-15);
    assert!(run(Horizontal::Spectral)[3] > 1.1);
}

/// Of a 3 × 3 element, only the first level of the 2 × 2 corner is valid. There u = 1 + i + 2j.
fn nan_at_zero_weight_does_not_spread(device: &Device) {
    // One target among many levels takes another kernel than many targets do.
    for (num_levels, num_targets) in [(2, 40), (300, 1)] {
        let mut field = vec![f64::NAN; 9 * num_levels];
        [(0, 1.0), (1, 2.0), (3, 3.0), (4, 4.0)]
            .iter()
            .for_each(|&(node, value)| field[node * num_levels] = value);
        let points = Points::new(device, 2, 1, &[0; 3], &[-0.5, 0.0, 0.5, -0.25, 0.0, -0.5]).unwrap();
        let remapper =
            Remapper::new(&standard_basis(device, shape(2, 3, 1, 1)), points, Horizontal::Bilinear).unwrap();
        let levels = Levels::builder(device, num_levels)
            .between(&vec![0; num_targets], &vec![1; num_targets], &vec![-1.0; num_targets])
            .unwrap();
        for values in remap(device, &remapper, &levels, &field).chunks(3) {
            assert!(values[..2] == [3.0, 4.0] && values[2].is_nan(), "{values:?}");
        }
        let back = remapper.map(&levels, FieldLayout::Vijfh).unwrap().transpose();
        let nodal = evaluate(device, &back, &[0.0, f64::NAN, 0.0].repeat(num_targets));
        assert!(nodal.iter().enumerate().all(|(index, value)| value.is_nan() == (index == 4 * num_levels)));
    }
}
