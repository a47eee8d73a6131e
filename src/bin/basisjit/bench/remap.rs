//! The cases of remapping.

use anyhow::Result;
use basisjit::{Layout, Levels, Operation, RemapSpec, Scalar, Shape};

use super::Bench;
use super::report::{Case, Timing};
use crate::timing::seconds_per_call;
use crate::workload::{Globe, random};

impl Bench<'_> {
    pub(super) fn remap<T: Scalar>(&self, operation: &Operation, spec: &RemapSpec) -> Result<Case> {
        let globe = Globe::new(spec, self.sizes)?;
        let timing = self.time_map(&globe.map::<T>(&self.device)?, spec.update, globe.input_len(), None)?;
        let shape = Shape { q: 0, num_comp: self.sizes.fields, ..operation.shape };
        let case = Case::new(operation, shape, globe.num_elem, timing).with_points(globe.num_points());
        Ok(self.by_columns(case.with_modes(Layout::default(), spec.update)))
    }

    /// Replacing the targets.
    pub(super) fn levels<T: Scalar>(&self, operation: &Operation) -> Result<Case> {
        let (device, sizes) = (&self.device, self.sizes);
        let num_columns = if sizes.per_column { Globe::wanted_points(sizes)? } else { 1 };
        let len = num_columns * sizes.targets;
        let (first, xi) = (device.zeros::<i32>(len)?, random::<T>(device, len)?);
        let mut levels =
            Levels::builder(device, sizes.levels).per_column(num_columns).between(&first, &first, &xi)?;
        let seconds = seconds_per_call(device, || Ok(levels.update(&first, &first, &xi)?))?;
        let timing = Timing { bytes: len * (2 * size_of::<i32>() + size_of::<T>()), seconds, peer: None };
        Ok(self.by_columns(Case::new(operation, Shape { dim: 0, p: 0, q: 0, num_comp: 0 }, 0, timing)))
    }

    fn by_columns(&self, case: Case) -> Case {
        if self.sizes.per_column { case.with_variant("per-column") } else { case }
    }
}
