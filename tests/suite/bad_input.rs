//! A wrong call gets an error that names the cause, and leaves its output untouched.

use basisjit::{Device, Error, Nodes, Quadrature, Shape, Tables, TensorBasis, View, ViewMut};

use crate::harness::{Suite, assert_error, tests};
use crate::oracle::{shape, standard_basis};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing): wrong_lengths, overlapping_arrays, bad_views, too_much_memory, too_many_elements);
    tests!(suite.on_devices(Cuda): arrays_of_another_device);
    tests!(suite.once(Nothing): shapes_past_the_limits, bad_nodes_and_rules, bad_tables, missing_tables, bad_device_names);
}

fn lagrange<T: basisjit::Scalar>(
    shape: Shape,
    nodes: Nodes,
    quadrature: Quadrature,
) -> basisjit::Result<TensorBasis<T>> {
    TensorBasis::lagrange(&Device::cpu(), shape, nodes, quadrature)
}

fn wrong_lengths(device: &Device) {
    let basis = standard_basis::<f64>(device, shape(3, 2, 3, 1));
    let (grad, input) = (basis.grad().unwrap(), device.zeros(162).unwrap());
    let mut output = device.upload(&[7.0; 120]).unwrap();

    let message = "output has 120 values; a gradient of 2 elements at 27 points needs 162";
    assert_error(grad.apply(input.slice(..16).unwrap(), &mut output), &[message]);
    assert_error(
        grad.apply_add(input.slice(..17).unwrap(), &mut output),
        &["input has 17 values", "multiple of the 8"],
    );
    assert_error(grad.apply(input.slice(..0).unwrap(), &mut output), &["120 values", "0 elements"]);
    assert_error(
        grad.transpose().apply(&input, &mut output),
        &["120 values", "2 elements at 8 nodes needs 16"],
    );
    assert_error(grad.evaluate(input.slice(..17).unwrap()), &["input has 17 values"]);
    assert_error(basis.weights(&mut output), &["output has 120 values", "27"]);
    assert_error(device.copy(&input, &mut output), &["120", "162"]);
    assert_eq!(output.to_vec().unwrap(), [7.0; 120]);
}

fn overlapping_arrays(device: &Device) {
    let interp = standard_basis::<f64>(device, shape(1, 4, 5, 1)).interp().unwrap();
    let mut memory = device.upload(&[7.0; 9]).unwrap();
    let start = memory.view_mut().as_mut_ptr();
    // SAFETY: each range is within `memory`, which outlives the calls.
    let apply = |input_at, output_at| unsafe {
        let input = View::from_raw(device, start.wrapping_add(input_at), 4)?;
        interp.apply_add(input, ViewMut::from_raw(device, start.wrapping_add(output_at), 5)?)
    };
    assert_error(apply(0, 0), &["overlap in 4 values"]);
    assert_error(apply(0, 3), &["overlap in 1 values"]);
    assert_error(apply(4, 0), &["overlap in 1 values"]);
    assert_eq!(memory.to_vec().unwrap(), [7.0; 9]);

    let (input, output) = memory.view_mut().split_at(4).unwrap();
    interp.apply_add(&input, output).unwrap();
    assert!(memory.to_vec().unwrap()[4..].iter().all(|value| (value - 14.0).abs() < 1e-13));
}

fn bad_views(device: &Device) {
    let buffer = device.zeros::<f64>(4).unwrap();
    assert_error(buffer.slice(2..5), &["2..5", "4 values"]);
    assert_error(buffer.slice(5..), &["5..4"]);
    assert_error(buffer.slice(..=usize::MAX), &["4 values"]);
    // SAFETY: no view comes of these.
    unsafe {
        assert_error(View::<f64>::from_raw(device, std::ptr::null(), 4), &["null"]);
        assert_error(
            View::from_raw(device, buffer.view().as_ptr().wrapping_byte_add(4), 1),
            &["not aligned for f64"],
        );
    }
}

fn too_much_memory(device: &Device) {
    for len in [1 << 50, usize::MAX] {
        assert!(matches!(device.zeros::<f64>(len), Err(Error::OutOfMemory { .. })));
    }
    assert_eq!(device.zeros::<f64>(2).unwrap().to_vec().unwrap(), [0.0; 2]);
}

fn arrays_of_another_device(device: &Device) {
    let cpu = Device::cpu();
    // SAFETY: the default stream always exists.
    let other_stream = unsafe { device.with_stream(std::ptr::null_mut()) }.unwrap();
    let basis = standard_basis::<f64>(device, shape(1, 4, 5, 1));
    let interp = basis.interp().unwrap();
    let (input, mut output) = (device.zeros(4).unwrap(), device.upload(&[7.0; 5]).unwrap());

    for (other, name) in [(&cpu, "the CPU"), (&other_stream, "stream 0x0")] {
        let (foreign_input, mut foreign_output) = (other.zeros(4).unwrap(), other.upload(&[7.0; 5]).unwrap());
        assert_error(interp.apply(&foreign_input, &mut output), &["input is on", name, "runs on GPU"]);
        assert_error(interp.apply(&input, &mut foreign_output), &["output is on", name]);
        assert_error(basis.weights(&mut foreign_output), &["output is on", name]);
        assert_error(other.copy(&output, &mut foreign_output), &["input is on GPU"]);
        assert_eq!(foreign_output.to_vec().unwrap(), [7.0; 5]);
    }
    let on_cpu = standard_basis::<f64>(&cpu, basis.shape()).interp().unwrap();
    assert_error(on_cpu.apply(&[0.0; 4], &mut output), &["output is on GPU", "runs on the CPU"]);
    assert_error(interp.on(&cpu), &["the CPU", "with_stream"]);
    assert_error(on_cpu.on(device), &["GPU", "with_stream"]);
    assert_eq!(output.to_vec().unwrap(), [7.0; 5]);
}

fn too_many_elements(device: &Device) {
    let interp = standard_basis::<f32>(device, shape(1, 1, 1, 1)).interp().unwrap();
    assert_eq!(interp.output_len((1 << 31) - 1), Ok((1 << 31) - 1));
    assert_error(interp.output_len(1 << 31), &["2147483648 elements", "limit is 2147483647"]);
}

fn shapes_past_the_limits() {
    for (shape, message) in [
        (shape(0, 2, 2, 1), "DIM is 0; it must be from 1 to 3"),
        (shape(4, 2, 2, 1), "DIM is 4"),
        (shape(2, 0, 2, 1), "P is 0"),
        (shape(2, 33, 2, 1), "P is 33; it must be from 1 to 32"),
        (shape(3, 21, 2, 1), "P is 21; in 3D it must be from 1 to 20"),
        (shape(3, 2, 21, 1), "Q is 21; in 3D"),
        (shape(1, 2, usize::MAX, 1), "Q is 18446744073709551615"),
        (shape(1, 2, 2, 0), "NUM_COMP is 0"),
        (shape(1, 2, 2, 1025), "NUM_COMP is 1025; it must be from 1 to 1024"),
    ] {
        assert_error(lagrange::<f64>(shape, Nodes::Lobatto, Quadrature::Gauss), &[message]);
        assert_error(
            TensorBasis::<f32>::from_tables(&Device::cpu(), shape, Tables::new([1.0; 4])),
            &[message],
        );
    }
    assert_error(
        lagrange::<f32>(shape(1, 13, 2, 1), Nodes::Uniform, Quadrature::Gauss),
        &["uniform", "f32", "12"],
    );
    lagrange::<f32>(shape(1, 12, 2, 1), Nodes::Uniform, Quadrature::Gauss).unwrap();
    lagrange::<f64>(shape(1, 32, 2, 1), Nodes::Uniform, Quadrature::Gauss).unwrap();
}

fn bad_nodes_and_rules() {
    let with_nodes =
        |nodes: &[f64]| lagrange::<f32>(shape(2, 3, 2, 1), Nodes::Custom(nodes.to_vec()), Quadrature::Gauss);
    assert_error(with_nodes(&[0.5, 1.0, 0.5]), &["nodes 0 and 2 are both 0.5"]);
    assert_error(with_nodes(&[1.0, 0.0, -0.0]), &["nodes 1 and 2"]);
    assert_error(with_nodes(&[0.0, f64::NAN, 1.0]), &["nodes[1] is NaN"]);
    assert_error(with_nodes(&[0.0, 1.0]), &["nodes has 2 values; P is 3"]);
    assert_error(with_nodes(&[0.0, 1e-60, 1.0]), &["overflow f32", "too close"]);

    let with_rule = |points: &[f64], weights: &[f64]| {
        let rule = Quadrature::Custom { points: points.to_vec(), weights: weights.to_vec() };
        lagrange::<f64>(shape(2, 3, 2, 1), Nodes::Gauss, rule)
    };
    assert_error(with_rule(&[0.0], &[1.0, 1.0]), &["points has 1 values; Q is 2"]);
    assert_error(with_rule(&[0.0, 1.0], &[1.0, f64::INFINITY]), &["weights[1] is inf"]);
}

fn bad_tables() {
    let basis = |tables| TensorBasis::<f32>::from_tables(&Device::cpu(), shape(2, 1, 2, 1), tables);
    let good = || Tables::new([1.0, 1.0]);
    assert_error(basis(Tables::new([1.0; 3])), &["interp has 3 values; Q × P is 2"]);
    assert_error(basis(Tables::new([1.0, f64::NAN])), &["interp[1] is NaN"]);
    assert_error(basis(good().with_grad([f64::NEG_INFINITY, 0.0])), &["grad[0] is -inf"]);
    assert_error(basis(good().with_grad([0.0, 1e39])), &["grad[1]", "overflows f32"]);
    assert_error(basis(good().with_weights([1.0])), &["weights has 1 values; Q is 2"]);
}

fn missing_tables() {
    let basis =
        TensorBasis::<f64>::from_tables(&Device::cpu(), shape(1, 1, 1, 1), Tables::new([2.0])).unwrap();
    assert_error(basis.grad(), &["no `grad` table", "with_grad"]);
    assert_error(basis.weights(&mut [0.0]), &["no `weights` table", "with_weights"]);
}

fn bad_device_names() {
    for name in ["gpu", "cuda:", "cuda:-1", "cuda:one"] {
        assert_error(Device::from_name(name), &[name, "cpu, cuda or cuda:N"]);
    }
    assert!(!Device::from_name(" CPU ").unwrap().is_cuda());
    // SAFETY: the stream is not used.
    assert_error(unsafe { Device::cpu().with_stream(std::ptr::null_mut()) }, &["no streams"]);
}
