//! The `[[kernels]]` table that names a given spec.

use std::fmt::Write;

use super::ops::{Family, Op};
use super::values::Weights;
use crate::element::Space;
use crate::spec::{
    Direction, KernelSpec, Layout, PointEval, PointWeights, PointsSpec, Precision, Shape, Update,
};

/// It leaves out what the spec's kernels do not depend on, and begins with an empty line.
pub(super) fn entry(spec: &KernelSpec) -> String {
    let entry = match *spec {
        KernelSpec::Tensor(spec) => {
            Entry::new(Family::Tensor, Op::Tensor(spec.eval, spec.direction), spec.precision)
                .sizes([("dim", spec.shape.dim), ("p", spec.shape.p), ("q", spec.shape.q)])
                .field(spec.shape.num_comp, spec.layout)
                .update(spec.update)
        }
        KernelSpec::Weights(spec) => {
            Entry::new(Family::Tensor, Op::Weights, spec.precision).sizes([("dim", spec.dim), ("q", spec.q)])
        }
        KernelSpec::Dense(spec) => {
            // A kernel knows only how many values a function has at a point, so a gradient stands for any vector.
            let (spec, is_vector) = (spec.canonical(), spec.q_comp > 1);
            Entry::new(
                Family::Dense,
                Op::Dense(is_vector.then_some(Space::H1), spec.direction),
                spec.precision,
            )
            .sizes(is_vector.then_some(("dim", spec.q_comp)))
            .sizes([("p", spec.p), ("q", spec.q)])
            .sizes((spec.node_stride > spec.p).then_some(("node_stride", spec.node_stride)))
            .sizes((spec.point_stride > spec.q).then_some(("point_stride", spec.point_stride)))
            .field(spec.num_comp, spec.layout)
            .update(spec.update)
        }
        KernelSpec::DenseWeights(precision) => Entry::new(Family::Dense, Op::DenseWeights, precision),
        KernelSpec::Points(spec) => {
            let family = if spec.eval == PointEval::Source { Family::Sources } else { Family::Points };
            Entry::at_points(family, Op::Points(spec.eval, spec.direction), &spec)
                .field(spec.num_comp, spec.layout)
                .update(spec.update)
        }
        KernelSpec::PointSet(precision) => Entry::new(Family::Points, Op::Update, precision),
        KernelSpec::Geometry(spec) => {
            Entry::at_points(Family::Points, Op::Geometry, &spec).field(spec.dim, spec.layout)
        }
        KernelSpec::Deltas(spec) => Entry::at_points(Family::Sources, Op::Deltas, &spec),
        KernelSpec::Remap(spec) => Entry::new(Family::Remap, Op::Remap(spec.direction), spec.precision)
            .sizes([("dim", spec.dim), ("p", spec.p)])
            .update(spec.update),
        KernelSpec::Locate(spec) => Entry::new(Family::Locate, Op::Locate("find"), spec.precision)
            .sizes([("dim", spec.dim), ("p", spec.p)]),
        KernelSpec::Levels(precision) => Entry::new(Family::Remap, Op::Levels, precision),
        KernelSpec::Operator(ref spec) => {
            let (Shape { dim, p, q, num_comp }, built_in) = (spec.shape(), spec.expression.built_in());
            let mut entry = Entry::new(Family::Operator, Op::Operator(built_in), spec.precision).sizes([
                ("dim", dim),
                ("p", p),
                ("q", q),
                ("num_comp", num_comp),
            ]);
            if num_comp > 1 {
                entry = entry.name("comp_order", spec.components.name());
            }
            if built_in.is_some() { entry } else { entry.list("expression", &spec.expression.lines()) }
        }
        KernelSpec::Restriction(precision) => {
            Entry::new(Family::Operator, Op::Restriction(Direction::Forward), precision)
        }
        KernelSpec::Vectors(precision) => Entry::new(Family::Operator, Op::Vectors, precision),
    };
    entry.0
}

struct Entry(String);

impl Entry {
    fn new(family: Family, op: Op, precision: Precision) -> Self {
        Self("\n[[kernels]]\n".to_owned())
            .name("family", family.name())
            .name("op", &op.name())
            .name("precision", &precision.to_string())
    }

    fn at_points(family: Family, op: Op, spec: &PointsSpec) -> Self {
        let (entry, sizes) = (Self::new(family, op, spec.precision), [("dim", spec.dim), ("p", spec.p)]);
        match spec.weights {
            PointWeights::Lagrange => entry.sizes(sizes),
            PointWeights::Tables { q } => {
                entry.sizes(sizes).sizes([("q", q)]).name("weights", Weights::Tables.name())
            }
            PointWeights::Given => entry.sizes(sizes).name("weights", Weights::Given.name()),
            PointWeights::Cell(cell) => entry.name("cell", cell.name()).sizes([("degree", spec.p - 1)]),
        }
    }

    fn field(self, num_comp: usize, layout: Layout) -> Self {
        if num_comp > 1 { self.sizes([("num_comp", num_comp)]).name("layout", layout.name()) } else { self }
    }

    fn update(self, update: Update) -> Self {
        self.name("update", update.name())
    }

    fn name(mut self, key: &str, name: &str) -> Self {
        let _ = writeln!(self.0, "{key} = \"{name}\"");
        self
    }

    fn list(mut self, key: &str, items: &[String]) -> Self {
        let _ = writeln!(self.0, "{key} = [");
        items.iter().for_each(|item| _ = writeln!(self.0, "    \"{item}\","));
        self.0 += "]\n";
        self
    }

    fn sizes(mut self, sizes: impl IntoIterator<Item = (&'static str, usize)>) -> Self {
        sizes.into_iter().for_each(|(key, size)| _ = writeln!(self.0, "{key} = {size}"));
        self
    }
}
