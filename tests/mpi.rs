//! Locating across ranks. `tests/run` starts this with `mpirun -n 4`; alone, it runs as one rank.
//!
//! Every rank makes the whole mesh, as an oracle, and gives the library only its own part. The tests are collective, so
//! they run in turn, and a panic ends all ranks.

#[allow(dead_code)]
#[path = "suite/locate/mesh.rs"]
mod mesh;

use basisjit::mpi::collective::SystemOperation;
use basisjit::mpi::topology::{Color, SimpleCommunicator};
use basisjit::mpi::traits::{Communicator, CommunicatorCollectives};
use basisjit::{Device, DistributedLocator, DistributedPoints, Locator, Status};
use mesh::{Hit, Mesh, Point, by_axis, wavy};

type Test = fn(&SimpleCommunicator, &Device);

fn main() {
    let universe = basisjit::mpi::initialize().unwrap();
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        SimpleCommunicator::world().abort(1)
    }));
    let (world, device) = (universe.world(), Device::auto().unwrap());
    let tests: [(&str, Test); 7] = [
        ("any_partition_finds_every_point", any_partition_finds_every_point),
        ("shared_points_get_the_lowest_rank", shared_points_get_the_lowest_rank),
        ("values_travel_both_ways", values_travel_both_ways),
        ("points_and_meshes_move", points_and_meshes_move),
        ("many_points_take_several_rounds", many_points_take_several_rounds),
        ("an_error_reaches_every_rank", an_error_reaches_every_rank),
        ("the_callers_communicator_is_used", the_callers_communicator_is_used),
    ];
    for (name, test) in tests {
        test(&world, &device);
        if world.rank() == 0 {
            println!("test {name} on {} ranks, {} ... ok", world.size(), device.name());
        }
    }
}

/// A mesh, and the elements that each rank has.
struct Partition {
    mesh: Mesh,
    parts: Vec<Vec<usize>>,
    own: Mesh,
}

impl Partition {
    fn new(ranks: &SimpleCommunicator, mesh: Mesh, rank_of: impl Fn(usize) -> usize) -> Self {
        let size = ranks.size() as usize;
        let part = |rank| (0..mesh.elements.len()).filter(|&elem| rank_of(elem) % size == rank).collect();
        let parts: Vec<Vec<usize>> = (0..size).map(part).collect();
        let elements = parts[ranks.rank() as usize].iter().map(|&elem| mesh.elements[elem].clone()).collect();
        Self { own: Mesh { elements, ..mesh.clone() }, mesh, parts }
    }

    fn locator<'c>(&self, ranks: &'c SimpleCommunicator, device: &Device) -> DistributedLocator<'c, f64> {
        DistributedLocator::new(ranks, &self.own.basis(device), &self.own.coords()).unwrap()
    }

    /// With the elements' numbers in the whole mesh.
    fn hits(&self, found: &DistributedPoints<f64>) -> Vec<Hit> {
        let (coords, statuses) = (found.coords(), found.statuses());
        let hit = |index: usize| Hit {
            status: statuses[index],
            elem: usize::try_from(found.owners()[index])
                .map_or(-1, |rank| self.parts[rank][found.elements()[index] as usize] as i32),
            xi: std::array::from_fn(|k| coords.get(k * found.len() + index).copied().unwrap_or(0.0)),
            distance: found.distances()[index],
        };
        (0..found.len()).map(hit).collect()
    }
}

/// Rank 1 asks for none, and the others for different ones.
fn points_of(ranks: &SimpleCommunicator, mesh: &Mesh) -> Vec<Point> {
    let rank = ranks.rank() as usize;
    mesh.points(if rank == 1 { 0 } else { 100 + 60 * rank }).into_iter().skip(30 * rank).collect()
}

fn sum(ranks: &SimpleCommunicator, own: f64) -> f64 {
    let mut total = 0.0;
    ranks.all_reduce_into(&own, &mut total, SystemOperation::sum());
    total
}

fn any_partition_finds_every_point(ranks: &SimpleCommunicator, device: &Device) {
    let thin_and_far = |x: Point| {
        let [x, y, _] = wavy(2)(x);
        [1e3 + 0.8 * x - 6e-5 * y, 0.6 * x + 8e-5 * y, 0.0]
    };
    // In slabs; dealt like cards; with no elements on two of four ranks; all on the last.
    let partitions: [fn(usize) -> usize; 4] = [|elem| elem / 40, |elem| elem, |elem| elem % 2 * 2, |_| 3];
    let meshes = [
        Mesh::lobatto(&[6, 5, 5], 3, wavy(3)),
        Mesh::lobatto(&[60, 45], 3, thin_and_far),
        Mesh::lobatto(&[150], 2, wavy(1)),
    ];
    for (mesh, rank_of) in meshes.iter().flat_map(|mesh| partitions.map(|rank_of| (mesh, rank_of))) {
        let (partition, points) = (Partition::new(ranks, mesh.clone(), rank_of), points_of(ranks, mesh));
        let found = partition.locator(ranks, device).find(&by_axis(mesh.dim, &points)).unwrap();
        mesh.check_inside(&points, &partition.hits(&found), 1e-12);
        assert_eq!(sum(ranks, found.owned().len() as f64), sum(ranks, points.len() as f64));
    }
}

/// Whoever asks. Points just outside go to the nearest rank.
fn shared_points_get_the_lowest_rank(ranks: &SimpleCommunicator, device: &Device) {
    let partition = Partition::new(ranks, Mesh::lobatto(&[5, 4], 3, wavy(2)), |elem| 3 * elem);
    let (locator, nodes) = (partition.locator(ranks, device), partition.mesh.elements.concat());
    let first = |x: &Point| {
        *partition.parts.iter().flatten().find(|&&elem| partition.mesh.elements[elem].contains(x)).unwrap()
            as i32
    };
    let hits = partition.hits(&locator.find(&by_axis(2, &nodes)).unwrap());
    assert!(hits.iter().map(|hit| hit.elem).eq(nodes.iter().map(first)));

    let outside = [[0.1995, -0.001, 0.0], [0.2005, -0.001, 0.0], [0.5, -0.1, 0.0], [f64::NAN, 0.5, 0.0]];
    let hits = partition.hits(&locator.find(&by_axis(2, &outside)).unwrap());
    let expected = [(Status::Border, 0), (Status::Border, 1), (Status::NotFound, -1), (Status::NotFound, -1)];
    assert!(hits.iter().map(|hit| (hit.status, hit.elem)).eq(expected), "{hits:?}");
    assert!((hits[0].distance - 0.001).abs() < 1e-15);
}

fn values_travel_both_ways(ranks: &SimpleCommunicator, device: &Device) {
    let partition = Partition::new(ranks, Mesh::lobatto(&[6, 5], 3, wavy(2)), |elem| elem / 10 + 1);
    let (basis, coords) =
        (partition.own.basis::<f64>(device), device.upload(&partition.own.coords()).unwrap());
    let mut points = points_of(ranks, &partition.mesh);
    points.iter_mut().step_by(7).for_each(|x| x[0] += 2.0);
    let locator =
        Locator::builder(&basis).point_major().fill(-3.0).build_distributed(ranks, &coords).unwrap();
    let mut found = locator.find(&points.iter().flat_map(|x| [x[0], x[1]]).collect::<Vec<_>>()).unwrap();
    let geometry = basis.at(found.owned()).geometry(&coords).unwrap();
    let map = basis.at(found.owned()).interp_physical_grad(&geometry).unwrap();

    // The coordinates give themselves, and their gradient is the identity.
    let exact = |row: usize, x: &Point| (x[0] < 2.0).then(|| [x[0], x[1], 1.0, 0.0, 0.0, 1.0][row]);
    let expected: Vec<_> = (0..6).flat_map(|row| points.iter().map(move |x| exact(row, x))).collect();
    let (mut on_device, mut on_host) = (device.zeros(expected.len()).unwrap(), vec![5.0; expected.len()]);
    found.apply(&map, &coords, &mut on_device).unwrap();
    found.apply_add(&map, &coords, &mut on_host).unwrap();
    for ((expected, set), added) in expected.iter().zip(on_device.to_vec().unwrap()).zip(on_host) {
        assert!(
            (set - expected.unwrap_or(-3.0)).abs() < 1e-12
                && (added - 5.0 - expected.unwrap_or(0.0)).abs() < 1e-12
        );
    }

    // ⟨Bu, v⟩ = ⟨u, Bᵀv⟩ over all ranks.
    let weights: Vec<_> =
        (0..expected.len()).map(|index| (index as f64 + f64::from(ranks.rank())).cos() + 1.0).collect();
    let mut nodal = device.upload(&vec![f64::NAN; coords.len()]).unwrap();
    found.apply(&map.transpose(), &weights, &mut nodal).unwrap();
    found.apply_add(&map.transpose(), &device.upload(&weights).unwrap(), &mut nodal).unwrap();
    let at_points =
        sum(ranks, expected.iter().zip(&weights).map(|(value, weight)| value.unwrap_or(0.0) * weight).sum());
    let at_nodes =
        sum(ranks, nodal.to_vec().unwrap().iter().zip(coords.to_vec().unwrap()).map(|(r, x)| r * x).sum());
    assert!(at_points > 100.0 && (2.0 * at_points - at_nodes).abs() < 1e-9, "{at_points} {at_nodes}");
}

fn points_and_meshes_move(ranks: &SimpleCommunicator, device: &Device) {
    let at = |turn: f64| {
        Partition::new(
            ranks,
            Mesh::lobatto(&[6, 5], 2, |[x, y, _]| [x + turn * y, y - 2.0 * turn * x, 0.0]),
            |elem| elem / 8,
        )
    };
    let (mut locator, basis) = (at(0.0).locator(ranks, device), at(0.0).own.basis::<f64>(device));
    let mut found = locator.find(&[0.5, 0.5]).unwrap();
    let interp = basis.at(found.owned()).interp().unwrap();
    for partition in [0.01, 3.0, -1.0].map(at) {
        let (coords, points) =
            (device.upload(&partition.own.coords()).unwrap(), by_axis(2, &points_of(ranks, &partition.mesh)));
        locator.update(&coords).unwrap();
        locator.find_again(&device.upload(&points).unwrap(), &mut found).unwrap();
        let mut back = vec![0.0; points.len()];
        found.apply(&interp, &coords, &mut back).unwrap();
        assert!(back.iter().zip(&points).all(|(back, x)| (back - x).abs() < 1e-13));
    }
}

/// The emulator would take minutes.
fn many_points_take_several_rounds(ranks: &SimpleCommunicator, device: &Device) {
    let device = if device.name().starts_with("Emulated") { &Device::cpu() } else { device };
    let partition = Partition::new(ranks, Mesh::lobatto(&[10], 2, |x| x), |elem| 1 + elem / 9);
    let points = partition.mesh.points(if ranks.rank() == 0 { 600_000 } else { 10 });
    let found = partition.locator(ranks, device).find(&by_axis(1, &points)).unwrap();
    partition.mesh.check_inside(&points, &partition.hits(&found), 1e-14);
}

fn an_error_reaches_every_rank(ranks: &SimpleCommunicator, device: &Device) {
    let (partition, last) =
        (Partition::new(ranks, Mesh::lobatto(&[4, 4], 2, |x| x), |elem| elem), ranks.size() - 1);
    let (is_last, basis) = (ranks.rank() == last, partition.own.basis::<f64>(device));
    let check = |result: basisjit::Result<()>, words: &str| {
        let message = result.unwrap_err().to_string();
        assert!(
            message.contains(words) && (is_last || message.contains(&format!("rank {last}"))),
            "{message}"
        );
    };
    let (coords, extra) = (partition.own.coords::<f64>(), usize::from(is_last));
    let broken: Vec<_> = coords.iter().map(|&x| if is_last { f64::NAN } else { x }).collect();
    check(DistributedLocator::new(ranks, &basis, &broken).map(drop), "not finite");
    let mut locator = partition.locator(ranks, device);
    check(locator.update(&device.upload(&broken).unwrap()), "not finite");
    locator.update(&coords).unwrap();
    check(locator.find(&vec![0.3; 2 + extra]).map(drop), "3 values");

    let (mut found, other) = (locator.find(&[0.3, 0.6]).unwrap(), locator.find(&[0.3, 0.6]).unwrap());
    let [interp, elsewhere] = [&found, &other].map(|found| basis.at(found.owned()).interp().unwrap());
    let (coords, mut values) = (device.upload(&coords).unwrap(), [7.0; 2]);
    check(found.apply(&interp, &coords, &mut vec![0.0; 2 + extra]), "output has 3 values");
    check(found.apply(&interp, coords.slice(extra..).unwrap(), &mut values), "input has");
    check(found.apply(if is_last { &elsewhere } else { &interp }, &coords, &mut values), "owned()");
    if last > 0 {
        let map = if is_last { basis.at(found.owned()).grad().unwrap() } else { interp.clone() };
        let message = found.apply(&map, &coords, &mut vec![0.0; 2 + 2 * extra]).unwrap_err().to_string();
        assert!(message.contains("from 2 to 4"), "{message}");
    }
    assert_eq!(values, [7.0; 2]);
    found.apply(&interp, &coords, &mut values).unwrap();
    assert!((values[0] - 0.3).abs() < 1e-15 && (values[1] - 0.6).abs() < 1e-15);
}

/// Two groups of ranks have different meshes.
fn the_callers_communicator_is_used(ranks: &SimpleCommunicator, device: &Device) {
    let group = ranks.split_by_color(Color::with_value(ranks.rank() % 2)).unwrap();
    let shift = f64::from(ranks.rank() % 2);
    let partition =
        Partition::new(&group, Mesh::lobatto(&[8], 2, |[x, ..]| [2.0 * shift + x; 3]), |elem| elem);
    let statuses =
        partition.locator(&group, device).find(&[0.3 + 2.0 * shift, 2.3 - 2.0 * shift]).unwrap().statuses();
    assert_eq!(statuses, [Status::Inside, Status::NotFound]);
}
