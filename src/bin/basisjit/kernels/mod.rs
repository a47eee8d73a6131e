//! The flags that name kernels, which `dump`, `warmup` and `bench` share.

mod ops;
mod values;

pub use ops::{Family, MAPS, Map, Op};
pub use values::{choice, name_of};

use std::collections::HashSet;
use std::ops::RangeInclusive;

use basisjit::{
    Arch, Direction, KernelSpec, Layout, PointEval, PointWeights, PointsSpec, Precision, RemapSpec, Shape,
    TensorSpec, Update, WeightsSpec,
};
use itertools::{Itertools, iproduct};

use self::values::{Count, numbers, parse_count, parse_range};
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
    pub shape: Shape,
    pub precision: Precision,
}

/// Every combination of the flags' values is a kernel.
#[derive(clap::Args)]
#[command(next_help_heading = "Kernels (each flag takes a list, such as 2-5,8)")]
pub struct Kernels {
    /// The kernel family
    #[arg(ignore_case = true)]
    pub family: Family,
    /// Dimensions [default: 3, or 2 for remap]
    #[arg(long, value_delimiter = ',', value_parser = parse_range)]
    dim: Vec<RangeInclusive<usize>>,
    /// Nodes along each direction, which is the degree plus one
    #[arg(long, value_delimiter = ',', value_parser = parse_range, required = true)]
    p: Vec<RangeInclusive<usize>>,
    /// Quadrature points along each direction: numbers, or p, p+1, p-1 and so on [default: p+1 for tensor, else p]
    #[arg(long, value_delimiter = ',', value_parser = parse_count)]
    q: Vec<Count>,
    /// Components
    #[arg(long, value_delimiter = ',', value_parser = parse_range, default_value = "1")]
    num_comp: Vec<RangeInclusive<usize>>,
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
}

impl Kernels {
    /// The valid operations that the flags name, each once.
    pub fn jobs(&self, default_updates: &[Update]) -> Result<Vec<Job>, WrongCall> {
        let named: Vec<_> =
            self.op.iter().map(|name| self.family.op(name)).try_collect().map_err(WrongCall)?;
        let (default_dim, default_step) =
            (if self.family == Family::Remap { 2 } else { 3 }, (self.family == Family::Tensor).into());
        let (dims, counts) =
            (or(&self.dim, &[default_dim..=default_dim]), or(&self.q, &[Count::FromP(default_step)]));
        let (ops, updates) = (or(&named, &self.family.ops()), or(&self.update, default_updates));

        let (mut jobs, mut seen) = (Vec::new(), HashSet::new());
        for (dim, p, count) in iproduct!(numbers(&dims), numbers(&self.p), &counts) {
            let rest = iproduct!(
                count.for_p(p),
                numbers(&self.num_comp),
                &self.precision,
                &self.layout,
                &self.weights,
                &updates,
                &ops
            );
            for (q, num_comp, &precision, &layout, &weights, &update, &op) in rest {
                let shape = Shape { dim, p, q, num_comp };
                shape.validate().map_err(WrongCall::new)?;
                // Given weights have no derivatives, so "all" leaves those out.
                if named.is_empty()
                    && weights == Weights::Given
                    && matches!(op, Op::Points(eval, _) if eval.has_grad())
                {
                    continue;
                }
                let spec = spec(op, shape, precision, layout, weights, update);
                spec.validate().map_err(WrongCall::new)?;
                jobs.extend(seen.insert((spec, op.name())).then_some(Job { op, spec, shape, precision }));
                if jobs.len() > MAX_KERNELS {
                    return Err(WrongCall(format!(
                        "the flags name more than {MAX_KERNELS} kernels, which is the limit"
                    )));
                }
            }
        }
        Ok(jobs)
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
}

fn or<T: Clone>(given: &[T], default: &[T]) -> Vec<T> {
    if given.is_empty() { default } else { given }.to_vec()
}

fn spec(
    op: Op,
    shape: Shape,
    precision: Precision,
    layout: Layout,
    weights: Weights,
    update: Update,
) -> KernelSpec {
    let Shape { dim, p, q, num_comp } = shape;
    // One component has only one layout.
    let layout = if num_comp == 1 { Layout::CompMajor } else { layout };
    let weights = match weights {
        Weights::Lagrange => PointWeights::Lagrange,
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
        Op::Points(eval, direction) => points(eval, direction, update),
        Op::Update => points(PointEval::Interp, Direction::Forward, Update::Overwrite),
        Op::Deltas => points(PointEval::Source, Direction::Transpose, Update::Overwrite),
        Op::Remap(direction) => KernelSpec::Remap(RemapSpec { dim, p, direction, update, precision }),
    }
}

/// The architectures of this machine's GPUs, each once.
pub fn local_archs() -> basisjit::Result<Vec<Arch>> {
    let mut archs: Vec<_> = basisjit::gpus()?.iter().filter_map(|gpu| gpu.arch().ok()).collect();
    archs.sort();
    archs.dedup();
    Ok(archs)
}
