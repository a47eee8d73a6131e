//! The flags that name kernels, which `dump`, `warmup` and `bench` share.

mod bases;
mod ops;
mod values;

pub use bases::{Basis, SPACES};
pub use ops::{Family, MAPS, Map, Op};
pub use values::{choice, name_of};

use std::collections::HashSet;

use basisjit::{
    Arch, DenseSpec, Direction, KernelSpec, Layout, PointEval, PointWeights, PointsSpec, Precision,
    RemapSpec, Shape, TensorSpec, Update, WeightsSpec,
};
use itertools::{Itertools, iproduct};

use self::bases::Bases;
use crate::WrongCall;

const MAX_KERNELS: usize = 100_000;

pub const PRECISIONS: [(&str, Precision); 2] = [("f64", Precision::F64), ("f32", Precision::F32)];
pub const LAYOUTS: [(&str, Layout); 2] =
    [("comp-major", Layout::CompMajor), ("elem-major", Layout::ElemMajor)];
pub const UPDATES: [(&str, Update); 2] = [("overwrite", Update::Overwrite), ("add", Update::Add)];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Weights {
    /// From the coordinates, for a basis with nodes
    Lagrange,
    /// From the coordinates, for a basis that has only tables of Q rows
    Tables,
    /// The caller's
    Given,
}

/// One operation that the flags name.
#[derive(Clone, Copy)]
pub struct Job {
    pub op: Op,
    /// It has the operation's kernels, perhaps as helpers.
    pub spec: KernelSpec,
    pub basis: Basis,
    pub precision: Precision,
}

/// Every combination of the flags' values is a kernel.
#[derive(clap::Args)]
#[command(next_help_heading = "Kernels (each flag takes a list, such as 2-5,8)")]
pub struct Kernels {
    /// The kernel family
    #[arg(ignore_case = true)]
    pub family: Family,
    #[command(flatten)]
    bases: Bases,
    /// Operations; _t is the transpose [default: all]
    #[arg(long, value_delimiter = ',')]
    op: Vec<String>,
    /// Where the weights of points and sources come from
    #[arg(long, value_delimiter = ',', ignore_case = true, default_value = "lagrange")]
    weights: Vec<Weights>,
    /// Scalar types
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = choice(PRECISIONS), default_value = "f64")]
    precision: Vec<Precision>,
    /// Layouts of the nodal values
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = choice(LAYOUTS), default_value = "comp-major")]
    layout: Vec<Layout>,
    /// What becomes of the output's old values [default: both for warmup, else overwrite]
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = choice(UPDATES))]
    update: Vec<Update>,
    /// For dense: one leading dimension of the nodal values [default: p]
    #[arg(long, value_name = "N")]
    node_stride: Option<usize>,
    /// And one of the values at the points [default: q]
    #[arg(long, value_name = "N")]
    point_stride: Option<usize>,
}

impl Kernels {
    /// The valid operations that the flags name, each once.
    pub fn jobs(&self, default_updates: &[Update]) -> Result<Vec<Job>, WrongCall> {
        let named: Vec<_> =
            self.op.iter().map(|name| self.family.op(name)).try_collect().map_err(WrongCall)?;
        if self.family != Family::Dense && self.node_stride.or(self.point_stride).is_some() {
            return Err(WrongCall::new("--node-stride and --point-stride are for the family dense"));
        }
        if self.family == Family::Dense && self.weights != [Weights::Lagrange] {
            return Err(WrongCall::new("--weights is for the families points and sources"));
        }
        let needed: Vec<_> = named.iter().filter_map(|op| op.space()).unique().collect();
        let spaces = self.bases.spaces(&needed);
        if let Some(space) = needed.iter().find(|space| !spaces.contains(space)) {
            return Err(WrongCall(format!(
                "--op {} needs --space {}",
                space.derivative_name(),
                name_of(&SPACES, *space)
            )));
        }
        let (ops, updates) = (or(&named, &self.family.ops()), or(&self.update, default_updates));

        let (mut jobs, mut seen) = (Vec::new(), HashSet::new());
        self.bases.for_each(self.family, &spaces, |basis| {
            for (&precision, &layout, &weights, &update, &op) in
                iproduct!(&self.precision, &self.layout, &self.weights, &updates, &ops)
            {
                // Given weights have no derivatives, so "all" leaves those out.
                let lacks_grad = named.is_empty()
                    && weights == Weights::Given
                    && matches!(op, Op::Points(eval, _) if eval.has_grad());
                if lacks_grad || op.space().is_some_and(|space| space != basis.space) {
                    continue;
                }
                let spec = self.spec(op, basis, precision, layout, weights, update);
                spec.validate()?;
                // A dense spec does not tell all bases apart.
                let key = (spec, op.name(), (self.family == Family::Dense).then_some(basis));
                jobs.extend(seen.insert(key).then_some(Job { op, spec, basis, precision }));
                if jobs.len() > MAX_KERNELS {
                    return Err(WrongCall(format!(
                        "the flags name more than {MAX_KERNELS} kernels, which is the limit"
                    )));
                }
            }
            Ok(())
        })?;
        Ok(jobs)
    }

    /// Of a non-tensor basis's two arrays.
    pub fn leading_dims(&self, shape: Shape) -> (usize, usize) {
        (self.node_stride.unwrap_or(shape.p), self.point_stride.unwrap_or(shape.q))
    }

    /// The specs of all that those operations run. A physical gradient's mesh is taken to have the field's order.
    pub fn specs(&self, default_updates: &[Update]) -> Result<Vec<KernelSpec>, WrongCall> {
        let geometry = |job: &Job| match job.spec {
            KernelSpec::Points(spec)
                if matches!(spec.eval, PointEval::PhysicalGrad | PointEval::InterpPhysicalGrad) =>
            {
                let (direction, update) = (Direction::Forward, Update::Overwrite);
                Some(KernelSpec::Points(PointsSpec {
                    num_comp: spec.dim,
                    eval: PointEval::Grad,
                    direction,
                    update,
                    ..spec
                }))
            }
            _ => None,
        };
        Ok(self
            .jobs(default_updates)?
            .iter()
            .flat_map(|job| [Some(job.spec), geometry(job)])
            .flatten()
            .unique()
            .collect())
    }

    fn spec(
        &self,
        op: Op,
        Basis { shape, space, cell }: Basis,
        precision: Precision,
        layout: Layout,
        weights: Weights,
        update: Update,
    ) -> KernelSpec {
        let Shape { dim, p, q, num_comp } = shape;
        // One component has only one layout.
        let layout = if num_comp == 1 { Layout::CompMajor } else { layout };
        let weights = match weights {
            Weights::Lagrange => cell.map_or(PointWeights::Lagrange, PointWeights::Cell),
            Weights::Tables => PointWeights::Tables { q },
            Weights::Given => PointWeights::Given,
        };
        let points = |eval, direction, update| {
            KernelSpec::Points(PointsSpec {
                dim,
                p,
                num_comp,
                eval,
                weights,
                direction,
                update,
                precision,
                layout,
            })
        };
        match op {
            Op::Tensor((eval, direction)) => {
                KernelSpec::Tensor(TensorSpec { shape, eval, direction, update, precision, layout })
            }
            Op::Weights => KernelSpec::Weights(WeightsSpec { dim, q, precision }),
            Op::Dense(derivative, direction) => {
                let (q_comp, (node_stride, point_stride)) =
                    (space.q_comps(dim)[usize::from(derivative.is_some())], self.leading_dims(shape));
                KernelSpec::Dense(DenseSpec {
                    p,
                    q,
                    q_comp,
                    num_comp,
                    node_stride,
                    point_stride,
                    direction,
                    update,
                    precision,
                    layout,
                })
            }
            Op::DenseWeights => KernelSpec::DenseWeights(precision),
            Op::Points(eval, direction) => points(eval, direction, update),
            Op::Update => points(PointEval::Interp, Direction::Forward, Update::Overwrite),
            Op::Deltas => points(PointEval::Source, Direction::Transpose, Update::Overwrite),
            Op::Remap(direction) => KernelSpec::Remap(RemapSpec { dim, p, direction, update, precision }),
        }
    }
}

fn or<T: Clone>(given: &[T], default: &[T]) -> Vec<T> {
    if given.is_empty() { default } else { given }.to_vec()
}

/// The architectures of this machine's GPUs, each once.
pub fn local_archs() -> basisjit::Result<Vec<Arch>> {
    let mut archs: Vec<_> = basisjit::gpus()?.iter().filter_map(|gpu| gpu.arch().ok()).collect();
    archs.sort();
    archs.dedup();
    Ok(archs)
}
