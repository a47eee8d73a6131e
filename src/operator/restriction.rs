//! Between a global vector and its elements' nodes.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::device::{Arrays, Device, Offsets, View};
use crate::error::Result;
use crate::map::{Evaluator, LinearMap};
use crate::spec::{
    Components, Direction, Integer, KernelSpec, Layout, RestrictionShape, Scalar, Update, check_num_comp,
};

/// Which global node each node of each element is. It serves any basis, is immutable, and is cheap to clone.
///
/// ```
/// use basisjit::{Device, Restriction};
///
/// let device = Device::auto()?;
/// // Two lines of two nodes each, which share the middle one of three.
/// let gather = Restriction::<f64>::new(&device, 2, 3, &[0, 1, 1, 2])?.gather();
/// let local = gather.evaluate(&device.upload(&[5.0, 6.0, 7.0])?)?;
/// assert_eq!(local.to_vec()?, [5.0, 6.0, 6.0, 7.0]);
/// assert_eq!(gather.transpose().evaluate(&local)?.to_vec()?, [5.0, 12.0, 7.0]);
/// # Ok::<(), basisjit::Error>(())
/// ```
#[derive(Clone)]
pub struct Restriction<T> {
    pub(super) device: Device,
    pub(super) shape: RestrictionShape,
    pub(super) offsets: Arc<Offsets>,
    /// What the caller's first node is called.
    pub(super) base: i32,
    scalar: PhantomData<T>,
}

impl<T: Scalar> Restriction<T> {
    /// For a field of one component, on `num_nodes` global nodes. `offsets` is `[elem][node]`, with `elem_nodes` numbers of
    /// global nodes for each element. It may be on the device or the host, and is copied and checked.
    pub fn new<'a, I: Integer>(
        device: &Device,
        elem_nodes: usize,
        num_nodes: usize,
        offsets: impl Into<View<'a, I>>,
    ) -> Result<Self> {
        Self::counting_from(0, device, [elem_nodes, num_nodes], offsets.into())
    }

    /// The same for offsets that count from 1. So do the Dirichlet unknowns of its operators.
    pub fn one_based<'a, I: Integer>(
        device: &Device,
        elem_nodes: usize,
        num_nodes: usize,
        offsets: impl Into<View<'a, I>>,
    ) -> Result<Self> {
        Self::counting_from(1, device, [elem_nodes, num_nodes], offsets.into())
    }

    /// The same offsets for a field of several components, in this order in the global vector.
    pub fn with_comps(&self, num_comp: usize, components: Components) -> Result<Self> {
        check_num_comp(num_comp)?;
        Ok(Self { shape: RestrictionShape { num_comp, components, ..self.shape }, ..self.clone() })
    }

    /// The same for elements' values in another layout.
    pub fn with_layout(&self, layout: Layout) -> Self {
        Self { shape: RestrictionShape { layout, ..self.shape }, ..self.clone() }
    }

    /// The same for use on another stream, which comes from [`Device::with_stream`].
    ///
    /// # Safety
    /// That stream must have finished its work on the restriction when the last handle to it is dropped.
    pub unsafe fn on(&self, device: &Device) -> Result<Self> {
        self.device.check_same_processor(device)?;
        Ok(Self { device: device.clone(), ..self.clone() })
    }

    /// The map from a global vector to a basis's nodal values. Its transpose sums what the elements have at each global
    /// node, always in the same order.
    pub fn gather(&self) -> LinearMap<T> {
        LinearMap::new(&self.device, Arc::new(self.clone()))
    }

    /// The elements of the mesh.
    pub fn num_elem(&self) -> usize {
        self.shape.num_elem
    }

    /// The length of a global vector: its nodes times its components.
    pub fn num_unknowns(&self) -> usize {
        self.shape.global_len()
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    pub(super) fn with_offsets(&self, offsets: Arc<Offsets>) -> Self {
        Self { offsets, ..self.clone() }
    }

    fn counting_from<I: Integer>(
        base: i32,
        device: &Device,
        [elem_nodes, num_nodes]: [usize; 2],
        offsets: View<'_, I>,
    ) -> Result<Self> {
        let shape = RestrictionShape::new(elem_nodes, num_nodes, offsets.len())?;
        let offsets = Arc::new(Offsets::new(device, &shape, (offsets, base), T::PRECISION)?);
        Ok(Self { device: device.clone(), shape, offsets, base, scalar: PhantomData })
    }
}

impl<T: Scalar> Evaluator<T> for Restriction<T> {
    fn spec(&self, _: Direction, _: Update) -> KernelSpec {
        KernelSpec::Restriction(T::PRECISION)
    }

    fn prepare(&self, _: &Device, direction: Direction, _: Update) -> Result<()> {
        self.offsets.prepare(direction)
    }

    fn check_runs_on(&self, device: &Device) -> Result<()> {
        device.check_same_stream("the offsets", &self.device)
    }

    fn output_len(&self, direction: Direction, input_len: usize) -> Result<usize> {
        self.shape.output_len(direction, input_len)
    }

    fn apply(&self, direction: Direction, update: Update, arrays: Arrays<'_, T>) -> Result<()> {
        self.offsets.apply(&self.shape, direction, update, arrays)
    }
}

impl<T: Scalar> fmt::Debug for Restriction<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (global, local) = self.shape.describe(Direction::Forward);
        write!(f, "Restriction({}, from {global} to {local}, {:?})", T::PRECISION, self.device)
    }
}
