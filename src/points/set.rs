//! A reusable set of points.

use std::fmt;
use std::sync::Arc;

use super::{PointsBuilder, Positions};
use crate::device::{Device, PointSet, Reporting, View};
use crate::error::Result;
use crate::spec::{Integer, Scalar};

/// Points in the elements of a mesh, which any basis can be evaluated [`at`](crate::TensorBasis::at).
///
/// It keeps its own copy of them, sorted by element. Values at the points are always in the caller's order.
/// Maps that were made from it follow its updates. Like a [`Buffer`](crate::Buffer), it belongs to a stream.
pub struct Points<T> {
    pub(crate) device: Device,
    pub(crate) set: Arc<PointSet<T>>,
}

impl<T: Scalar> Points<T> {
    /// Points in any order, each with its element and its reference coordinates, which are `[dim][point]`.
    /// Elements count from 0, and a negative one means unlocated. The arrays may be on the device or the host.
    pub fn new<'a, I: Integer>(
        device: &Device,
        dim: usize,
        num_elem: usize,
        elements: impl Into<View<'a, I>>,
        coords: impl Into<Positions<'a, T>>,
    ) -> Result<Self> {
        Self::builder(device, dim, num_elem).elements(elements, coords)
    }

    /// For points in other forms, and for a fill value.
    pub fn builder(device: &Device, dim: usize, num_elem: usize) -> PointsBuilder<T> {
        PointsBuilder::new(device, dim, num_elem)
    }

    /// Replaces the points by any number of others. `indices` are elements, offsets or counts, as when the set
    /// was made.
    ///
    /// With all arrays on the GPU, it only queues kernels. A bad index or position then leaves its points
    /// unlocated, as a bad offset does all of them, and is an error of the next [`check`](Self::check),
    /// synchronize or download. With a host array, the points change in the same way, and the error comes at once.
    pub fn update<'a, I: Integer>(
        &mut self,
        indices: impl Into<View<'a, I>>,
        positions: impl Into<Positions<'a, T>>,
    ) -> Result<()> {
        self.set.move_points(&self.device, indices.into(), &positions.into().0, Reporting::Later)
    }

    /// Waits for the stream, and returns the first bad item that an update on it has met since the last wait.
    pub fn check(&self) -> Result<()> {
        self.device.synchronize()
    }

    /// Copies on the host, in the caller's order: each point's element, counting from 0, and its position, as
    /// `[point][dim]`. An unlocated point has −1 and zeros.
    pub fn download(&self) -> Result<(Vec<i32>, Vec<T>)> {
        let width = self.set.form.position_rows();
        let (mut elements, mut positions) = (vec![-1; self.len()], vec![T::default(); self.len() * width]);
        self.set.for_each_located(&self.device, |index, elem, position| {
            elements[index] = elem as i32;
            positions[index * width..][..width].copy_from_slice(position);
        })?;
        Ok((elements, positions))
    }

    /// The same points for use on another stream, which comes from [`Device::with_stream`].
    ///
    /// # Safety
    /// The caller must order all work on these points, applies included, across the streams. The stream must
    /// outlive the points, and must have finished that work when they are dropped.
    pub unsafe fn on(&self, device: &Device) -> Result<Self> {
        self.device.check_same_processor(device)?;
        Ok(Self { device: device.clone(), set: Arc::clone(&self.set) })
    }

    /// The number of points, unlocated ones included.
    pub fn len(&self) -> usize {
        self.set.len()
    }

    /// Whether there are no points.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The dimension of the reference cell.
    pub fn dim(&self) -> usize {
        self.set.form.dim
    }

    /// The elements of the mesh.
    pub fn num_elem(&self) -> usize {
        self.set.form.num_elem
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.device
    }
}

impl<T: Scalar> fmt::Debug for Points<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Points({} in {} elements, {}D, {:?})",
            self.len(),
            self.num_elem(),
            self.dim(),
            self.device
        )
    }
}
