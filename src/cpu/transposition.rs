//! Between the caller's arrays, where an element's values are together, and tiles, where a lane takes an element.

use super::contraction::inlined;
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

/// From one array to the other. Both must have room for the rows.
pub(super) type Move<T> = unsafe fn(Rows, *const T, *mut T, &mut Lookahead);

type Square<V> = [V; MAX_LANES];

impl Rows {
    /// A group's iterations, each of which moves a square.
    pub fn steps(len: usize, lanes: usize) -> usize {
        len.div_ceil(lanes)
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
            let mut ahead = ahead.stepper();
            for first in (0..rows.count).step_by(V::LEN) {
                let (starts, group) = (rows.starts::<V>(first), tile.add(first * rows.len));
                if rows.len < V::LEN {
                    for col in 0..rows.len {
                        (0..V::LEN)
                            .for_each(|lane| *group.add(col * V::LEN + lane) = *from.add(starts[lane] + col));
                    }
                    continue;
                }
                let square = inlined!(|col: usize| {
                    for (k, values) in transposed::<V>(inlined!(|lane| from.add(starts[lane] + col)))
                        [..V::LEN]
                        .iter()
                        .enumerate()
                    {
                        values.store(group.add((col + k) * V::LEN));
                    }
                });
                for step in 0..rows.len / V::LEN {
                    square(step * V::LEN);
                    ahead.step();
                }
                if rows.len % V::LEN > 0 {
                    square(rows.len - V::LEN);
                }
            }
        },
    );
}

pub(super) fn select_store<V: Vector>(update: Update) -> Move<V::Scalar> {
    if update == Update::Add { store::<V, true> } else { store::<V, false> }
}

unsafe fn store<V: Vector, const ADDS: bool>(
    rows: Rows,
    tile: *const V::Scalar,
    to: *mut V::Scalar,
    ahead: &mut Lookahead,
) {
    // SAFETY: every index is within a row, or within its group.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let mut ahead = ahead.stepper();
            for first in (0..rows.count).step_by(V::LEN) {
                let (starts, group) = (rows.starts::<V>(first), tile.add(first * rows.len));
                if rows.len < V::LEN {
                    for (lane, col) in itertools::iproduct!(0..V::LEN.min(rows.count - first), 0..rows.len) {
                        let (target, value) =
                            (to.add((first + lane) * rows.stride + col), *group.add(col * V::LEN + lane));
                        *target = if ADDS { *target + value } else { value };
                    }
                    continue;
                }
                let read = inlined!(|col: usize| {
                    let mut square = transposed::<V>(inlined!(|k| group.add((col + k) * V::LEN)));
                    for lane in 0..if ADDS { V::LEN } else { 0 } {
                        square[lane] = square[lane] + V::load(to.add(starts[lane] + col));
                    }
                    square
                });
                let write = inlined!(|col: usize, square: Square<V>| {
                    for lane in 0..V::LEN {
                        square[lane].store(to.add(starts[lane] + col));
                    }
                });
                // The last square may overlap the one before it, so it is read before that is added to.
                let last = read(rows.len - V::LEN);
                for col in (0..(rows.len - 1) / V::LEN).map(|step| step * V::LEN) {
                    write(col, read(col));
                    ahead.step();
                }
                write(rows.len - V::LEN, last);
            }
        },
    );
}

/// Of the square whose rows start at these places. The loads exchange its quarters, which spares the dearest shuffles.
#[inline(always)]
unsafe fn transposed<V: Vector>(row: impl Fn(usize) -> *const V::Scalar) -> Square<V> {
    let (mut square, half) = ([V::zero(); MAX_LANES], V::LEN / 2);
    for side in [0, half] {
        for k in 0..half {
            // SAFETY: the caller vouches for the rows.
            square[side + k] = unsafe { V::load_halves([row(k).add(side), row(k + half).add(side)]) };
        }
        for _ in 1..V::LEN.ilog2() {
            let old = square;
            for k in 0..half / 2 {
                [square[side + 2 * k], square[side + 2 * k + 1]] =
                    old[side + k].interleave_halves(old[side + k + half / 2]);
            }
        }
    }
    square
}
