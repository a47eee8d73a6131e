//! `basisjit sample`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use basisjit::{Device, Locator, Nodes, Precision, Quadrature, Scalar, Shape, Status, TensorBasis};
use ndarray::Array3;

use crate::values::{NODES, PRECISIONS, choice};
use crate::{WrongCall, npy};

#[derive(clap::Args)]
pub struct Args {
    /// The nodes' coordinates, of shape [dim, elem, (z,) (y,) x]
    #[arg(long, value_name = "FILE")]
    mesh: PathBuf,
    /// The nodal values, of shape [comp, elem, (z,) (y,) x]; their order may differ from the mesh's
    #[arg(long, value_name = "FILE")]
    field: PathBuf,
    /// The physical points, of shape [n, dim]
    #[arg(long, value_name = "FILE")]
    points: PathBuf,
    /// Where the values go, as [n, comp] with NaN outside the mesh; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Write the physical gradients in their place, as [n, comp, dim]
    #[arg(long)]
    grad: bool,
    /// Where the mesh's nodes are, and the field's
    #[arg(long, ignore_case = true, value_parser = choice(NODES), default_value = "lobatto")]
    nodes: Nodes,
    /// Where the field's are, if elsewhere
    #[arg(long, ignore_case = true, value_parser = choice(NODES))]
    field_nodes: Option<Nodes>,
    /// A point that is outside by at most this fraction of an element gets the nearest boundary point's values
    #[arg(long, value_name = "FRACTION", default_value = "1e-5", allow_negative_numbers = true)]
    border: f64,
    /// The type of the arithmetic and the result [default: f64 if any file is float64, else f32]
    #[arg(long, ignore_case = true, value_parser = choice(PRECISIONS))]
    precision: Option<Precision>,
}

pub fn run(args: &Args) -> Result<()> {
    if !(0.0..=1.0).contains(&args.border) {
        return Err(WrongCall(format!("--border is {}; it must be from 0 to 1", args.border)).into());
    }
    let files = [
        npy::Reader::open(&args.mesh)?,
        npy::Reader::open(&args.field)?,
        npy::Reader::open_coordinates(&args.points)?,
    ];
    let shapes = shapes(args, &files)?;
    let is_wide = files.iter().any(|file| file.precision() == Precision::F64);
    match args.precision.unwrap_or(if is_wide { Precision::F64 } else { Precision::F32 }) {
        Precision::F64 => sample::<f64>(args, shapes, files),
        Precision::F32 => sample::<f32>(args, shapes, files),
    }
}

/// Of the mesh's basis and the field's.
fn shapes(args: &Args, [mesh, field, points]: &[npy::Reader; 3]) -> Result<[Shape; 2]> {
    let (of_mesh, mesh_elems) = mesh.field_shape()?;
    let (dim, the_mesh) =
        (of_mesh.dim, format!("the mesh {} has the shape {:?}", args.mesh.display(), mesh.shape()));
    ensure!(
        of_mesh.num_comp == dim,
        "{the_mesh}, with {} coordinates for elements in {dim}D; expected [dim, elem, (z,) (y,) x]",
        of_mesh.num_comp
    );
    let (of_field, field_elems) =
        field.field_shape().with_context(|| format!("{the_mesh}, and the field does not fit it"))?;
    ensure!(
        (of_field.dim, field_elems) == (dim, mesh_elems),
        "{the_mesh} and the field {} has {:?}: {mesh_elems} elements in {dim}D, against {field_elems} in {}D",
        args.field.display(),
        field.shape(),
        of_field.dim
    );
    match points.shape()[..] {
        [_, width] if width == dim => Ok([of_mesh, of_field]),
        [_] if dim == 1 => Ok([of_mesh, of_field]),
        ref shape => {
            bail!("{the_mesh}, so the points must have [n, {dim}]; {} has {shape:?}", args.points.display())
        }
    }
}

fn sample<T: Scalar + npyz::AutoSerialize>(
    args: &Args,
    [of_mesh, of_field]: [Shape; 2],
    [mesh, field, points]: [npy::Reader; 3],
) -> Result<()> {
    let device = Device::auto()?;
    let basis =
        |shape, nodes: &Nodes| TensorBasis::<T>::lagrange(&device, shape, nodes.clone(), Quadrature::Gauss);
    let (mesh_basis, node_coords) = (basis(of_mesh, &args.nodes)?, device.upload(&mesh.read::<T>()?)?);
    let field_basis = basis(of_field, args.field_nodes.as_ref().unwrap_or(&args.nodes))?;
    let locator = Locator::builder(&mesh_basis).border(args.border).point_major().build(&node_coords);
    let found = locator
        .with_context(|| format!("cannot use the mesh {}", args.mesh.display()))?
        .find(&points.read::<T>()?)?;

    let at = field_basis.at(&found);
    let map = if args.grad {
        at.physical_grad(&mesh_basis.at(&found).geometry(&node_coords)?)
    } else {
        at.interp()
    }?;
    let values = map.evaluate(&device.upload(&field.read::<T>()?)?)?.to_vec()?;
    let extents = [found.len(), of_field.num_comp, if args.grad { of_field.dim } else { 1 }];
    let by_point = Array3::from_shape_vec([extents[2], extents[1], extents[0]], values)?.reversed_axes();
    let shape = &extents[..if args.grad { 3 } else { 2 }];
    npy::write(&args.output, shape, &by_point.iter().copied().collect::<Vec<_>>())?;

    let statuses = found.statuses()?;
    let count = |wanted| statuses.iter().filter(|&&status| status == wanted).count();
    eprintln!("{} of {} points are outside the mesh", count(Status::NotFound), statuses.len());
    if count(Status::NotFound) > 0 && matches!(args.nodes, Nodes::Gauss | Nodes::ChebyshevGauss) {
        eprintln!(
            "curved elements on such nodes may have cracks between them; a wider --border closes those"
        );
    }
    if let near @ 1.. = count(Status::Border) {
        eprintln!("{near} more are on its border, and have the values of the nearest boundary point");
    }
    Ok(())
}
