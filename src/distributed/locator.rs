//! Finding each point's owner.

use std::array::from_fn;
use std::fmt;

use mpi::traits::Communicator;

use super::DistributedPoints;
use super::answers::{Answers, transposed};
use super::exchange::Ranks;
use crate::basis::TensorBasis;
use crate::cpu::Directory;
use crate::device::View;
use crate::error::{Result, require};
use crate::locate::{Found, Locator, LocatorBuilder};
use crate::points::Positions;
use crate::spec::{Hull, Scalar, TreeShape};

/// Every rank keeps about so many boxes around the parts of the mesh, and at least eight for each rank.
const HULLS: usize = 16_384;
const MAX_OWN_HULLS: usize = 64;
/// A rank is asked about so many points at a time, or about `MIN_QUESTIONS` from each other rank.
const QUESTIONS: usize = 1 << 20;
const MIN_QUESTIONS: usize = 1024;

/// A [`Locator`] for a mesh whose elements are spread over the ranks of a communicator, in any way. Any rank may ask
/// for any points, and may have no points or no elements.
///
/// Its calls are collective. If one fails on any rank, it returns an error on all of them.
pub struct DistributedLocator<'c, T> {
    ranks: Ranks<'c>,
    local: Locator<T>,
    directory: Directory,
    /// Of each hull in the directory.
    owners: Vec<usize>,
}

impl<T: Scalar> LocatorBuilder<T> {
    /// As [`build`](Self::build), with this rank's elements. It is collective.
    pub fn build_distributed<'a, 'c>(
        self,
        communicator: &'c impl Communicator,
        node_coords: impl Into<View<'a, T>>,
    ) -> Result<DistributedLocator<'c, T>> {
        let ranks = Ranks(communicator);
        let from_zero = |local: Locator<T>| {
            require!(local.form.base == 0, "the locator is one-based; across ranks, elements count from 0");
            Ok(local)
        };
        let local = ranks.agree(self.build(node_coords).and_then(from_zero))?;
        ranks.check_same("DIM", local.dim())?;
        ranks.check_same("the bytes of their scalar type", size_of::<T>())?;
        let (directory, owners) = publish(ranks, &local)?;
        Ok(DistributedLocator { ranks, local, directory, owners })
    }
}

impl<'c, T: Scalar> DistributedLocator<'c, T> {
    /// As [`Locator::new`], with this rank's elements. [`LocatorBuilder::build_distributed`] takes options.
    pub fn new<'a>(
        communicator: &'c impl Communicator,
        basis: &TensorBasis<T>,
        node_coords: impl Into<View<'a, T>>,
    ) -> Result<Self> {
        Locator::builder(basis).build_distributed(communicator, node_coords)
    }

    /// Locates this rank's points in the whole mesh. Of the elements that contain a point, it gets the lowest on the
    /// lowest rank.
    pub fn find<'a>(&self, points: impl Into<Positions<'a, T>>) -> Result<DistributedPoints<'c, T>> {
        let mut found = self.ranks.agree(DistributedPoints::new(self.ranks, &self.local))?;
        self.find_again(points, &mut found).map(|()| found)
    }

    /// Replaces an earlier result by that for any number of other points. Its maps follow. Points that are still near
    /// their previous elements on this rank are found faster.
    pub fn find_again<'a>(
        &self,
        points: impl Into<Positions<'a, T>>,
        found: &mut DistributedPoints<'c, T>,
    ) -> Result<()> {
        // In a particle code, most points are in the asker's own elements.
        let (points, ranks) = (points.into(), self.ranks);
        let mut search_here = || {
            self.local.find_again(points.clone(), &mut found.asked_here)?;
            let answers = Answers::new(&found.asked_here, ranks.own())?;
            let doubtful = answers.doubtful(&self.local.index.form);
            let places =
                if doubtful.is_empty() { Vec::new() } else { self.download(&points, &found.asked_here)? };
            Ok((answers, doubtful, places))
        };
        let (mut answers, doubtful, places) = ranks.agree(search_here())?;

        let (mut left, room) =
            (doubtful.into_iter().peekable(), (QUESTIONS / ranks.count()).max(MIN_QUESTIONS));
        while ranks.any(left.peek().is_some()) {
            let (mut questions, mut is_full) = (vec![Vec::new(); ranks.count()], false);
            while let Some(index) = left.next_if(|_| !is_full) {
                let place = &places[index * self.local.dim()..][..self.local.dim()];
                self.directory.for_each_hull(from_fn(|k| place.get(k).map_or(0.0, |&x| x.into())), |hull| {
                    let (rank, list) = (self.owners[hull], &mut questions[self.owners[hull]]);
                    if rank != ranks.own()
                        && answers.can_lose(index, rank, 0.0)
                        && list.last() != Some(&index)
                    {
                        list.push(index);
                        is_full |= list.len() >= room;
                    }
                });
            }
            self.ask(&questions, &places, &mut answers, &mut found.asked_by_others)?;
        }
        found.adopt(ranks, answers)
    }

    /// Moves this rank's elements, as [`Locator::update`] does.
    pub fn update<'a>(&mut self, node_coords: impl Into<View<'a, T>>) -> Result<()> {
        let updated = self.local.update(node_coords).and_then(|()| self.local.device().synchronize());
        // The other ranks have moved their elements even if this one has failed.
        let published = publish(self.ranks, &self.local).map(|both| (self.directory, self.owners) = both);
        self.ranks.agree(updated).and(published)
    }

    /// The locator of this rank's elements alone.
    pub fn local(&self) -> &Locator<T> {
        &self.local
    }

    /// Has each rank search for its list of the points, and keeps the better answers.
    fn ask(
        &self,
        questions: &[Vec<usize>],
        places: &[T],
        answers: &mut Answers<T>,
        found: &mut Found<T>,
    ) -> Result<()> {
        let (ranks, dim, mut arrived) = (self.ranks, self.local.dim(), Vec::new());
        let route = ranks.route(questions.iter().map(Vec::len))?;
        let sent: Vec<_> =
            questions.iter().flatten().flat_map(|&index| &places[index * dim..][..dim]).copied().collect();
        ranks.send(route.out(), dim, &sent, &mut arrived);
        let given = if self.local.form.is_point_major { arrived } else { transposed(&arrived, dim) };
        let own = ranks
            .agree(self.local.find_into(&given, found).and_then(|()| Answers::new(found, ranks.own())))?;
        let replies = own.send(ranks, route.back());
        let asked = questions
            .iter()
            .enumerate()
            .flat_map(|(rank, list)| list.iter().map(move |&index| (rank, index)));
        asked.enumerate().for_each(|(reply, (rank, index))| answers.offer(index, rank, &replies, reply));
        Ok(())
    }

    /// As `[point][dim]`.
    fn download(&self, points: &Positions<'_, T>, found: &Found<T>) -> Result<Vec<T>> {
        let arrays = points.0.iter().map(|&array| self.local.device().download(array));
        let values = arrays.collect::<Result<Vec<_>>>()?.concat();
        Ok(if self.local.form.is_point_major { values } else { transposed(&values, found.len()) })
    }
}

/// Tells every rank about where the others' elements are.
fn publish<T: Scalar>(ranks: Ranks, local: &Locator<T>) -> Result<(Directory, Vec<usize>)> {
    let own = ranks.agree(
        local
            .index
            .hulls::<T>(local.device(), (HULLS / ranks.count()).clamp(TreeShape::CHILDREN, MAX_OWN_HULLS)),
    )?;
    let (values, counts) = ranks.gather(own.iter().flat_map(Hull::values).collect::<Vec<_>>().as_slice());
    let owners = counts
        .iter()
        .enumerate()
        .flat_map(|(rank, &count)| std::iter::repeat_n(rank, count as usize / Hull::LEN));
    Ok((
        Directory::new(values.chunks(Hull::LEN).map(Hull::from_values), local.index.form.spec.search()),
        owners.collect(),
    ))
}

impl<T: Scalar> fmt::Debug for DistributedLocator<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DistributedLocator(rank {} of {}, {:?})", self.ranks.own(), self.ranks.count(), self.local)
    }
}
