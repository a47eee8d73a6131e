//! Specs to start a case from. `tests/plans.rs` shares them.

use basisjit::{
    Arch, Components, DenseSpec, Direction, Expression, Jit, JitOptions, Kernel, KernelSpec, Layout,
    OperatorSpec, Physics, PointEval, PointWeights, PointsSpec, Precision, Shape, Update,
};

/// With the embedded templates and the built-in tuning.
pub fn render(spec: &KernelSpec, arch: u32) -> Vec<Kernel> {
    Jit::new(JitOptions::default()).render(spec, Arch::new(arch).unwrap()).unwrap()
}

/// Overwriting, in `f64` and the default layout.
pub fn points_spec(
    dim: usize,
    p: usize,
    num_comp: usize,
    eval: PointEval,
    direction: Direction,
) -> PointsSpec {
    let (weights, update) = (PointWeights::Lagrange, Update::Overwrite);
    PointsSpec {
        dim,
        p,
        num_comp,
        eval,
        weights,
        direction,
        update,
        precision: Precision::F64,
        layout: Layout::CompMajor,
    }
}

/// In `f64`, with the components in blocks.
pub fn operator_spec(physics: impl Physics, Shape { dim, p, q, num_comp }: Shape) -> OperatorSpec {
    let expression = Expression::trace(&physics, dim, num_comp).unwrap();
    OperatorSpec { expression, p, q, components: Components::Blocked, precision: Precision::F64 }
}

/// One component, overwriting, in `f64` and without padding.
pub fn dense_spec(p: usize, q: usize, q_comp: usize, direction: Direction) -> DenseSpec {
    let (update, precision, layout) = (Update::Overwrite, Precision::F64, Layout::CompMajor);
    DenseSpec {
        p,
        q,
        q_comp,
        num_comp: 1,
        node_stride: p,
        point_stride: q,
        direction,
        update,
        precision,
        layout,
    }
}
