//! One combination of a selection's values, and its spec.

use super::ops::{Family, Op};
use crate::element::Space;
use crate::spec::{
    DenseSpec, Direction, KernelSpec, Layout, LocateSpec, PointEval, PointWeights, PointsSpec, Precision,
    RemapSpec, Shape, TensorSpec, Update, WeightsSpec,
};

/// One operation that a [`Manifest`](super::Manifest) names. Its spec may not depend on all of these fields.
#[derive(Debug, Clone, Copy)]
pub struct Operation {
    /// Its family.
    pub family: Family,
    /// The basis's sizes. In the dense family, P and Q are totals.
    pub shape: Shape,
    /// Of a non-tensor basis.
    pub space: Space,
    /// Of a non-tensor basis's nodal values, and of its values at the points.
    pub leading_dims: (usize, usize),
    /// The scalar type.
    pub precision: Precision,
    pub(super) op: Op,
    pub(super) layout: Layout,
    pub(super) weights: PointWeights,
    pub(super) update: Update,
}

impl Operation {
    /// The value of `op`, such as `grad_t`.
    pub fn name(&self) -> String {
        self.op.name()
    }

    /// Of a non-tensor basis: the space whose derivative it takes, if it takes one.
    pub fn derivative(&self) -> Option<Space> {
        self.op.space()
    }

    /// What its kernels compute.
    pub fn spec(&self) -> KernelSpec {
        let Self { shape, precision, layout, update, leading_dims: (node_stride, point_stride), .. } = *self;
        let Shape { dim, p, q, num_comp } = shape;
        match self.op {
            Op::Tensor(eval, direction) => KernelSpec::Tensor(
                TensorSpec { shape, eval, direction, update, precision, layout }.canonical(),
            ),
            Op::Weights => KernelSpec::Weights(WeightsSpec { dim, q, precision }),
            Op::Dense(derivative, direction) => KernelSpec::Dense(DenseSpec {
                p,
                q,
                q_comp: self.space.q_comps(dim)[usize::from(derivative.is_some())],
                num_comp,
                node_stride,
                point_stride,
                direction,
                update,
                precision,
                layout: self.interp_at_points().layout,
            }),
            Op::DenseWeights => KernelSpec::DenseWeights(precision),
            Op::Points(eval, direction) => {
                KernelSpec::Points(PointsSpec { eval, direction, update, ..self.interp_at_points() })
            }
            Op::Update => KernelSpec::PointSet(precision),
            Op::Geometry => self.geometry(),
            Op::Deltas => KernelSpec::Deltas(self.interp_at_points().of_deltas()),
            Op::Remap(direction) => KernelSpec::Remap(RemapSpec { dim, p, direction, update, precision }),
            Op::Levels => KernelSpec::Levels(precision),
            Op::Locate(_) => self.locator(),
            Op::Sample => KernelSpec::Points(PointsSpec { update, ..self.interp_at_points() }),
        }
    }

    /// The plain interpolation of its basis at arbitrary points.
    pub fn interp_at_points(&self) -> PointsSpec {
        let Self { shape: Shape { dim, p, num_comp, .. }, weights, precision, layout, .. } = *self;
        let (eval, direction, update) = (PointEval::Interp, Direction::Forward, Update::Overwrite);
        PointsSpec { dim, p, num_comp, eval, weights, direction, update, precision, layout }.canonical()
    }

    /// Its own spec, and for a physical gradient or a sample that of a mesh of the field's order.
    pub fn specs(&self) -> impl Iterator<Item = KernelSpec> + use<> {
        let is_physical =
            matches!(self.op, Op::Points(PointEval::PhysicalGrad | PointEval::InterpPhysicalGrad, _));
        [self.spec()]
            .into_iter()
            .chain(is_physical.then(|| self.geometry()))
            .chain((self.op == Op::Sample).then(|| self.locator()))
    }

    fn locator(&self) -> KernelSpec {
        KernelSpec::Locate(LocateSpec { dim: self.shape.dim, p: self.shape.p, precision: self.precision })
    }

    fn geometry(&self) -> KernelSpec {
        KernelSpec::Geometry(PointsSpec { layout: self.layout, ..self.interp_at_points() }.of_geometry())
    }
}
