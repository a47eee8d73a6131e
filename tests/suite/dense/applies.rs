//! Every kind of apply equals the product with its table.

use basisjit::{
    DenseBasis, DenseShape, DenseSpec, DenseTables, Device, Direction, Layout, LinearMap, Precision, Scalar,
    Space, Update,
};
use fastrand::Rng;

use crate::harness::{Suite, assert_close, tests};
use crate::oracle::{apply_fenced, evaluate, old_output, random, tolerance};
use crate::specs::dense_spec;

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing):
        every_mode, random_sizes, sizes_up_to_the_limit, partial_tiles, each_space_has_its_maps, weights_repeat,
        bad_values_stay_in_their_column, padded_tables_give_the_same,
    );
    tests!(suite.on_devices(RealGpu): calls_that_fill_the_gpu, offsets_pass_32_bits);
}

const DIRECTIONS: [Direction; 2] = [Direction::Forward, Direction::Transpose];
const UPDATES: [Update; 2] = [Update::Overwrite, Update::Add];
const PRECISIONS: [Precision; 2] = [Precision::F64, Precision::F32];
const LAYOUTS: [Layout; 2] = [Layout::CompMajor, Layout::ElemMajor];
/// A large case is checked at this many entries' worth of outputs.
const MAX_WORK: usize = 4_000_000;

/// Vectors have as many components as the cell has dimensions.
fn map_of<T: Scalar>(device: &Device, spec: DenseSpec, table: &[f64]) -> LinearMap<T> {
    let shape = DenseShape { dim: spec.q_comp, p: spec.p, q: spec.q, num_comp: spec.num_comp };
    let basis = DenseBasis::from_tables(device, shape, DenseTables::new(Space::HDiv, table)).unwrap();
    let map = basis
        .with_leading_dims(spec.node_stride, spec.point_stride)
        .unwrap()
        .with_layout(spec.layout)
        .interp()
        .unwrap();
    if spec.direction == Direction::Forward { map } else { map.transpose() }
}

pub fn check(device: &Device, spec: DenseSpec, num_elem: usize) {
    let DenseSpec { p, q, q_comp, num_comp, node_stride, point_stride, update, .. } = spec;
    let (columns, forward, mut generator) =
        (num_comp * num_elem, spec.direction == Direction::Forward, Rng::with_seed(7));
    let table = random(&mut generator, q_comp * q * p);
    let nodal = |column: usize, node: usize| match spec.layout {
        Layout::ElemMajor => (column % num_elem * num_comp + column / num_elem) * node_stride + node,
        _ => column * node_stride + node,
    };
    let at_points = |column: usize, row: usize| (row / q * columns + column) * point_stride + row % q;
    // Each array's length, the places of a column, those that it uses, and its values in all.
    let mut arrays = [
        (columns * node_stride, node_stride, p, p),
        (q_comp * columns * point_stride, point_stride, q, q_comp * q),
    ];
    arrays.rotate_left(usize::from(!forward));
    let [(input_len, input_stride, input_used, inputs), (output_len, output_stride, output_used, outputs)] =
        arrays;
    let pad = |mut values: Vec<f64>, stride: usize, used: usize, with: f64| {
        values.chunks_mut(stride).for_each(|column| column[used..].fill(with));
        values
    };
    let input = pad(random(&mut generator, input_len), input_stride, input_used, f64::NAN);
    let old = pad(old_output(&mut generator, update, output_len), output_stride, output_used, 7.0);

    let output = match spec.precision {
        Precision::F64 => apply_fenced::<f64>(device, &map_of(device, spec, &table), update, &input, &old),
        Precision::F32 => apply_fenced::<f32>(device, &map_of(device, spec, &table), update, &input, &old),
    };
    assert!(output.iter().all(|value| value.is_finite()), "{spec:?} left a value unwritten, or read outside");
    assert!(pad(output.clone(), output_stride, output_used, 7.0) == output, "{spec:?} wrote the padding");

    let (count, samples) = (columns * outputs, MAX_WORK / inputs);
    let sampled = (0..samples).map(|_| generator.usize(..count.max(1))).chain([count.max(1) - 1]);
    for index in if count <= samples { (0..count).collect::<Vec<_>>() } else { sampled.collect() } {
        let (column, own) = (index / outputs, index % outputs);
        let place = if forward { at_points(column, own) } else { nodal(column, own) };
        let start = if update == Update::Add { old[place] } else { 0.0 };
        let (mut expected, mut scale) = (start, start.abs());
        for k in 0..inputs {
            let (entry, from) =
                if forward { (own * p + k, nodal(column, k)) } else { (k * p + own, at_points(column, k)) };
            expected += table[entry] * input[from];
            scale += table[entry].abs();
        }
        let is_close = (output[place] - expected).abs() <= tolerance(spec.precision) * scale;
        assert!(
            is_close,
            "{spec:?} on {num_elem} elements: value {place} is {}; expected {expected}",
            output[place]
        );
    }
}

fn every_mode(device: &Device) {
    for turn in 0..32 {
        let choice = |bit: usize| turn >> bit & 1;
        let (p, q, q_comp) = [(3, 2, 2), (10, 14, 3), (35, 19, 1)][turn % 3];
        let spec = DenseSpec {
            num_comp: 3,
            node_stride: p + choice(0),
            point_stride: q + 30 * choice(0),
            update: UPDATES[choice(1)],
            precision: PRECISIONS[choice(2)],
            layout: LAYOUTS[choice(3)],
            ..dense_spec(p, q, q_comp, DIRECTIONS[choice(4)])
        };
        check(device, spec, 45);
    }
}

fn random_spec(generator: &mut Rng) -> DenseSpec {
    let [p, q] = [(); 2].map(|()| 1 + (300.0 * generator.f64().powi(3)) as usize);
    let [node_padding, point_padding] = [(); 2].map(|()| [0, 0, 0, 1, 9][generator.usize(..5)]);
    DenseSpec {
        num_comp: generator.usize(1..=3),
        node_stride: p + node_padding,
        point_stride: q + point_padding,
        update: UPDATES[generator.usize(..2)],
        precision: PRECISIONS[generator.usize(..2)],
        layout: LAYOUTS[generator.usize(..2)],
        ..dense_spec(p, q, generator.usize(1..=3), DIRECTIONS[generator.usize(..2)])
    }
}

fn random_sizes(device: &Device) {
    let mut generator = Rng::with_seed(device.name().len() as u64);
    for _ in 0..crate::harness::num_cases() / 3 {
        let spec = random_spec(&mut generator);
        check(device, spec, generator.usize(1..=(100_000 / (spec.p * spec.q)).clamp(20, 2000)));
    }
}

fn calls_that_fill_the_gpu(device: &Device) {
    let mut generator = Rng::with_seed(2);
    let large = [(84, 125, 3), (220, 256, 1), (4, 4, 1)]
        .into_iter()
        .flat_map(|(p, q, q_comp)| DIRECTIONS.map(|way| dense_spec(p, q, q_comp, way)));
    for spec in large.chain((0..12).map(|_| random_spec(&mut generator))) {
        check(device, spec, 3_000_001 / (spec.num_comp * spec.p.max(spec.q)));
    }
}

fn sizes_up_to_the_limit(device: &Device) {
    for (p, q, q_comp) in [(1, 1, 1), (220, 256, 3), (2048, 1, 2), (3, 2048, 3), (2048, 2048, 1)] {
        for (direction, precision) in DIRECTIONS.into_iter().zip(PRECISIONS) {
            check(device, DenseSpec { precision, ..dense_spec(p, q, q_comp, direction) }, 3);
        }
    }
    let many =
        DenseSpec { num_comp: 1024, layout: Layout::ElemMajor, ..dense_spec(3, 2, 2, Direction::Transpose) };
    check(device, many, 2);
}

/// Every tile is a power of two, from 16 columns on.
fn partial_tiles(device: &Device) {
    for direction in DIRECTIONS {
        for num_elem in [0, 1, 15, 16, 17, 1023, 1024, 1025] {
            check(device, dense_spec(7, 9, 2, direction), num_elem);
        }
    }
}

/// With a single function whose entries are 1, 2, 3 and so on.
fn each_space_has_its_maps(device: &Device) {
    let counted =
        |first: usize, len: usize| (first..first + len).map(|entry| entry as f64).collect::<Vec<_>>();
    for (space, dim, values, derivatives) in [
        (Space::H1, 1, 1, 1),
        (Space::H1, 3, 1, 3),
        (Space::HDiv, 2, 2, 1),
        (Space::HDiv, 3, 3, 1),
        (Space::HCurl, 2, 2, 1),
        (Space::HCurl, 3, 3, 3),
    ] {
        let tables =
            DenseTables::new(space, counted(1, 2 * values)).with_derivative(counted(10, 2 * derivatives));
        let basis =
            DenseBasis::<f64>::from_tables(device, DenseShape { dim, p: 1, q: 2, num_comp: 1 }, tables)
                .unwrap();
        let maps = [(Space::H1, basis.grad()), (Space::HDiv, basis.div()), (Space::HCurl, basis.curl())];
        assert!(maps.iter().all(|(of, map)| map.is_ok() == (*of == space)));
        let derivative = maps.into_iter().find_map(|(_, map)| map.ok()).unwrap();
        assert_eq!(evaluate(device, &basis.interp().unwrap(), &[1.0]), counted(1, 2 * values));
        assert_eq!(evaluate(device, &derivative, &[1.0]), counted(10, 2 * derivatives));
    }
}

fn weights_repeat(device: &Device) {
    for (q, stride, num_elem) in [(1, 1, 5000), (7, 7, 0), (14, 17, 700), (256, 256, 33), (2048, 2050, 5)] {
        let weights = random(&mut Rng::with_seed(1), q);
        let tables = DenseTables::new(Space::H1, vec![1.0; q]).with_weights(&weights[..]);
        let basis =
            DenseBasis::<f32>::from_tables(device, DenseShape { dim: 2, p: 1, q, num_comp: 3 }, tables)
                .unwrap();
        let mut output = device.upload(&vec![7.0; num_elem * stride + 1]).unwrap();
        basis
            .with_leading_dims(1, stride)
            .unwrap()
            .weights(output.slice_mut(..num_elem * stride).unwrap())
            .unwrap();
        let expected = [[weights, vec![7.0; stride - q]].concat().repeat(num_elem), vec![7.0]].concat();
        assert_close(
            &output.to_vec().unwrap().into_iter().map(f64::from).collect::<Vec<_>>(),
            &expected,
            0.0,
        );
    }
}

/// A kernel pads the table with zeros, which must meet nothing that is not finite.
fn bad_values_stay_in_their_column(device: &Device) {
    for (p, q) in [(5, 6), (1001, 3)] {
        let map = map_of::<f64>(device, dense_spec(p, q, 1, Direction::Forward), &vec![1.0; p * q]);
        let columns = [1.0, f64::NAN, 2.0, f64::INFINITY, 3.0];
        let output = evaluate(device, &map, &columns.map(|value| vec![value; p]).concat());
        for (values, value) in output.chunks(q).zip(columns) {
            assert_eq!(format!("{values:?}"), format!("{:?}", vec![value * p as f64; q]));
        }
    }
}

fn padded_tables_give_the_same(device: &Device) {
    let nan = f64::NAN;
    let tables = DenseTables::new(Space::H1, [1.0, 2.0, nan]).with_derivative([3.0, 4.0, nan, 5.0, 6.0, nan]);
    let shape = DenseShape { dim: 2, p: 2, q: 1, num_comp: 1 };
    let basis = DenseBasis::<f64>::from_tables(device, shape, tables.with_leading_dim(3)).unwrap();
    assert_eq!(evaluate(device, &basis.interp().unwrap(), &[10.0, 1.0]), [12.0]);
    assert_eq!(evaluate(device, &basis.grad().unwrap(), &[10.0, 1.0]), [34.0, 56.0]);
}

fn offsets_pass_32_bits(device: &Device) {
    let (q, num_elem) = (500, 2_900_000);
    let map = map_of::<f32>(device, dense_spec(1, q, 3, Direction::Forward), &vec![0.5; 3 * q]);
    let input = device.upload(&(0..num_elem).map(|elem| (elem % 1000) as f32).collect::<Vec<_>>()).unwrap();
    let output = map.evaluate(&input).unwrap();
    assert!(output.len() > 1 << 32);
    assert_eq!(device.download(output.slice(output.len() - 1..).unwrap()).unwrap(), [499.5]);
    let back = map.transpose().evaluate(&output).unwrap().to_vec().unwrap();
    assert!(back.iter().enumerate().all(|(elem, &value)| value == 375.0 * (elem % 1000) as f32));
}
