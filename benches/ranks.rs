//! Times locating and sampling across ranks: `mpirun -n 4` this, with P and the elements along a side as arguments.
//!
//! Each rank has a slab of the deformed cube of `basisjit bench locate`, and asks for its share of a million points.

#[allow(dead_code)]
#[path = "../tests/suite/locate/mesh.rs"]
mod mesh;

use std::time::Instant;

use basisjit::mpi::traits::{Communicator, CommunicatorCollectives};
use basisjit::{Device, DistributedLocator, Status};
use mesh::{Mesh, by_axis, wavy};

const NUM_POINTS: usize = 1_000_000;
const RUNS: usize = 5;

fn main() -> basisjit::Result<()> {
    let universe = basisjit::mpi::initialize().expect("MPI starts once");
    let (world, device) = (universe.world(), Device::auto()?);
    let (rank, size) = (world.rank() as usize, world.size() as usize);
    let numbers: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let [p, side] = numbers.try_into().unwrap_or([4, 32]);
    let layers = (side / size).max(1);
    let mesh =
        Mesh::lobatto(&[side, side, layers], p, |[x, y, z]| wavy(3)([x, y, (rank as f64 + z) / size as f64]));
    let (basis, coords) = (mesh.basis::<f64>(&device), device.upload(&mesh.coords())?);
    let time = |name: &str, call: &mut dyn FnMut() -> basisjit::Result<()>| {
        let mut run = || {
            world.barrier();
            let start = Instant::now();
            call().map(|()| world.barrier()).map(|()| start.elapsed())
        };
        let mut times = (0..RUNS).map(|_| run()).collect::<Result<Vec<_>, _>>()?;
        times.sort();
        if rank == 0 {
            println!("{name}: {:.2?}", times[RUNS / 2]);
        }
        basisjit::Result::Ok(())
    };

    if rank == 0 {
        println!("{size} ranks, {}, P = {p}, {} elements", device.name(), side * side * layers * size);
    }
    time("set-up", &mut || DistributedLocator::new(&world, &basis, &coords).map(drop))?;
    let locator = DistributedLocator::new(&world, &basis, &coords)?;
    let mut generator = fastrand::Rng::with_seed(rank as u64);
    let anywhere: Vec<_> = (0..NUM_POINTS / size).map(|_| [(); 3].map(|()| generator.f64())).collect();
    let inner =
        mesh.draw(NUM_POINTS / size).into_iter().map(|(elem, xi)| mesh.map(elem, xi.map(|xi| 0.999 * xi)));
    for (name, points) in [("anywhere", anywhere), ("in the asker's elements", inner.collect())] {
        let points = device.upload(&by_axis(3, &points))?;
        time(&format!("find, {name}"), &mut || locator.find(&points).map(drop))?;
        let mut found = locator.find(&points)?;
        time(&format!("find again, {name}"), &mut || locator.find_again(&points, &mut found))?;
        let (interp, mut values) = (basis.at(found.owned()).interp()?, device.zeros(points.len())?);
        time(&format!("sample, {name}"), &mut || found.apply(&interp, &coords, &mut values))?;
        assert!(found.statuses().iter().all(|&status| status == Status::Inside));
        assert!(values.to_vec()?.iter().zip(points.to_vec()?).all(|(value, x)| (value - x).abs() < 1e-12));
    }
    Ok(())
}
