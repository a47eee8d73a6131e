//! A mesh that points are located in, and the results of a search, on whichever device.

use super::point_set::check_nodal_len;
use super::resident::{Reporting, Resident};
use super::{Device, PointSet, View};
use crate::error::{Result, require};
use crate::spec::{Integer, KernelSpec, MeshForm, Scalar};
use crate::{cpu, cuda};

const ROLE: &str = "the nodes' coordinates";

pub(crate) struct MeshIndex {
    pub form: MeshForm,
    store: Store,
    /// False after an update that the driver broke off.
    is_whole: bool,
}

enum Store {
    Cpu(Option<Box<cpu::Locator>>),
    Gpu(Box<cuda::Locator>),
}

/// The elements that a search tries first.
pub(crate) enum Hints<A> {
    None,
    /// Those of the last search.
    Previous,
    Given(A),
}

/// For each point, in the caller's order.
pub(crate) struct Findings<T> {
    len: usize,
    dim: usize,
    arrays: FoundArrays<T>,
}

enum FoundArrays<T> {
    Cpu(cpu::Findings<T>),
    Gpu(cuda::Findings),
}

/// The arrays of [`Findings`].
pub(crate) struct FoundViews<'a, T> {
    pub elements: View<'a, i32>,
    pub statuses: View<'a, i32>,
    pub coords: View<'a, T>,
    pub distances: View<'a, T>,
}

impl MeshIndex {
    pub fn new<T: Scalar>(device: &Device, form: MeshForm, nodal: View<'_, T>) -> Result<Self> {
        device.record(|| KernelSpec::Locate(form.spec))?;
        let store = match device.cuda_stream() {
            None => Store::Cpu(None),
            Some(stream) => Store::Gpu(Box::new(cuda::Locator::new(stream, &form)?)),
        };
        let mut index = Self { form, store, is_whole: false };
        index.update(device, nodal, Reporting::Now).map(|()| index)
    }

    pub fn update<T: Scalar>(
        &mut self,
        device: &Device,
        nodal: View<'_, T>,
        reporting: Reporting,
    ) -> Result<()> {
        let (form, reporting) = (&self.form, reporting.given(&nodal));
        let num_elem = form.num_elem;
        check_nodal_len(ROLE, nodal.len(), num_elem, form.spec.dim * form.spec.num_nodes())?;
        let nodal = Resident::new(ROLE, device, nodal)?;
        self.is_whole = false;
        let faults = match (&mut self.store, device.cuda_stream()) {
            (Store::Cpu(locator), _) => {
                // The old one goes first, so that the two never take memory together.
                *locator = None;
                let (new, faults) = cpu::Locator::new(device.host(), form, nodal.as_slice());
                *locator = Some(Box::new(new));
                faults
            }
            (Store::Gpu(locator), Some(stream)) => reporting.on_gpu(stream, |faults| {
                // SAFETY: the array is valid on this stream, and has been counted.
                unsafe { locator.index::<T>(stream, form, nodal.address(), faults) }
            })?,
            (Store::Gpu(_), None) => unreachable!("a mesh stays on its processor"),
        };
        self.is_whole = true;
        faults.0.map_or(Ok(()), |fault| {
            Err(fault.error(&format!("there are {num_elem} elements, numbered from 0")))
        })
    }

    /// Locates the points, and moves the set there. The set and the findings are this mesh's.
    pub fn find<T: Scalar, I: Integer>(
        &self,
        device: &Device,
        (points, hints): (&[View<'_, T>], Hints<View<'_, I>>),
        findings: &mut Findings<T>,
        set: &PointSet<T>,
    ) -> Result<()> {
        self.check_whole()?;
        let (arrays, num_points) = set.split_positions(points)?;
        let arrays = arrays.into_iter().map(|view| Resident::new("the points", device, view));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let hints = match hints {
            Hints::Given(given) => {
                let len = given.len();
                require!(
                    len == num_points,
                    "hints has {len} values; the coordinates are those of {num_points} points"
                );
                Hints::Given(Resident::new("hints", device, given)?)
            }
            Hints::Previous => Hints::Previous,
            Hints::None => Hints::None,
        };
        // Until the search has been queued, the arrays hold nothing.
        let (num_previous, base) = (std::mem::take(&mut findings.len), set.form.base);
        match (&self.store, &mut findings.arrays, device.cuda_stream()) {
            (Store::Cpu(Some(locator)), FoundArrays::Cpu(found), _) => {
                let arrays: Vec<_> = arrays.iter().map(Resident::as_slice).collect();
                match &hints {
                    Hints::Given(given) => found.start_from(given.as_slice()),
                    Hints::Previous => {}
                    Hints::None => found.start_from::<I>(&[]),
                }
                locator.find(device.threads(), (&self.form, base), &arrays, found);
            }
            (Store::Gpu(locator), FoundArrays::Gpu(found), Some(stream)) => {
                let arrays: Vec<_> = arrays.iter().map(Resident::address).collect();
                let hints = match &hints {
                    Hints::Given(given) => (cuda::Indices::new::<I>(given.address(), base), num_points),
                    Hints::Previous => (cuda::Indices::new::<i32>(found.elements, base), num_previous),
                    Hints::None => (cuda::Indices::new::<i32>(0, base), 0),
                };
                // SAFETY: the arrays are valid on this stream, and have been counted.
                unsafe { found.search(stream, (locator, &self.form.spec), (&arrays, num_points), hints) }?;
            }
            _ => unreachable!("a search runs on its mesh's processor"),
        }
        findings.len = num_points;
        let views = findings.views(device);
        set.move_points(device, views.elements, &[views.coords], Reporting::Later)
    }

    /// At most so many boxes, which together hold all elements and their borders.
    #[cfg(feature = "mpi")]
    pub fn hulls<T: Scalar>(&self, device: &Device, most: usize) -> Result<Vec<crate::spec::Hull>> {
        self.check_whole()?;
        let nodes = self.form.tree().level_within(most);
        match (&self.store, device.cuda_stream()) {
            (Store::Cpu(Some(locator)), _) => Ok(locator.hulls(nodes)),
            (Store::Gpu(locator), Some(stream)) => locator.hulls::<T>(stream, self.form.spec.dim, nodes),
            _ => unreachable!("a mesh stays on its processor"),
        }
    }

    fn check_whole(&self) -> Result<()> {
        require!(self.is_whole, "the locator's last update failed; give it {ROLE} again");
        Ok(())
    }
}

impl<T: Scalar> Findings<T> {
    pub fn new(device: &Device, dim: usize) -> Self {
        let arrays = match device.cuda_stream() {
            None => FoundArrays::Cpu(cpu::Findings::default()),
            Some(_) => FoundArrays::Gpu(cuda::Findings::default()),
        };
        Self { len: 0, dim, arrays }
    }

    pub fn views(&self, device: &Device) -> FoundViews<'_, T> {
        let Self { len, dim, .. } = *self;
        match &self.arrays {
            FoundArrays::Cpu(found) => FoundViews {
                elements: found.elements[..len].into(),
                statuses: found.statuses[..len].into(),
                coords: found.coords[..dim * len].into(),
                distances: found.distances[..len].into(),
            },
            FoundArrays::Gpu(found) => FoundViews {
                elements: View::at(device, found.elements, len),
                statuses: View::at(device, found.statuses, len),
                coords: View::at(device, found.coords, dim * len),
                distances: View::at(device, found.distances, len),
            },
        }
    }
}
