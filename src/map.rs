//! Linear maps from nodal values to values at points: the one way in which every family is applied.

use std::fmt;
use std::sync::Arc;

use crate::device::{Arrays, Buffer, Device, View, ViewMut};
use crate::error::Result;
use crate::spec::{Direction, KernelSpec, Scalar, Update};

/// What a family provides to become a [`LinearMap`].
pub(crate) trait Evaluator<T>: fmt::Debug + Send + Sync {
    fn spec(&self, direction: Direction, update: Update) -> KernelSpec;
    fn prepare(&self, device: &Device, direction: Direction, update: Update) -> Result<()>;
    /// For a family that has device memory, which belongs to one stream.
    fn check_runs_on(&self, _device: &Device) -> Result<()> {
        Ok(())
    }
    /// Its values for each point, if it is a map to these.
    #[cfg(feature = "mpi")]
    fn rows_at(&self, _points: &crate::device::PointSet<T>) -> Option<usize> {
        None
    }
    fn output_len(&self, direction: Direction, input_len: usize) -> Result<usize>;
    /// Checks the arrays' lengths, and queues the work.
    fn apply(&self, direction: Direction, update: Update, arrays: Arrays<'_, T>) -> Result<()>;
}

/// A linear map from nodal values to values at points, or its transpose. It is cheap to clone.
///
/// The number of elements follows from the arrays' lengths, or from the points. On a GPU an apply only
/// queues kernels, once they have been built by their first use or by [`prepare`](Self::prepare).
#[derive(Debug, Clone)]
pub struct LinearMap<T> {
    evaluator: Arc<dyn Evaluator<T>>,
    device: Device,
    direction: Direction,
}

impl<T: Scalar> LinearMap<T> {
    pub(crate) fn new(device: &Device, evaluator: Arc<dyn Evaluator<T>>) -> Self {
        Self { evaluator, device: device.clone(), direction: Direction::Forward }
    }

    /// output = map × input.
    pub fn apply<'a>(&self, input: impl Into<View<'a, T>>, output: impl Into<ViewMut<'a, T>>) -> Result<()> {
        self.run(Update::Overwrite, input.into(), output.into())
    }

    /// output += map × input.
    pub fn apply_add<'a>(
        &self,
        input: impl Into<View<'a, T>>,
        output: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        self.run(Update::Add, input.into(), output.into())
    }

    /// map × input, in a new array. In a loop, [`apply`](Self::apply) spares the allocation.
    pub fn evaluate<'a>(&self, input: impl Into<View<'a, T>>) -> Result<Buffer<T>> {
        let input = input.into();
        let mut output = self.device.zeros(self.output_len(input.len())?)?;
        self.run(Update::Overwrite, input, output.view_mut())?;
        Ok(output)
    }

    /// The length of the output that goes with an input of this length.
    pub fn output_len(&self, input_len: usize) -> Result<usize> {
        self.evaluator.output_len(self.direction, input_len)
    }

    /// The transposed map. A gradient's transpose sums over the directions.
    pub fn transpose(&self) -> Self {
        let direction = match self.direction {
            Direction::Forward => Direction::Transpose,
            Direction::Transpose => Direction::Forward,
        };
        Self { direction, ..self.clone() }
    }

    /// The same map and kernels on another stream, which comes from [`Device::with_stream`]. A map to
    /// arbitrary points stays on their stream; see [`Points::on`](crate::Points::on).
    pub fn on(&self, device: &Device) -> Result<Self> {
        self.device.check_same_processor(device)?;
        self.evaluator.check_runs_on(device)?;
        Ok(Self { evaluator: Arc::clone(&self.evaluator), device: device.clone(), direction: self.direction })
    }

    /// Builds the kernels of [`apply`](Self::apply) and [`apply_add`](Self::apply_add) now, as graph capture
    /// needs. The transpose has kernels of its own.
    pub fn prepare(&self) -> Result<()> {
        [Update::Overwrite, Update::Add].into_iter().try_for_each(|update| {
            self.record(update)?;
            self.evaluator.prepare(&self.device, self.direction, update)
        })
    }

    pub(crate) fn prepare_both_ways(&self) -> Result<()> {
        self.prepare().and_then(|()| self.transpose().prepare())
    }

    /// Its direction and its values for each point, if it is a map to or from these.
    #[cfg(feature = "mpi")]
    pub(crate) fn rows_at(&self, points: &crate::device::PointSet<T>) -> Option<(Direction, usize)> {
        Some((self.direction, self.evaluator.rows_at(points)?))
    }

    pub(crate) fn run(&self, update: Update, input: View<'_, T>, output: ViewMut<'_, T>) -> Result<()> {
        self.record(update)?;
        self.evaluator.apply(self.direction, update, Arrays::new(&self.device, input, output)?)
    }

    fn record(&self, update: Update) -> Result<()> {
        self.device.record(|| self.evaluator.spec(self.direction, update))
    }
}
