//! What ranks have found of some points, on the host.

use mpi::Count;

use super::exchange::Ranks;
use crate::error::Result;
use crate::locate::Found;
use crate::spec::{MeshForm, Scalar, Status};

/// The best that is known of each point.
#[derive(Default)]
pub(super) struct Answers<T> {
    pub dim: usize,
    /// −1 for a point that is not found.
    pub owners: Vec<i32>,
    pub elements: Vec<i32>,
    pub statuses: Vec<i32>,
    pub distances: Vec<T>,
    /// `[point][dim]`.
    pub coords: Vec<T>,
}

impl<T: Scalar> Answers<T> {
    pub fn new(found: &Found<T>, rank: usize) -> Result<Self> {
        let device = found.device();
        let (elements, coords) = (device.download(found.elements())?, device.download(found.coords())?);
        Ok(Self {
            dim: found.dim(),
            owners: elements.iter().map(|&elem| if elem < 0 { -1 } else { rank as i32 }).collect(),
            elements,
            statuses: device.download(found.status_codes())?,
            distances: device.download(found.distances())?,
            coords: if found.set.form.is_point_major { coords } else { transposed(&coords, found.len()) },
        })
    }

    pub fn len(&self) -> usize {
        self.elements.len()
    }

    pub fn coords_of(&self, index: usize) -> &[T] {
        &self.coords[index * self.dim..][..self.dim]
    }

    /// The points that are not so deep in an element that no other rank need be asked.
    pub fn doubtful(&self, form: &MeshForm) -> Vec<usize> {
        let (middle, half) = form.middle_and_half();
        let inner = (1.0 - form.spec.precision.rounding().cbrt()) * half;
        let is_deep = |index: usize| {
            self.statuses[index] == Status::Inside as i32
                && self.coords_of(index).iter().all(|&xi| (xi.into() - middle).abs() < inner)
        };
        (0..self.len()).filter(|&index| !is_deep(index)).collect()
    }

    /// To that rank, if it has the point at that distance.
    pub fn can_lose(&self, index: usize, rank: usize, distance: f64) -> bool {
        (distance, rank as i32) < (self.distances[index].into(), self.owners[index])
    }

    /// Takes over one of that rank's answers, if it is better.
    pub fn offer(&mut self, index: usize, rank: usize, others: &Self, other: usize) {
        if self.can_lose(index, rank, others.distances[other].into()) {
            self.owners[index] = rank as i32;
            self.elements[index] = others.elements[other];
            self.statuses[index] = others.statuses[other];
            self.distances[index] = others.distances[other];
            self.coords[index * self.dim..][..self.dim].copy_from_slice(others.coords_of(other));
        }
    }

    /// Gives those that arrive, without their owners.
    pub fn send(&self, ranks: Ranks, counts: [&[Count]; 2]) -> Self {
        let mut arrived = Self { dim: self.dim, ..Self::default() };
        ranks.send(counts, 1, &self.elements, &mut arrived.elements);
        ranks.send(counts, 1, &self.statuses, &mut arrived.statuses);
        ranks.send(counts, 1, &self.distances, &mut arrived.distances);
        ranks.send(counts, self.dim, &self.coords, &mut arrived.coords);
        arrived
    }
}

/// Of a matrix whose rows have this length.
pub(super) fn transposed<T: Scalar>(values: &[T], row_len: usize) -> Vec<T> {
    let mut columns = Vec::new();
    transpose_into(values, row_len, &mut columns);
    columns
}

pub(super) fn transpose_into<T: Scalar>(values: &[T], row_len: usize, columns: &mut Vec<T>) {
    columns.resize(values.len(), T::default());
    let num_rows = values.len().checked_div(row_len).unwrap_or(0);
    for (row, values) in values.chunks(row_len.max(1)).enumerate() {
        for (column, &value) in values.iter().enumerate() {
            columns[column * num_rows + row] = value;
        }
    }
}
