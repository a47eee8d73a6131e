//! Each mistake in making or using an operator names its cause.

use basisjit::GeometryForm::Stored;
use basisjit::{AtPoint, BuiltIn, Device, Expression, Number, Operator, Physics, Shape, Tables, TensorBasis};

use super::applies::DIFFUSION;
use super::forms::Form;
use super::problem::Case;
use crate::harness::{Suite, assert_error, tests};
use crate::oracle::{shape, standard_basis};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing): parts_must_fit_together, a_refused_call_changes_nothing, a_basis_from_tables_needs_its_rule);
    tests!(suite.once(Nothing): physics_past_the_limits_is_refused);
}

fn parts_must_fit_together(device: &Device) {
    let problem = Case::new(Form::Reaction, shape(2, 3, 4, 2), Stored).problem();
    let (builder, restriction) =
        (|| problem.builder::<f64>(device).data(&problem.data), problem.restriction::<f64>(device));
    assert_error(
        problem.finish(device, problem.builder::<f64>(device)),
        &["has 0 values", "reads 1 at each point", "need 592"],
    );
    assert_error(problem.finish(device, builder().params(&[])), &["0 parameters", "reads 1"]);
    for (shape, words) in
        [(shape(2, 4, 4, 2), "16 nodes and 2 components"), (shape(2, 3, 4, 1), "9 nodes and 1 comp")]
    {
        let builder = Operator::builder(BuiltIn::Diffusion, &standard_basis(device, shape), &restriction);
        assert_error(problem.finish(device, builder), &[words, "has 9 and 2"]);
    }
    let on_mesh = |mesh: Shape, len| builder().build(&standard_basis(device, mesh), &problem.coords[..len]);
    assert_error(on_mesh(problem.mesh, 665), &["coordinates", "665", "666"]);
    assert_error(on_mesh(shape(3, 3, 1, 3), 666), &["3D", "2D"]);
    assert_error(on_mesh(shape(2, 3, 1, 3), 666), &["3 components"]);
    assert_error(problem.operator::<f64>(device).diagonal(), &["not linear"]);
}

fn a_refused_call_changes_nothing(device: &Device) {
    let problem = Case::new(Form::Reaction, shape(2, 3, 4, 2), Stored).problem();
    let (mut operator, len) = (problem.operator::<f64>(device), problem.num_unknowns());
    assert_error(operator.set_params(&[1.0, 2.0]), &["2 parameters"]);
    assert_error(operator.set_params(&[f64::NAN]), &["params[0]"]);
    assert_error(operator.set_data(&[1.0]), &["592"]);
    for bad in [-1, len as i32] {
        assert_error(operator.with_dirichlet(&[0, bad]), &["unknowns[1]", &format!("{len} unknowns")]);
    }
    let (short, mut output) = (device.zeros(len - 1).unwrap(), device.upload(&vec![5.0; len]).unwrap());
    assert_error(
        operator.apply(&short, &mut output),
        &["input has", "2 components", &format!("needs {len}")],
    );
    assert_error(operator.apply(&output, &mut device.zeros(1).unwrap()), &["output has 1 values"]);
    assert_error(operator.zero_dirichlet(output.slice_mut(1..).unwrap()), &["the vector has"]);
    assert_eq!(output.to_vec().unwrap(), vec![5.0; len]);
    problem.check(&operator, &[]);
}

fn a_basis_from_tables_needs_its_rule(device: &Device) {
    let problem = Case::new(DIFFUSION, shape(2, 3, 4, 1), Stored).problem();
    let Tables { interp, grad, weights, points, .. } = problem.basis::<f64>(device).tables().clone();
    let build = |tables: &Tables| {
        let basis = TensorBasis::<f64>::from_tables(device, problem.case.shape, tables.clone()).unwrap();
        problem.finish(device, Operator::builder(BuiltIn::Diffusion, &basis, &problem.restriction(device)))
    };
    let tables = Tables::new(interp);
    assert_error(build(&tables), &["with_grad"]);
    let tables = tables.with_grad(grad.unwrap());
    assert_error(build(&tables), &["with_points"]);
    let tables = tables.with_points(points.unwrap());
    assert_error(build(&tables), &["with_weights"]);
    problem.check(&build(&tables.with_weights(weights.unwrap())).unwrap(), &[]);

    let mesh = TensorBasis::from_tables(device, problem.mesh, Tables::new([0.0, 1.0, 0.0])).unwrap();
    assert_error(problem.builder::<f64>(device).build(&mesh, &problem.coords), &["no nodes"]);
}

enum Greedy {
    Nothing,
    Comp(usize),
    Data(usize),
    Param(usize),
    Steps(usize),
}

impl Physics for Greedy {
    fn integrand<N: Number, const DIM: usize>(&self, at: &mut AtPoint<N, DIM>) {
        match *self {
            Self::Nothing => {}
            Self::Comp(comp) => at.test_value(comp, at.value(0)),
            Self::Data(index) => at.test_value(0, at.data(index)),
            Self::Param(index) => at.test_value(0, at.param(index)),
            Self::Steps(count) => at.test_value(0, (0..count).fold(at.value(0), |x, _| x.sin())),
        }
    }
}

fn physics_past_the_limits_is_refused() {
    for (physics, words) in [
        (Greedy::Nothing, "adds no terms"),
        (Greedy::Comp(2), "uses 3 components; the field has 2"),
        (Greedy::Comp(usize::MAX), "the field has 2"),
        (Greedy::Data(256), "257 fields of data; the limit is 256"),
        (Greedy::Param(256), "257 parameters; the limit is 256"),
        (Greedy::Steps(20_001), "more than 20000 operations"),
    ] {
        assert_error(Expression::trace(&physics, 3, 2), &[words]);
    }
    assert_eq!(Expression::trace(&Greedy::Data(255), 3, 64).unwrap().num_data(), 256);
    let flat = Expression::trace(&BuiltIn::Diffusion, 2, 1).unwrap();
    assert_error(Expression::trace(&flat, 3, 1), &["is for DIM = 2", "has 3 and 1"]);
    assert_error(Expression::trace(&BuiltIn::Mass, 3, 65), &["NUM_COMP is 65", "64"]);
    assert_error(Expression::trace(&BuiltIn::Elasticity, 3, 1), &["uses 3 components"]);
}
