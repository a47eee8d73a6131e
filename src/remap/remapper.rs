//! Remapping fields to points × levels.

use std::fmt;
use std::sync::Arc;

use super::{Fields, Horizontal, Levels, horizontal};
use crate::basis::TensorBasis;
use crate::device::{Arrays, Device, RemapKernels, TargetList, ViewMut};
use crate::error::Result;
use crate::map::{Evaluator, LinearMap};
use crate::points::Points;
use crate::spec::{Direction, FieldLayout, KernelSpec, RemapSpec, Scalar, Update};

/// Interpolates fields with one or two horizontal dimensions and any number of levels, as ClimaCore's does.
///
/// The output is `[field][z][point]`. A NaN at a node or level of zero weight does not spread. It is immutable,
/// is cheap to clone, and belongs to its points' stream.
#[derive(Clone)]
pub struct Remapper<T> {
    kernels: Arc<RemapKernels<T>>,
}

impl<T: Scalar> Remapper<T> {
    /// `basis` is the horizontal one, whose components and layout play no part. The weights are computed now,
    /// so it takes the points, which can then move no more.
    pub fn new(basis: &TensorBasis<T>, points: Points<T>, horizontal: Horizontal) -> Result<Self> {
        let (dim, p) = (basis.shape().dim, basis.shape().p);
        let spec = RemapSpec {
            dim,
            p,
            direction: Direction::Forward,
            update: Update::Overwrite,
            precision: T::PRECISION,
        };
        spec.validate()?;
        let columns = horizontal::columns(basis, &points, horizontal)?;
        let kernels =
            RemapKernels::new(points.device(), spec, points.num_elem(), columns, points.set.form.fill)?;
        Ok(Self { kernels: Arc::new(kernels) })
    }

    /// Remaps the fields of any number of arrays, in their order. Up to 128 fields take one launch.
    pub fn apply<'a>(
        &self,
        levels: &Levels<T>,
        fields: &[Fields<'a, T>],
        output: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        self.kernels.forward(
            &levels.list,
            Update::Overwrite,
            fields.iter().map(|fields| &fields.0),
            output.into(),
        )
    }

    /// As [`apply`](Self::apply), adding to the output.
    pub fn apply_add<'a>(
        &self,
        levels: &Levels<T>,
        fields: &[Fields<'a, T>],
        output: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        self.kernels.forward(&levels.list, Update::Add, fields.iter().map(|fields| &fields.0), output.into())
    }

    /// The remapping of all fields in one array as a map, which has a transpose.
    pub fn map(&self, levels: &Levels<T>, layout: FieldLayout) -> Result<LinearMap<T>> {
        self.kernels.check_levels(&levels.list)?;
        let evaluator = RemapEvaluator { remapper: self.clone(), levels: Arc::clone(&levels.list), layout };
        Ok(LinearMap::new(&self.kernels.device, Arc::new(evaluator)))
    }

    /// Builds the kernels of [`apply`](Self::apply) and [`apply_add`](Self::apply_add) now, as graph capture needs.
    pub fn prepare(&self) -> Result<()> {
        [Update::Overwrite, Update::Add]
            .into_iter()
            .try_for_each(|update| self.kernels.prepare(Direction::Forward, update))
    }

    /// The points, unlocated ones included.
    pub fn num_points(&self) -> usize {
        self.kernels.num_points
    }
}

impl<T> fmt::Debug for Remapper<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Remapper({} points, {:?})", self.kernels.num_points, self.kernels.device)
    }
}

struct RemapEvaluator<T> {
    remapper: Remapper<T>,
    levels: Arc<TargetList<T>>,
    layout: FieldLayout,
}

impl<T: Scalar> Evaluator<T> for RemapEvaluator<T> {
    fn spec(&self, direction: Direction, update: Update) -> KernelSpec {
        self.remapper.kernels.spec(direction, update)
    }

    fn prepare(&self, _: &Device, direction: Direction, update: Update) -> Result<()> {
        self.remapper.kernels.prepare(direction, update)
    }

    fn check_runs_on(&self, device: &Device) -> Result<()> {
        device.check_same_stream("the points", &self.remapper.kernels.device)
    }

    fn output_len(&self, direction: Direction, input_len: usize) -> Result<usize> {
        self.remapper.kernels.output_len(direction, &self.levels.counts, input_len)
    }

    fn apply(&self, direction: Direction, update: Update, arrays: Arrays<'_, T>) -> Result<()> {
        let kernels = &self.remapper.kernels;
        match direction {
            Direction::Transpose => kernels.transpose(&self.levels, update, self.layout, arrays),
            Direction::Forward => {
                let (input, output) = arrays.into_views(&kernels.device);
                kernels.forward(
                    &self.levels,
                    update,
                    [&Fields::new(input, self.layout).0].into_iter(),
                    output,
                )
            }
        }
    }
}

impl<T> fmt::Debug for RemapEvaluator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {:?} to {:?}", self.remapper, self.layout, self.levels.counts)
    }
}
