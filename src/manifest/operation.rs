//! One combination of a selection's values, and its spec.

use super::ops::{Family, Op};
use crate::element::Space;
use crate::physics::Expression;
use crate::spec::{
    Components, DenseSpec, Direction, KernelSpec, Layout, LocateSpec, OperatorSpec, PointEval, PointWeights,
    PointsSpec, Precision, RemapSpec, Shape, TensorSpec, Update, WeightsSpec,
};

/// One operation that a [`Manifest`](super::Manifest) names. Its spec may not depend on all of these fields.
#[derive(Debug, Clone)]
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
    /// Of its nodal values.
    pub layout: Layout,
    /// Of an operator's or a restriction's global vectors.
    pub components: Components,
    /// What becomes of its output's old values.
    pub update: Update,
    pub(super) op: Op,
    pub(super) weights: PointWeights,
    /// Of an operator.
    pub(super) expression: Option<Expression>,
    pub(super) mesh_ps: Vec<usize>,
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

    /// Whether it is the transposed restriction, which has the same spec.
    pub fn is_transposed_restriction(&self) -> bool {
        self.op == Op::Restriction(Direction::Transpose)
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
            Op::Operator(_) => {
                let expression = self.expression.clone().expect("an operator has one");
                KernelSpec::Operator(
                    OperatorSpec { expression, p, q, components: self.components, precision }.canonical(),
                )
            }
            Op::Restriction(_) => KernelSpec::Restriction(precision),
            Op::Vectors => KernelSpec::Vectors(precision),
        }
    }

    /// The plain interpolation of its basis at arbitrary points.
    pub fn interp_at_points(&self) -> PointsSpec {
        let Self { shape: Shape { dim, p, num_comp, .. }, weights, precision, layout, .. } = *self;
        let (eval, direction, update) = (PointEval::Interp, Direction::Forward, Update::Overwrite);
        PointsSpec { dim, p, num_comp, eval, weights, direction, update, precision, layout }.canonical()
    }

    /// Its own spec, and for a physical gradient or a sample that of a mesh of the field's order. An operator has those
    /// that differentiate its meshes.
    pub fn specs(&self) -> impl Iterator<Item = KernelSpec> + use<> {
        let is_physical =
            matches!(self.op, Op::Points(PointEval::PhysicalGrad | PointEval::InterpPhysicalGrad, _));
        let of_meshes = match self.spec() {
            KernelSpec::Operator(spec) => {
                self.mesh_ps.iter().map(|&p| KernelSpec::Tensor(spec.mesh_gradient(p))).collect()
            }
            _ => Vec::new(),
        };
        [self.spec()]
            .into_iter()
            .chain(of_meshes)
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
