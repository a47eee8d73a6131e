//! Made-up meshes, points and values for any operation, which `bench` and `tune` share. They are the same in every run
//! and on every device.

mod arrays;
mod bases;
mod cube;
mod map;
mod mesh;
mod points;
mod remap;

pub use arrays::{check_agreement, random, sample};
pub use bases::{dense_basis, dense_map, tensor_basis, tensor_map};
pub use cube::{Cube, GEOMETRIES, Geometry, Medium};
pub use map::Map;
pub use mesh::{MESHES, Mesh, MeshKind};
pub use points::{Cloud, SPREADS, Spread};
pub use remap::Globe;

use std::path::PathBuf;

use basisjit::{DenseSpec, Device, Shape};

use crate::values::{choice, count};

/// By default a field has this many values at its nodes or points, far more than a cache holds.
const GPU_VALUES: usize = 32_000_000;
const CPU_VALUES: usize = 4_000_000;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Sizes")]
pub struct Sizes {
    /// Elements [default: enough for 32 million values on a GPU, 4 million on the CPU; for remap, 5400; for locate, 2 million nodes; for operator, 8 million unknowns on a GPU]
    #[arg(long, value_parser = count())]
    pub num_elem: Option<usize>,
    /// In place of that, the values that set its default. An operator has a quarter as many unknowns
    #[arg(long, value_parser = count(), conflicts_with = "num_elem")]
    pub values: Option<usize>,
    /// Points for each element [default: as many as nodes; for remap, 48]
    #[arg(long, value_parser = count())]
    pub points_per_elem: Option<usize>,
    /// Points in all, in place of that [default for deltas: 16; for locate: a million]
    #[arg(long, value_parser = count(), conflicts_with = "points_per_elem")]
    pub num_points: Option<usize>,
    /// How points fill the elements: equally; that in a random order; each in a random one; in every twentieth; in one
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = choice(SPREADS), default_value = "even")]
    pub spread: Vec<Spread>,
    /// What points are located in: a deformed cube; that graded, or thin and turned, by 10,000; a curved boundary layer;
    /// the cube with the points at its own nodes, or just outside one side
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = choice(MESHES), default_value = "wavy")]
    pub mesh: Vec<MeshKind>,
    /// In place of that, the coordinates of a mesh's Lobatto nodes, as for `sample`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["mesh", "num_elem"])]
    pub mesh_file: Option<PathBuf>,
    /// Levels of a remapped field
    #[arg(long, value_parser = count().range(1..=65_535), default_value = "64")]
    pub levels: usize,
    /// Heights that it is remapped to
    #[arg(long, value_parser = count(), default_value = "50")]
    pub targets: usize,
    /// Remapped fields
    #[arg(long, value_parser = count(), default_value = "10")]
    pub fields: usize,
    /// Give each column its own levels
    #[arg(long)]
    pub per_column: bool,
    /// Give tensor bases tables that are not symmetric, which from P, Q = 6 on have a kernel of their own
    #[arg(long)]
    pub asymmetric: bool,
    /// The meshes of operators: equal cubes; those with each vertex moved at random; the wavy one
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = choice(GEOMETRIES), default_value = "trilinear,curved")]
    pub geometry: Vec<Geometry>,
    /// What is timed of an operator
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = choice(CALLS), default_value = "apply")]
    pub call: Vec<Call>,
    /// Number its elements and nodes at random
    #[arg(long)]
    pub renumbered: bool,
    /// Scatter without atomics
    #[arg(long)]
    pub deterministic: bool,
    /// Give it Gauss points where Q = P too, in place of its own nodes
    #[arg(long)]
    pub gauss: bool,
}

pub const CALLS: [(&str, Call); 3] =
    [("apply", Call::Apply), ("diagonal", Call::Diagonal), ("setup", Call::Setup)];

#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    Apply,
    Diagonal,
    Setup,
}

impl Sizes {
    pub fn num_elem(&self, device: &Device, values_per_elem: usize) -> usize {
        self.num_elem.unwrap_or((self.values(device) / values_per_elem).max(1))
    }

    pub fn values(&self, device: &Device) -> usize {
        self.values.unwrap_or(default_values(device))
    }

    pub fn tensor_elems(&self, device: &Device, shape: Shape) -> usize {
        self.num_elem(device, shape.num_comp * shape.num_nodes().max(shape.num_points()))
    }

    pub fn dense_elems(&self, device: &Device, spec: &DenseSpec) -> usize {
        self.num_elem(device, spec.num_comp * spec.p.max(spec.q))
    }
}

pub fn default_values(device: &Device) -> usize {
    if device.is_cuda() { GPU_VALUES } else { CPU_VALUES }
}
