//! Gathering and summing, against loops over the offsets.

use basisjit::{Components, Device, Layout, Restriction, Scalar, Update};
use fastrand::Rng;

use crate::harness::{Suite, assert_close, assert_error, tests};
use crate::oracle::{apply_fenced, old_output, random, tolerance};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Nothing): it_follows_the_offsets, bad_offsets_are_named);
}

fn it_follows_the_offsets(device: &Device) {
    for sizes in [[0, 4, 3], [0, 4, 0], [1, 1, 1], [7, 10, 200], [700, 6, 900], [300, 4, 2]] {
        for (turn, num_comp) in [1, 3, 2, 5, 4].into_iter().enumerate() {
            let orders = (
                [Components::Blocked, Components::Interleaved][turn % 2],
                [Layout::CompMajor, Layout::ElemMajor][turn / 2 % 2],
            );
            check::<f64>(device, sizes, num_comp, orders);
            check::<f32>(device, sizes, num_comp, orders);
        }
    }
}

fn check<T: Scalar>(
    device: &Device,
    [num_elem, size, num_nodes]: [usize; 3],
    num_comp: usize,
    orders: (Components, Layout),
) {
    let mut generator = Rng::with_seed(9);
    let offsets: Vec<_> =
        (0..num_elem * size).map(|_| generator.i64(..).rem_euclid(num_nodes as i64)).collect();
    let restriction =
        Restriction::<T>::new(device, size, num_nodes, &device.upload(&offsets).unwrap()).unwrap();
    let restriction = restriction.with_comps(num_comp, orders.0).unwrap().with_layout(orders.1);
    let lens = [num_nodes * num_comp, offsets.len() * num_comp];
    assert_eq!((restriction.num_elem(), restriction.num_unknowns()), (num_elem, lens[0]));

    let entries = (0..num_comp).flat_map(|comp| (0..offsets.len()).map(move |entry| (comp, entry)));
    let pairs = entries.map(|(comp, entry)| {
        let (node, elem) = (offsets[entry] as usize, entry / size);
        let global =
            if orders.0 == Components::Blocked { comp * num_nodes + node } else { node * num_comp + comp };
        let item =
            if orders.1 == Layout::CompMajor { comp * num_elem + elem } else { elem * num_comp + comp };
        [global, item * size + entry % size]
    });
    for (from, map) in [restriction.gather(), restriction.gather().transpose()].iter().enumerate() {
        for update in [Update::Overwrite, Update::Add] {
            let (input, old) =
                (random(&mut generator, lens[from]), old_output(&mut generator, update, lens[1 - from]));
            let mut expected = if update == Update::Add { old.clone() } else { vec![0.0; old.len()] };
            pairs.clone().for_each(|pair| expected[pair[1 - from]] += input[pair[from]]);
            assert_close(
                &apply_fenced(device, map, update, &input, &old),
                &expected,
                2.0 * tolerance(T::PRECISION),
            );
        }
    }
}

fn bad_offsets_are_named(device: &Device) {
    let new = |size, num_nodes, offsets: &[i64]| Restriction::<f64>::new(device, size, num_nodes, offsets);
    for bad in [3, -1, 1 << 32, i64::MIN] {
        assert_error(new(2, 3, &[0, 1, bad, bad]), &["offsets[2]", "3 nodes"]);
    }
    assert_error(Restriction::<f64>::one_based(device, 2, 3, &[3, 0]), &["offsets[1]", "from 1"]);
    assert_error(new(2, 3, &[0, 1, 2]), &["3 offsets", "2 nodes"]);
    assert_error(new(0, 3, &[]), &["0 nodes"]);
    assert_error(new(2, 1 << 31, &[0, 1]), &["the limit is 2147483647"]);

    let restriction = new(2, 3, &[0, 1, 1, 2]).unwrap();
    assert_error(restriction.with_comps(0, Components::Blocked), &["NUM_COMP is 0"]);
    assert_error(
        restriction.gather().evaluate(&device.zeros(4).unwrap()),
        &["input has 4 values", "3 global nodes"],
    );
}
