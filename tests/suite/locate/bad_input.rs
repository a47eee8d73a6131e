//! Wrong arguments name their cause.

use basisjit::{Device, Locator, Nodes, Quadrature, Status, TensorBasis};

use super::mesh::Mesh;
use crate::harness::{Suite, assert_error, tests};
use crate::oracle::{shape, standard_basis};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing): wrong_meshes_are_refused, wrong_searches_change_nothing, nodes_must_be_finite);
}

fn wrong_meshes_are_refused(device: &Device) {
    let basis = |dim, p, num_comp| standard_basis::<f64>(device, shape(dim, p, p, num_comp));
    assert_error(Locator::new(&basis(2, 2, 1), &[0.0; 8]), &["1 components", "2D"]);
    assert_error(Locator::new(&basis(2, 2, 2), &[0.0; 12]), &["12 values", "the 8 of one element"]);
    assert_error(Locator::new(&basis(1, 1, 1), &[0.0]), &["P is 1"]);
    let tables = TensorBasis::<f64>::from_tables(device, shape(1, 2, 2, 1), basis(1, 2, 1).tables().clone());
    assert_error(Locator::new(&tables.unwrap(), &[0.0, 1.0]), &["only tables"]);
    for border in [-0.1, 1.5, f64::NAN] {
        assert_error(Locator::builder(&basis(1, 2, 1)).border(border).build(&[0.0, 1.0]), &["from 0 to 1"]);
    }
    let on_unit = TensorBasis::<f64>::lagrange(
        device,
        shape(1, 2, 1, 1),
        Nodes::Custom(vec![0.0, 1.0]),
        Quadrature::Gauss,
    );
    let builder = Locator::builder(&on_unit.unwrap());
    assert_error(builder.clone().build(&[0.0, 1.0]), &["[0, 1]", "interval"]);
    for (low, high) in [(1.0, 0.0), (0.5, 1.0), (0.0, f64::INFINITY), (f64::NAN, 1.0)] {
        assert_error(builder.clone().interval(low, high).build(&[0.0, 1.0]), &["hold the nodes"]);
    }
}

fn wrong_searches_change_nothing(device: &Device) {
    let mut locator = Mesh::lobatto(&[2, 2], 2, |x| x).locator::<f64>(device);
    let mut found = locator.find(&[0.7, 0.7]).unwrap();
    assert_error(locator.find_into(&[0.1; 3], &mut found), &["3 values", "the 2 of one point"]);
    assert_error(locator.find_from(&[0, 1], &[0.1; 2], &mut found), &["hints has 2", "1 points"]);
    assert_error(locator.update(&[0.0; 8]), &["8 values", "4 elements", "32"]);
    let other = Mesh::lobatto(&[3, 2], 2, |x| x).locator::<f64>(device);
    assert_error(other.find_again(&[0.1; 2], &mut found), &["4 elements", "6 elements"]);
    assert_eq!(device.download(found.elements()).unwrap(), [3]);
    assert_eq!(device.download(locator.find(&[0.7, 0.1]).unwrap().elements()).unwrap(), [1]);
}

fn nodes_must_be_finite(device: &Device) {
    let basis = standard_basis::<f64>(device, shape(1, 2, 2, 1));
    let (sound, broken) = ([0.0, 1.0, 1.0, 2.0, 2.0, 3.0], [0.0, 1.0, 1.0, f64::NAN, f64::INFINITY, 3.0]);
    assert_error(Locator::new(&basis, &broken), &["element 1", "not finite"]);
    let mut locator = Locator::new(&basis, &sound).unwrap();
    assert_error(locator.update(&broken), &["element 1", "not finite"]);
    assert_eq!(locator.find(&[0.5, 1.5]).unwrap().statuses().unwrap(), [Status::Inside, Status::NotFound]);
    locator.update(&sound).unwrap();
    assert_eq!(locator.find(&[1.5]).unwrap().statuses().unwrap(), [Status::Inside]);
}
