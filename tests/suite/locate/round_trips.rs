//! A point that is made from an element and reference coordinates is found, and maps back.

use std::array::from_fn;
use std::f64::consts::PI;

use basisjit::{Device, Layout, Locator, Nodes, Quadrature, Scalar, Status, TensorBasis, View};
use fastrand::Rng;

use super::mesh::{Mesh, Point, by_axis, hits, wavy};
use crate::harness::{Suite, assert_close, data_folder, tests};
use crate::oracle::{evaluate, shape};
use crate::process::read_npy;

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing): every_order, single_precision, every_node_family, every_layout, any_count);
    tests!(suite.on_devices(Nothing): any_scale_and_place, extreme_sizes_and_aspects, strongly_curved, collapsed_faces);
    tests!(suite.on_devices(Nothing): many_points, a_field_of_another_order);
    tests!(suite.on_devices(Data): real_meshes, the_toroid_has_a_hole);
}

/// The emulator is about a thousand times slower than the CPU.
pub fn affordable(device: &Device, on_gpu: usize) -> usize {
    match device.name() {
        name if name.starts_with("Emulated") => 300,
        "CPU" if cfg!(debug_assertions) => on_gpu.min(20_000),
        _ => on_gpu,
    }
}

/// The tolerance is absolute.
#[track_caller]
fn round_trip<T: Scalar>(device: &Device, mesh: &Mesh, count: usize, tolerance: f64) {
    let points = mesh.points(affordable(device, count));
    mesh.check_inside(&points, &mesh.find::<T>(device, &points), tolerance);
}

fn turned([x, y, z]: Point) -> Point {
    [0.8 * x - 0.6 * y, 0.36 * x + 0.48 * y - 0.8 * z, 0.48 * x + 0.64 * y + 0.6 * z]
}

fn every_order(device: &Device) {
    let cases: [(&[usize], usize); 9] = [
        (&[37], 2),
        (&[3], 32),
        (&[9, 7], 3),
        (&[5, 4], 8),
        (&[2, 2], 32),
        (&[5, 6, 7], 2),
        (&[4, 3, 3], 4),
        (&[3, 3, 2], 5),
        (&[2, 1, 1], 20),
    ];
    for (counts, p) in cases {
        let mesh = Mesh::lobatto(counts, p, wavy(counts.len())).scrambled();
        let drawn = mesh.draw(affordable(device, 20_000) / if p > 8 { 10 } else { 1 });
        let points: Vec<_> = drawn.iter().map(|&(elem, xi)| mesh.map(elem, xi)).collect();
        let hits = mesh.find::<f64>(device, &points);
        mesh.check_inside(&points, &hits, 1e-13);
        // An element that contains a point beats one that nearly does.
        for (hit, (elem, xi)) in
            hits.iter().zip(drawn).filter(|(_, (_, xi))| xi.iter().all(|xi| xi.abs() < 1.0 - 1e-11))
        {
            assert_eq!((hit.elem as usize, hit.distance), (elem, 0.0));
            assert_close(&hit.xi, &xi, 1e-12);
        }
    }
}

fn single_precision(device: &Device) {
    for (counts, p) in [(&[20][..], 3), (&[9, 7], 8), (&[4, 5, 3], 3)] {
        for scale in [1.0, 1e-9] {
            let mesh = Mesh::lobatto(counts, p, |x| wavy(counts.len())(x).map(|x| scale * x));
            round_trip::<f32>(device, &mesh, 20_000, 3e-6 * scale);
        }
    }
    // Sheared needles and plates, whose Jacobians' minors cancel.
    for thinness in [[1e-4, 1e-4], [1.0, 1e-4]] {
        let mesh =
            Mesh::lobatto(&[3, 3, 3], 3, |[x, y, z]| turned([x + y + z, thinness[0] * y, thinness[1] * z]));
        round_trip::<f32>(device, &mesh, 20_000, 5e-6);
    }
}

/// A quadratic map, which all of them hold exactly, so that the elements meet.
fn every_node_family(device: &Device) {
    let bent = |[x, y, _]: Point| [x + 0.3 * y * y, y - 0.2 * x * x + 0.1 * x * y, 0.0];
    let radau = Nodes::Custom(vec![0.689_897_948_556_635_6, -1.0, -0.289_897_948_556_635_6]);
    for nodes in [Nodes::Gauss, Nodes::ChebyshevGauss, Nodes::ChebyshevLobatto, Nodes::Uniform, radau] {
        round_trip::<f64>(device, &Mesh::new(&[5, 4], &nodes, 3, bent), 5000, 1e-13);
    }

    let basis = TensorBasis::<f64>::lagrange(
        device,
        shape(1, 2, 1, 1),
        Nodes::Custom(vec![1.0, 0.0]),
        Quadrature::Gauss,
    );
    let (basis, coords) = (basis.unwrap(), [2.0, 0.0, 6.0, 2.0]);
    let found =
        Locator::builder(&basis).interval(0.0, 1.0).build(&coords).unwrap().find(&[0.5, 5.0, -1.0]).unwrap();
    assert_eq!(device.download(found.elements()).unwrap(), [0, 1, -1]);
    assert_close(&device.download(found.coords()).unwrap()[..2], &[0.25, 0.75], 1e-15);
    assert_close(&evaluate(device, &basis.at(&found).interp().unwrap(), &coords)[..2], &[0.5, 5.0], 1e-14);
}

fn every_layout(device: &Device) {
    let mesh = Mesh::lobatto(&[4, 3], 3, wavy(2));
    let points = mesh.points(50);
    let (expected, by_axes) =
        (mesh.find::<f64>(device, &points), device.upload(&by_axis::<f64>(2, &points)).unwrap());
    mesh.check_inside(&points, &expected, 1e-13);

    let axes: [View<f64>; 2] = [by_axes.slice(..50).unwrap(), by_axes.slice(50..).unwrap()];
    assert_eq!(hits(&mesh.locator(device).find(axes).unwrap()), expected);

    let basis = mesh.basis::<f64>(device).with_layout(Layout::ElemMajor);
    let coords: Vec<f64> = mesh.elements.iter().flat_map(|element| by_axis::<f64>(2, element)).collect();
    let locator = Locator::builder(&basis).point_major().build(&device.upload(&coords).unwrap()).unwrap();
    let found = locator.find(&points.iter().flat_map(|x| [x[0], x[1]]).collect::<Vec<_>>()).unwrap();
    let interleaved: Vec<_> = expected.iter().flat_map(|hit| [hit.xi[0], hit.xi[1]]).collect();
    assert_eq!(device.download(found.coords()).unwrap(), interleaved);
    assert_close(
        &evaluate(device, &basis.at(&found).interp().unwrap(), &coords),
        &by_axes.to_vec().unwrap(),
        1e-13,
    );
}

/// Around the sizes at which the tree gains a level.
fn any_count(device: &Device) {
    for count in [1, 2, 7, 8, 9, 63, 64, 65, 513] {
        let mesh = Mesh::lobatto(&[count], 2, |x| x).scrambled();
        let points: Vec<_> = (0..count).map(|elem| mesh.map(elem, [0.3, 0.0, 0.0])).collect();
        assert!(mesh.find::<f64>(device, &points).iter().map(|hit| hit.elem).eq(0..count as i32));
    }
    let mut mesh = Mesh::lobatto(&[2], 2, |x| x);
    assert!(mesh.find::<f64>(device, &[]).is_empty());
    mesh.elements.clear();
    assert_eq!(mesh.find::<f64>(device, &[[0.5, 0.0, 0.0]])[0].status, Status::NotFound);
}

fn any_scale_and_place(device: &Device) {
    for (scale, offset) in [(1e-6, 0.0), (1e-120, 0.0), (1e120, 0.0), (10.0, 1e6), (1e-6, -1.0)] {
        let mesh = Mesh::lobatto(&[4, 3, 3], 4, |x| wavy(3)(x).map(|x| offset + scale * x));
        round_trip::<f64>(device, &mesh, 20_000, 1e-13 * scale + 2e-15 * offset.abs());
        let beyond =
            |distance: f64| [offset + scale * (1.0 + distance), offset + scale / 2.0, offset + scale / 3.0];
        let statuses =
            mesh.find::<f64>(device, &[0.0, 1e-7, 1e-3, 1e-2].map(beyond)).into_iter().map(|hit| hit.status);
        assert!(
            statuses.eq([Status::Inside, Status::Border, Status::Border, Status::NotFound]),
            "{scale} {offset}"
        );
    }
}

fn extreme_sizes_and_aspects(device: &Device) {
    let graded = |x: f64, growth: f64| (growth.powf(x) - 1.0) / (growth - 1.0);
    let ring = |radius: f64, turn: f64, z: f64| [radius * (PI * turn).cos(), radius * (PI * turn).sin(), z];
    for mesh in [
        Mesh::lobatto(&[30, 30], 2, |x| x.map(|x| graded(x, 1e12))),
        Mesh::lobatto(&[7, 6, 5], 4, |x| turned(from_fn(|k| wavy(3)(x)[k] * [1.0, 1e-4, 1.0][k]))),
        Mesh::lobatto(&[7, 6, 5], 2, |x| turned(from_fn(|k| wavy(3)(x)[k] * [1e-4, 1.0, 1e-4][k]))),
        // Each layer bends by hundreds of times its thickness.
        Mesh::lobatto(&[25, 12], 8, |[x, y, _]| ring(1.0 + 6e-4 * x, y, 0.0)),
        Mesh::lobatto(&[20, 6, 2], 4, |[x, y, z]| turned(ring(1.0 + graded(x, 1e5), y, z))),
    ] {
        round_trip::<f64>(device, &mesh.scrambled(), 50_000, 1e-13);
    }
}

/// Newton's method alone loses many points in these.
fn strongly_curved(device: &Device) {
    let horseshoe = |[x, y, z]: Point| [(1.0 + x) * (6.0 * y).cos(), (1.0 + x) * (6.0 * y).sin(), z + y];
    let snake = |[x, y, _]: Point| [x, 0.05 * y + 0.3 * (9.0 * x).sin(), 0.0];
    for mesh in [
        Mesh::lobatto(&[1, 1], 8, horseshoe),
        Mesh::lobatto(&[1, 1, 1], 5, horseshoe),
        Mesh::lobatto(&[1, 2], 8, snake),
    ] {
        round_trip::<f64>(device, &mesh, 50_000, 1e-13);
    }
    // Its Jacobian nearly vanishes at one corner, whose tip only a start in that corner reaches.
    let x = [-0.09, 0.18, 0.75, 1.05, -0.06, 0.22, 0.79, 1.09, -0.14, 0.23, 0.79, 1.0, 0.13, 0.18, 0.7, 1.06];
    let y = [0.07, 0.11, 0.14, -0.13, 0.35, 0.32, 0.39, 0.1, 0.65, 0.7, 0.59, 0.7, 0.97, 0.94, 1.09, 1.12];
    let elements = vec![x.into_iter().zip(y).map(|(x, y)| [x, y, 0.0]).collect()];
    let hooked = Mesh { elements, ..Mesh::lobatto(&[1, 1], 4, |x| x) };
    let tip = [0.0, 5e-4, 2e-3, 1e-2].map(|gap| hooked.map(0, [gap - 1.0, 1.0 - 1.1 * gap, 0.0]));
    hooked.check_inside(&tip, &hooked.find::<f64>(device, &tip), 1e-13);

    // Nodes that are moved at random, so far that many elements fold over. The others are kept, and set apart.
    let mut generator = Rng::with_seed(7);
    for (counts, p) in [(&[8, 8][..], 3), (&[4, 4, 4], 2), (&[3, 3, 2], 4)] {
        let (mut mesh, room) =
            (Mesh::lobatto(counts, p, |x| x), 0.7 / (counts[0] * (p - 1) * (p - 1)) as f64);
        for x in mesh.elements.iter_mut().flatten().flat_map(|x| &mut x[..counts.len()]) {
            *x += room * (2.0 * generator.f64() - 1.0);
        }
        let valid = (0..mesh.elements.len()).filter(|&elem| is_valid(&mesh, elem));
        let apart = |elem: usize| {
            mesh.elements[elem].iter().map(|x| [x[0] + (elem % 8) as f64, x[1], x[2]]).collect()
        };
        let mesh = Mesh { elements: valid.map(apart).collect(), ..mesh.clone() };
        round_trip::<f64>(device, &mesh, 50_000, 1e-13);
    }
}

/// Whether the Jacobian's determinant is positive on a grid.
fn is_valid(mesh: &Mesh, elem: usize) -> bool {
    (0..9_usize.pow(mesh.dim as u32)).all(|index| {
        let xi: Point = from_fn(|k| (index / 9_usize.pow(k as u32) % 9) as f64 / 4.0 - 1.0);
        let ahead = |dir: usize| mesh.map(elem, from_fn(|k| xi[k] + if k == dir { 1e-6 } else { 0.0 }));
        let slope = |dir: usize| -> Point { from_fn(|k| ahead(dir)[k] - mesh.map(elem, xi)[k]) };
        let [a, b, c] = [slope(0), slope(1), if mesh.dim == 3 { slope(2) } else { [0.0, 0.0, 1.0] }];
        (0..3)
            .map(|k| c[k] * (a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3]))
            .sum::<f64>()
            > 0.0
    })
}

/// Wedges around an axis, and pyramids around a point.
fn collapsed_faces(device: &Device) {
    let disc = |[x, y, z]: Point| [x * (6.0 * y).cos(), x * (6.0 * y).sin(), z];
    let pyramids = |[x, y, z]: Point| [x, x * (y - 0.5), x * (z - 0.5)];
    for mesh in [
        Mesh::lobatto(&[2, 7], 3, disc),
        Mesh::lobatto(&[2, 5, 2], 4, disc),
        Mesh::lobatto(&[1, 2, 2], 2, pyramids),
    ] {
        round_trip::<f64>(device, &mesh, 50_000, 1e-13);
        mesh.check_inside(&[[0.0; 3]], &mesh.find::<f64>(device, &[[0.0; 3]]), 1e-13);
    }
}

/// A GPU sorts so many, and searches them in two launches. A point's result does not depend on the others.
fn many_points(device: &Device) {
    let mesh = Mesh::lobatto(&[25, 21], 8, wavy(2)).scrambled();
    let mut points = mesh.points(33_000);
    (points[7], points[32_999]) = ([f64::NAN, 0.5, 0.0], [1.0001, 0.5, 0.0]);
    let (locator, all) = (mesh.locator::<f64>(device), by_axis(2, &points));
    let mut found = locator.find(&all).unwrap();
    let first = hits(&found);
    assert_eq!([first[7].status, first[32_999].status], [Status::NotFound, Status::Border]);
    mesh.check_inside(&points[8..32_999], &first[8..32_999], 1e-13);
    assert_eq!(hits(&locator.find(&by_axis(2, &points[32_000..])).unwrap()), first[32_000..]);
    locator.find_again(&all, &mut found).unwrap();
    assert_eq!(hits(&found)[8..], first[8..]);
}

fn a_field_of_another_order(device: &Device) {
    let shear = |[x, y, _]: Point| [x + 0.5 * x * y, y - 0.25 * x, 0.0];
    let field = |[x, y, _]: Point| x * x - 3.0 * x * y;
    let (mesh, fine) = (Mesh::lobatto(&[3, 2], 2, shear), Mesh::new(&[3, 2], &Nodes::Gauss, 3, shear));
    let (mut points, mesh_basis) = (mesh.points(40), mesh.basis::<f64>(device));
    points[0] = [9.0, 0.0, 0.0];
    let locator = Locator::builder(&mesh_basis).fill(-7.0).build(&mesh.coords()).unwrap();
    let found = locator.find(&by_axis(2, &points)).unwrap();
    let basis = TensorBasis::lagrange(device, shape(2, 3, 1, 1), Nodes::Gauss, Quadrature::Gauss).unwrap();
    let geometry = mesh_basis.at(&found).geometry(&mesh.coords()).unwrap();
    let nodal: Vec<_> = fine.elements.concat().into_iter().map(field).collect();
    let results = evaluate(device, &basis.at(&found).interp_physical_grad(&geometry).unwrap(), &nodal);
    let mut expected: Vec<_> =
        points.iter().map(|&[x, y, z]| [field([x, y, z]), 2.0 * x - 3.0 * y, -3.0 * x]).collect();
    expected[0] = [-7.0; 3];
    assert_close(&results, &by_axis(3, &expected), 1e-12);
}

fn read_mesh(name: &str) -> Mesh {
    let (extents, coords) = read_npy::<f64>(&data_folder().unwrap().join(format!("{name}_coords.npy")));
    let (dim, len) = (extents[0], coords.len() / extents[0]);
    let nodes: Vec<Point> =
        (0..len).map(|node| from_fn(|k| coords.get(k * len + node).copied().unwrap_or(0.0))).collect();
    let elements = nodes.chunks(len / extents[1]).map(Vec::from).collect();
    Mesh { dim, nodes: Nodes::Lobatto.points(extents[2]).unwrap(), elements }
}

fn real_meshes(device: &Device) {
    for name in ["toroid_hex_p3", "spiral_hex_p9", "triple_point_p2", "nek_mixlay_p7"] {
        let mesh = read_mesh(name);
        let width = |axis: usize| {
            let coords = || mesh.elements.iter().flatten().map(|x| x[axis]);
            coords().fold(f64::MIN, f64::max) - coords().fold(f64::MAX, f64::min)
        };
        round_trip::<f64>(device, &mesh, 1_000_000, 1e-13 * (0..3).map(width).fold(0.0, f64::max));
    }
}

fn the_toroid_has_a_hole(device: &Device) {
    let (mesh, mut generator) = (read_mesh("toroid_hex_p3"), Rng::with_seed(8));
    let inner = mesh.points(20_000).iter().map(|x| x[0].hypot(x[1])).fold(f64::MAX, f64::min);
    let in_hole = |_| {
        let (radius, angle) = (0.95 * inner * generator.f64().sqrt(), 7.0 * generator.f64());
        [radius * angle.cos(), radius * angle.sin(), 0.8 * generator.f64() - 0.4]
    };
    let points: Vec<_> = (0..affordable(device, 100_000)).map(in_hole).collect();
    assert!(mesh.find::<f64>(device, &points).iter().all(|hit| hit.status == Status::NotFound));
}
