//! Every form of giving points means the same, and known values come out.

use basisjit::{Device, Nodes, Points, Quadrature, Tables, TensorBasis};

use crate::harness::{Suite, assert_close, tests};
use crate::oracle::{evaluate, shape, standard_basis};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing):
        all_forms_agree, padding_does_not_leak, points_in_one_element_add_up, sentinels_give_the_fill_value,
        the_result_depends_on_p_alone, any_nodes_are_exact_on_polynomials, modal_tables_work, zero_weights_mask_nan,
    );
}

const NAN: f64 = f64::NAN;

/// Three bilinear elements, on which u = 10 × element + x + 2y.
fn all_forms_agree(device: &Device) {
    let basis = standard_basis::<f64>(device, shape(2, 2, 2, 1));
    let u: Vec<_> =
        [0.0, 10.0, 20.0].iter().flat_map(|base| [-3.0, -1.0, 1.0, 3.0].map(|value| base + value)).collect();
    let check = |points: basisjit::Result<Points<f64>>, expected: &[f64]| {
        assert_close(&evaluate(device, &basis.at(&points.unwrap()).interp().unwrap(), &u), expected, 1e-14);
    };
    let builder = || Points::builder(device, 2, 3).fill(99.0);
    let (coords, expected) = ([0.5, -1.0, 0.0, 0.25, 1.0, -0.5], [1.0, 21.0, 19.0]);
    check(builder().elements(&[0, 2, 2], &coords), &expected);
    check(builder().one_based().elements(&[1_i64, 3, 3], &coords), &expected);
    check(builder().ragged(&[0, 1, 1, 3], &coords), &expected);
    check(builder().one_based().ragged(&[1_i64, 2, 2, 4], &coords), &expected);
    check(
        builder().point_major().elements(&[2, 0, 2], &[0.0, -0.5, 0.5, 0.25, -1.0, 1.0]),
        &[19.0, 1.0, 21.0],
    );
    let padded = [0.5, NAN, NAN, NAN, -1.0, 0.0, 0.25, NAN, NAN, NAN, 1.0, -0.5];
    check(builder().one_based().padded(&[1, 0, 2], &padded), &[1.0, 99.0, 99.0, 99.0, 21.0, 19.0]);

    let upload = |values: &[f64]| device.upload(values).unwrap();
    let (elements, x, y) =
        (device.upload(&[0_i64, 2, 2]).unwrap(), upload(&coords[..3]), upload(&coords[3..]));
    check(builder().elements(&elements, [x.view(), y.view()]), &expected);
    let (along_x, along_y) =
        (upload(&[0.25, 0.75, 1.0, 0.0, 0.5, 0.5]), upload(&[0.375, 0.625, 0.0, 1.0, 0.75, 0.25]));
    check(builder().weights(2).elements(&elements, [along_x.view(), along_y.view()]), &expected);
    check(builder().weights(2).point_major().elements(&[0], &[0.25, 0.75, 0.375, 0.625]), &[1.0]);
}

fn padding_does_not_leak(device: &Device) {
    let points = Points::builder(device, 1, 2).padded(&[1, 3], &[0.5, NAN, NAN, -1.0, 0.0, 1.0]).unwrap();
    let back = standard_basis::<f64>(device, shape(1, 3, 3, 1)).at(&points).interp().unwrap().transpose();
    assert_close(
        &evaluate(device, &back, &[1.0, NAN, NAN, 4.0, 5.0, 6.0]),
        &[-0.125, 0.75, 0.375, 4.0, 5.0, 6.0],
        1e-15,
    );
}

fn points_in_one_element_add_up(device: &Device) {
    let points = Points::new(device, 1, 1, &[0, 0], &[0.5, 0.5]).unwrap();
    let back = standard_basis::<f64>(device, shape(1, 3, 3, 1)).at(&points).interp().unwrap().transpose();
    assert_close(&evaluate(device, &back, &[1.0, 1.0]), &[-0.25, 1.5, 0.75], 1e-15);
}

fn sentinels_give_the_fill_value(device: &Device) {
    let basis = standard_basis::<f64>(device, shape(1, 1, 1, 1));
    let values = |points: Points<f64>| evaluate(device, &basis.at(&points).interp().unwrap(), &[7.0, 8.0]);
    let default = values(Points::new(device, 1, 2, &[-1, 1, i64::MIN], &[NAN, 0.0, 0.0]).unwrap());
    assert!(default[0].is_nan() && default[1] == 8.0 && default[2].is_nan());
    let as_in_self = Points::builder(device, 1, 2).one_based().fill(0.0).elements(&[2, 0, -3, 1], &[0.0; 4]);
    assert_eq!(values(as_in_self.unwrap()), [8.0, 0.0, 0.0, 7.0]);
}

/// libCEED is off by 0.4 here with Q = 3, and overruns an array with Q = 1.
fn the_result_depends_on_p_alone(device: &Device) {
    let points = Points::new(device, 1, 1, &[0, 0], &[1.0, -0.5]).unwrap();
    let cube: Vec<_> = Nodes::Lobatto.points(4).unwrap().iter().map(|x| x.powi(3)).collect();
    for q in [1, 3, 4, 9] {
        let both = standard_basis::<f64>(device, shape(1, 4, q, 1)).at(&points).interp_grad().unwrap();
        assert_close(&evaluate(device, &both, &cube), &[1.0, -0.125, 3.0, 0.75], 1e-14);
    }
}

fn any_nodes_are_exact_on_polynomials(device: &Device) {
    let far = Nodes::Custom(vec![1000.0, 1300.0, 1100.0, 1250.0, 1020.0]);
    let tiny = Nodes::Custom(vec![0.0, 1e-12, 3e-12, 4e-12, 6e-12]);
    for nodes in [Nodes::Gauss, Nodes::ChebyshevGauss, Nodes::ChebyshevLobatto, Nodes::Uniform, far, tiny] {
        let at_nodes = nodes.points(5).unwrap();
        let (origin, unit) = (at_nodes[0], at_nodes[1] - at_nodes[0]);
        let quadrature = Quadrature::Custom { points: vec![origin], weights: vec![1.0] };
        let basis = TensorBasis::<f32>::lagrange(device, shape(1, 5, 1, 1), nodes, quadrature).unwrap();
        let points =
            Points::new(device, 1, 1, &[0, 0], &[(origin + 0.5 * unit) as f32, at_nodes[1] as f32]).unwrap();
        let u: Vec<_> = at_nodes.iter().map(|x| ((x - origin) / unit).powi(2)).collect();
        let both = evaluate(device, &basis.at(&points).interp_grad().unwrap(), &u);
        assert_close(&[both[0], both[1], both[2] * unit, both[3] * unit], &[0.25, 1.0, 1.0, 2.0], 2e-5);
    }
}

/// The functions 1 and x² on [0, 1], which are no Lagrange polynomials and of a degree past P − 1.
fn modal_tables_work(device: &Device) {
    let tables = Tables::new([1.0, 0.0, 1.0, 0.25, 1.0, 1.0]).with_points([0.0, 0.5, 1.0]);
    let basis = TensorBasis::<f64>::from_tables(device, shape(1, 2, 3, 1), tables).unwrap();
    let points = Points::new(device, 1, 1, &[0], &[0.75]).unwrap();
    assert_close(
        &evaluate(device, &basis.at(&points).interp_grad().unwrap(), &[2.0, 16.0]),
        &[11.0, 24.0],
        1e-13,
    );
}

fn zero_weights_mask_nan(device: &Device) {
    let points = Points::builder(device, 2, 1).weights(2).elements(&[0], &[0.0, 1.0, 1.0, 0.0]).unwrap();
    let interp = standard_basis::<f64>(device, shape(2, 2, 2, 1)).at(&points).interp().unwrap();
    assert_eq!(evaluate(device, &interp, &[NAN, 3.0, NAN, NAN]), [3.0]);
}
