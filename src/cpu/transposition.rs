//! Between the caller's arrays, where an element's values are together, and tiles, where a lane takes an element.

use super::lookahead::Lookahead;
use super::simd::{MAX_LANES, Vector};
use crate::spec::Update;

/// Elements in a caller's array. In a tile they are `[group][value][lane]`.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub count: usize,
    pub len: usize,
    pub stride: usize,
}

type Block<V> = [V; MAX_LANES / 2];

impl Rows {
    /// A group's iterations, each of which moves half of a square.
    pub fn steps(len: usize, lanes: usize) -> usize {
        len.div_ceil(lanes / 2)
    }

    /// Where a group's lanes have their rows. The spare ones repeat the last, so they need no masks.
    #[inline(always)]
    fn starts<V: Vector>(self, first: usize) -> [usize; MAX_LANES] {
        let mut starts = [0; MAX_LANES];
        for (lane, start) in starts[..V::LEN].iter_mut().enumerate() {
            *start = (first + lane).min(self.count - 1) * self.stride;
        }
        starts
    }
}

/// Both arrays must have room for the rows.
pub(super) unsafe fn load<V: Vector>(
    rows: Rows,
    from: *const V::Scalar,
    tile: *mut V::Scalar,
    ahead: &mut Lookahead,
) {
    // SAFETY: every index is within a row, or within its group.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let (half, mut ahead) = (V::LEN / 2, ahead.stepper());
            for first in (0..rows.count).step_by(V::LEN) {
                let (starts, group) = (rows.starts::<V>(first), tile.add(first * rows.len));
                if rows.len < half {
                    for col in 0..rows.len {
                        (0..V::LEN)
                            .for_each(|lane| *group.add(col * V::LEN + lane) = *from.add(starts[lane] + col));
                    }
                    continue;
                }
                for step in 0..Rows::steps(rows.len, V::LEN) {
                    // The last step overlaps the one before it.
                    let (col, mut block) = ((step * half).min(rows.len - half), [V::zero(); MAX_LANES / 2]);
                    for k in 0..half {
                        block[k] =
                            V::load_halves([from.add(starts[k] + col), from.add(starts[k + half] + col)]);
                    }
                    for (k, values) in transposed(block)[..half].iter().enumerate() {
                        values.store(group.add((col + k) * V::LEN));
                    }
                    ahead.step();
                }
            }
        },
    );
}

/// Both arrays must have room for the rows.
pub(super) unsafe fn store<V: Vector, const ADDS: bool>(
    rows: Rows,
    tile: *const V::Scalar,
    to: *mut V::Scalar,
    ahead: &mut Lookahead,
) {
    // SAFETY: every index is within a row, or within its group.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let (half, mut ahead) = (V::LEN / 2, ahead.stepper());
            // An overlapping step would add twice.
            let whole = if ADDS || rows.len < half { rows.len / half * half } else { rows.len };
            for first in (0..rows.count).step_by(V::LEN) {
                let (starts, group) = (rows.starts::<V>(first), tile.add(first * rows.len));
                for step in 0..Rows::steps(whole, V::LEN) {
                    let (col, mut block) = ((step * half).min(whole - half), [V::zero(); MAX_LANES / 2]);
                    for (k, values) in block[..half].iter_mut().enumerate() {
                        *values = V::load(group.add((col + k) * V::LEN));
                    }
                    block = transposed(block);
                    for k in 0..if ADDS { half } else { 0 } {
                        block[k] = block[k]
                            + V::load_halves([to.add(starts[k] + col), to.add(starts[k + half] + col)]);
                    }
                    for k in 0..half {
                        block[k].store_halves([to.add(starts[k] + col), to.add(starts[k + half] + col)]);
                    }
                    ahead.step();
                }
                for col in whole..rows.len {
                    for lane in 0..V::LEN.min(rows.count - first) {
                        let (target, value) =
                            (to.add((first + lane) * rows.stride + col), *group.add(col * V::LEN + lane));
                        *target = if ADDS { *target + value } else { value };
                    }
                }
            }
        },
    );
}

pub(super) type Load<T> = unsafe fn(Rows, *const T, *mut T, &mut Lookahead);

pub(super) fn store_for<V: Vector>(update: Update) -> Load<V::Scalar> {
    if update == Update::Add { store::<V, true> } else { store::<V, false> }
}

/// Of the two squares that the vectors' halves make.
#[inline(always)]
fn transposed<V: Vector>(mut block: Block<V>) -> Block<V> {
    for _ in 1..V::LEN.ilog2() {
        let old = block;
        for k in 0..V::LEN / 4 {
            [block[2 * k], block[2 * k + 1]] = old[k].interleave_halves(old[k + V::LEN / 4]);
        }
    }
    block
}
