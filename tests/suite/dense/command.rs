//! The command covers non-tensor bases.

use crate::harness::{Suite, tests};
use crate::process::Sandbox;

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Nothing): dump_names_sizes_or_elements, bench_counts_the_bytes, wrong_calls_name_the_cause);
    tests!(suite.once(Cuda): a_warm_up_leaves_nothing_to_compile);
}

fn dump_names_sizes_or_elements() {
    let sandbox = Sandbox::new();
    for (flags, names) in [
        (
            "dense --p 10 --q 14 --num-comp 1,3",
            "dense_p10_q14x1_f64 dense_t_p10_q14x1_f64 dense_p10_q14x3_f64 dense_t_p10_q14x3_f64 dense_weights_f64",
        ),
        ("dense --dim 2,3 --p 6 --op curl_t", "dense_t_p6_q6x1_f64 dense_t_p6_q6x3_f64"),
        (
            "dense --cell Tetrahedron --degree 2 --space hdiv --op interp,div",
            "dense_p15_q11x3_f64 dense_p15_q11x1_f64",
        ),
        (
            "dense --cell prism --degree 1 --quadrature-degree 1-2 --op grad",
            "dense_p6_q1x3_f64 dense_p6_q6x3_f64",
        ),
        (
            "dense --p 3 --op interp --num-comp 2 --layout elem-major --point-stride 4",
            "dense_p3_q3x1_c2_f64_elem_major_ld3_4",
        ),
        (
            "points --cell prism --degree 3 --op grad_t --update add",
            "points_grad_t_prism_p4_c1_f64_dense points_grad_t_prism_p4_c1_f64_sparse dense_t_add_p10_q10x1_f64_cells4",
        ),
    ] {
        let own: Vec<_> =
            sandbox.dumped(flags).into_iter().filter(|name| !name.starts_with("grouping")).collect();
        assert_eq!(own.join(" "), names);
    }
}

fn bench_counts_the_bytes() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.bench_rows("dense --p 10 --q 14 --op grad,interp_t,weights --num-elem 1000"),
        [
            "dense,3,10,14,1,0,1000,grad,CPU,f64,default,0.416",
            "dense,3,10,14,1,0,1000,interp_t,CPU,f64,default,0.192",
            "dense,3,10,14,1,0,1000,weights,CPU,f64,default,0.112",
        ]
    );
    assert_eq!(
        sandbox.bench_rows("dense --cell triangle --degree 1 --space hcurl --op interp --node-stride 4 --update add --num-elem 1000"),
        ["dense,2,3,3,1,0,1000,interp,CPU,f64,add+hcurl+padded,0.12"]
    );
    assert_eq!(
        sandbox.bench_rows(
            "points --cell tetrahedron --degree 3 --op physical_grad --num-elem 100 --points-per-elem 5"
        ),
        ["points,3,4,4,1,5,100,physical_grad,CPU,f64,tetrahedron,0.04"]
    );
}

fn wrong_calls_name_the_cause() {
    let sandbox = Sandbox::new();
    for (arguments, word) in [
        ("dump dense --p 2049", "2048"),
        ("dump dense --p 1-2048 --q 1-2048", "100000"),
        ("dump dense --p 4 --op div --space h1", "--space hdiv"),
        ("dump dense --p 4 --node-stride 3", "leading dimension"),
        ("dump dense --cell prism --degree 1 --op curl", "prism"),
        ("dump dense --cell triangle", "--degree"),
        ("dump dense --p 3 --degree 1", "--degree"),
        ("dump points --cell triangle --degree 11", "0 to 10"),
        ("dump points --cell triangle --degree 1 --quadrature-degree 2", "--quadrature-degree"),
        ("dump dense --p 4 --weights given", "--weights"),
        ("dump tensor --cell triangle --degree 1", "--cell"),
        ("dump tensor --p 2 --node-stride 9", "--node-stride"),
    ] {
        sandbox.run(arguments).expect(2, &[word]);
    }
    sandbox.run_with("bench dense --p 2 --cublas", &[("BASISJIT_DEVICE", "cpu")]).expect(1, &["needs a GPU"]);
}

fn a_warm_up_leaves_nothing_to_compile() {
    let sandbox = Sandbox::new();
    sandbox.assert_warmed("dense --cell triangle --degree 1 --op div_t,weights --num-comp 2", &[""]);
    sandbox.assert_warmed(
        "points --cell triangle --degree 3 --op physical_grad_t",
        &["--num-points 1", "--num-points 200"],
    );
}
