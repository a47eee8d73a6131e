//! High-order finite and spectral element fields at quadrature points and arbitrary points, and back, at the GPU's memory speed.
//!
//! ```
//! use basisjit::{Device, Nodes, Quadrature, Shape, TensorBasis};
//!
//! let device = Device::auto()?; // the first GPU, or else the CPU
//! let shape = Shape { dim: 3, p: 4, q: 5, num_comp: 3 };
//! let basis = TensorBasis::<f64>::lagrange(&device, shape, Nodes::Lobatto, Quadrature::Gauss)?;
//!
//! let num_elem = 100;
//! let u = device.upload(&vec![1.0; 3 * num_elem * shape.num_nodes()])?; // [comp][elem][node]
//! let mut du = device.zeros(3 * 3 * num_elem * shape.num_points())?; // [dir][comp][elem][point]
//! let mut r = device.zeros(u.len())?;
//!
//! let grad = basis.grad()?;
//! grad.apply(&u, &mut du)?;
//! grad.transpose().apply_add(&du, &mut r)?;
//! assert!(r.to_vec()?.iter().all(|value| value.abs() < 1e-12));
//! # Ok::<(), basisjit::Error>(())
//! ```
//!
//! # Where to look
//!
//! - [`Device`] is the CPU, or a GPU and a stream. It owns [`Buffer`]s. A [`View`] borrows one, a slice, or
//!   the caller's device pointer.
//! - [`TensorBasis`] makes [`LinearMap`]s, which are applied, added and transposed.
//! - [`DenseBasis`] does the same for simplices, H(div) and H(curl), from a built-in [`Element`] or the caller's
//!   [`DenseTables`].
//! - [`Operator`] fuses a [`Restriction`], a tensor basis and some [`Physics`] into one kernel. [`Vectors`] has the rest
//!   of a solver's loop.
//! - [`Points`] are arbitrary points, and [`TensorBasis::at`] makes the maps to them, with [`Geometry`] for
//!   physical gradients and [`Sources`] for Dirac deltas.
//! - [`Locator`] finds physical points in a curved mesh, and gives them as such points. With the feature `mpi`,
//!   `DistributedLocator` does so across ranks.
//! - [`Remapper`] interpolates extruded [`Fields`] to points × [`Levels`].
//! - [`KernelSpec`], [`Kernel`] and [`Jit`] are the stages behind a first apply. A [`Manifest`] names kernels, and
//!   [`Jit::warm_up`] puts them in the disk [`Cache`].
//!
//! # How a kernel comes about
//!
//! ```text
//! spec ──► plan ──► source ──► binary ──► launch
//! what     how      Tera       NVRTC,     cudarc
//!                              cache
//! ```
//!
//! Each stage is a `tracing` span: `render`, then `hit`, or `miss` around `compile`.

mod basis;
mod codegen;
mod cpu;
mod cuda;
mod device;
#[cfg(feature = "mpi")]
mod distributed;
mod element;
mod error;
mod files;
mod jit;
mod locate;
mod lock;
#[cfg(feature = "log")]
mod logging;
mod manifest;
mod map;
mod math;
mod operator;
mod physics;
mod points;
mod remap;
mod spec;

pub use basis::{DenseBasis, DenseTables, Nodes, Quadrature, Tables, TensorBasis};
pub use codegen::{Arch, Choices, Kernel, Knob};
pub use cuda::{GpuInfo, driver_version, gpus};
pub use device::{Buffer, CpuOptions, Device, Vectors, View, ViewMut};
#[cfg(feature = "mpi")]
pub use distributed::{DistributedLocator, DistributedPoints};
pub use element::{CellQuadrature, Element, Space};
pub use error::{Error, Result};
pub use jit::{
    Binary, Cache, CacheEntry, Failed, Format, Jit, JitOptions, JitStats, Removed, Resources, Tuned, Tuning,
    Version, WarmUp, Warmed,
};
pub use locate::{Found, Locator, LocatorBuilder};
#[cfg(feature = "log")]
pub use logging::log_to_stderr;
pub use manifest::{Family, Manifest, Operation};
pub use map::LinearMap;
/// The version of the `mpi` crate whose communicators [`DistributedLocator`] takes.
#[cfg(feature = "mpi")]
pub use mpi;
pub use operator::{Operator, OperatorBuilder, Restriction};
pub use physics::{AtPoint, BuiltIn, Condition, Expression, GeometryForm, Number, Physics};
pub use points::{BasisAtPoints, Geometry, Points, PointsBuilder, Positions, Sources};
pub use remap::{Fields, Horizontal, Levels, LevelsBuilder, Outside, Remapper, Staggering};
pub use spec::{
    Cell, Components, DenseShape, DenseSpec, Direction, Eval, FieldLayout, Integer, KernelSpec, Layout,
    LocateSpec, OperatorSpec, PointEval, PointWeights, PointsSpec, Precision, RemapSpec, Scalar, Shape,
    Status, TensorSpec, Update, Value, WeightsSpec,
};

/// Runs the code in the manual.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/tensor.md")]
#[doc = include_str!("../docs/non-tensor.md")]
#[doc = include_str!("../docs/operators.md")]
#[doc = include_str!("../docs/points.md")]
#[doc = include_str!("../docs/locate.md")]
#[cfg_attr(feature = "mpi", doc = include_str!("../docs/mpi.md"))]
#[doc = include_str!("../docs/remap.md")]
#[doc = include_str!("../docs/cpu.md")]
#[doc = include_str!("../docs/warm-up.md")]
struct Manual;
