//! Curved meshes, and physical points in them.

use std::f64::consts::{PI, TAU};

use anyhow::{Result, ensure};
use basisjit::{Buffer, Device, LocateSpec, Nodes, Points, Scalar, Shape, TensorBasis};
use fastrand::Rng;

use super::points::checked_points;
use super::{Sizes, tensor_basis};
use crate::npy;

const DEFAULT_NODES: usize = 1 << 21;
const DEFAULT_POINTS: usize = 1_000_000;
/// Of the largest size to the smallest, or of an element's length to its thickness.
const RATIO: f64 = 1e4;
/// The height of the wavy mesh's waves.
pub(super) const WAVE: f64 = 0.08;
/// How far outside border points are, relative to an element.
const GAP: f64 = 1e-3;

pub const MESHES: [(&str, MeshKind); 6] = [
    ("wavy", MeshKind::Wavy),
    ("graded", MeshKind::Graded),
    ("thin", MeshKind::Thin),
    ("layers", MeshKind::Layers),
    ("nodes", MeshKind::Nodes),
    ("border", MeshKind::Border),
];

#[derive(Clone, Copy, PartialEq)]
pub enum MeshKind {
    /// The unit cube, with each coordinate moved by 0.08 sin 2πx sin 2πy sin 2πz.
    Wavy,
    /// That with elements which grow geometrically along each axis.
    Graded,
    /// The wavy one, flattened and then turned.
    Thin,
    /// A boundary layer around half a cylinder.
    Layers,
    /// The wavy one, with the points at its own nodes.
    Nodes,
    /// The wavy one, with the points just outside one side.
    Border,
}

impl MeshKind {
    /// Takes the unit cube, which has so many elements along each side, to the mesh.
    fn place(self, x: &mut [f64], side: usize) {
        // From 0 to 1, with a slope that grows by this factor.
        let stretched = |x: f64, growth: f64| (growth.powf(x) - 1.0) / (growth - 1.0);
        if self == Self::Layers {
            // The first layer is `RATIO` times as long as it is thick, and the last about as thick as it is long.
            let radius = 1.0 + PI / RATIO.ln() * stretched(x[0], RATIO);
            let (sine, cosine) = x.get(1).map_or((0.0, 1.0), |y| (PI * y).sin_cos());
            for (axis, x) in x.iter_mut().enumerate() {
                *x = [radius * cosine, radius * sine, PI * *x][axis];
            }
            return;
        }
        if self == Self::Graded {
            let growth = RATIO.powf(side as f64 / (side - 1).max(1) as f64);
            x.iter_mut().for_each(|x| *x = stretched(*x, growth));
        }
        let shift = WAVE * x.iter().map(|x| (TAU * x).sin()).product::<f64>();
        x.iter_mut().for_each(|x| *x += shift);
        if self == Self::Thin {
            x[0] /= RATIO;
            for axis in 1..x.len() {
                (x[0], x[axis]) = (0.8 * x[0] - 0.6 * x[axis], 0.6 * x[0] + 0.8 * x[axis]);
            }
        }
    }
}

/// A mesh on Lobatto nodes, and points in it.
pub struct Mesh<T: Scalar> {
    pub basis: TensorBasis<T>,
    pub num_elem: usize,
    pub num_points: usize,
    /// `[axis][elem][node]`.
    pub node_coords: Buffer<T>,
    /// `[axis][point]`.
    pub points: Buffer<T>,
    /// The same, after a step of up to a tenth of an element along each direction. Those at nodes stay.
    pub moved_points: Buffer<T>,
    /// From the points to the mesh.
    pub gap: f64,
}

impl<T: Scalar> Mesh<T> {
    /// In the wavy mesh, points are spread evenly through the cube or along its side. In the others, each has a random element.
    pub fn new(
        device: &Device,
        &LocateSpec { dim, p, .. }: &LocateSpec,
        sizes: &Sizes,
        kind: MeshKind,
    ) -> Result<Self> {
        let basis = tensor_basis::<T>(device, Shape { dim, p, q: 1, num_comp: dim })?;
        let num_nodes = basis.shape().num_nodes();
        let side =
            (sizes.num_elem.unwrap_or(DEFAULT_NODES / num_nodes) as f64).powf(1.0 / dim as f64).round();
        let node_coords = match &sizes.mesh_file {
            Some(path) => {
                let file = npy::Reader::open(path)?;
                let (found, _) = file.field_shape()?;
                let (name, shape) = (path.display(), file.shape());
                let fits = (found.dim, found.p, found.num_comp) == (dim, p, dim);
                ensure!(
                    fits,
                    "{name} has the shape {shape:?}, which is not that of a {dim}D mesh with P = {p}"
                );
                device.upload(&file.read()?)?
            }
            None => nodes(device, basis.shape(), side as usize, kind)?,
        };
        let num_elem = node_coords.len() / (dim * num_nodes);
        ensure!(num_elem > 0, "the mesh has no elements");
        let by_elem = sizes.points_per_elem.map(|count| count * num_elem);
        let num_points = checked_points(sizes.num_points.or(by_elem).unwrap_or(DEFAULT_POINTS))?;

        let mut generator = Rng::with_seed(3);
        let mut draw = || -> Vec<f64> { (0..dim * num_points).map(|_| generator.f64()).collect() };
        let (start, steps, choices) = (draw(), draw(), draw());
        let is_cube = matches!(kind, MeshKind::Wavy | MeshKind::Border) && sizes.mesh_file.is_none();
        let gap = if kind == MeshKind::Border { GAP / side } else { 0.0 };
        let elements: Vec<_> =
            choices[..num_points].iter().map(|choice| (choice * num_elem as f64) as i32).collect();
        let after = |stride: f64| -> Result<Buffer<T>> {
            let stride = if is_cube { stride / side } else { stride };
            // What leaves the unit interval is reflected back.
            let moved = start
                .iter()
                .zip(&steps)
                .map(|(x, step)| 1.0 - (1.0 - (x + stride * (2.0 * step - 1.0)).abs()).abs());
            if is_cube {
                let mut points: Vec<_> = moved.map(T::from_f64).collect();
                if kind == MeshKind::Border {
                    points[..num_points].fill(T::from_f64(1.0 + gap));
                }
                return Ok(device.upload(&points)?);
            }
            let coords: Vec<_> = moved.map(|x| T::from_f64(2.0 * x - 1.0)).collect();
            Ok(basis
                .at(&Points::new(device, dim, num_elem, &elements, &coords)?)
                .interp()?
                .evaluate(&node_coords)?)
        };
        // They are copied, since interpolating would round some out of the mesh.
        let at_nodes = || -> Result<Buffer<T>> {
            let (coords, len) = (node_coords.to_vec()?, num_elem * num_nodes);
            let nodes = || choices[..num_points].iter().map(|choice| (choice * len as f64) as usize);
            let points: Vec<_> = coords.chunks(len).flat_map(|axis| nodes().map(|node| axis[node])).collect();
            Ok(device.upload(&points)?)
        };
        let (points, moved_points) = match kind {
            MeshKind::Nodes => (at_nodes()?, at_nodes()?),
            _ => (after(0.0)?, after(0.1)?),
        };
        Ok(Self { basis, num_elem, num_points, node_coords, points, moved_points, gap })
    }
}

/// Of elements that are numbered lexicographically.
fn nodes<T: Scalar>(device: &Device, shape: Shape, side: usize, kind: MeshKind) -> Result<Buffer<T>> {
    let (Shape { dim, p, .. }, num_nodes) = (shape, shape.num_nodes());
    let (line, len) = (Nodes::Lobatto.points(p)?, side.pow(dim as u32) * num_nodes);
    // The device refuses what is too large, where the host might try.
    let mut buffer = device.zeros(dim * len)?;
    let (mut coords, mut x) = (vec![T::default(); dim * len], vec![0.0; dim]);
    for index in 0..len {
        let (mut elem, mut node) = (index / num_nodes, index % num_nodes);
        for x in &mut x {
            *x = ((elem % side) as f64 + line[node % p].midpoint(1.0)) / side as f64;
            (elem, node) = (elem / side, node / p);
        }
        kind.place(&mut x, side);
        x.iter().enumerate().for_each(|(axis, &x)| coords[axis * len + index] = T::from_f64(x));
    }
    device.copy(&coords, &mut buffer)?;
    Ok(buffer)
}
