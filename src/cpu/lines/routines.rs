//! The loop over a tile's lines. It is compiled for each usual form, since strides that are not constants cost a third more.

use super::{Form, Kind, Routine, Table};
use crate::cpu::contraction::{add_terms, inlined, with_const};
use crate::cpu::lookahead::Lookahead;
use crate::cpu::simd::{Lanes, MAX_LANES};

/// Of a table's entries, at most so many stay in registers.
const MAX_HELD: usize = 25;

/// For each of a block's rows, its product with the sums or with the differences.
type Half<V, const R: usize> = [[V; 1]; R];

/// Those that the bases and the operators of a usual shape ask for are unrolled whole.
pub(in crate::cpu) fn select<V: Lanes>(form: Form) -> Routine<V::Scalar> {
    macro_rules! unrolled {
        ($rows:expr, $inner:expr, $adds:expr => $($kind:ident),+) => {$({
            const ROWS: usize = $rows;
            const R: usize = ROWS.div_ceil(2);
            const KIND: u8 = Kind::$kind as u8;
            if const { is_used::<V>(ROWS, $inner) } && form == const { form_of::<V>([ROWS, K], KIND, $inner, $adds) } {
                return routine::<V, R, ROWS, K, KIND, { $inner }, $adds>();
            }
        })+};
    }
    macro_rules! in_a_basis {
        ($rows:expr, $adds:expr => $($kind:ident),+) => {
            unrolled!($rows, ROWS_Y, $adds => $($kind),+);
            unrolled!($rows, ROWS_Z, $adds => $($kind),+);
        };
    }
    macro_rules! in_an_operator {
        ($rows:expr, $adds:expr => $kind:ident) => {
            unrolled!($rows, ELEMS_X, $adds => $kind);
            unrolled!($rows, ELEMS_Y, $adds => $kind);
            unrolled!($rows, ELEMS_Z, $adds => $kind);
        };
    }
    if const { V::IS_COMMON } {
        with_const!(form.cols, K in [2, 3, 4, 5, 6, 7, 8, 9, 10, 11] => {
            in_a_basis!(K + 1, false => Even, Odd);
            in_a_basis!(K, false => Even, Odd, Sum);
            // Those of a collocated gradient.
            unrolled!(K, BARE_ROWS_Y, false => Odd);
            unrolled!(K, BARE_ROWS_Y, true => Odd);
            unrolled!(K, ROWS_Z, true => Odd);
            in_a_basis!(K - 1, false => Even, Sum);
            in_an_operator!(K + 1, false => Even);
            in_an_operator!(K, false => Even);
            in_an_operator!(K - 1, false => Even);
            in_an_operator!(K, false => Odd);
            unrolled!(K, ELEMS_Y, true => Odd);
            unrolled!(K, ELEMS_Z, true => Odd);
        }, else {});
    }
    with_const!(form.block_rows(), R in [1, 2, 3, 4, 5, 6] => routine::<V, R, 0, 0, 0, ELEMS_X, false>(), else unreachable!())
}

/// What the lanes run along, and the axis of the lines.
const ELEMS_X: u8 = 0;
const ELEMS_Y: u8 = 1;
const ELEMS_Z: u8 = 2;
const ROWS_Y: u8 = 3;
const BARE_ROWS_Y: u8 = 4;
const ROWS_Z: u8 = 5;

const fn form_of<V: Lanes>([rows, cols]: [usize; 2], kind: u8, way: u8, adds: bool) -> Form {
    let inner = match way {
        ROWS_Y | BARE_ROWS_Y => rows,
        ROWS_Z => rows * rows,
        axis => V::LEN * rows.pow(axis as u32),
    };
    let is_padded = way == ROWS_Y && !inner.is_multiple_of(V::LEN);
    Form { rows, cols, inner, kind: Kind::ALL[kind as usize], adds, is_padded, is_of_elems: way < ROWS_Y }
}

/// Whether a basis has unrolled routines for a row of this length. Shorter ones get narrower vectors.
pub(super) const fn is_usual_row<V: Lanes>(len: usize) -> bool {
    len > 1 && len < 12 && (2 * len > V::LEN || size_of::<V>() <= 32)
}

const fn is_used<V: Lanes>(rows: usize, way: u8) -> bool {
    match way {
        ROWS_Y => is_usual_row::<V>(rows),
        BARE_ROWS_Y => rows >= V::LEN,
        _ => rows > 1 && rows < 12 && (way != ROWS_Z || rows * rows >= V::LEN),
    }
}

/// Without AVX-512, a multiply-add can take a whole vector from memory, but not a scalar for all lanes.
const fn copies<V: Lanes>() -> usize {
    if V::REGISTERS > 16 { 1 } else { V::LEN }
}

/// That of a step of the lookahead, for about half of what a block writes.
const fn weight<V>(block_rows: usize) -> usize {
    block_rows * size_of::<V>() / 64 + 1
}

#[inline(always)]
fn routine<
    V: Lanes,
    const R: usize,
    const ROWS: usize,
    const COLS: usize,
    const KIND: u8,
    const WAY: u8,
    const ADDS: bool,
>() -> Routine<V::Scalar> {
    Routine {
        run: multiply::<V, R, ROWS, COLS, KIND, WAY, ADDS>,
        copies: copies::<V>(),
        weight: weight::<V>(R),
    }
}

/// For blocks of R rows. With no ROWS, the table gives its form.
unsafe fn multiply<
    V: Lanes,
    const R: usize,
    const ROWS: usize,
    const COLS: usize,
    const KIND: u8,
    const WAY: u8,
    const ADDS: bool,
>(
    table: &Table<V::Scalar>,
    outer: usize,
    input: *const V::Scalar,
    to_second: isize,
    output: *mut V::Scalar,
    ahead: &mut Lookahead,
) {
    // SAFETY: the caller vouches for the arrays, and the table has whole blocks.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let form @ Form { rows, cols, inner, .. } = if const { ROWS > 0 } {
                const { form_of::<V>([ROWS, COLS], KIND, WAY, ADDS) }
            } else {
                table.form
            };
            let entries = Entries::<V>::new(
                table,
                const { if ROWS > 0 { R * COLS * (1 + (KIND == Kind::Sum as u8) as usize) } else { 0 } },
                R,
            );
            let (last, mut ahead, mut index) = (inner.saturating_sub(V::LEN), ahead.stepper(), 0);
            while index < outer {
                let (mut start, mut place) = (0, 0);
                loop {
                    let along = if form.is_padded { inner.next_multiple_of(V::LEN) } else { inner };
                    let from = input.add(index * cols * along + if form.is_padded { place } else { start });
                    let to = output.add(index * rows * inner + start);
                    let share = table.ramp.as_ptr().add(MAX_LANES - start.wrapping_neg() % V::LEN);
                    let (mut next, mut first) = (0, 0);
                    while first < form.kind.kept_rows(rows) {
                        let (mut even, mut odd) = ([[V::zero(); 1]; R], [[V::zero(); 1]; R]);
                        fold(form, (&entries, &mut next), (from, along), [&mut even, &mut odd], ROWS > 0);
                        if const { ROWS == 0 || KIND == Kind::Sum as u8 } && form.kind.is_sum() {
                            fold(
                                form,
                                (&entries, &mut next),
                                (from.offset(to_second), along),
                                [&mut odd, &mut even],
                                false,
                            );
                        }
                        unfold(form, first, [even, odd], to, share);
                        first += R;
                    }
                    if form.is_of_elems {
                        ahead.step::<false>(weight::<V>(R))
                    } else {
                        ahead.step::<true>(weight::<V>(R))
                    }
                    if start == last {
                        break;
                    }
                    place += V::LEN;
                    start = if place < last || inner % V::LEN == 0 { place } else { last };
                }
                index += 1;
            }
        },
    );
}

/// A table's entries, which are in registers if they leave enough for a block.
struct Entries<V: Lanes> {
    stored: *const V::Scalar,
    held: [V; MAX_HELD],
    num_held: usize,
}

impl<V: Lanes> Entries<V> {
    #[inline(always)]
    unsafe fn new(table: &Table<V::Scalar>, len: usize, block_rows: usize) -> Self {
        let mut entries = Self { stored: table.entries.as_ptr(), held: [V::zero(); MAX_HELD], num_held: 0 };
        while entries.num_held < len
            && entries.num_held + 2 * block_rows + 3 < V::REGISTERS
            && entries.num_held < MAX_HELD
        {
            // SAFETY: the caller vouches for so many.
            entries.held[entries.num_held] = unsafe { entries.get(entries.num_held) };
            entries.num_held += 1;
        }
        entries
    }

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> V {
        // SAFETY: the caller names one of them.
        unsafe {
            if index < self.num_held {
                *self.held.as_ptr().add(index)
            } else if const { copies::<V>() > 1 } {
                V::load(self.stored.add(index * V::LEN))
            } else {
                V::splat(*self.stored.add(index))
            }
        }
    }
}

/// Adds a block's products with a line, and passes the block's entries.
#[inline(always)]
unsafe fn fold<V: Lanes, const R: usize>(
    Form { cols, kind, .. }: Form,
    (entries, next): (&Entries<V>, &mut usize),
    (line, along): (*const V::Scalar, usize),
    [of_sums, of_differences]: [&mut Half<V, R>; 2],
    is_first: bool,
) {
    // SAFETY: the caller vouches for the line and the entries.
    unsafe {
        let mut add_column = inlined!(|sums: &mut Half<V, R>, is_first: bool, value: V| {
            let first = std::mem::replace(next, *next + R);
            add_terms(sums, is_first, inlined!(|row| entries.get(first + row)), [value]);
        });
        let mut k = 0;
        while k < cols / 2 {
            let (near, far) = (V::load(line.add(k * along)), V::load(line.add((cols - 1 - k) * along)));
            let (near, far) = if kind.is_folded() { (near + far, near - far) } else { (near, far) };
            add_column(of_sums, is_first && k == 0, near);
            add_column(of_differences, is_first && k == 0, far);
            k += 1;
        }
        if cols % 2 == 1 {
            add_column(of_sums, false, V::load(line.add(k * along)));
        }
    }
}

/// Writes the rows from `first` on and their mirror images, in order. In adding, each lane has a share: 1, or 0 where the vector
/// before has been.
#[inline(always)]
unsafe fn unfold<V: Lanes, const R: usize>(
    Form { rows, inner, kind, adds, .. }: Form,
    first: usize,
    [even, odd]: [Half<V, R>; 2],
    line: *mut V::Scalar,
    share: *const V::Scalar,
) {
    // SAFETY: the caller vouches for the line and the shares.
    let put = inlined!(|row: usize, value: V| unsafe {
        let place = line.add(row * inner);
        match (adds, inner % V::LEN) {
            (false, _) => value,
            (true, 0) => value + V::load(place),
            (true, _) => value.times_plus(V::load(share), V::load(place)),
        }
        .store(place);
    });
    let (is_odd, mut r) = (matches!(kind, Kind::Odd), 0);
    while r < R {
        let (row, [even], [odd]) = (first + r, even[r], odd[r]);
        if kind.is_folded() && 2 * row + 1 == rows {
            put(row, if is_odd { odd } else { even });
        } else if row < kind.kept_rows(rows) {
            put(row, even + odd);
        }
        r += 1;
    }
    while r > 0 {
        r -= 1;
        let (row, [even], [odd]) = (first + r, even[r], odd[r]);
        if kind.is_folded() && row < rows / 2 {
            put(rows - 1 - row, if is_odd { odd - even } else { even - odd });
        }
    }
}
