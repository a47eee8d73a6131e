//! Remapping to points and levels, a column at a time and in `f64`.

use super::point_set::from_base;
use super::points::write;
use crate::spec::{Columns, FaultKind, Faults, Integer, LevelCounts, RemapSpec, Scalar, Target, Update};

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

/// One remapping with one list of targets.
pub(crate) struct RemapKernel<'a, T> {
    pub spec: RemapSpec,
    pub columns: &'a Columns<T>,
    pub counts: LevelCounts,
    pub targets: &'a [Target<T>],
}

impl<T: Scalar> RemapKernel<'_, T> {
    /// One field, from its first value, to `values[z][point]`.
    pub fn forward(&self, field: &[T], elem_stride: usize, values: &mut [T], fill: T) {
        let (num_points, mut nodes) = (self.columns.elems.len(), Vec::new());
        // With many targets, most levels are wanted, and whole columns are contiguous.
        let mut column = vec![
            0.0;
            if 4 * self.counts.num_targets >= self.counts.num_levels {
                self.counts.num_levels
            } else {
                0
            }
        ];
        for point in 0..num_points {
            let is_located = self.find_nodes(point, elem_stride, &mut nodes);
            column.fill(0.0);
            for &(first, weight) in &nodes {
                column.iter_mut().zip(&field[first..]).for_each(|(sum, &node)| *sum += weight * node.into());
            }
            let at_level = |level: usize| {
                column.get(level).copied().unwrap_or_else(|| {
                    nodes.iter().map(|&(first, weight)| weight * field[first + level].into()).sum()
                })
            };
            for (z, value) in values[point..].iter_mut().step_by(num_points).enumerate() {
                match self.levels(z, point).filter(|_| is_located) {
                    Some(levels) => write(
                        self.spec.update,
                        value,
                        levels.iter().map(|&(level, weight)| weight * at_level(level)).sum(),
                    ),
                    None if self.spec.update == Update::Overwrite => *value = fill,
                    None => {}
                }
            }
        }
    }

    /// Adds to one field.
    pub fn transpose(&self, values: &[T], field: &mut [T], elem_stride: usize) {
        let (num_points, mut nodes, mut column) =
            (self.columns.elems.len(), Vec::new(), vec![0.0; self.counts.num_levels]);
        for point in 0..num_points {
            self.find_nodes(point, elem_stride, &mut nodes);
            column.fill(0.0);
            for (z, &value) in values[point..].iter().step_by(num_points).enumerate() {
                self.levels(z, point)
                    .into_iter()
                    .flatten()
                    .for_each(|(level, weight)| column[level] += weight * value.into());
            }
            for &(first, weight) in &nodes {
                field[first..]
                    .iter_mut()
                    .zip(&column)
                    .for_each(|(node, value)| write(Update::Add, node, weight * value));
            }
        }
    }

    /// Lists the first level and the weight of each node that has any. False if the point has no element.
    fn find_nodes(&self, point: usize, elem_stride: usize, nodes: &mut Vec<(usize, f64)>) -> bool {
        nodes.clear();
        let Ok(elem) = usize::try_from(self.columns.elems[point]) else { return false };
        let (p, weights) = (self.spec.p, &self.columns.weights[point * self.spec.point_weights()..]);
        let weight = |node: usize| {
            weights[node % p].into() * if self.spec.dim > 1 { weights[p + node / p].into() } else { 1.0 }
        };
        let all = (0..self.spec.num_nodes())
            .map(|node| (elem * elem_stride + node * self.counts.num_levels, weight(node)));
        nodes.extend(all.filter(|&(_, weight)| weight != 0.0));
        true
    }

    fn levels(&self, z: usize, point: usize) -> Option<[(usize, f64); 2]> {
        self.targets[self.counts.num_columns.map_or(z, |columns| z * columns + point)].levels()
    }
}
