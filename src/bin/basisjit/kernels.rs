//! The flags that name kernels, which `dump`, `warmup` and `bench` share.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use basisjit::{
    Arch, Direction, Eval, KernelSpec, Layout, Precision, Shape, TensorSpec, Update, WeightsSpec,
};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::iproduct;

use crate::WrongCall;

const MAX_KERNELS: usize = 100_000;

pub const PRECISIONS: [(&str, Precision); 2] = [("f64", Precision::F64), ("f32", Precision::F32)];
pub const LAYOUTS: [(&str, Layout); 2] =
    [("comp-major", Layout::CompMajor), ("elem-major", Layout::ElemMajor)];
pub const UPDATES: [(&str, Update); 2] = [("overwrite", Update::Overwrite), ("add", Update::Add)];
pub const MAPS: [(&str, Map); 4] = [
    ("interp", (Eval::Interp, Direction::Forward)),
    ("grad", (Eval::Grad, Direction::Forward)),
    ("interp_t", (Eval::Interp, Direction::Transpose)),
    ("grad_t", (Eval::Grad, Direction::Transpose)),
];

pub type Map = (Eval, Direction);

#[derive(Clone, Copy, ValueEnum)]
enum Family {
    /// Tensor-product bases
    Tensor,
}

#[derive(Clone, Copy)]
enum Op {
    Map(Map),
    Weights,
}

/// A value of `--q`.
#[derive(Clone)]
enum Points {
    Fixed(RangeInclusive<usize>),
    FromP(isize),
}

/// Every combination of the flags' values is a kernel.
#[derive(clap::Args)]
#[command(next_help_heading = "Kernels (each flag takes a list, such as 2-5,8)")]
pub struct Kernels {
    /// The kernel family
    #[arg(ignore_case = true)]
    family: Family,
    /// Dimensions
    #[arg(long, value_delimiter = ',', value_parser = parse_range, default_value = "3")]
    dim: Vec<RangeInclusive<usize>>,
    /// Nodes along each direction, which is the degree plus one
    #[arg(long, value_delimiter = ',', value_parser = parse_range, required = true)]
    p: Vec<RangeInclusive<usize>>,
    /// Quadrature points along each direction: numbers, or p, p+1, p-1 and so on
    #[arg(long, value_delimiter = ',', value_parser = parse_points, default_value = "p+1")]
    q: Vec<Points>,
    /// Components
    #[arg(long, value_delimiter = ',', value_parser = parse_range, default_value = "1")]
    num_comp: Vec<RangeInclusive<usize>>,
    /// Operations; _t is the transpose [default: all]
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = choice(ops()))]
    op: Vec<Op>,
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
    /// The valid specs that the flags name, each once.
    pub fn specs(&self, default_updates: &[Update]) -> Result<Vec<KernelSpec>, WrongCall> {
        let Family::Tensor = self.family;
        let ops = if self.op.is_empty() { ops().map(|(_, op)| op).collect() } else { self.op.clone() };
        let updates = if self.update.is_empty() { default_updates } else { &self.update };

        let (mut specs, mut seen) = (Vec::new(), HashSet::new());
        for (dim, p, points) in iproduct!(numbers(&self.dim), numbers(&self.p), &self.q) {
            let rest = iproduct!(
                points.for_p(p),
                numbers(&self.num_comp),
                &self.precision,
                &self.layout,
                updates,
                &ops
            );
            for (q, num_comp, &precision, &layout, &update, &op) in rest {
                let shape = Shape { dim, p, q, num_comp };
                shape.validate().map_err(WrongCall::new)?;
                // One component has only one layout.
                let layout = if num_comp == 1 { Layout::CompMajor } else { layout };
                let spec = match op {
                    Op::Map((eval, direction)) => {
                        KernelSpec::Tensor(TensorSpec { shape, eval, direction, update, precision, layout })
                    }
                    Op::Weights => KernelSpec::Weights(WeightsSpec { dim, q, precision }),
                };
                specs.extend(seen.insert(spec).then_some(spec));
                if specs.len() > MAX_KERNELS {
                    return Err(WrongCall(format!(
                        "the flags name more than {MAX_KERNELS} kernels, which is the limit"
                    )));
                }
            }
        }
        Ok(specs)
    }
}

impl Points {
    fn for_p(&self, p: usize) -> RangeInclusive<usize> {
        match self {
            Self::Fixed(range) => range.clone(),
            Self::FromP(step) => p.saturating_add_signed(*step)..=p.saturating_add_signed(*step),
        }
    }
}

/// The architectures of this machine's GPUs, each once.
pub fn local_archs() -> basisjit::Result<Vec<Arch>> {
    let mut archs: Vec<_> = basisjit::gpus()?.iter().filter_map(|gpu| gpu.arch().ok()).collect();
    archs.sort();
    archs.dedup();
    Ok(archs)
}

/// A parser for values that have names. The argument must ignore case.
pub fn choice<T: Clone + Send + Sync + 'static>(
    named: impl IntoIterator<Item = (&'static str, T)>,
) -> impl TypedValueParser<Value = T> {
    let named: Vec<_> = named.into_iter().collect();
    PossibleValuesParser::new(named.iter().map(|(name, _)| *name)).try_map(move |text| {
        let found = named.iter().find(|(name, _)| name.eq_ignore_ascii_case(&text));
        found.map(|(_, value)| value.clone()).ok_or("no such value")
    })
}

/// The inverse of [`choice`].
pub fn name_of<T: PartialEq>(named: &[(&'static str, T)], value: T) -> &'static str {
    named.iter().find(|(_, candidate)| *candidate == value).map_or("?", |(name, _)| name)
}

fn ops() -> impl Iterator<Item = (&'static str, Op)> {
    MAPS.into_iter().map(|(name, map)| (name, Op::Map(map))).chain([("weights", Op::Weights)])
}

fn numbers(ranges: &[RangeInclusive<usize>]) -> impl Iterator<Item = usize> + Clone {
    ranges.iter().cloned().flatten()
}

fn parse_range(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
        _ => Err("expected a number such as 4, or an ascending range such as 2-8".to_owned()),
    }
}

fn parse_points(text: &str) -> Result<Points, String> {
    match text.replace(' ', "").strip_prefix(['p', 'P']) {
        None => parse_range(text).map(Points::Fixed),
        Some("") => Ok(Points::FromP(0)),
        Some(step) => (step.parse().ok().filter(|_| step.starts_with(['+', '-'])).map(Points::FromP))
            .ok_or_else(|| "expected p, or a step from it such as p+1".to_owned()),
    }
}
