//! Points that have been sent to their owners, and the way back for their values.

use std::fmt;

use super::answers::{Answers, transpose_into, transposed};
use super::exchange::{Ranks, Route};
use crate::device::{Buffer, View, ViewMut};
use crate::error::{Error, Result, require};
use crate::locate::{Found, Locator};
use crate::map::LinearMap;
use crate::points::Points;
use crate::spec::{Direction, Scalar, Status, Update};

/// The points that this rank has asked a [`DistributedLocator`](crate::DistributedLocator) for, and those that it
/// [owns](Self::owned). It keeps the routes between them, so an apply sends only values.
///
/// What it says of the points is on the host, in the order in which this rank gave them, and as for [`Found`].
pub struct DistributedPoints<'c, T> {
    ranks: Ranks<'c>,
    /// The searches of this rank's elements, which are kept for their memory and their hints.
    pub(super) asked_here: Found<T>,
    pub(super) asked_by_others: Found<T>,
    answers: Answers<T>,
    /// The located points, by their owners.
    order: Vec<u32>,
    route: Route,
    owned: Points<T>,
    staging: Staging<T>,
}

/// The values on their way, kept from call to call.
struct Staging<T> {
    /// `[row][owned point]`.
    on_device: Buffer<T>,
    /// `[row][point]`, of either side.
    rows: Vec<T>,
    /// `[point][row]`.
    sent: Vec<T>,
    arrived: Vec<T>,
}

impl<'c, T: Scalar> DistributedPoints<'c, T> {
    pub(super) fn new(ranks: Ranks<'c>, local: &Locator<T>) -> Result<Self> {
        let (device, nothing) = (local.device(), &[] as &[T]);
        let owned =
            Points::builder(device, local.dim(), local.num_elem()).point_major().fill(local.form.fill);
        Ok(Self {
            ranks,
            asked_here: local.find(nothing)?,
            asked_by_others: local.find(nothing)?,
            answers: Answers::default(),
            order: Vec::new(),
            route: Route::default(),
            owned: owned.elements(&[] as &[i32], nothing)?,
            staging: Staging {
                on_device: device.zeros(0)?,
                rows: Vec::new(),
                sent: Vec::new(),
                arrived: Vec::new(),
            },
        })
    }

    /// Sends each located point's element and reference coordinates to its owner.
    pub(super) fn adopt(&mut self, ranks: Ranks<'c>, answers: Answers<T>) -> Result<()> {
        self.ranks = ranks;
        let mut lists = vec![Vec::new(); self.ranks.count()];
        for (&owner, index) in answers.owners.iter().zip(0_u32..).filter(|(owner, _)| **owner >= 0) {
            lists[owner as usize].push(index);
        }
        self.route = self.ranks.route(lists.iter().map(Vec::len))?;
        (self.order, self.answers) = (lists.concat(), answers);
        let (indices, answers) = (|| self.order.iter().map(|&index| index as usize), &self.answers);
        let (mut elements, mut coords) = (Vec::new(), Vec::with_capacity(answers.dim * self.order.len()));
        indices().for_each(|index| coords.extend_from_slice(answers.coords_of(index)));
        let sent: Vec<_> = indices().map(|index| answers.elements[index]).collect();
        self.ranks.send(self.route.out(), 1, &sent, &mut elements);
        self.ranks.send(self.route.out(), answers.dim, &std::mem::take(&mut coords), &mut coords);
        self.ranks.agree(self.owned.update(&elements, &coords))
    }

    /// The points in this rank's elements, whichever ranks have asked for them. Make maps [`at`](crate::TensorBasis::at)
    /// these, and give them to [`apply`](Self::apply).
    pub fn owned(&self) -> &Points<T> {
        &self.owned
    }

    /// Applies a map at the [owned](Self::owned) points, with its values at the points that this rank has asked for.
    /// It is collective, and waits.
    ///
    /// A forward map takes this rank's nodal values, and each asker gets its points' values, as `[comp][point]` or
    /// `[dir][comp][point]`. A transpose takes those from the askers, and gives the owners' nodal values. The values at
    /// the points may be on the device or the host.
    pub fn apply<'a>(
        &mut self,
        map: &LinearMap<T>,
        input: impl Into<View<'a, T>>,
        output: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        self.run(map, Update::Overwrite, input.into(), output.into())
    }

    /// As [`apply`](Self::apply), but it adds to the output.
    pub fn apply_add<'a>(
        &mut self,
        map: &LinearMap<T>,
        input: impl Into<View<'a, T>>,
        output: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        self.run(map, Update::Add, input.into(), output.into())
    }

    /// The number of points that this rank has asked for.
    pub fn len(&self) -> usize {
        self.answers.len()
    }

    /// Whether it has asked for none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rank that owns each, or −1.
    pub fn owners(&self) -> &[i32] {
        &self.answers.owners
    }

    /// Each one's element among its owner's.
    pub fn elements(&self) -> &[i32] {
        &self.answers.elements
    }

    /// The reference coordinates, laid out as the points were.
    pub fn coords(&self) -> Vec<T> {
        let Answers { coords, dim, .. } = &self.answers;
        if self.asked_here.set.form.is_point_major { coords.clone() } else { transposed(coords, *dim) }
    }

    /// Each one's distance from the mesh.
    pub fn distances(&self) -> &[T] {
        &self.answers.distances
    }

    /// Where each one lies.
    pub fn statuses(&self) -> Vec<Status> {
        self.answers.statuses.iter().copied().map(Status::from_code).collect()
    }

    fn run(
        &mut self,
        map: &LinearMap<T>,
        update: Update,
        input: View<'_, T>,
        output: ViewMut<'_, T>,
    ) -> Result<()> {
        let checked = self.check(map, (input.len(), output.len()));
        let (direction, num_rows) = self.ranks.agree(checked)?;
        self.ranks.check_same("their maps' values for each point", num_rows)?;
        self.ranks.check_same("their maps' direction", direction as usize)?;
        match direction {
            Direction::Forward => self.forward(map, (update, num_rows), input, output),
            Direction::Transpose => self.transpose(map, (update, num_rows), input, output),
        }
    }

    /// Gives the map's direction and its values for each point, and makes room for those.
    fn check(&mut self, map: &LinearMap<T>, lens: (usize, usize)) -> Result<(Direction, usize)> {
        let elsewhere = || Error::InvalidArgument(format!("{map:?} was not made at these points' `owned()`"));
        let (direction, num_rows) = map.rows_at(&self.owned.set).ok_or_else(elsewhere)?;
        let (role, len) = direction.order(("input", lens.0), ("output", lens.1)).1;
        let (count, needed) = (self.len(), self.len() * num_rows);
        require!(
            len == needed,
            "{role} has {len} values; this rank's {count} points with {num_rows} each need {needed}"
        );
        if self.staging.on_device.len() < num_rows * self.owned.len() {
            self.staging.on_device = self.owned.device().zeros(num_rows * self.owned.len())?;
        }
        Ok((direction, num_rows))
    }

    fn forward(
        &mut self,
        map: &LinearMap<T>,
        (update, num_rows): (Update, usize),
        nodal: View<'_, T>,
        output: ViewMut<'_, T>,
    ) -> Result<()> {
        let (device, count, len) = (self.owned.device(), self.len(), num_rows * self.owned.len());
        let Staging { on_device, rows, sent, arrived } = &mut self.staging;
        let mut evaluate = || {
            rows.resize(len, T::default());
            map.apply(nodal, on_device.slice_mut(..len)?)?;
            device.copy(on_device.slice(..len)?, &mut *rows)?;
            transpose_into(rows, self.owned.len(), sent);
            rows.clear();
            rows.resize(num_rows * count, self.owned.set.form.fill);
            if update == Update::Add { device.copy(&output, &mut *rows) } else { Ok(()) }
        };
        self.ranks.agree(evaluate())?;
        self.ranks.send(self.route.back(), num_rows, sent, arrived);
        for (&index, values) in self.order.iter().zip(arrived.chunks(num_rows)) {
            for (row, &value) in values.iter().enumerate() {
                let target = &mut rows[row * count + index as usize];
                *target = if update == Update::Add { *target + value } else { value };
            }
        }
        self.ranks.agree(device.copy(&*rows, output))
    }

    fn transpose(
        &mut self,
        map: &LinearMap<T>,
        (update, num_rows): (Update, usize),
        input: View<'_, T>,
        nodal: ViewMut<'_, T>,
    ) -> Result<()> {
        let (device, count, len) = (self.owned.device(), self.len(), num_rows * self.owned.len());
        let Staging { on_device, rows, sent, arrived } = &mut self.staging;
        rows.resize(input.len(), T::default());
        self.ranks.agree(device.copy(input, &mut *rows))?;
        sent.clear();
        self.order.iter().for_each(|&index| sent.extend(rows[index as usize..].iter().step_by(count)));
        self.ranks.send(self.route.out(), num_rows, sent, arrived);
        transpose_into(arrived, num_rows, rows);
        let spread = || {
            device.copy(&*rows, on_device.slice_mut(..len)?)?;
            map.run(update, on_device.slice(..len)?, nodal)
        };
        self.ranks.agree(spread())
    }
}

impl<T: Scalar> fmt::Debug for DistributedPoints<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DistributedPoints({} asked for, owning {:?})", self.len(), self.owned)
    }
}
