//! Points on the host, sorted by element.

use std::ops::Range;

use crate::cpu::Threads;
use crate::cpu::sort::sort_by_key;
use crate::cpu::threads::moving;
use crate::spec::{FaultKind, Faults, Grouping, Integer, Scalar};

/// An element that has points.
pub(crate) struct Cell {
    pub elem: usize,
    /// In sorted order.
    pub points: Range<usize>,
}

pub(crate) struct PointSet<T> {
    pub num_elem: usize,
    pub num_points: usize,
    pub cells: Vec<Cell>,
    /// The caller's index of each sorted point. The unlocated ones come last.
    pub order: Vec<u32>,
    /// `[row][located point]`, in sorted order.
    positions: Vec<T>,
    pub position_rows: usize,
}

/// The caller's integer, counting from 0. Whatever is below the base gives `None`.
pub(in crate::cpu) fn from_base<I: Integer>(number: I, base: i32) -> Option<usize> {
    usize::try_from(number.into().saturating_sub(base.into())).ok()
}

impl<T: Scalar> PointSet<T> {
    pub fn new(num_elem: usize, position_rows: usize) -> Self {
        Self {
            num_elem,
            num_points: 0,
            cells: Vec::new(),
            order: Vec::new(),
            positions: Vec::new(),
            position_rows,
        }
    }

    pub fn num_located(&self) -> usize {
        self.cells.last().map_or(0, |cell| cell.points.end)
    }

    pub fn row(&self, row: usize) -> &[T] {
        &self.positions[row * self.num_located()..][..self.num_located()]
    }

    /// The elements of these sorted points, each with its part of them.
    pub fn cells_within(&self, points: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let cells = &self.cells[self.cells.partition_point(|cell| cell.points.end <= points.start)..];
        cells.iter().take_while(move |cell| cell.points.start < points.end).map(move |cell| {
            (cell.elem, cell.points.start.max(points.start)..cell.points.end.min(points.end))
        })
    }

    pub fn cells_starting_in(&self, points: Range<usize>) -> &[Cell] {
        let first_from = |point: usize| self.cells.partition_point(|cell| cell.points.start < point);
        &self.cells[first_from(points.start)..first_from(points.end)]
    }

    /// Each located point's element, sorted index and caller's index.
    pub fn located(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        self.cells
            .iter()
            .flat_map(|cell| cell.points.clone().map(|point| (cell.elem, point, self.order[point] as usize)))
    }

    /// Sorts the points by element. Each array of positions is `[point][width]`, and together they have all rows.
    pub fn group<I: Integer>(
        &mut self,
        threads: Threads,
        grouping: Grouping,
        (indices, base): (&[I], i32),
        arrays: &[&[T]],
        faults: &mut Faults,
    ) {
        let width = self.position_rows / arrays.len();
        let (num_points, none) = (arrays[0].len() / width, self.num_elem as u32);
        let mut keys = keys(grouping, self.num_elem, num_points, indices, base, faults);
        for array in arrays {
            for (index, (key, rows)) in keys.iter_mut().zip(array.chunks_exact(width)).enumerate() {
                if *key != none && !rows.iter().all(|&value| value.into().is_finite()) {
                    faults.report(FaultKind::Position, index);
                    *key = none;
                }
            }
        }
        let mut items: Vec<_> = keys.into_iter().zip(0_u32..).collect();
        sort_by_key(threads, &mut items, none, |item| item.0);
        self.num_points = num_points;
        self.order.clear();
        self.order.extend(items.iter().map(|item| item.1));
        self.cells.clear();
        for run in items.chunk_by(|a, b| a.0 == b.0) {
            let (elem, first) = (run[0].0 as usize, self.num_located());
            if elem < self.num_elem {
                self.cells.push(Cell { elem, points: first..first + run.len() });
            }
        }
        let num_located = self.num_located();
        self.positions.resize(num_located * self.position_rows, T::default());
        for (row, positions) in self.positions.chunks_mut(num_located.max(1)).enumerate() {
            let given = &arrays[row / width][row % width..];
            threads.split_array((positions, 1), moving::<T>(4), |points, positions| {
                positions
                    .iter_mut()
                    .zip(&self.order[points])
                    .for_each(|(to, &index)| *to = given[index as usize * width]);
            });
        }
    }
}

/// Each point's element, or `num_elem` if it has none.
fn keys<I: Integer>(
    grouping: Grouping,
    num_elem: usize,
    num_points: usize,
    indices: &[I],
    base: i32,
    faults: &mut Faults,
) -> Vec<u32> {
    let mut keys = vec![num_elem as u32; num_points];
    let (room, mut previous) = (num_points.checked_div(num_elem).unwrap_or(0), 0);
    for (index, number) in indices.iter().map(|&number| from_base(number, base)).enumerate() {
        match (grouping, number) {
            (Grouping::Elements, None) => {}
            (Grouping::Elements, Some(elem)) if elem < num_elem => keys[index] = elem as u32,
            (Grouping::Elements, _) => faults.report(FaultKind::Element, index),
            (Grouping::Counts, Some(count)) if count <= room => {
                keys[index * room..][..count].fill(index as u32)
            }
            (Grouping::Counts, _) => faults.report(FaultKind::Count, index),
            (Grouping::Offsets, _) => {
                let most = if index == 0 { 0 } else { num_points };
                let least = if index == num_elem { num_points } else { previous };
                match number.filter(|offset| (least..=most).contains(offset)) {
                    Some(end) => keys[previous..end].fill((index as u32).saturating_sub(1)),
                    None => {
                        faults.report(FaultKind::Offset, index);
                        return vec![num_elem as u32; num_points];
                    }
                }
                previous = number.unwrap_or(0);
            }
        }
    }
    keys
}
