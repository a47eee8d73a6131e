//! Bad input gets an error that names the cause.

use basisjit::{Cell, CellQuadrature, DenseBasis, DenseShape, DenseTables, Device, Element, Points, Space};

use crate::harness::{Suite, assert_error, tests};

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Nothing): errors_name_the_table, limits_are_named);
    tests!(suite.on_devices(Nothing): wrong_lengths_leave_the_output, only_lagrange_elements_go_to_points);
}

const SHAPE: DenseShape = DenseShape { dim: 3, p: 2, q: 4, num_comp: 1 };

fn errors_name_the_table() {
    let build = |tables| DenseBasis::<f32>::from_tables(&Device::cpu(), SHAPE, tables);
    let spoiled = |len: usize, value: f64| [vec![1.0; len - 1], vec![value]].concat();
    for (space, name, values, derivatives) in
        [(Space::H1, "grad", 8, 24), (Space::HDiv, "div", 24, 8), (Space::HCurl, "curl", 24, 24)]
    {
        let good = DenseTables::new(space, vec![1.0; values]);
        assert_error(build(DenseTables::new(space, [1.0; 7])), &["interp has 7", &format!("need {values}")]);
        assert_error(
            build(DenseTables::new(space, spoiled(values, f64::NAN))),
            &[&format!("interp[{}] is NaN", values - 1)],
        );
        let with = |table| build(good.clone().with_derivative(table));
        assert_error(with(vec![1.0; 16]), &[&format!("{name} has 16"), &format!("need {derivatives}")]);
        assert_error(
            with(spoiled(derivatives, f64::INFINITY)),
            &[&format!("{name}[{}] is inf", derivatives - 1)],
        );
        assert_error(with(spoiled(derivatives, 1e300)), &[name, "overflows f32"]);
        assert_error(build(good.clone().with_weights([1.0; 3])), &["weights has 3", "Q is 4"]);
        assert_error(build(good.clone().with_weights(spoiled(4, f64::NAN))), &["weights[3]"]);
        assert_error(
            build(good.clone().with_leading_dim(1)),
            &["leading dimension of the tables is 1", "P = 2"],
        );
        assert_error(build(good.with_leading_dim(usize::MAX)), &["leading dimension"]);
    }
    let basis = build(DenseTables::new(Space::H1, [1.0; 8])).unwrap();
    assert_error(basis.grad(), &["no `grad` table"]);
    assert_error(basis.curl(), &["H1", "no `curl`"]);
    assert_error(basis.weights(&mut [0.0; 4]), &["no `weights` table"]);
    assert_error(basis.with_leading_dims(1, 4), &["nodal values is 1", "P = 2"]);
    assert_error(basis.with_leading_dims(2, 3), &["points is 3", "Q = 4"]);
}

fn limits_are_named() {
    let cpu = Device::cpu();
    for (shape, words) in [
        (DenseShape { p: 2049, ..SHAPE }, ["P is 2049", "2048"]),
        (DenseShape { q: 0, ..SHAPE }, ["Q is 0", "2048"]),
        (DenseShape { dim: 4, ..SHAPE }, ["DIM is 4", "3"]),
        (DenseShape { num_comp: 1025, ..SHAPE }, ["NUM_COMP is 1025", "1024"]),
    ] {
        assert_error(DenseBasis::<f64>::from_tables(&cpu, shape, DenseTables::new(Space::H1, [])), &words);
    }
    assert_error(Element::lagrange(Cell::Prism, 11), &["degree is 11", "0 to 10"]);
    assert_error(Element::nedelec(Cell::Triangle, 0), &["degree is 0", "1 to 4"]);
    assert_error(Element::raviart_thomas(Cell::Tetrahedron, 5), &["degree is 5", "1 to 4"]);
    assert_error(Element::nedelec(Cell::Prism, 1), &["prism"]);
    assert_error(CellQuadrature::of_degree(Cell::Tetrahedron, usize::MAX), &["limit is 22"]);
    assert_error(CellQuadrature::at_points(Cell::Prism, [0.0; 4]), &["points has 4", "3 for each"]);
    assert_error(CellQuadrature::at_points(Cell::Triangle, [0.0, f64::NAN]), &["points[1]"]);
    let far = CellQuadrature::at_points(Cell::Triangle, [0.0, 1e20, 0.0, 0.0]).unwrap();
    assert_error(
        DenseBasis::<f32>::new(&cpu, &Element::lagrange(Cell::Triangle, 3).unwrap(), &far, 1),
        &["point 1", "f32"],
    );
    let on_a_line = DenseShape { dim: 1, ..SHAPE };
    assert_error(
        DenseBasis::<f64>::from_tables(&cpu, on_a_line, DenseTables::new(Space::HCurl, [1.0; 8])),
        &["H(curl)"],
    );
    let rule = CellQuadrature::at_points(Cell::Triangle, [0.0; 4]).unwrap();
    assert_error(rule.clone().with_weights([1.0]), &["weights has 1", "Q is 2"]);
    assert_error(
        DenseBasis::<f64>::new(&cpu, &Element::lagrange(Cell::Prism, 1).unwrap(), &rule, 1),
        &["prism", "triangle"],
    );
}

fn wrong_lengths_leave_the_output(device: &Device) {
    let tables = DenseTables::new(Space::HDiv, [1.0; 24]).with_weights([1.0; 4]);
    let basis = DenseBasis::<f64>::from_tables(device, SHAPE, tables).unwrap();
    let (map, mut output) = (basis.interp().unwrap(), device.upload(&[7.0; 25]).unwrap());
    assert_error(map.apply(&device.zeros(3).unwrap(), &mut output), &["input has 3", "2 of one element"]);
    assert_error(
        map.apply(&device.zeros(4).unwrap(), &mut output),
        &["output has 25", "2 elements", "need 24"],
    );
    assert_error(basis.weights(&mut output), &["output has 25", "4 of one element"]);
    assert_eq!(output.to_vec().unwrap(), [7.0; 25]);
}

fn only_lagrange_elements_go_to_points(device: &Device) {
    let rule = CellQuadrature::of_degree(Cell::Triangle, 1).unwrap();
    let basis = |element: basisjit::Result<Element>| {
        DenseBasis::<f64>::new(device, &element.unwrap(), &rule, 1).unwrap()
    };
    let (linear, points) =
        (basis(Element::lagrange(Cell::Triangle, 1)), Points::new(device, 2, 1, &[0], &[0.1, 0.2]).unwrap());
    assert_error(
        basis(Element::nedelec(Cell::Triangle, 1)).at(&points).interp(),
        &["HCurl", "Element::lagrange"],
    );
    let tabulated = DenseBasis::from_tables(device, linear.shape(), linear.tables().clone()).unwrap();
    assert_error(tabulated.at(&points).interp(), &["only tables"]);
    assert_error(
        linear.with_leading_dims(4, 1).unwrap().at(&points).interp(),
        &["leading dimension 4", "P = 3"],
    );
    assert_error(linear.at(&points).sources(&[1.0; 3], &[1.0; 2]), &["sources need a tensor basis"]);
    assert_error(linear.at(&Points::new(device, 1, 1, &[0], &[0.1]).unwrap()).grad(), &["DIM = 2"]);
    let weighted = Points::builder(device, 2, 1).weights(2).elements(&[0], &[0.5; 4]).unwrap();
    assert_error(linear.at(&weighted).interp(), &["weights along each axis"]);
    assert_error(linear.at(&points).interp().unwrap().output_len(4), &["3 nodes"]);
}
