//! What the benchmark asks of another library.

use anyhow::Result;
use basisjit::{
    DenseBasis, DenseSpec, Device, Direction, Family, GpuInfo, Layout, OperatorSpec, Scalar, Shape, Update,
    View, ViewMut,
};
use cudarc::driver::result;

use crate::workload::{Cube, Medium};

/// One map on some elements.
pub struct Work<'a, T: Scalar> {
    pub basis: PeerBasis<'a, T>,
    pub is_derivative: bool,
    pub direction: Direction,
    pub update: Update,
    pub layout: Layout,
    pub num_elem: usize,
}

pub enum PeerBasis<'a, T: Scalar> {
    /// With Lobatto nodes, at Gauss points.
    Tensor(Shape),
    /// The same at equally many points in each element, which have these coordinates.
    AtPoints(Shape, View<'a, T>),
    Dense(&'a DenseBasis<T>, &'a DenseSpec),
    /// With all that is around it.
    Operator(&'a OperatorSpec, &'a Cube, &'a Medium<T>),
}

impl<T: Scalar> PeerBasis<'_, T> {
    pub fn family(&self) -> Family {
        match self {
            Self::Tensor(_) => Family::Tensor,
            Self::AtPoints(..) => Family::Points,
            Self::Dense(..) => Family::Dense,
            Self::Operator(..) => Family::Operator,
        }
    }

    /// Between a peer's results and ours, in `f64` and `f32`.
    pub fn tolerances(&self) -> [f64; 2] {
        let roundings = match self {
            // A small element's Jacobian is a difference of nearly equal coordinates.
            Self::Operator(_, cube, medium) => (cube.side * medium.mesh.p.pow(2)) as f64,
            _ => 0.0,
        };
        [1e-11 + roundings * f64::EPSILON, 2e-5 + roundings * f64::from(f32::EPSILON)]
    }
}

/// A peer's work on an input and an output, which it borrows.
pub type Call<'a> = Box<dyn Fn() -> Result<()> + 'a>;

pub trait Library<T: Scalar> {
    fn name(&self) -> &str;
    /// The device and stream that its work runs on.
    fn device(&self) -> &Device;
    /// None if it has no such operation. The arrays are of the work's sizes.
    fn bind<'a>(
        &'a self,
        work: &Work<'a, T>,
        input: View<'a, T>,
        output: ViewMut<'a, T>,
    ) -> Result<Option<Call<'a>>>;
}

/// For calls that take their context from the thread.
pub fn make_current(gpu: &GpuInfo) -> Result<()> {
    let handle = result::device::get(gpu.ordinal as i32)?;
    // SAFETY: the driver has just given the handle. The context stays retained and current until the program ends.
    Ok(unsafe { result::ctx::set_current(result::primary_ctx::retain(handle)?) }?)
}
