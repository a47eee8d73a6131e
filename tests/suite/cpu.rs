//! What the CPU promises beyond right results: the same bits on any number of threads, and no allocation.

use std::alloc::{GlobalAlloc, Layout as Memory, System};
use std::cell::Cell as Counter;

use basisjit::{
    BuiltIn, Cell, CellQuadrature, Components, CpuOptions, DenseBasis, Device, Element, FieldLayout,
    GeometryForm, Horizontal, Layout, Levels, LinearMap, Locator, Nodes, Points, Precision, Quadrature,
    Remapper, Restriction, TensorBasis, TensorSpec, Update, Vectors,
};
use fastrand::Rng;
use itertools::iproduct;

use crate::harness::{Suite, assert_close, assert_error, cpu_with, tests};
use crate::operator::forms::Form;
use crate::operator::problem;
use crate::oracle::{Case, MAPS, evaluate, random, select, shape, spec, standard_basis};
use crate::process::Sandbox;

pub fn register(suite: &mut Suite) {
    tests!(suite.on_cpus(Nothing): every_length_of_a_line, collocated_gradients_of_every_order, operators_of_every_order,
        outputs_beyond_the_cache, consecutive_unknowns);
    tests!(suite.once(Nothing):
        threads_change_no_bit, applies_do_not_allocate, a_rayon_worker_takes_no_other_job, bad_options_name_the_cause,
    );
}

thread_local! {
    static ALLOCATIONS: Counter<usize> = const { Counter::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes every call on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Memory) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as the caller's.
        unsafe { System.alloc(layout) }
    }

    /// Large arrays then stay untouched.
    unsafe fn alloc_zeroed(&self, layout: Memory) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as the caller's.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Memory) {
        // SAFETY: as the caller's.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Each has its own routines, and its own overlaps for each width.
fn every_length_of_a_line(device: &Device) {
    let cases = iproduct!(1..=3, 1..=13_usize, [-1, 0, 1, 4], MAPS, [Precision::F64, Precision::F32]);
    let mut generator = Rng::with_seed(1);
    for (dim, p, more, map, precision) in cases.filter(|&(dim, p, more, ..)| dim < 3 || p < 8 || more == 1) {
        let update = if generator.bool() { Update::Add } else { Update::Overwrite };
        let spec = TensorSpec {
            update,
            precision,
            ..spec(shape(dim, p, p.saturating_add_signed(more).max(1), 1), map)
        };
        Case { spec, num_elem: [11, 3, 2][dim - 1], symmetric: generator.u8(..4) > 0 }.check(device);
    }
}

/// They skip the sweeps that would change nothing. A shift of the points by rounding brings those back.
fn collocated_gradients_of_every_order(device: &Device) {
    for (dim, p, map) in iproduct!(1..=3, 2..=13, MAPS) {
        let (shape, nodes) = (shape(dim, p, p, 2), Nodes::Lobatto.points(p).unwrap());
        let [exact, shifted] = [1.0, 1.0 - f64::EPSILON].map(|scale| {
            let nodes = Nodes::Custom(nodes.iter().map(|node| scale * node).collect());
            let basis = TensorBasis::<f64>::lagrange(device, shape, nodes, Quadrature::Lobatto).unwrap();
            let map = select(&basis.with_layout(Layout::ElemMajor), map);
            evaluate(device, &map, &random(&mut Rng::with_seed(2), 2 * 3 * dim * shape.num_nodes()))
        });
        assert_close(&exact, &shifted, 1e-11);
    }
}

fn operators_of_every_order(device: &Device) {
    for (p, more) in iproduct!(2..=8, [0, 1]) {
        let case = problem::Case::new(
            Form::BuiltIn(BuiltIn::Helmholtz),
            shape(3, p, p + more, 1),
            GeometryForm::Trilinear,
        );
        let problem = problem::Case { num_elem: 2, ..case }.problem();
        problem.check(&problem.operator::<f64>(device), &[]);
    }
}

/// Such an output is streamed, from wherever in a cache line it starts. Adding to zeros takes the plain way.
fn outputs_beyond_the_cache(device: &Device) {
    const LEN: usize = (16 << 20) / size_of::<f32>() + 1;
    let element = Element::lagrange(Cell::Triangle, 2).unwrap();
    let rule = CellQuadrature::of_degree(Cell::Triangle, 5).unwrap();
    let tensor = |dim, p, q| standard_basis::<f32>(device, shape(dim, p, q, 2));
    let collocated = TensorBasis::lagrange(device, shape(3, 5, 5, 1), Nodes::Lobatto, Quadrature::Lobatto);
    let maps = [
        (tensor(3, 4, 5).with_layout(Layout::ElemMajor).grad().unwrap(), 2 * 64),
        (tensor(2, 2, 3).interp().unwrap(), 2 * 4),
        (collocated.unwrap().grad().unwrap().transpose(), 3 * 125),
        (DenseBasis::new(device, &element, &rule, 1).unwrap().grad().unwrap(), 6),
    ];
    for (shift, (map, elem_len)) in maps.into_iter().enumerate() {
        let num_elem = LEN.div_ceil(map.output_len(elem_len).unwrap());
        let input: Vec<_> = (0..num_elem * elem_len).map(|index| (index % 1009) as f32).collect();
        let len = map.output_len(input.len()).unwrap();
        let (mut streamed, mut added) = (vec![-1.0; shift + len + 64], vec![0.0; len]);
        map.apply(&input, &mut streamed[shift..][..len]).unwrap();
        map.apply_add(&input, &mut added).unwrap();
        assert!(streamed[shift..][..len] == added, "map {shift} differs");
        assert!(streamed[..shift].iter().chain(&streamed[shift + len..]).all(|&value| value == -1.0));
    }
}

/// They are moved in pairs, if they are so in every element. Neighbours share the ends of their lines.
fn consecutive_unknowns(device: &Device) {
    for (dim, p, components) in iproduct!(1..=3, 2..=5, [Components::Blocked, Components::Interleaved]) {
        let case =
            problem::Case::new(Form::BuiltIn(BuiltIn::Mass), shape(dim, p, p, 2), GeometryForm::Affine);
        let mut problem = problem::Case { components, ..case }.problem();
        let (width, rows) = (case.num_elem * (p - 1) + 1, p.pow(dim as u32 - 1));
        let nodes =
            iproduct!(0..case.num_elem, 0..rows, 0..p).map(|(elem, row, x)| row * width + elem * (p - 1) + x);
        (problem.offsets, problem.num_nodes) = (nodes.map(|node| node as i32).collect(), rows * width);
        problem.check(&problem.operator::<f32>(device), &[]);
        problem.check(&problem.operator::<f64>(device).with_dirichlet(&[3]).unwrap(), &[3]);
        // One element is enough to break a pair.
        problem.offsets.swap(20 * rows * p, 20 * rows * p + 1);
        problem.check(&problem.operator::<f64>(device), &[]);
    }
}

/// From an input to an output, which have these lengths.
type Call = (Box<dyn Fn(&[f64], &mut [f64])>, [usize; 2]);

/// Every family, on enough elements for threads.
fn calls(device: &Device) -> Vec<Call> {
    const ELEMS: usize = 3001;
    let mut generator = Rng::with_seed(3);
    let mut points = |dim: usize| {
        let elements: Vec<_> = (0..5 * ELEMS).map(|_| generator.i32(-1..ELEMS as i32) / 3 * 3).collect();
        let coords: Vec<_> = (0..dim * elements.len()).map(|_| generator.f64() / 3.0).collect();
        Points::new(device, dim, ELEMS, &elements, &coords).unwrap()
    };
    let tensor = standard_basis::<f64>(device, shape(3, 4, 5, 2)).with_layout(Layout::ElemMajor);
    let element = Element::lagrange(Cell::Tetrahedron, 3).unwrap();
    let dense = DenseBasis::<f64>::new(
        device,
        &element,
        &CellQuadrature::of_degree(Cell::Tetrahedron, 4).unwrap(),
        1,
    )
    .unwrap();
    let remapper =
        Remapper::new(&standard_basis(device, shape(2, 3, 3, 1)), points(2), Horizontal::Spectral).unwrap();
    let levels = Levels::builder(device, 13).between(&[0, 7, 7], &[1, 8, 9], &[0.5, -0.25, 0.0]).unwrap();
    let case =
        problem::Case::new(Form::BuiltIn(BuiltIn::Elasticity), shape(2, 4, 5, 2), GeometryForm::Stored);
    let problem =
        problem::Case { num_elem: 4 * ELEMS, components: Components::Interleaved, ..case }.problem();
    let maps: [(LinearMap<f64>, usize); 6] = [
        (tensor.grad().unwrap(), ELEMS * 2 * 64),
        (dense.grad().unwrap(), ELEMS * 20),
        (tensor.at(&points(3)).interp_grad().unwrap(), ELEMS * 2 * 64),
        (dense.at(&points(3)).grad().unwrap(), ELEMS * 20),
        (remapper.map(&levels, FieldLayout::Vijfh).unwrap(), ELEMS * 2 * 9 * 13),
        (problem.restriction(device).gather(), problem.num_unknowns()),
    ];
    let mut calls: Vec<Call> = Vec::new();
    for (map, len) in maps {
        let (transpose, output_len) = (map.transpose(), map.output_len(len).unwrap());
        calls.push((Box::new(move |input, output| map.apply(input, output).unwrap()), [len, output_len]));
        calls.push((
            Box::new(move |input, output| transpose.apply_add(input, output).unwrap()),
            [output_len, len],
        ));
    }
    let operator = problem.operator::<f64>(device).with_dirichlet(&[0, 4321]).unwrap();
    calls.push((
        Box::new(move |input, output| operator.apply(input, output).unwrap()),
        [problem.num_unknowns(); 2],
    ));
    let device = device.clone();
    let dot = move |input: &[f64], output: &mut [f64]| {
        output[0] = Vectors::new(&device).unwrap().dot(input, input).unwrap()
    };
    calls.push((Box::new(dot), [1_000_003, 1]));
    calls
}

fn results(device: &Device) -> Vec<Vec<f64>> {
    let run = |(call, [input_len, output_len]): Call| {
        let (mut generator, mut output) = (Rng::with_seed(4), vec![1.0; output_len]);
        call(&(0..input_len).map(|_| generator.f64()).collect::<Vec<_>>(), &mut output);
        output
    };
    let mut results: Vec<_> = calls(device).into_iter().map(run).collect();

    let case = problem::Case::new(Form::Advection, shape(2, 3, 4, 1), GeometryForm::Trilinear);
    let operator = problem::Case { num_elem: 9000, ..case }.problem().operator::<f64>(device);
    results.push(operator.diagonal().unwrap().to_vec().unwrap());
    // Few of these elements share nodes, so many threads have work, and each must wait for the right ones.
    let offsets: Vec<_> = (0..1_200_000).map(|index| index / 4 + index % 2 + index % 4 / 2 * 2500).collect();
    let restriction = Restriction::<f64>::new(device, 4, 302_501, &offsets).unwrap();
    let local: Vec<_> = (0..offsets.len()).map(|index| (index as f64).sqrt()).collect();
    results.push(evaluate(device, &restriction.gather().transpose(), &local));
    let ends: Vec<_> = (0..20_000).map(|node: u32| f64::from(node.div_ceil(2)).sqrt()).collect();
    let locator = Locator::new(&standard_basis::<f64>(device, shape(1, 2, 2, 1)), &ends).unwrap();
    let found = locator
        .find(&(0..100_000).map(|point| f64::from(point * 7919 % 100_000) / 1000.0).collect::<Vec<_>>())
        .unwrap();
    results.push(device.download(found.coords()).unwrap());
    results
}

fn threads_change_no_bit() {
    let alone = results(&cpu_with(1, 512));
    for threads in [2, 7] {
        for (index, (shared, alone)) in results(&cpu_with(threads, 512)).iter().zip(&alone).enumerate() {
            let bits = |values: &[f64]| values.iter().map(|value| value.to_bits()).collect::<Vec<_>>();
            assert!(bits(shared) == bits(alone), "result {index} differs on {threads} threads");
        }
    }
}

fn applies_do_not_allocate() {
    for (index, (call, lens)) in calls(&cpu_with(1, 512)).into_iter().enumerate() {
        let [input, mut output] = lens.map(|len| vec![1.0; len]);
        call(&input, &mut output);
        let before = ALLOCATIONS.get();
        assert!(before > 0);
        call(&input, &mut output);
        assert_eq!(ALLOCATIONS.get(), before, "call {index} allocates");
    }
}

/// That job might want a lock which the call holds.
fn a_rayon_worker_takes_no_other_job() {
    let map = standard_basis::<f64>(&cpu_with(2, 512), shape(3, 4, 5, 1)).grad().unwrap();
    let (input, is_done) = (vec![1.0; 64 * 20_000], std::sync::atomic::AtomicBool::new(false));
    let order = std::sync::atomic::Ordering::SeqCst;
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().scope(|scope| {
        scope.spawn(|_| assert!(is_done.load(order)));
        map.evaluate(&input).unwrap();
        is_done.store(true, order);
    });
}

fn bad_options_name_the_cause() {
    for (threads, bits, words) in
        [(0, 512, ["threads", "not 0"]), (1025, 512, ["1 to 1024", "1025"]), (1, 64, ["bits", "not 64"])]
    {
        let mut options = CpuOptions::default();
        (options.threads, options.vector_bits) = (threads, bits);
        assert_error(Device::cpu_with(options), &words);
    }
    let sandbox = Sandbox::new();
    let bench = |variables: &[_]| {
        sandbox.run_with(
            "bench tensor --p 2 --op interp --num-elem 1",
            &[&[("BASISJIT_DEVICE", "cpu")], variables].concat(),
        )
    };
    bench(&[("BASISJIT_THREADS", "all")]).expect(1, &["BASISJIT_THREADS", "all", "whole number"]);
    bench(&[("BASISJIT_VECTOR_BITS", "300")]).expect(1, &["BASISJIT_VECTOR_BITS", "128, 256 or 512"]);
    bench(&[("BASISJIT_THREADS", " 3 "), ("BASISJIT_VECTOR_BITS", "128")])
        .expect(0, &[])
        .printed(&["3 threads, 128-bit vectors"]);
}
