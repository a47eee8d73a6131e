//! The loop over a tile's lines. It is compiled for each usual form, since strides that are not constants cost up to a quarter more.

use super::{Call, Form, Kind, Routine};
use crate::cpu::contraction::{add_terms, inlined, with_const};
use crate::cpu::lookahead::{Lookahead, lines_in};
use crate::cpu::simd::{Lanes, MAX_LANES};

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
                return routine::<V, R, ROWS, K, KIND, { $inner }, $adds>(form);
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
    with_const!(form.block_rows(), R in [1, 2, 3, 4, 5, 6] => routine::<V, R, 0, 0, 0, ELEMS_X, false>(form), else unreachable!())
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

/// That of a step of the lookahead: what a block writes, or half of that beside an operator's other steps.
#[inline(always)]
const fn weight<V>(block_rows: usize, is_of_elems: bool) -> usize {
    lines_in::<V>(if is_of_elems { block_rows + 1 } else { 2 * block_rows })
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
>(
    form: Form,
) -> Routine<V::Scalar> {
    Routine {
        run: multiply::<V, R, ROWS, COLS, KIND, WAY, ADDS>,
        copies: copies::<V>(),
        weight: weight::<V>(R, form.is_of_elems),
    }
}

/// For blocks of R rows. With no ROWS, the call gives its form.
unsafe fn multiply<
    V: Lanes,
    const R: usize,
    const ROWS: usize,
    const COLS: usize,
    const KIND: u8,
    const WAY: u8,
    const ADDS: bool,
>(
    call: &Call<V::Scalar>,
    ahead: &mut Lookahead,
) {
    // SAFETY: the caller vouches for the arrays, and the table has whole blocks.
    V::vectorize(
        #[inline(always)]
        move || unsafe {
            let &Call { table, entries, mut outer, mut input, to_second, mut output } = call;
            let form @ Form { rows, cols, inner, kind, is_padded, .. } = if const { ROWS > 0 } {
                const { form_of::<V>([ROWS, COLS], KIND, WAY, ADDS) }
            } else {
                table.form
            };
            let (last, mut ahead) = (inner.saturating_sub(V::LEN), ahead.stepper());
            let along = if is_padded { inner.next_multiple_of(V::LEN) } else { inner };
            while outer > 0 {
                let mut place = 0;
                while place < inner {
                    let start = if place < last || inner % V::LEN == 0 { place } else { last };
                    let (from, to) = (input.add(if is_padded { place } else { start }), output.add(start));
                    let shares = table.ramp.as_ptr().add(MAX_LANES + start - place);
                    let (mut entries, mut first) = (entries, 0);
                    while first < kind.kept_rows(rows) {
                        let (mut even, mut odd) = ([[V::zero(); 1]; R], [[V::zero(); 1]; R]);
                        entries = fold(form, entries, (from, along), [&mut even, &mut odd], ROWS > 0);
                        if const { ROWS == 0 || KIND == Kind::Sum as u8 } && kind.is_sum() {
                            entries = fold(
                                form,
                                entries,
                                (from.offset(to_second), along),
                                [&mut odd, &mut even],
                                false,
                            );
                        }
                        // The usual case then tests nothing for each row.
                        if const { ROWS == 0 } && !form.adds && matches!(kind, Kind::Even | Kind::Sum) {
                            unfold(
                                Form { adds: false, kind: Kind::Even, ..form },
                                first,
                                [even, odd],
                                to,
                                shares,
                            );
                        } else {
                            unfold(form, first, [even, odd], to, shares);
                        }
                        first += R;
                    }
                    if form.is_of_elems {
                        ahead.step::<false>(weight::<V>(R, true))
                    } else {
                        ahead.step::<true>(weight::<V>(R, false))
                    }
                    place += V::LEN;
                }
                (input, output, outer) =
                    (input.wrapping_add(cols * along), output.wrapping_add(rows * inner), outer - 1);
            }
        },
    );
}

/// Adds a block's products with a line, and gives the entries that follow the block's.
#[inline(always)]
unsafe fn fold<V: Lanes, const R: usize>(
    Form { cols, kind, .. }: Form,
    entries: *const V::Scalar,
    (line, along): (*const V::Scalar, usize),
    [of_sums, of_differences]: [&mut Half<V, R>; 2],
    is_first: bool,
) -> *const V::Scalar {
    // SAFETY: the caller vouches for the line and the entries.
    unsafe {
        let entry = inlined!(|col: usize, row: usize| {
            let entry = entries.add((col * R + row) * const { copies::<V>() });
            if const { copies::<V>() > 1 } { V::load(entry) } else { V::splat(*entry) }
        });
        let mut k = 0;
        while k < cols / 2 {
            let (near, far) = (V::load(line.add(k * along)), V::load(line.add((cols - 1 - k) * along)));
            let (near, far) = if kind.is_folded() { (near + far, near - far) } else { (near, far) };
            add_terms(of_sums, is_first && k == 0, inlined!(|row| entry(2 * k, row)), [near]);
            add_terms(of_differences, is_first && k == 0, inlined!(|row| entry(2 * k + 1, row)), [far]);
            k += 1;
        }
        if cols % 2 == 1 {
            add_terms(of_sums, false, inlined!(|row| entry(cols - 1, row)), [V::load(line.add(k * along))]);
        }
        entries.add(cols * R * const { copies::<V>() })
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
    shares: *const V::Scalar,
) {
    // SAFETY: the caller vouches for the line and the shares.
    let put = inlined!(|row: usize, value: V| unsafe {
        let place = line.add(row * inner);
        match (adds, inner % V::LEN) {
            (false, _) => value,
            (true, 0) => value + V::load(place),
            (true, _) => value.times_plus(V::load(shares), V::load(place)),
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
