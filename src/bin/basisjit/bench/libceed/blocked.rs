//! Arrays as libCEED's CPU back ends want them: a call takes a block of elements, which are its fastest index.

use std::cell::Cell;
use std::ops::Range;

#[derive(Clone, Default)]
#[repr(align(64))]
struct Line([Cell<f64>; 8]);

/// `[block][row][value][elem]`, for an array that is `[row][elem][value]`.
pub struct Blocked {
    /// From the start of a cache line, and with room for a whole last block.
    values: Vec<Line>,
    total: usize,
    num_elem: usize,
    block_elems: usize,
    /// The extent of `value`.
    len: usize,
}

impl Blocked {
    pub fn new(plain: &[f64], num_elem: usize, block_elems: usize, len: usize) -> Self {
        let room = plain.len() / num_elem * num_elem.next_multiple_of(block_elems);
        let values = vec![Line::default(); room.div_ceil(8)];
        let blocked = Self { values, total: plain.len(), num_elem, block_elems, len };
        blocked.for_each(|origin, value| value.set(plain[origin]));
        blocked
    }

    pub fn blocks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let Self { num_elem, block_elems, .. } = *self;
        (0..num_elem).step_by(block_elems).map(move |first| first..num_elem.min(first + block_elems))
    }

    pub fn elem_len(&self) -> usize {
        self.total / self.num_elem
    }

    pub fn as_ptr(&self) -> *mut f64 {
        self.values.as_ptr().cast::<f64>().cast_mut()
    }

    pub fn to_plain(&self) -> Vec<f64> {
        let mut plain = vec![0.0; self.total];
        self.for_each(|origin, value| plain[origin] = value.get());
        plain
    }

    /// Visits each value, with its place in the plain array.
    fn for_each(&self, mut visit: impl FnMut(usize, &Cell<f64>)) {
        let (Self { total, num_elem, len, .. }, mut index) = (self, 0);
        for elems in self.blocks() {
            for first in (0..*total).step_by(num_elem * len).flat_map(|row| row..row + len) {
                for elem in elems.clone() {
                    visit(first + elem * len, &self.values[index / 8].0[index % 8]);
                    index += 1;
                }
            }
        }
    }
}
