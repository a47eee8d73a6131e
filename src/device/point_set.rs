//! A set of points on whichever device, with the metrics that follow it when it moves.

use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use super::resident::{Reporting, Resident};
use super::{Buffer, Device, View};
use crate::error::{Result, require};
use crate::spec::{
    Faults, Grouping, Integer, KernelSpec, PointEval, PointTables, PointsSpec, Scalar, check_num_points,
};
use crate::{cpu, cuda};

/// All that stays the same while points move.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PointForm<T> {
    pub dim: usize,
    pub num_elem: usize,
    /// What the caller's first element or point is called.
    pub base: i32,
    /// P, if the caller gives weights in place of coordinates.
    pub num_weights: Option<usize>,
    pub is_point_major: bool,
    pub fill: T,
}

impl<T: Scalar> PointForm<T> {
    pub fn new(dim: usize, num_elem: usize) -> Self {
        Self { dim, num_elem, base: 0, num_weights: None, is_point_major: false, fill: T::from_f64(f64::NAN) }
    }

    pub fn position_rows(&self) -> usize {
        self.dim * self.num_weights.unwrap_or(1)
    }

    fn role(&self) -> &'static str {
        if self.num_weights.is_some() { "weights" } else { "coordinates" }
    }
}

pub(crate) struct PointSet<T> {
    pub form: PointForm<T>,
    grouping: Grouping,
    /// An update is several kernels, between which no other thread's apply may be queued.
    state: RwLock<State<T>>,
}

pub(super) struct State<T> {
    pub num_points: usize,
    pub store: Store<T>,
    /// False after an update that the driver broke off.
    is_whole: bool,
}

pub(super) enum Store<T> {
    Cpu(cpu::PointSet<T>, Vec<Metric<T, Vec<f64>>>),
    Gpu(Box<cuda::PointSet>, Vec<Metric<T, cuda::Metric<T>>>),
}

/// What a physical gradient or a source multiplies by at each point, and the nodal values that it comes from.
pub(super) struct Metric<T, V> {
    owner: Weak<MetricSource>,
    nodal: Buffer<T>,
    values: V,
}

/// How a metric is computed. Its points keep it up to date for as long as this lives.
pub(crate) struct MetricSource {
    /// That of a source, or of the gradient of the coordinates.
    pub spec: PointsSpec,
    pub tables: Arc<PointTables>,
}

pub(super) fn find<'a, T, V>(metrics: &'a [Metric<T, V>], source: &Arc<MetricSource>) -> &'a V {
    &metrics[index_of(metrics, source)].values
}

pub(super) fn check_nodal_len(role: &str, len: usize, num_elem: usize, per_elem: usize) -> Result<()> {
    require!(
        len == num_elem * per_elem,
        "there are {len} values for {role}; {num_elem} elements of {per_elem} need {}",
        num_elem * per_elem
    );
    Ok(())
}

fn index_of<T, V>(metrics: &[Metric<T, V>], source: &Arc<MetricSource>) -> usize {
    let found = metrics.iter().position(|metric| metric.owner.as_ptr() == Arc::as_ptr(source));
    found.expect("a metric is kept while its source lives")
}

impl<T: Scalar> PointSet<T> {
    /// It has no points until they are moved.
    pub fn new(device: &Device, form: PointForm<T>, grouping: Grouping) -> Result<Self> {
        device.record(|| KernelSpec::PointSet(T::PRECISION))?;
        let (num_elem, rows) = (form.num_elem, form.position_rows());
        let store = match device.cuda_stream() {
            None => Store::Cpu(cpu::PointSet::new(num_elem, rows), Vec::new()),
            Some(stream) => Store::Gpu(
                Box::new(cuda::PointSet::new(stream, grouping, num_elem, rows, T::PRECISION)?),
                Vec::new(),
            ),
        };
        Ok(Self { form, grouping, state: RwLock::new(State { num_points: 0, store, is_whole: false }) })
    }

    pub fn len(&self) -> usize {
        self.state.read().unwrap_or_else(PoisonError::into_inner).num_points
    }

    /// The positions are one array, or one for each axis.
    pub fn move_points<I: Integer>(
        &self,
        device: &Device,
        indices: View<'_, I>,
        positions: &[View<'_, T>],
        reporting: Reporting,
    ) -> Result<()> {
        let (arrays, num_points) = self.split_positions(positions)?;
        let reporting = arrays.iter().fold(reporting.given(&indices), Reporting::given);
        let indices = Resident::new(self.check_indices(indices.len(), num_points)?, device, indices)?;
        let arrays = arrays
            .into_iter()
            .map(|view| Resident::new(self.form.role(), device, view))
            .collect::<Result<Vec<_>>>()?;

        let mut state = self.state.write().unwrap_or_else(PoisonError::into_inner);
        (state.num_points, state.is_whole) = (num_points, false);
        let base = if self.grouping == Grouping::Counts { 0 } else { self.form.base };
        let faults = match (&mut state.store, device.cuda_stream()) {
            (Store::Cpu(points, metrics), _) => {
                let mut faults = Faults::default();
                let arrays: Vec<_> = arrays.iter().map(Resident::as_slice).collect();
                points.group(
                    device.threads(),
                    self.grouping,
                    (indices.as_slice(), base),
                    &arrays,
                    &mut faults,
                );
                metrics.iter_mut().for_each(|metric| metric.refresh(device.host(), points, &mut faults));
                faults
            }
            // SAFETY: the arrays are valid on this stream, and have been counted.
            (Store::Gpu(points, metrics), Some(stream)) => reporting.on_gpu(stream, |faults| unsafe {
                let arrays: Vec<_> = arrays.iter().map(Resident::address).collect();
                points.group(
                    stream,
                    num_points,
                    cuda::Indices::new::<I>(indices.address(), base),
                    &arrays,
                    faults,
                )?;
                metrics.iter_mut().try_for_each(|metric| metric.refresh(stream, points, faults))
            })?,
            (Store::Gpu(..), None) => unreachable!("points stay on their processor"),
        };
        state.is_whole = true;
        self.report(faults, num_points)
    }

    /// Keeps a copy of the nodal values, and the metric that follows from them.
    pub fn add_metric(&self, device: &Device, source: &Arc<MetricSource>, nodal: View<'_, T>) -> Result<()> {
        let kind =
            if source.spec.eval == PointEval::Source { KernelSpec::Deltas } else { KernelSpec::Geometry };
        device.record(|| kind(source.spec))?;
        let (owner, copy) =
            (Arc::downgrade(source), device.duplicate(self.check_nodal(source, nodal.len())?, nodal)?);
        match (&mut self.write()?.store, device.cuda_stream()) {
            (Store::Cpu(_, metrics), _) => Metric { owner, nodal: copy, values: Vec::new() }.join(metrics),
            (Store::Gpu(_, metrics), Some(stream)) => Metric {
                owner,
                nodal: copy,
                values: cuda::Metric::new(stream, &source.spec, &source.tables, self.form.num_elem)?,
            }
            .join(metrics),
            (Store::Gpu(..), None) => unreachable!("points stay on their processor"),
        }
        self.update_metric(device, source, None, Reporting::Now)
    }

    /// Computes a metric again, perhaps from new nodal values.
    pub fn update_metric(
        &self,
        device: &Device,
        source: &Arc<MetricSource>,
        nodal: Option<View<'_, T>>,
        reporting: Reporting,
    ) -> Result<()> {
        let reporting = nodal.iter().fold(reporting, Reporting::given);
        nodal.map(|nodal| self.check_nodal(source, nodal.len())).transpose()?;
        let mut state = self.write()?;
        let faults = match (&mut state.store, device.cuda_stream()) {
            (Store::Cpu(points, metrics), _) => {
                let mut faults = Faults::default();
                Metric::with_nodal(metrics, source, device, nodal)?.refresh(
                    device.host(),
                    points,
                    &mut faults,
                );
                faults
            }
            (Store::Gpu(points, metrics), Some(stream)) => {
                let metric = Metric::with_nodal(metrics, source, device, nodal)?;
                // SAFETY: the nodal values have been counted, and are this metric's own.
                unsafe { metric.values.adopt(stream, points, metric.nodal.view().address()) }?;
                reporting.on_gpu(stream, |faults| metric.refresh(stream, points, faults))?
            }
            (Store::Gpu(..), None) => unreachable!("points stay on their processor"),
        };
        self.report(faults, state.num_points)
    }

    /// Visits each located point on the host, with its index, its element and its position.
    pub fn for_each_located(&self, device: &Device, mut visit: impl FnMut(usize, usize, &[T])) -> Result<()> {
        let state = self.read()?;
        match (&state.store, device.cuda_stream()) {
            (Store::Cpu(points, _), _) => {
                let mut position = vec![T::default(); points.position_rows];
                for (elem, point, index) in points.located() {
                    position.iter_mut().enumerate().for_each(|(row, value)| *value = points.row(row)[point]);
                    visit(index, elem, &position);
                }
            }
            (Store::Gpu(points, _), Some(stream)) => points.for_each_located(stream, visit)?,
            (Store::Gpu(..), None) => unreachable!("points stay on their processor"),
        }
        Ok(())
    }

    pub(super) fn read(&self) -> Result<RwLockReadGuard<'_, State<T>>> {
        let state = self.state.read().unwrap_or_else(PoisonError::into_inner);
        state.check_whole().map(|()| state)
    }

    fn write(&self) -> Result<RwLockWriteGuard<'_, State<T>>> {
        let state = self.state.write().unwrap_or_else(PoisonError::into_inner);
        state.check_whole().map(|()| state)
    }

    /// Into arrays `[point][width]` of equal width, and the number of points.
    pub fn split_positions<'a>(&self, given: &[View<'a, T>]) -> Result<(Vec<View<'a, T>>, usize)> {
        let (PointForm { dim, is_point_major, .. }, role) = (self.form, self.form.role());
        let is_by_axis = given.len() == dim && !is_point_major;
        require!(
            given.len() == 1 || is_by_axis,
            "the {role} are {} arrays; expected one{}",
            given.len(),
            if is_point_major { ", since they are point-major" } else { ", or one for each axis" }
        );
        let (len, width) = (given[0].len(), self.form.position_rows() / given.len());
        for (axis, array) in given.iter().enumerate() {
            require!(
                array.len() == len,
                "the {role} have {} values for axis {axis}, and {len} for axis 0",
                array.len()
            );
        }
        require!(
            len.is_multiple_of(width),
            "the {role} have {len} values, which is not a multiple of the {width} of one point"
        );
        check_num_points(len / width)?;
        let axes = (0..dim).map(|axis| given[0].slice(axis * len / dim..(axis + 1) * len / dim));
        Ok((
            if is_by_axis || is_point_major { given.to_vec() } else { axes.collect::<Result<_>>()? },
            len / width,
        ))
    }

    /// Gives their name.
    fn check_indices(&self, len: usize, num_points: usize) -> Result<&'static str> {
        let (num_elem, role) = (self.form.num_elem, self.form.role());
        let (name, needed) = match self.grouping {
            Grouping::Elements => ("elements", num_points),
            Grouping::Offsets => ("offsets", num_elem + 1),
            Grouping::Counts => ("counts", num_elem),
        };
        require!(
            len == needed,
            "{name} has {len} values; {}",
            match self.grouping {
                Grouping::Elements => format!("the {role} are those of {needed} points"),
                Grouping::Offsets => format!("{num_elem} elements need {needed}"),
                Grouping::Counts => format!("there are {needed} elements"),
            }
        );
        require!(
            self.grouping != Grouping::Counts || num_points.is_multiple_of(num_elem),
            "the {role} have room for {num_points} points, which {num_elem} elements cannot share equally"
        );
        Ok(name)
    }

    /// Gives their name.
    fn check_nodal(&self, source: &MetricSource, len: usize) -> Result<&'static str> {
        let role = if source.spec.eval.has_grad() { "the nodes' coordinates" } else { "the Jacobian" };
        check_nodal_len(role, len, self.form.num_elem, source.spec.num_comp * source.spec.num_nodes())
            .map(|()| role)
    }

    fn report(&self, faults: Faults, num_points: usize) -> Result<()> {
        let PointForm { num_elem, base, .. } = self.form;
        faults.0.map_or(Ok(()), |fault| {
            Err(fault.error(&format!(
                "there are {num_elem} elements and {num_points} points, numbered from {base}"
            )))
        })
    }
}

impl<T> State<T> {
    fn check_whole(&self) -> Result<()> {
        require!(
            self.is_whole,
            "the points' last update failed; give them their elements and positions again"
        );
        Ok(())
    }
}

impl<T: Scalar, V> Metric<T, V> {
    /// Those that nobody uses any more go only now, since freeing them waits for the stream.
    fn join(self, metrics: &mut Vec<Self>) {
        metrics.retain(|metric| metric.owner.strong_count() > 0);
        metrics.push(self);
    }

    fn with_nodal<'a>(
        metrics: &'a mut [Self],
        source: &Arc<MetricSource>,
        device: &Device,
        nodal: Option<View<'_, T>>,
    ) -> Result<&'a mut Self> {
        let metric = &mut metrics[index_of(metrics, source)];
        nodal.map_or(Ok(()), |nodal| device.copy(nodal, metric.nodal.view_mut().lent_to(device)))?;
        Ok(metric)
    }
}

impl<T: Scalar> Metric<T, Vec<f64>> {
    fn refresh(&mut self, cpu: cpu::Cpu, points: &cpu::PointSet<T>, faults: &mut Faults) {
        let Some(source) = self.owner.upgrade() else { return };
        let arrays = (points, self.nodal.view().on_host());
        faults.include(cpu::point_metric(cpu, (&source.spec, &source.tables), arrays, &mut self.values));
    }
}

impl<T: Scalar> Metric<T, cuda::Metric<T>> {
    fn refresh(
        &mut self,
        stream: &cuda::Stream,
        points: &cuda::PointSet,
        faults: cuda::Address,
    ) -> Result<()> {
        if self.owner.strong_count() == 0 {
            return Ok(());
        }
        // SAFETY: the nodal values have been counted, and are this metric's own.
        unsafe { self.values.refresh(stream, points, self.nodal.view().address(), faults) }
    }
}
