//! Remapping to points and levels. The SIMD lanes take levels.

use std::ops::Range;

use super::lookahead::{LINE_BYTES, prefetch};
use super::points::{from_base, write};
use super::products::Term;
use super::scratch::with_scratch;
use super::threads::{Shared, moving};
use super::{Colours, Cpu};
use crate::spec::{
    Columns, FaultKind, Faults, Integer, LevelCounts, MAX_POINTS_1D, RemapSpec, Scalar, Target, Update,
};

/// Points whose columns are held at once. Their values at one target fill a few cache lines.
const TILE: usize = 32;

/// Checks the caller's levels and ξ.
pub(crate) fn pack_targets<T: Scalar, I: Integer>(
    num_levels: usize,
    [lows, highs]: [&[I]; 2],
    base: i32,
    xi: &[T],
    faults: &mut Faults,
) -> Vec<Target<T>> {
    let pack = |(index, &xi): (usize, &T)| match (from_base(lows[index], base), from_base(highs[index], base))
    {
        (Some(low), Some(high)) if low.max(high) < num_levels && xi.into().is_finite() => {
            Target::between(low as u16, high as u16, xi.into())
        }
        (low, high) => {
            if low.max(high) >= Some(num_levels) || low.and(high).is_some() {
                faults.report(FaultKind::Level, index);
            }
            Target::outside()
        }
    };
    xi.iter().enumerate().map(pack).collect()
}

/// The horizontal side of a remapping.
pub(crate) struct Remapper<T> {
    columns: Columns<T>,
    /// Of the points, which share elements as elements share nodes.
    colours: Colours,
}

impl<T> Remapper<T> {
    pub fn new(columns: Columns<T>, num_elem: usize) -> Self {
        Self { colours: Colours::new(&columns.elems, 1, num_elem, 8 * TILE), columns }
    }
}

/// One remapping with one list of targets.
pub(crate) struct RemapKernel<'a, T> {
    pub cpu: Cpu,
    pub spec: RemapSpec,
    pub remapper: &'a Remapper<T>,
    pub counts: LevelCounts,
    pub targets: &'a [Target<T>],
}

impl<T: Scalar> RemapKernel<'_, T> {
    /// One field, from its first value, to `values[z][point]`.
    pub fn forward(&self, field: &[T], elem_stride: usize, values: &mut [T], fill: T) {
        let (elems, LevelCounts { num_levels, num_targets, .. }) =
            (&self.remapper.columns.elems, self.counts);
        let (values, combine) = (Shared::new(values), self.cpu.products::<T>(num_levels).combine);
        let run = |points: Range<usize>, columns: &mut [T], terms: &mut [Term<T>]| {
            for (point, column) in points.clone().zip(columns.chunks_exact_mut(num_levels)) {
                let Ok(elem) = usize::try_from(elems[point]) else { continue };
                let (nodes, terms) = (
                    &field[elem * elem_stride..][..self.spec.num_nodes() * num_levels],
                    self.terms(point, terms),
                );
                if terms.is_empty() {
                    column.fill(T::default());
                } else if 16 * num_targets >= num_levels {
                    // SAFETY: the terms name the element's nodes, and the vectors fit a column.
                    unsafe { combine(terms, nodes.as_ptr(), column) };
                } else {
                    for (level, _) in
                        (0..num_targets).filter_map(|z| self.target(z, point).levels()).flatten()
                    {
                        column[level] = terms
                            .iter()
                            .fold(T::default(), |sum, &(first, weight)| sum + weight * nodes[first + level]);
                    }
                }
            }
            for z in 0..num_targets {
                // SAFETY: no other thread has these points.
                let row =
                    unsafe { values.slice(z * elems.len() + points.start..z * elems.len() + points.end) };
                prefetch_after(row);
                let triples =
                    row.iter_mut().zip(&elems[points.clone()]).zip(columns.chunks_exact(num_levels));
                let put = |((value, &elem), column): ((&mut T, &i32), &[T]),
                           levels: Option<[(usize, f64); 2]>| match levels {
                    Some([(low, a), (high, b)]) if elem >= 0 => {
                        write(self.spec.update, value, a * column[low].into() + b * column[high].into());
                    }
                    _ if self.spec.update == Update::Overwrite => *value = fill,
                    _ => {}
                };
                if self.counts.num_columns.is_some() {
                    triples
                        .zip(points.clone())
                        .for_each(|(triple, point)| put(triple, self.target(z, point).levels()));
                } else {
                    let levels = self.targets[z].levels();
                    triples.for_each(|triple| put(triple, levels));
                }
            }
        };
        self.cpu.threads.split(elems.len().div_ceil(TILE), TILE as f64 * self.nanos(), &|tiles| {
            let mut terms = [(0, T::default()); MAX_POINTS_1D * MAX_POINTS_1D];
            with_scratch(TILE * num_levels, |columns| {
                tiles.for_each(|tile| {
                    run(tile * TILE..elems.len().min((tile + 1) * TILE), columns, &mut terms)
                });
            });
        });
    }

    /// Adds to one field.
    pub fn transpose(&self, values: &[T], field: &mut [T], elem_stride: usize) {
        let (Remapper { columns: Columns { elems, weights }, colours }, num_levels) =
            (self.remapper, self.counts.num_levels);
        let (field, combine, p) =
            (Shared::new(field), self.cpu.products::<T>(num_levels).combine, self.spec.p);
        // These points follow each other in one element.
        let add_run = |points: Range<usize>, columns: &[T], sum: &mut [T]| {
            let Ok(elem) = usize::try_from(elems[points.start]) else { return };
            let mut terms = [(0, T::default()); TILE];
            for (node, (j, i)) in itertools::iproduct!(0..self.spec.num_nodes() / p, 0..p).enumerate() {
                let mut len = 0;
                for (index, point) in points.clone().enumerate() {
                    let weight = self.weight(&weights[point * self.spec.point_weights()..], [i, j]);
                    terms[len] = (index * num_levels, weight);
                    len += usize::from(weight != T::default());
                }
                if len > 0 {
                    let start = elem * elem_stride + node * num_levels;
                    // SAFETY: the terms name the points' columns, the vectors fit one, and no other thread has this element.
                    let levels = unsafe {
                        combine(&terms[..len], columns.as_ptr(), sum);
                        field.slice(start..start + num_levels)
                    };
                    levels.iter_mut().zip(&*sum).for_each(|(level, &sum)| *level += sum);
                }
            }
        };
        let run = |points: Range<usize>, columns: &mut [T], sum: &mut [T]| {
            columns[..points.len() * num_levels].fill(T::default());
            for (z, row) in values.chunks_exact(elems.len()).map(|row| &row[points.clone()]).enumerate() {
                prefetch_after(row);
                for ((point, &value), column) in
                    points.clone().zip(row).zip(columns.chunks_exact_mut(num_levels))
                {
                    let Some([(low, a), (high, b)]) = self.target(z, point).levels() else { continue };
                    write(Update::Add, &mut column[low], a * value.into());
                    write(Update::Add, &mut column[high], b * value.into());
                }
            }
            let mut first = points.start;
            for len in elems[points.clone()].chunk_by(i32::eq).map(<[i32]>::len) {
                add_run(first..first + len, &columns[(first - points.start) * num_levels..], sum);
                first += len;
            }
        };
        colours.split(self.cpu.threads, self.nanos(), &|chunks| {
            with_scratch((1 + TILE) * num_levels, |scratch| {
                let (columns, sum) = scratch.split_at_mut(TILE * num_levels);
                for points in chunks {
                    points
                        .clone()
                        .step_by(TILE)
                        .for_each(|first| run(first..points.end.min(first + TILE), columns, sum));
                }
            });
        });
    }

    /// The nodes that have any weight, so that a NaN at another does not spread.
    fn terms<'a>(&self, point: usize, terms: &'a mut [Term<T>]) -> &'a [Term<T>] {
        let (p, weights) = (self.spec.p, &self.remapper.columns.weights[point * self.spec.point_weights()..]);
        let mut len = 0;
        for j in 0..if self.spec.dim > 1 { p } else { 1 } {
            for i in 0..p {
                terms[len] = ((j * p + i) * self.counts.num_levels, self.weight(weights, [i, j]));
                len += usize::from(terms[len].1 != T::default());
            }
        }
        &terms[..len]
    }

    #[inline(always)]
    fn weight(&self, of_point: &[T], [i, j]: [usize; 2]) -> T {
        if self.spec.dim > 1 { of_point[i] * of_point[self.spec.p + j] } else { of_point[i] }
    }

    #[inline(always)]
    fn target(&self, z: usize, point: usize) -> &Target<T> {
        &self.targets[self.counts.num_columns.map_or(z, |columns| z * columns + point)]
    }

    /// Roughly, for each point.
    fn nanos(&self) -> f64 {
        moving::<T>(self.spec.num_nodes() * self.counts.num_levels / 4 + 4 * self.counts.num_targets)
    }
}

/// The next tile's part of a row. There are too many rows for the processor's own prefetchers.
fn prefetch_after<T>(part: &[T]) {
    (0..size_of_val(part))
        .step_by(LINE_BYTES)
        .for_each(|byte| prefetch::<false>(part.as_ptr_range().end.addr() + byte));
}
