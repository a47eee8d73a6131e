//! Remapping on whichever device, and the lengths that its arrays must have.

use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use super::arrays::{Arrays, Located};
use super::resident::{Reporting, Resident};
use super::{Device, View, ViewMut};
use crate::error::{Result, require};
use crate::spec::{
    Columns, Direction, Faults, FieldLayout, Integer, KernelSpec, LevelCounts, RemapSpec, Scalar, Target,
    Update,
};
use crate::{cpu, cuda};

/// The targets between levels.
pub(crate) struct TargetList<T> {
    pub device: Device,
    pub counts: LevelCounts,
    base: i32,
    store: TargetStore<T>,
}

enum TargetStore<T> {
    Cpu(RwLock<Vec<Target<T>>>),
    Gpu(cuda::Levels),
}

impl<T: Scalar> TargetList<T> {
    pub fn new<I: Integer>(
        device: &Device,
        counts: LevelCounts,
        base: i32,
        levels: [View<'_, I>; 2],
        xi: View<'_, T>,
    ) -> Result<Self> {
        device.record(|| KernelSpec::Levels(T::PRECISION))?;
        let store = match device.cuda_stream() {
            None => TargetStore::Cpu(RwLock::default()),
            Some(stream) => TargetStore::Gpu(cuda::Levels::new::<T>(stream, counts)?),
        };
        let list = Self { device: device.clone(), counts, base, store };
        list.set(levels, xi, Reporting::Now).map(|()| list)
    }

    pub fn set<I: Integer>(
        &self,
        levels: [View<'_, I>; 2],
        xi: View<'_, T>,
        reporting: Reporting,
    ) -> Result<()> {
        let (Self { device, counts, base, .. }, needed) = (self, self.counts.len());
        for (role, len) in [("low", levels[0].len()), ("high", levels[1].len()), ("xi", xi.len())] {
            require!(len == needed, "{role} has {len} values; there are {needed} targets");
        }
        let reporting = levels.iter().fold(reporting.given(&xi), Reporting::given);
        let levels = [Resident::new("low", device, levels[0])?, Resident::new("high", device, levels[1])?];
        let xi = Resident::new("xi", device, xi)?;
        let mut faults = Faults::default();
        match (&self.store, device.cuda_stream()) {
            (TargetStore::Cpu(targets), _) => {
                let packed = cpu::pack_targets(
                    counts.num_levels,
                    levels.each_ref().map(Resident::as_slice),
                    *base,
                    xi.as_slice(),
                    &mut faults,
                );
                *targets.write().unwrap_or_else(PoisonError::into_inner) = packed;
            }
            (TargetStore::Gpu(targets), Some(stream)) => {
                let levels = levels.each_ref().map(|levels| cuda::Indices::new::<I>(levels.address(), *base));
                // SAFETY: the arrays are valid on this stream, and have just been counted.
                faults = reporting
                    .on_gpu(stream, |faults| unsafe { targets.set(stream, levels, xi.address(), faults) })?;
            }
            (TargetStore::Gpu(_), None) => unreachable!("levels stay on their processor"),
        }
        faults.0.map_or(Ok(()), |fault| {
            Err(fault.error(&format!("there are {} levels, numbered from {base}", counts.num_levels)))
        })
    }
}

/// Some of the fields in one array.
#[derive(Debug, Clone)]
pub(crate) struct FieldArray<'a, T> {
    pub view: View<'a, T>,
    pub layout: FieldLayout,
    /// All of them, if `None`.
    pub selection: Option<Range<usize>>,
}

/// The horizontal side of a remapping, with its kernels.
pub(crate) struct RemapKernels<T> {
    pub device: Device,
    pub num_points: usize,
    spec: RemapSpec,
    num_elem: usize,
    fill: T,
    store: ColumnStore<T>,
}

enum ColumnStore<T> {
    Cpu(cpu::Remapper<T>),
    Gpu(Box<cuda::Remapper>),
}

impl<T: Scalar> RemapKernels<T> {
    /// The columns' elements are below `num_elem`.
    pub fn new(
        device: &Device,
        spec: RemapSpec,
        num_elem: usize,
        columns: Columns<T>,
        fill: T,
    ) -> Result<Self> {
        let num_points = columns.elems.len();
        let store = match device.cuda_stream() {
            None => ColumnStore::Cpu(cpu::Remapper::new(columns, num_elem)),
            Some(stream) => ColumnStore::Gpu(Box::new(cuda::Remapper::new(stream, spec, &columns)?)),
        };
        Ok(Self { device: device.clone(), num_points, spec, num_elem, fill, store })
    }

    pub fn spec(&self, direction: Direction, update: Update) -> KernelSpec {
        KernelSpec::Remap(RemapSpec { direction, update, ..self.spec })
    }

    pub fn prepare(&self, direction: Direction, update: Update) -> Result<()> {
        self.device.record(|| self.spec(direction, update))?;
        match (&self.store, self.device.cuda_stream()) {
            (ColumnStore::Gpu(remapper), Some(stream)) => remapper.prepare(stream, direction, update),
            _ => Ok(()),
        }
    }

    pub fn check_levels(&self, levels: &TargetList<T>) -> Result<()> {
        self.device.check_same_stream("the levels", &levels.device)?;
        let num_columns = levels.counts.num_columns.unwrap_or(self.num_points);
        require!(
            num_columns == self.num_points,
            "the levels are for {num_columns} columns; there are {} points",
            self.num_points
        );
        Ok(())
    }

    pub fn output_len(&self, direction: Direction, counts: &LevelCounts, input_len: usize) -> Result<usize> {
        let each_output = direction.order(self.nodal_len(counts), self.values_len(counts)).1;
        Ok(self.num_fields(direction, counts, input_len)?.saturating_mul(each_output))
    }

    pub fn forward<'a>(
        &self,
        levels: &TargetList<T>,
        update: Update,
        arrays: impl Iterator<Item = &'a FieldArray<'a, T>> + Clone,
        mut output: ViewMut<'_, T>,
    ) -> Result<()> {
        self.device.record(|| self.spec(Direction::Forward, update))?;
        self.check_levels(levels)?;
        let (counts, mut num_fields) = (&levels.counts, 0);
        output.view.check_on("output", &self.device)?;
        for array in arrays.clone() {
            Arrays::new(&self.device, array.view, (&mut output).into())?;
            num_fields += self.fields(counts, array)?.len();
        }
        // Without elements, only the output tells how many fields there are. No kernel reads them.
        let unread = if self.num_elem == 0 { output.len() / self.values_len(counts).max(1) } else { 0 };
        self.check_output(output.len(), num_fields + unread, self.values_len(counts))?;
        if output.is_empty() {
            return Ok(());
        }
        let fields = arrays.flat_map(|array| self.fields(counts, array).into_iter().flatten());
        let fields = fields.chain(std::iter::repeat_n((View::empty(&self.device), 0), unread));
        match (&self.store, &levels.store, Arrays::without_input(&self.device, output)?.located) {
            (ColumnStore::Cpu(remapper), TargetStore::Cpu(targets), Located::Host { cpu, output, .. }) => {
                let targets = &targets.read().unwrap_or_else(PoisonError::into_inner);
                let kernel = cpu::RemapKernel {
                    spec: RemapSpec { update, ..self.spec },
                    cpu,
                    remapper,
                    counts: *counts,
                    targets,
                };
                for ((field, elem_stride), values) in fields.zip(output.chunks_mut(self.values_len(counts))) {
                    kernel.forward(field.on_host(), elem_stride, values, self.fill);
                }
                Ok(())
            }
            (ColumnStore::Gpu(remapper), TargetStore::Gpu(targets), Located::Gpu { stream, output, .. }) => {
                let fields = fields.map(|(field, elem_stride)| (field.address(), elem_stride));
                // SAFETY: the arrays are apart, valid on this stream, and have just been counted.
                unsafe { remapper.launch(stream, targets, fields, output, update, self.fill) }
            }
            _ => unreachable!("all are on one processor"),
        }
    }

    /// The levels have been checked.
    pub fn transpose(
        &self,
        levels: &TargetList<T>,
        update: Update,
        layout: FieldLayout,
        arrays: Arrays<'_, T>,
    ) -> Result<()> {
        let (counts, output_len) = (&levels.counts, arrays.output_len);
        // Without points or targets, only the output tells how many fields there are.
        let (side, len) = if self.values_len(counts) == 0 && arrays.input_len == 0 {
            (Direction::Forward, output_len)
        } else {
            (Direction::Transpose, arrays.input_len)
        };
        let num_fields = self.num_fields(side, counts, len)?;
        self.check_output(output_len, num_fields, self.nodal_len(counts))?;
        if output_len == 0 {
            return Ok(());
        }
        let strides = layout.strides(self.num_elem, num_fields, self.spec.num_nodes() * counts.num_levels);
        match (&self.store, &levels.store, arrays.located) {
            (ColumnStore::Cpu(remapper), TargetStore::Cpu(targets), Located::Host { cpu, input, output }) => {
                let targets = &targets.read().unwrap_or_else(PoisonError::into_inner);
                let kernel = cpu::RemapKernel { cpu, spec: self.spec, remapper, counts: *counts, targets };
                if update == Update::Overwrite {
                    cpu.threads.fill(output, T::default());
                }
                for (field, values) in input.chunks(self.values_len(counts).max(1)).enumerate() {
                    kernel.transpose(values, &mut output[field * strides.0..], strides.1);
                }
                Ok(())
            }
            (
                ColumnStore::Gpu(remapper),
                TargetStore::Gpu(targets),
                Located::Gpu { stream, input, output },
            ) => {
                let counts = (self.num_elem, num_fields);
                // SAFETY: the arrays are apart, valid on this stream, and have just been counted.
                unsafe {
                    remapper.launch_transpose::<T>(stream, targets, (input, output), update, counts, strides)
                }
            }
            _ => unreachable!("all are on one processor"),
        }
    }

    /// Each chosen field from its first value on, and its distance between elements.
    fn fields<'a>(
        &self,
        counts: &LevelCounts,
        array: &FieldArray<'a, T>,
    ) -> Result<impl ExactSizeIterator<Item = (View<'a, T>, usize)> + use<'a, T>> {
        let (view, num_fields) = (array.view, self.num_fields(Direction::Forward, counts, array.view.len())?);
        let selection = array.selection.clone().filter(|_| self.num_elem > 0).unwrap_or(0..num_fields);
        require!(
            selection.start <= selection.end && selection.end <= num_fields,
            "the fields {selection:?} are selected from an array of {num_fields}"
        );
        let (field_stride, elem_stride) =
            array.layout.strides(self.num_elem, num_fields, self.spec.num_nodes() * counts.num_levels);
        Ok(selection.map(move |field| {
            (view.slice(field * field_stride..).expect("the field is in the array"), elem_stride)
        }))
    }

    fn num_fields(&self, direction: Direction, counts: &LevelCounts, input_len: usize) -> Result<usize> {
        let each = direction.order(self.nodal_len(counts), self.values_len(counts)).0;
        require!(
            input_len.is_multiple_of(each),
            "an array has {input_len} values, which is not a multiple of the {each} of one field: {}",
            match direction {
                Direction::Forward => format!(
                    "{} elements × {} nodes × {} levels",
                    self.num_elem,
                    self.spec.num_nodes(),
                    counts.num_levels
                ),
                Direction::Transpose =>
                    format!("{} targets × {} points", counts.num_targets, self.num_points),
            }
        );
        Ok(input_len / each.max(1))
    }

    fn check_output(&self, given: usize, num_fields: usize, each: usize) -> Result<()> {
        let needed = num_fields as u128 * each as u128;
        require!(
            given as u128 == needed,
            "output has {given} values; {num_fields} fields of {each} need {needed}"
        );
        Ok(())
    }

    fn nodal_len(&self, counts: &LevelCounts) -> usize {
        self.num_elem * self.spec.num_nodes() * counts.num_levels
    }

    fn values_len(&self, counts: &LevelCounts) -> usize {
        counts.num_targets * self.num_points
    }
}
