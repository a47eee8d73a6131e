//! Points and meshes that move.

use basisjit::{Device, Locator, Status};

use super::mesh::{Mesh, Point, by_axis, hits, wavy};
use crate::harness::{Suite, assert_close, assert_error, tests};
use crate::oracle::evaluate;
use crate::streams::{replay, with_own_stream};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing): hints_change_no_result, a_moved_mesh_is_like_a_new_one, threads_share_a_locator, elements_count_from_one);
    tests!(suite.on_devices(Cuda): a_step_replays_from_a_graph);
}

fn mesh() -> Mesh {
    Mesh::lobatto(&[9, 7], 3, wavy(2)).scrambled()
}

/// NaN is not equal to itself, but its text is.
fn text(found: &basisjit::Found<f64>) -> String {
    format!("{:?}", hits(found))
}

/// The count grows and shrinks too, and the map follows.
fn hints_change_no_result(device: &Device) {
    let (mesh, locator) = (mesh(), mesh().locator::<f64>(device));
    let mut found = locator.find(&by_axis(2, &mesh.points(100))).unwrap();
    let position = mesh.basis(device).at(&found).interp().unwrap();
    for (count, shift) in [(100, 0.0), (100, 0.01), (400, 0.05), (30, 0.5), (0, 0.0), (200, -0.2)] {
        let points: Vec<Point> = mesh.points(count).iter().map(|x| [x[0] + shift, x[1], 0.0]).collect();
        let given = device.upload(&by_axis(2, &points)).unwrap();
        let expected = text(&locator.find(&given).unwrap());
        locator.find_again(&given, &mut found).unwrap();
        assert_eq!(text(&found), expected);

        let back = evaluate(device, &position, &mesh.coords());
        for (index, hit) in hits(&found).into_iter().enumerate() {
            assert_eq!(hit.status == Status::Inside, (0.0..=1.0).contains(&points[index][0]));
            assert_eq!(back[index].is_nan(), hit.status == Status::NotFound);
            assert!(back[index].is_nan() || (back[index] - points[index][0].clamp(0.0, 1.0)).abs() < 1e-13);
        }

        let wild: Vec<_> =
            (0..count).map(|index| [5, -1, 63, i64::MAX, i64::MIN, 1 << 32][index % 6]).collect();
        locator.find_from(&wild, &given, &mut found).unwrap();
        assert_eq!(text(&found), expected);
    }
}

fn elements_count_from_one(device: &Device) {
    let mesh = mesh();
    // Some are on the border, some are not found, and the nodes are on shared faces.
    let outside = mesh.points(100).into_iter().map(|x| [1.1 * x[0], x[1], 0.0]);
    let points: Vec<_> = outside.chain([[1.0001, 0.5, 0.0]]).chain(mesh.elements[..9].concat()).collect();
    let (given, mut expected) =
        (by_axis(2, &points), mesh.locator::<f64>(device).find(&by_axis(2, &points)).unwrap());
    let from_one: Vec<_> =
        device.download(expected.elements()).unwrap().iter().map(|elem| elem + 1).collect();
    assert!(from_one.contains(&0));

    let locator = Locator::builder(&mesh.basis(device)).one_based().build(&mesh.coords()).unwrap();
    let mut found = locator.find(&given).unwrap();
    let check = |found: &basisjit::Found<f64>| {
        assert_eq!(device.download(found.elements()).unwrap(), from_one);
        assert_eq!(
            format!("{:?}", found.download().unwrap().1),
            format!("{:?}", expected.download().unwrap().1)
        );
    };
    check(&found);
    locator.find_again(&given, &mut found).unwrap();
    check(&found);
    locator.find_from(&from_one, &given, &mut found).unwrap();
    check(&found);
    assert_error(locator.find_into(&given, &mut expected), &["counting from 0", "counting from 1"]);
}

fn a_moved_mesh_is_like_a_new_one(device: &Device) {
    let (mut locator, mut moved) = (mesh().locator::<f64>(device), mesh());
    moved.elements.reverse();
    moved.elements.iter_mut().flatten().for_each(|x| *x = [40.0 - 3.0 * x[1], x[0] + x[1] * x[1], 0.0]);
    let points = moved.points(200);
    let mut found = locator.find(&by_axis(2, &points)).unwrap();
    assert!(hits(&found).iter().all(|hit| hit.status == Status::NotFound));
    locator.update(&device.upload(&moved.coords()).unwrap()).unwrap();
    locator.find_into(&by_axis(2, &points), &mut found).unwrap();
    moved.check_inside(&points, &hits(&found), 1e-12);
    assert_eq!(hits(&found), moved.find::<f64>(device, &points));
}

fn threads_share_a_locator(device: &Device) {
    let (mesh, locator) = (mesh(), mesh().locator::<f64>(device));
    std::thread::scope(|scope| {
        for count in [30, 50, 70] {
            let (mesh, locator, points) = (&mesh, &locator, mesh.points(count));
            scope.spawn(move || {
                mesh.check_inside(&points, &hits(&locator.find(&by_axis(2, &points)).unwrap()), 1e-13)
            });
        }
    });
}

/// A capture fails on any allocation, load or wait, so this also shows that these calls only launch.
fn a_step_replays_from_a_graph(gpu: &Device) {
    with_own_stream(gpu, |device, stream| {
        let mesh = mesh();
        let (mut locator, coords) = (mesh.locator::<f64>(device), device.upload(&mesh.coords()).unwrap());
        let mut particles = device.upload(&[0.1, 0.2, 0.3, 0.1]).unwrap();
        let mut found = locator.find(&particles).unwrap();
        let interp = mesh.basis(device).at(&found).interp().unwrap();
        interp.prepare().unwrap();
        // Each step adds a particle's position to itself.
        replay(stream, 2, || {
            locator.update(&coords).unwrap();
            locator.find_again(&particles, &mut found).unwrap();
            interp.apply_add(&coords, &mut particles).unwrap();
        });
        assert_close(&particles.to_vec().unwrap(), &[0.4, 0.8, 1.2, 0.4], 1e-13);
    });
}
