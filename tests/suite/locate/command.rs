//! `basisjit sample`, and the family in the other subcommands.

use basisjit::Nodes;

use super::mesh::{Mesh, Point, by_axis};
use crate::harness::{Suite, assert_close, tests};
use crate::process::{ON_CPU, Sandbox, read_npy};

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Nothing): sample_gives_values_and_gradients, sample_reads_files_as_they_are_saved);
    tests!(suite.once(Nothing): disagreeing_files_give_both_shapes, bench_covers_every_call);
}

const SAMPLE: &str = "sample --mesh x.npy --field u.npy --points xyz.npy -o out.npy";
const POINTS: [f64; 8] = [0.5, 0.25, 1.5, 0.5, 0.9, 0.6, 0.5, 1.001];

/// The unit square in P = 2, with x² y and x − y in P = 3.
fn files(field_nodes: &Nodes) -> Sandbox {
    let (sandbox, fine) = (Sandbox::new(), Mesh::new(&[3, 2], field_nodes, 3, |x| x));
    let values: Vec<Point> =
        fine.elements.concat().iter().map(|&[x, y, _]| [x * x * y, x - y, 0.0]).collect();
    write(&sandbox, "x.npy", &[2, 6, 2, 2], &Mesh::lobatto(&[3, 2], 2, |x| x).coords());
    write(&sandbox, "u.npy", &[2, 6, 3, 3], &by_axis(2, &values));
    write(&sandbox, "xyz.npy", &[4, 2], &POINTS);
    sandbox
}

fn write(sandbox: &Sandbox, name: &str, shape: &[usize], values: &[f64]) {
    sandbox.write_npy(
        name,
        "<f8",
        false,
        shape,
        &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>(),
    );
}

/// With −9 for NaN.
fn result(sandbox: &Sandbox, shape: &[usize]) -> Vec<f64> {
    let (found, values) = read_npy::<f64>(&sandbox.path("out.npy"));
    assert_eq!(found, shape);
    values.into_iter().map(|value| if value.is_nan() { -9.0 } else { value }).collect()
}

fn sample_gives_values_and_gradients() {
    let sandbox = files(&Nodes::Gauss);
    let run = |flags: &str| sandbox.run(&format!("{SAMPLE} --field-nodes gauss {flags}"));
    run("").expect(0, &["2 of 4 points are outside"]);
    assert_close(&result(&sandbox, &[4, 2]), &[0.0625, 0.25, -9.0, -9.0, 0.486, 0.3, -9.0, -9.0], 1e-14);
    run("--grad --border 0.01").expect(0, &["1 of 4 points are outside", "1 more"]);
    let gradients = [[0.25, 0.25, 1.0, -1.0], [-9.0; 4], [1.08, 0.81, 1.0, -1.0], [1.0, 0.25, 1.0, -1.0]];
    assert_close(&result(&sandbox, &[4, 2, 2]), gradients.as_flattened(), 1e-13);
    run("--border -1").expect(2, &["--border is -1"]);

    write(&sandbox, "xyz.npy", &[0, 2], &[]);
    run("").expect(0, &["0 of 0"]);
    assert!(result(&sandbox, &[0, 2]).is_empty());
}

/// A transposed array is saved in Fortran order. One narrow file does not narrow the others.
fn sample_reads_files_as_they_are_saved() {
    let sandbox = files(&Nodes::Lobatto);
    sandbox.write_npy(
        "xyz.npy",
        ">f4",
        true,
        &[2, 2],
        [0.5_f32, 1.0, 0.25, 0.75].map(f32::to_be_bytes).as_flattened(),
    );
    sandbox.run(SAMPLE).expect(0, &["0 of 2"]);
    assert_close(&result(&sandbox, &[2, 2]), &[0.0625, 0.25, 0.75, 0.25], 1e-14);

    write(&sandbox, "x.npy", &[1, 1, 2], &[0.0, 2.0]);
    write(&sandbox, "u.npy", &[1, 1, 2], &[1.0, 5.0]);
    sandbox.write_npy("xyz.npy", "<i8", false, &[2], [1_i64, 2].map(i64::to_le_bytes).as_flattened());
    sandbox.run(SAMPLE).expect(0, &[]);
    assert_close(&result(&sandbox, &[2, 1]), &[3.0, 5.0], 1e-14);
}

fn disagreeing_files_give_both_shapes() {
    let cases: [(&str, &[usize], f64, &[&str]); 7] = [
        ("u.npy", &[2, 5, 3, 3], 0.0, &["[2, 6, 2, 2]", "[2, 5, 3, 3]"]),
        ("u.npy", &[1, 6, 2, 2, 2], 0.0, &["[2, 6, 2, 2]", "[1, 6, 2, 2, 2]"]),
        ("u.npy", &[6, 3, 3], 0.0, &["[2, 6, 2, 2]", "[6, 3, 3]"]),
        ("u.npy", &[6, 9], 0.0, &["[2, 6, 2, 2]", "[6, 9]"]),
        ("x.npy", &[3, 6, 2, 2], 0.0, &["[3, 6, 2, 2]", "3 coordinates"]),
        ("x.npy", &[2, 6, 2, 2], f64::NAN, &["x.npy", "element 0", "not finite"]),
        ("xyz.npy", &[2, 4], 0.0, &["[n, 2]", "[2, 4]"]),
    ];
    for (name, shape, value, words) in cases {
        let sandbox = files(&Nodes::Lobatto);
        write(&sandbox, name, shape, &vec![value; shape.iter().product()]);
        sandbox.run(SAMPLE).expect(1, words);
        assert!(!sandbox.path("out.npy").exists());
    }
}

fn bench_covers_every_call() {
    let sandbox = files(&Nodes::Lobatto);
    let rows = sandbox.bench_rows("locate --p 2 --num-elem 27 --num-points 100");
    let ops =
        rows.iter().map(|row| row.strip_prefix("locate,3,2,2,3,0,27,").unwrap().split(',').next().unwrap());
    assert!(ops.eq(["setup", "update", "find", "find_into", "find_again", "sample"]), "{rows:?}");
    let find = "locate --dim 2 --p 2 --op find --num-points 100";
    assert_eq!(
        sandbox.bench_rows(&format!("{find} --num-elem 64 --mesh graded,thin,layers,nodes,border")).len(),
        5
    );
    assert_eq!(
        sandbox.bench_rows(&format!("{find} --mesh-file x.npy")),
        ["locate,2,2,2,2,0,6,find,CPU,f64,file,0.005"]
    );
    sandbox
        .run_with(&format!("bench {find} --mesh-file u.npy"), &[ON_CPU])
        .expect(1, &["[2, 6, 3, 3]", "P = 2"]);
    sandbox.run_with(&format!("bench {find} --gslib none.so"), &[ON_CPU]).expect(1, &["cannot load gslib"]);
    sandbox.run("dump locate --p 1").expect(2, &["at least 2"]);
}
