//! A remapping equals its formula, in every layout and for any counts.

use basisjit::{Device, FieldLayout, Fields, Horizontal, Levels, Nodes, Points, Remapper, Scalar, Update};
use fastrand::Rng;

use super::{in_one_column, remap};
use crate::harness::{Suite, assert_close, tests};
use crate::oracle::{apply_fenced, digits, narrow, old_output, random, shape, standard_basis, tolerance};
use crate::points::oracle::{grouped, lagrange, shuffled};
use crate::streams::{replay, with_own_stream};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing):
        every_shape, fields_come_from_separate_arrays, every_target_is_written, slabs_have_their_own_levels, empty_calls_succeed,
    );
    tests!(suite.on_devices(Cuda): new_levels_replay_from_a_graph);
}

const FILL: f64 = -5.5;
const NUM_ELEM: usize = 7;

#[derive(Debug, Clone, Copy)]
struct Case {
    dim: usize,
    p: usize,
    num_levels: usize,
    num_targets: usize,
    num_fields: usize,
    per_column: bool,
    layout: FieldLayout,
    update: Update,
}

/// Many targets and few, which take different kernels, of 2D fields in `f64`.
pub fn check_order(device: &Device, p: usize) {
    for (num_levels, num_targets) in [(20, 15), (100, 1)] {
        let (layout, update) = (FieldLayout::Vijhf, Update::Overwrite);
        let case =
            Case { dim: 2, p, num_levels, num_targets, num_fields: 11, per_column: false, layout, update };
        case.check::<f64>(device, &shuffled(&[30, 0, 1, 70, 8, 41, 0]));
    }
}

fn every_shape(device: &Device) {
    let sizes = [
        (2, 4, 64, 50, 2),
        (2, 4, 10, 7, 9),
        (1, 5, 137, 30, 2),
        (2, 4, 1, 1, 131),
        (2, 4, 200, 2, 1),
        (2, 12, 5, 3, 2),
        (2, 7, 33, 9, 3),
        (1, 5, 900, 200, 1),
    ];
    for (turn, (dim, p, num_levels, num_targets, num_fields)) in sizes.into_iter().chain(sizes).enumerate() {
        let (layout, update) = (
            [FieldLayout::Vijfh, FieldLayout::Vijhf][turn % 3 / 2],
            [Update::Overwrite, Update::Add][turn % 5 / 3],
        );
        let case = Case {
            dim,
            p,
            num_levels,
            num_targets,
            num_fields,
            per_column: (turn + turn / 8) % 2 == 1,
            layout,
            update,
        };
        // A transpose clears its output first only if some element has no point.
        let least = usize::from(turn % 4 == 2);
        let elements = [grouped, shuffled][turn % 7 / 3 % 2](&[30, least, 1, 70, 8, 41, least]);
        if turn < sizes.len() {
            case.check::<f64>(device, &elements)
        } else {
            case.check::<f32>(device, &elements)
        }
    }
}

impl Case {
    /// The map and its transpose.
    fn check<T: Scalar>(&self, device: &Device, elements: &[i32]) {
        let Self { dim, p, num_levels, num_targets, num_fields, update, .. } = *self;
        let (mut generator, num_points, num_nodes) = (Rng::with_seed(2), elements.len(), p.pow(dim as u32));
        let (nodes, coords) = (Nodes::Lobatto.points(p).unwrap(), random(&mut generator, dim * num_points));
        let points = Points::builder(device, dim, NUM_ELEM)
            .fill(T::from_f64(FILL))
            .elements(elements, &narrow(&coords))
            .unwrap();
        let remapper =
            Remapper::new(&standard_basis(device, shape(dim, p, 1, 1)), points, Horizontal::Spectral)
                .unwrap();

        // Level 0 marks a target outside the column.
        let len = num_targets * if self.per_column { num_points } else { 1 };
        let [low, high] = [0, 1]
            .map(|least| (0..len).map(|_| generator.i64(least..=num_levels as i64)).collect::<Vec<_>>());
        let (xi, builder) =
            (random(&mut generator, len), Levels::<T>::builder(device, num_levels).one_based());
        let levels = if self.per_column { builder.per_column(num_points) } else { builder }
            .between(&low, &high, &narrow(&xi))
            .unwrap();
        let map = remapper.map(&levels, self.layout).unwrap();

        let (at_nodes, at_points) =
            (num_fields * NUM_ELEM * num_nodes * num_levels, num_fields * num_targets * num_points);
        let (u, v) = (random(&mut generator, at_nodes), random(&mut generator, at_points));
        let (old_u, old_v) =
            (old_output(&mut generator, update, at_nodes), old_output(&mut generator, update, at_points));
        let start = |old: &[f64]| {
            old.iter().map(|&value| if update == Update::Add { value } else { 0.0 }).collect::<Vec<_>>()
        };
        let (mut forward, mut back) = (start(&old_v), start(&old_u));
        for place in 0..at_points {
            let (point, z, field) =
                (place % num_points, place / num_points % num_targets, place / num_points / num_targets);
            let target = if self.per_column { z * num_points + point } else { z };
            if elements[point] < 0 || low[target] == 0 {
                forward[place] = if update == Update::Add { old_v[place] } else { FILL };
                continue;
            }
            let elem = elements[point] as usize;
            let slab = if self.layout == FieldLayout::Vijfh {
                elem * num_fields + field
            } else {
                field * NUM_ELEM + elem
            };
            let along = [0, dim - 1].map(|axis| {
                (0..p).map(|j| lagrange(&nodes, j, coords[axis * num_points + point]).0).collect::<Vec<_>>()
            });
            for node in 0..num_nodes {
                let horizontal: f64 =
                    digits(node, p, dim).enumerate().map(|(axis, j)| along[axis][j]).product();
                for (level, vertical) in [(low[target], 1.0 - xi[target]), (high[target], 1.0 + xi[target])] {
                    let (nodal, weight) = (
                        (slab * num_nodes + node) * num_levels + level as usize - 1,
                        horizontal * vertical / 2.0,
                    );
                    forward[place] += weight * u[nodal];
                    back[nodal] += weight * v[place];
                }
            }
        }
        for (map, input, old, expected) in
            [(&map, &u, &old_v, &forward), (&map.transpose(), &v, &old_u, &back)]
        {
            for (index, (actual, expected)) in
                apply_fenced(device, map, update, input, old).iter().zip(expected).enumerate()
            {
                assert!(
                    (actual - expected).abs() <= 10.0 * tolerance(T::PRECISION),
                    "{self:?}: value {index} is {actual}; expected {expected}"
                );
            }
        }
    }
}

/// Two elements of one node and two levels. A value's digits are its array, field, element and level.
fn fields_come_from_separate_arrays(device: &Device) {
    let points = Points::new(device, 1, 2, &[1, 0], &[0.0; 2]).unwrap();
    let remapper =
        Remapper::new(&standard_basis(device, shape(1, 1, 1, 1)), points, Horizontal::Spectral).unwrap();
    let levels = Levels::builder(device, 2).between(&[0], &[1], &[0.0]).unwrap();
    let upload = |slabs: &[f64]| {
        device.upload(&slabs.iter().flat_map(|&slab| [slab, slab + 1.0]).collect::<Vec<_>>()).unwrap()
    };
    let (single, by_elem) =
        (upload(&[1000.0, 1010.0]), upload(&[2000.0, 2100.0, 2200.0, 2010.0, 2110.0, 2210.0]));
    let by_field = upload(&[3000.0, 3010.0, 3100.0, 3110.0]);
    let fields = [
        Fields::new(&by_elem, FieldLayout::Vijfh).select(1..3),
        Fields::new(&single, FieldLayout::Vijfh),
        Fields::new(&by_field, FieldLayout::Vijhf),
    ];
    let expected = [2110.5, 2100.5, 2210.5, 2200.5, 1010.5, 1000.5, 3010.5, 3000.5, 3110.5, 3100.5];
    let mut output = device.upload(&[f64::NAN; 10]).unwrap();
    remapper.apply(&levels, &fields, &mut output).unwrap();
    assert_eq!(output.to_vec().unwrap(), expected);
    remapper.apply_add(&levels, &fields, &mut output).unwrap();
    assert_eq!(output.to_vec().unwrap(), expected.map(|value| 2.0 * value));
}

fn every_target_is_written(device: &Device) {
    let xi: Vec<_> = (0..=1000).map(|k| f64::from(k) / 500.0 - 1.0).collect();
    let levels = Levels::builder(device, 2).between(&[0; 1001], &[1; 1001], &xi).unwrap();
    let map = in_one_column(device, 1).map(&levels, FieldLayout::Vijfh).unwrap();
    let expected: Vec<_> = (0..=1000).map(|k| 10.0 + f64::from(k) / 100.0).collect();
    assert_close(
        &apply_fenced(device, &map, Update::Overwrite, &[10.0, 20.0], &[f64::NAN; 1001]),
        &expected,
        1e-14,
    );
}

/// ClimaCore's slab interpolation: each target has its own level, element and weights, all counted from 1.
fn slabs_have_their_own_levels(device: &Device) {
    let points = Points::builder(device, 1, 2)
        .one_based()
        .weights(2)
        .elements(&[2, 1, 2], &[0.5, 0.5, 1.0, 0.0, 0.25, 0.75])
        .unwrap();
    let remapper =
        Remapper::new(&standard_basis(device, shape(1, 2, 1, 1)), points, Horizontal::Spectral).unwrap();
    let levels = Levels::builder(device, 3).one_based().per_column(3).at(&[1, 3, 2]).unwrap();
    let field = [1.0, 2.0, 3.0, 11.0, 12.0, 13.0, 101.0, 102.0, 103.0, 111.0, 112.0, 113.0];
    assert_eq!(remap(device, &remapper, &levels, &field), [106.0, 3.0, 109.5]);
}

fn empty_calls_succeed(device: &Device) {
    let (some, none) =
        (Levels::builder(device, 2).at(&[1]).unwrap(), Levels::builder(device, 2).at(&[0; 0]).unwrap());
    assert_eq!(remap(device, &in_one_column(device, 3), &some, &[]), [0.0; 0]);
    for (num_points, levels) in [(0, &some), (3, &none)] {
        let map = in_one_column(device, num_points).map(levels, FieldLayout::Vijhf).unwrap();
        assert_eq!(apply_fenced(device, &map, Update::Overwrite, &[1.0, 2.0], &[]), [0.0; 0]);
        assert_eq!(apply_fenced(device, &map.transpose(), Update::Overwrite, &[], &[f64::NAN; 4]), [0.0; 4]);
    }
    // A rank that has none of the mesh.
    let nowhere = Points::builder(device, 1, 0).fill(FILL).elements(&[-1], &[0.0]).unwrap();
    let remapper =
        Remapper::new(&standard_basis(device, shape(1, 1, 1, 1)), nowhere, Horizontal::Spectral).unwrap();
    let map = remapper.map(&some, FieldLayout::Vijfh).unwrap();
    assert_eq!(apply_fenced(device, &map, Update::Overwrite, &[], &[f64::NAN; 2]), [FILL; 2]);
    assert_eq!(apply_fenced(device, &map.transpose(), Update::Overwrite, &[1.0, 2.0], &[]), [0.0; 0]);
}

fn new_levels_replay_from_a_graph(gpu: &Device) {
    with_own_stream(gpu, |device, stream| {
        let (remapper, mut levels) =
            (in_one_column(device, 2), Levels::builder(device, 2).per_column(2).at(&[0, 0]).unwrap());
        remapper.prepare().unwrap();
        let (low, high) = (device.upload(&[0, -1]).unwrap(), device.upload(&[1, 1]).unwrap());
        let (xi, field, mut output) = (
            device.upload(&[0.5; 2]).unwrap(),
            device.upload(&[10.0, 20.0]).unwrap(),
            device.zeros(2).unwrap(),
        );
        replay(stream, 1, || {
            levels.update(&low, &high, &xi).unwrap();
            remapper.apply(&levels, &[Fields::new(&field, FieldLayout::Vijfh)], &mut output).unwrap();
        });
        assert_eq!(output.to_vec().unwrap(), [17.5, -1.0]);
    });
}
