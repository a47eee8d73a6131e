//! The command covers points, sources and remapping.

use crate::harness::{Suite, tests};
use crate::process::Sandbox;

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Nothing): dump_lists_each_kernel_once, bench_covers_every_family, wrong_calls_name_the_cause);
    tests!(suite.once(Cuda): a_warm_up_leaves_nothing_to_compile);
}

fn dump_lists_each_kernel_once() {
    let sandbox = Sandbox::new();
    let helpers = ["keys", "count", "scan", "scatter", "cells", "gather", "restore"]
        .map(|name| format!("grouping_{name}_f64"));
    let own = |flags: &str| {
        let (shared, own): (Vec<_>, _) =
            sandbox.dumped(flags).into_iter().partition(|name| name.starts_with("grouping"));
        assert_eq!(shared, helpers);
        own.join(" ")
    };
    assert_eq!(
        own("points --dim 2 --p 3 --op physical_grad_t"),
        "points_physical_grad_t_2d_p3_c1_f64_dense points_physical_grad_t_2d_p3_c1_f64_sparse points_centre_f64 points_invert_2d_f64 \
         points_grad_2d_p3_c2_f64_dense points_grad_2d_p3_c2_f64_sparse"
    );
    assert_eq!(
        own("sources --p 4 --op sum --weights given"),
        "points_source_t_3d_p4_given_c1_f64_dense points_source_t_3d_p4_given_c1_f64_sparse \
         sources_scales_3d_p4_given_f64 sources_deltas_3d_p4_given_f64"
    );
    assert_eq!(
        own("remap --p 4"),
        "remap_interp_2d_p4_f64_direct remap_interp_2d_p4_f64_tiles remap_levels_f64 remap_interp_t_2d_p4_f64"
    );
}

fn bench_covers_every_family() {
    let sandbox = Sandbox::new();
    let rows = |flags| sandbox.bench_rows(flags);
    assert_eq!(
        rows(
            "points --dim 2 --p 2 --op grad_t --num-elem 500 --points-per-elem 5 --spread even,shuffled,ragged"
        ),
        [
            "points,2,2,2,1,5,500,grad_t,CPU,f64,default,0.096",
            "points,2,2,2,1,5,500,grad_t_shuffled,CPU,f64,default,0.096",
            "points,2,2,2,1,5,500,grad_t,CPU,f64,ragged,0.096",
        ]
    );
    assert_eq!(
        rows("points --p 5 --op interp --num-elem 500 --num-points 125 --spread one"),
        ["points,3,5,5,1,0,500,interp,CPU,f64,one,0.005"]
    );
    assert_eq!(
        rows("points --p 2 --op update --num-elem 500 --num-points 1000"),
        ["points,3,2,2,1,2,500,update,CPU,f64,default,0.028"]
    );
    assert_eq!(rows("points --dim 1 --p 2 --num-elem 500 --weights tables,given").len(), 12 + 3);
    assert_eq!(
        rows("sources --dim 2 --p 2 --op deltas --num-elem 500 --num-points 10"),
        ["sources,2,2,2,1,0,500,deltas,CPU,f64,default,0.16"]
    );
    assert_eq!(
        rows(
            "remap --p 2 --op interp --num-elem 24 --points-per-elem 3 --levels 5 --targets 10 --fields 2 --per-column"
        ),
        ["remap,2,2,0,2,3,24,interp,CPU,f64,per-column,0.019"]
    );
}

fn wrong_calls_name_the_cause() {
    let sandbox = Sandbox::new();
    for (arguments, word) in [
        ("dump points --p 2 --op weights", "physical_grad"),
        ("dump points --p 2 --op grad --weights given", "no derivatives"),
        ("dump points --p 3 --q 2 --weights tables", "Q = 2"),
        ("dump remap --p 2 --dim 3", "1 or 2"),
        ("bench points --p 2 --num-elem 2000000000", "the limit is"),
    ] {
        sandbox.run(arguments).expect(2, &[word]);
    }
}

/// Whatever the counts, and however often the points move.
fn a_warm_up_leaves_nothing_to_compile() {
    let sandbox = Sandbox::new();
    for (kernels, sizes) in [
        (
            "points --dim 2 --p 2 --op physical_grad,update",
            &["--num-points 1", "--num-points 200 --spread one"][..],
        ),
        ("sources --dim 1 --p 2", &["--num-points 3"]),
        ("remap --dim 1 --p 2", &["--num-points 3 --levels 2 --targets 9 --fields 1"]),
    ] {
        sandbox.assert_warmed(kernels, sizes);
    }
}
