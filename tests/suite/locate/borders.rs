//! Points on faces, outside the mesh and in broken elements.

use std::array::from_fn;
use std::f64::consts::FRAC_PI_2;

use basisjit::{Device, Locator, Status};
use fastrand::Rng;

use super::mesh::{Mesh, Point, by_axis, distance, hits, wavy};
use super::round_trips::affordable;
use crate::harness::{Suite, assert_close, tests};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing): shared_points_get_the_lowest_element, the_nearest_boundary_point_is_found);
    tests!(suite.on_devices(Nothing): borders_match_a_brute_force_search, points_that_are_not_finite, broken_elements_end);
}

/// On every device, and with any hints.
fn shared_points_get_the_lowest_element(device: &Device) {
    let orders = [(&[9][..], 2), (&[4, 5], 3), (&[3, 2], 8), (&[3, 3, 2], 2), (&[2, 2, 2], 4)];
    let sheared =
        Mesh::lobatto(&[5, 5], 3, |[x, y, _]| [0.8 * (x + y) - 6e-4 * y, 0.6 * (x + y) + 8e-4 * y, 0.0]);
    for mesh in
        orders.map(|(counts, p)| Mesh::lobatto(counts, p, wavy(counts.len()))).into_iter().chain([sheared])
    {
        let mesh = mesh.scrambled();
        let points = mesh.elements.concat();
        let owner = |&x: &Point| mesh.elements.iter().position(|nodes| nodes.contains(&x)).unwrap() as i32;
        let (locator, given) = (mesh.locator::<f64>(device), by_axis(mesh.dim, &points));
        let mut found = locator.find(&given).unwrap();
        let first = hits(&found);
        mesh.check_inside(&points, &first, 1e-13);
        assert!(
            first.iter().map(|hit| hit.elem).eq(points.iter().map(owner)),
            "{}D, {:?}",
            mesh.dim,
            mesh.nodes
        );

        let own: Vec<_> = (0..points.len()).map(|node| (node / mesh.elements[0].len()) as i64).collect();
        locator.find_from(&own, &given, &mut found).unwrap();
        assert_eq!(hits(&found), first);
    }
}

/// A quarter of a ring, from radius 1 to 2. Its nodes follow the circles to rounding.
fn the_nearest_boundary_point_is_found(device: &Device) {
    let polar = |radius: f64, angle: f64| [radius * angle.cos(), radius * angle.sin(), 0.0];
    let mesh = Mesh::lobatto(&[2, 16], 8, |[x, y, _]| polar(1.0 + x, FRAC_PI_2 * y));
    let cases = [
        (polar(2.003, 0.3), polar(2.0, 0.3)),
        (polar(0.996, 1.1), polar(1.0, 1.1)),
        (polar(2.0 + 1e-9, 0.7), polar(2.0, 0.7)),
        ([1.25, -0.002, 0.0], [1.25, 0.0, 0.0]),
        ([2.002, -0.002, 0.0], [2.0, 0.0, 0.0]),
    ];
    for (hit, (x, nearest)) in mesh.find::<f64>(device, &cases.map(|case| case.0)).into_iter().zip(cases) {
        assert_eq!(hit.status, Status::Border);
        assert_close(&mesh.map(hit.elem as usize, hit.xi), &nearest, 1e-9);
        assert_close(&[hit.distance], &[distance(x, nearest)], 1e-13);
    }

    // This is past the small element's own border.
    let mut pair = Mesh::lobatto(&[1, 1], 2, |[x, y, _]| [x - 1.0, y - 1.0, 0.0]);
    pair.elements.extend(Mesh::lobatto(&[1, 1], 2, |[x, y, _]| [0.01 * x, 0.01 * (y - 1.0), 0.0]).elements);
    let hit = pair.find::<f64>(device, &[[0.008, 0.0002, 0.0]])[0];
    assert_eq!((hit.status, hit.elem), (Status::Border, 1));
    assert_close(&[hit.distance, hit.xi[0], hit.xi[1]], &[0.0002, 0.6, 1.0], 1e-12);

    // The elements' longest edges are 0.5.
    let points = by_axis(2, &[1e-9, 0.0049, 0.0051, 0.24, 0.26].map(|gap| polar(2.0 + gap, 0.3)));
    for (border, within) in [(0.0, 0), (0.01, 2), (0.5, 4)] {
        let locator =
            Locator::<f64>::builder(&mesh.basis(device)).border(border).build(&mesh.coords()).unwrap();
        let statuses = locator.find(&points).unwrap().statuses().unwrap();
        assert_eq!(
            statuses,
            from_fn::<_, 5, _>(|k| if k < within { Status::Border } else { Status::NotFound })
        );
    }
}

/// No place on a fine grid of the mesh is nearer than the one that is found.
fn borders_match_a_brute_force_search(device: &Device) {
    let twisted = |[x, y, z]: Point| {
        [(1.0 + x) * (3.0 * y).cos() + 0.8 * z, (1.0 + x) * (3.0 * y).sin(), z + 0.3 * x * y]
    };
    let (mesh, mut generator) = (Mesh::lobatto(&[1, 2, 2], 4, twisted).scrambled(), Rng::with_seed(9));
    let on_face = |(elem, mut xi): (usize, Point)| {
        xi[elem % 3] = 1.0_f64.copysign(xi[0]);
        xi[1] = (1.2 * xi[1]).clamp(-1.0, 1.0);
        mesh.map(elem, xi)
    };
    let starts: Vec<_> = mesh.draw(affordable(device, 1000)).into_iter().map(on_face).collect();
    let points: Vec<_> = starts.iter().map(|x| x.map(|x| x + 0.1 * generator.f64() - 0.05)).collect();
    let lattice = |index: usize| {
        mesh.map(index % 4, from_fn(|k| (index / 4 / 21_usize.pow(k as u32) % 21) as f64 / 10.0 - 1.0))
    };
    let grid: Vec<_> = (0..4 * 21 * 21 * 21).map(lattice).collect();

    let locator = Locator::<f64>::builder(&mesh.basis(device)).border(0.1).build(&mesh.coords()).unwrap();
    let hits = hits(&locator.find(&by_axis(3, &points)).unwrap());
    for ((hit, &x), start) in hits.iter().zip(&points).zip(starts) {
        assert_close(&[hit.distance], &[distance(x, mesh.map(hit.elem as usize, hit.xi))], 1e-13);
        let step = |k: usize| {
            from_fn(|dir| {
                (hit.xi[dir] + if dir == k / 2 { [-1e-5, 1e-5][k % 2] } else { 0.0 }).clamp(-1.0, 1.0)
            })
        };
        let around = (0..6).map(|k| mesh.map(hit.elem as usize, step(k)));
        let near = grid.iter().copied().filter(|other| (other[0] - x[0]).abs() < 0.1);
        assert!(
            near.chain(around).chain([start]).all(|other| distance(x, other) >= hit.distance - 1e-13),
            "{hit:?}"
        );
    }
    assert!(hits.iter().filter(|hit| hit.status == Status::Border).count() > hits.len() / 4);
}

fn points_that_are_not_finite(device: &Device) {
    let mesh = Mesh::lobatto(&[4, 5], 3, wavy(2));
    let bad = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, -1e300, 1e39];
    let points: Vec<_> =
        bad.into_iter().flat_map(|bad| [[bad, 0.5, 0.0], [0.5, bad, 0.0], [bad, bad, 0.0]]).collect();
    for hit in mesh.find::<f64>(device, &points) {
        assert_eq!((hit.status, hit.elem, hit.distance), (Status::NotFound, -1, f64::INFINITY));
        assert!(hit.xi[0].is_nan() && hit.xi[1].is_nan());
    }
}

/// The sound elements still have all of their points.
fn broken_elements_end(device: &Device) {
    let (sound, mut generator) = (Mesh::lobatto(&[3, 3, 2], 4, wavy(3)), Rng::with_seed(10));
    let (mut mesh, points) = (sound.clone(), sound.points(affordable(device, 5000) / 3));
    let damages: [&mut dyn FnMut(Point) -> Point; 5] = [
        &mut |_| [0.5; 3],
        &mut |x| [x[0], 0.5, 0.5],
        &mut |x| [x[0], x[1], x[0] + x[1]],
        &mut |x| [(x[0] - 0.2).abs(), x[1], x[2]],
        &mut |_| from_fn(|_| generator.f64()),
    ];
    for damage in damages {
        mesh.elements.insert(0, sound.elements[0].iter().map(|&x| damage(x)).collect());
    }
    mesh.check_inside(&points, &mesh.find::<f64>(device, &points), 1e-13);

    mesh.elements = vec![mesh.elements[4].clone(); 70];
    assert_eq!(mesh.find::<f64>(device, &[[0.4; 3]])[0].status, Status::NotFound);
}
