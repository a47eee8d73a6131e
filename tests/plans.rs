//! Plans and rendered source, which need neither a GPU nor NVRTC.

#[path = "suite/specs.rs"]
mod specs;

use basisjit::{
    Arch, BuiltIn, DenseSpec, Direction, Eval, Jit, JitOptions, Kernel, KernelSpec, Layout, PointEval,
    PointWeights, PointsSpec, Precision, Shape, TensorSpec, Update, WeightsSpec,
};

use self::specs::{dense_spec, operator_spec, points_spec, render};

fn gradient(dim: usize, p: usize, q: usize, num_comp: usize) -> TensorSpec {
    TensorSpec {
        shape: Shape { dim, p, q, num_comp },
        eval: Eval::Grad,
        direction: Direction::Forward,
        update: Update::Overwrite,
        precision: Precision::F64,
        layout: Layout::CompMajor,
    }
}

fn planned(kernel: &Kernel, key: &str) -> usize {
    let value = kernel.plan().lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(" = "));
    value.unwrap().parse().unwrap()
}

/// Gradients in `f64` need the most. The limits are those of CUDA's programming guide.
#[test]
fn every_shape_has_a_plan_within_the_limits() {
    let mut turn = 0_usize;
    for (dim, max) in [(1, 32), (2, 32), (3, 20)] {
        for (p, q) in (1..=max).flat_map(|p| (1..=max).map(move |q| (p, q))) {
            let archs = [(75, 64), (70, 96), (80, 163), (86, 99), (90, 227), (120, 99), (130, 64)];
            for (arch, kilobytes) in [archs[0], archs[1 + turn / 4 % 6]] {
                turn += 1;
                let spec = TensorSpec {
                    direction: [Direction::Forward, Direction::Transpose][turn / 2 % 2],
                    layout: Layout::ElemMajor,
                    ..gradient(dim, p, q, [1, 3, 1, 1024, 1021][turn % 5])
                };
                for kernel in render(&KernelSpec::Tensor(spec), arch) {
                    let fits = planned(&kernel, "shared_bytes") <= kilobytes * 1024;
                    assert!(fits && (1..=1024).contains(&planned(&kernel, "threads")), "{}", kernel.plan());
                }
            }
        }
    }
}

/// These take the most shared memory, on the architecture with the least and on one with tensor cores.
#[test]
fn every_order_has_a_plan_for_points() {
    for (dim, p) in (1..=3).flat_map(|dim| (1..=if dim == 3 { 20 } else { 32 }).map(move |p| (dim, p))) {
        let modes = [
            (PointEval::InterpPhysicalGrad, PointWeights::Tables { q: p }),
            (PointEval::Source, PointWeights::Given),
        ];
        for ((eval, weights), num_comp) in modes.into_iter().flat_map(|mode| [(mode, 1), (mode, 1021)]) {
            for (direction, arch, kilobytes) in [
                (Direction::Forward, 75, 64),
                (Direction::Transpose, 75, 64),
                (Direction::Transpose, 80, 163),
            ] {
                let spec = KernelSpec::Points(PointsSpec {
                    eval,
                    weights,
                    num_comp,
                    ..points_spec(dim, p, 1, PointEval::Interp, direction)
                });
                for kernel in render(&spec, arch) {
                    assert!(planned(&kernel, "shared_bytes") <= kilobytes * 1024, "{}", kernel.plan());
                }
            }
        }
    }
}

#[test]
fn every_size_has_a_dense_plan() {
    let sizes = [1, 2, 5, 8, 17, 33, 64, 129, 257, 700, 2047, 2048];
    let archs = [(70, 96), (75, 64), (80, 163), (86, 99), (90, 227)];
    for (turn, (p, q)) in sizes.into_iter().flat_map(|p| sizes.map(|q| (p, q))).enumerate() {
        for (index, (arch, kilobytes)) in archs.into_iter().enumerate() {
            let direction = [Direction::Forward, Direction::Transpose][(turn + index) % 2];
            let precision = [Precision::F64, Precision::F32][(turn / 5 + index / 2) % 2];
            let spec = KernelSpec::Dense(DenseSpec {
                precision,
                ..dense_spec(p, q, 1 + (turn / 7 + index) % 3, direction)
            });
            let kernel = render(&spec, arch).remove(0);
            assert!(planned(&kernel, "shared_bytes") <= kilobytes * 1024, "{}", kernel.plan());
        }
    }
}

/// Elements that do not fit shared memory go to device memory.
#[test]
fn every_size_has_an_operator_plan() {
    for (dim, p, q, num_comp) in [
        (1, 1, 1, 1),
        (1, 32, 32, 64),
        (2, 32, 32, 5),
        (3, 2, 2, 1),
        (3, 9, 10, 3),
        (3, 13, 14, 1),
        (3, 20, 20, 2),
    ] {
        for (arch, kilobytes) in [(75, 64), (86, 99), (90, 227)] {
            for kernel in render(
                &KernelSpec::Operator(operator_spec(BuiltIn::Helmholtz, Shape { dim, p, q, num_comp })),
                arch,
            ) {
                let fits = planned(&kernel, "shared_bytes") <= kilobytes * 1024;
                assert!(fits && (1..=1024).contains(&planned(&kernel, "threads")), "{}", kernel.plan());
            }
        }
    }
}

#[test]
fn specs_past_the_limits_are_refused() {
    let weights = WeightsSpec { dim: 3, q: 21, precision: Precision::F64 };
    for spec in [KernelSpec::Tensor(gradient(3, 2, 21, 1)), KernelSpec::Weights(weights)] {
        assert!(
            Jit::new(JitOptions::default())
                .render(&spec, Arch::SM_90)
                .unwrap_err()
                .to_string()
                .contains("Q is 21")
        );
    }
}

/// A change to a template shows here as the change to what people read.
#[test]
fn rendered_kernels_match_their_snapshots() {
    let adding_transpose = TensorSpec {
        eval: Eval::Interp,
        direction: Direction::Transpose,
        update: Update::Add,
        precision: Precision::F32,
        layout: Layout::ElemMajor,
        ..gradient(2, 3, 4, 3)
    };
    let weights = WeightsSpec { dim: 2, q: 3, precision: Precision::F64 };
    for spec in [
        KernelSpec::Tensor(gradient(3, 6, 7, 1)),
        KernelSpec::Tensor(adding_transpose),
        KernelSpec::Weights(weights),
        KernelSpec::Operator(operator_spec(
            BuiltIn::VariableDiffusion,
            Shape { dim: 3, p: 4, q: 5, num_comp: 1 },
        )),
        KernelSpec::Dense(dense_spec(35, 46, 3, Direction::Transpose)),
        KernelSpec::Points(points_spec(3, 4, 1, PointEval::Interp, Direction::Forward)),
        KernelSpec::Points(points_spec(3, 6, 1, PointEval::Interp, Direction::Transpose)),
    ] {
        let kernel = render(&spec, 90).remove(0);
        insta::assert_snapshot!(kernel.name(), kernel.source());
    }
}
