//! `basisjit apply`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use basisjit::{
    Device, Direction, Eval, LinearMap, Nodes, Precision, Quadrature, Scalar, Shape, TensorBasis,
};

use crate::values::{NODES, PRECISIONS, choice};
use crate::{WrongCall, npy};

type Map = (Eval, Direction);

const MAPS: [(&str, Map); 4] = [
    ("interp", (Eval::Interp, Direction::Forward)),
    ("grad", (Eval::Grad, Direction::Forward)),
    ("interp_t", (Eval::Interp, Direction::Transpose)),
    ("grad_t", (Eval::Grad, Direction::Transpose)),
];
const QUADRATURES: [(&str, Quadrature); 2] = [("gauss", Quadrature::Gauss), ("lobatto", Quadrature::Lobatto)];

#[derive(clap::Args)]
pub struct Args {
    /// An array of shape [comp, elem, (z,) (y,) x]; a gradient has a dir axis in front
    input: PathBuf,
    /// Where the result goes; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The operation; _t is the transpose
    #[arg(long, ignore_case = true, value_parser = choice(MAPS), default_value = "interp")]
    op: Map,
    /// Nodes along each direction; a transpose needs it
    #[arg(long)]
    p: Option<usize>,
    /// Quadrature points along each direction; interp and grad need it
    #[arg(long)]
    q: Option<usize>,
    /// Where the nodal values are
    #[arg(long, ignore_case = true, value_parser = choice(NODES), default_value = "lobatto")]
    nodes: Nodes,
    /// Where the points are
    #[arg(long, ignore_case = true, value_parser = choice(QUADRATURES), default_value = "gauss")]
    quadrature: Quadrature,
    /// The type of the arithmetic and the result [default: f64 for a float64 file, else f32]
    #[arg(long, ignore_case = true, value_parser = choice(PRECISIONS))]
    precision: Option<Precision>,
}

pub fn run(args: &Args) -> Result<()> {
    let (flag, size) = match args.op.1 {
        Direction::Forward => ("--q, the points", args.q),
        Direction::Transpose => ("--p, the nodes", args.p),
    };
    let size = size.ok_or_else(|| WrongCall(format!("this --op needs {flag} along each direction")))?;
    Shape { dim: 1, p: args.p.unwrap_or(1), q: args.q.unwrap_or(1), num_comp: 1 }
        .validate()
        .map_err(WrongCall::new)?;

    let file = npy::Reader::open(&args.input)?;
    let (shape, output_shape) = shapes(args, &file, size)?;
    match args.precision.unwrap_or(file.precision()) {
        Precision::F64 => npy::write(&args.output, &output_shape, &evaluate::<f64>(args, shape, file)?),
        Precision::F32 => npy::write(&args.output, &output_shape, &evaluate::<f32>(args, shape, file)?),
    }
}

/// One of a basis's maps.
pub fn select<T: Scalar>(basis: &TensorBasis<T>, (eval, direction): Map) -> basisjit::Result<LinearMap<T>> {
    let forward = if eval == Eval::Grad { basis.grad() } else { basis.interp() }?;
    Ok(if direction == Direction::Transpose { forward.transpose() } else { forward })
}

fn evaluate<T: Scalar>(args: &Args, shape: Shape, file: npy::Reader) -> Result<Vec<T>> {
    let device = Device::auto()?;
    let basis = TensorBasis::lagrange(&device, shape, args.nodes.clone(), args.quadrature.clone())?;
    let input = device.upload(&file.read::<T>()?)?;
    Ok(select(&basis, args.op)?.evaluate(&input)?.to_vec()?)
}

/// The basis that an input of this shape needs, and the shape of the result, whose lines have `size` values.
fn shapes(args: &Args, file: &npy::Reader, size: usize) -> Result<(Shape, Vec<usize>)> {
    let (name, input) = (args.input.display(), file.shape());
    let takes_dirs = args.op == (Eval::Grad, Direction::Transpose);
    let axes = if takes_dirs { "[dir, comp, elem, (z,) (y,) x]" } else { npy::FIELD_AXES };
    let (Shape { dim, p: found, num_comp, .. }, num_elem) = file.elements(usize::from(takes_dirs), axes)?;
    ensure!(
        !takes_dirs || input[0] == dim,
        "{name} has the shape {input:?}, with {} directions for elements in {dim}D",
        input[0]
    );

    let (p, q) = if args.op.1 == Direction::Forward { (found, size) } else { (size, found) };
    for (flag, given, actual) in [("--p", args.p, p), ("--q", args.q, q)] {
        let given = given.unwrap_or(actual);
        ensure!(given == actual, "{flag} is {given}, but {name} has {actual} values along each direction");
    }
    let dirs = (args.op == (Eval::Grad, Direction::Forward)).then_some(dim);
    let output = dirs.into_iter().chain([num_comp, num_elem]).chain(std::iter::repeat_n(size, dim));
    let shape = Shape { dim, p, q, num_comp };
    shape.validate().with_context(|| format!("{name} has the shape {input:?}, read as {axes}"))?;
    Ok((shape, output.collect()))
}
