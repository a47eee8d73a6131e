//! The order in which an operator takes its elements. Where the caller's is scattered, it is that of a Z-shaped curve
//! through the mesh, so that a node which several elements share comes from memory only once.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use crate::device::{Buffer, Offsets};
use crate::error::Result;
use crate::spec::{Precision, RestrictionShape};

/// Smaller vectors stay in the caches in any order.
const MIN_NODES: usize = 1 << 15;
/// So many stretches of consecutive elements stand for all.
const SAMPLES: usize = 8;
const SAMPLE_ELEMS: usize = 16;
const BITS_PER_AXIS: u32 = 21;

/// For each of an operator's elements, the caller's number. Without a list they are the same.
#[derive(Clone, Default)]
pub(crate) struct Origins(Option<Arc<Buffer<i32>>>);

impl Origins {
    pub(super) fn address(&self) -> crate::cuda::Address {
        self.0.as_deref().map_or(0, Buffer::address)
    }

    pub(super) fn on_host(&self) -> crate::cpu::Origins<'_> {
        crate::cpu::Origins(self.0.as_deref().map_or(&[], |list| list.view().on_host()))
    }
}

pub(crate) struct Order {
    pub origins: Origins,
    pub offsets: Arc<Offsets>,
}

impl Order {
    /// `None` if the caller's will do. `centres` gives the elements', with 0 along the axes that the mesh lacks.
    pub fn improve(
        (shape, offsets): (&RestrictionShape, &Offsets),
        precision: Precision,
        centres: impl FnOnce() -> Result<Vec<[f64; 3]>>,
    ) -> Result<Option<Self>> {
        if !is_scattered(shape, &offsets.values)? {
            return Ok(None);
        }
        let (origins, device) = (along_curve(&centres()?), offsets.values.device());
        let (given, len) = (offsets.values.to_vec()?, shape.elem_nodes);
        let mut sorted = Vec::with_capacity(given.len());
        origins.iter().for_each(|&elem| sorted.extend_from_slice(&given[elem as usize * len..][..len]));
        Ok(Some(Self {
            origins: Origins(Some(device.upload(&origins)?.into())),
            offsets: Offsets::new(device, shape, ((&sorted).into(), 0), precision)?.into(),
        }))
    }
}

/// Whether elements share nodes, but few do with those just before them.
fn is_scattered(shape: &RestrictionShape, offsets: &Buffer<i32>) -> Result<bool> {
    let &RestrictionShape { num_elem, elem_nodes, num_nodes, .. } = shape;
    if num_nodes < MIN_NODES || shape.num_offsets() <= num_nodes || num_elem < SAMPLES * SAMPLE_ELEMS {
        return Ok(false);
    }
    let mut followers = 0;
    for first in (0..SAMPLES).map(|sample| sample * (num_elem / SAMPLES) * elem_nodes) {
        let stretch = offsets.device().download(offsets.slice(first..first + SAMPLE_ELEMS * elem_nodes)?)?;
        let mut seen = HashSet::<i32>::new();
        for nodes in stretch.chunks(elem_nodes) {
            followers += usize::from(nodes.iter().any(|node| seen.contains(node)));
            seen.extend(nodes);
        }
    }
    Ok(3 * followers < SAMPLES * SAMPLE_ELEMS)
}

/// The points' numbers in Morton's order.
fn along_curve(points: &[[f64; 3]]) -> Vec<i32> {
    let ranges = [0, 1, 2]
        .map(|axis| points.iter().map(|point| point[axis]).minmax().into_option().unwrap_or_default());
    let width = ranges.iter().map(|(low, high)| high - low).fold(0.0, f64::max);
    let key = |point: &[f64; 3]| -> u64 {
        let cell = |axis: usize| (point[axis] - ranges[axis].0) / width * f64::from((1 << BITS_PER_AXIS) - 1);
        (0..3).map(|axis| every_third_bit(cell(axis) as u64) << axis).sum()
    };
    points.iter().map(key).zip(0..).sorted_unstable().map(|(_, number)| number).collect()
}

/// Moves bit k to place 3 k, in groups that halve.
fn every_third_bit(bits: u64) -> u64 {
    const STEPS: [(u32, u64); 5] = [
        (32, 0x001f_0000_0000_ffff),
        (16, 0x001f_0000_ff00_00ff),
        (8, 0x100f_00f0_0f00_f00f),
        (4, 0x10c3_0c30_c30c_30c3),
        (2, 0x1249_2492_4924_9249),
    ];
    STEPS.into_iter().fold(bits, |bits, (shift, mask)| (bits | bits << shift) & mask)
}

#[cfg(test)]
mod tests {
    use itertools::{Itertools, iproduct};

    use super::{BITS_PER_AXIS, along_curve, every_third_bit, is_scattered};
    use crate::device::Device;
    use crate::spec::RestrictionShape;

    #[test]
    fn the_curve_fills_one_cube_after_another() {
        assert!((0..BITS_PER_AXIS).all(|bit| every_third_bit(1 << bit) == 1 << (3 * bit)));
        let cells = iproduct!(0..8, 0..8, 0..8).map(<[u8; 3]>::from).collect_vec();
        let order =
            along_curve(&cells.iter().map(|cell| cell.map(|k| 1e-30 * (f64::from(k) - 20.0))).collect_vec());
        for side in [1_u8, 2, 4] {
            let cubes = order.iter().map(|&cell| cells[cell as usize].map(|k| k / side));
            assert_eq!(cubes.dedup().count(), usize::from(8 / side).pow(3));
        }
    }

    #[test]
    fn only_elements_far_from_their_neighbours_are_scattered() {
        const LINES: i32 = 50_000;
        for (elem_stride, node_step, expected) in [(1, 1, false), (7919, 1, true), (7919, 2, false)] {
            let starts = (0..LINES).map(|elem| elem * elem_stride % LINES * node_step);
            let offsets = starts.flat_map(|start| [start, start + 1]).collect_vec();
            let shape = RestrictionShape::new(2, (LINES * node_step + 1) as usize, offsets.len()).unwrap();
            assert_eq!(is_scattered(&shape, &Device::cpu().upload(&offsets).unwrap()).unwrap(), expected);
        }
    }
}
