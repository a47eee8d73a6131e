//! The user's physics on many points. It is all that is compiled again for each type of physics.

use std::array::from_fn;
use std::sync::Arc;

use bytemuck::TransparentWrapper;

use crate::cpu::Cpu;
use crate::cpu::simd::align_stack;
use crate::math::algebra::with_dim;
use crate::physics::{Inputs, Jet, Op, Operate, Physics, impl_number, integrate_in};
use crate::spec::Scalar;

pub(super) const PACK: usize = 8;

/// A plain array, which the compiler vectorizes. Unlike a vector, it is not slow in a function that is not inlined.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Pack<T>(pub [T; PACK]);

// SAFETY: it is transparent.
unsafe impl<T> TransparentWrapper<[T; PACK]> for Pack<T> {}

impl<T: Scalar> Pack<T> {
    #[inline(always)]
    pub fn load(values: &[T]) -> Self {
        values.first_chunk().map_or_else(|| Self::load_few(values), |&whole| Self(whole))
    }

    /// It fills up with the first value, which is one that the physics can take.
    #[inline(never)]
    fn load_few(values: &[T]) -> Self {
        Self(from_fn(|lane| *values.get(lane).unwrap_or(&values[0])))
    }

    #[inline(always)]
    fn store(self, values: &mut [T]) {
        match values.first_chunk_mut() {
            Some(whole) => *whole = self.0,
            None => self.store_few(values),
        }
    }

    #[inline(never)]
    fn store_few(self, values: &mut [T]) {
        values.copy_from_slice(&self.0[..values.len()]);
    }
}

impl<T: Scalar> From<f64> for Pack<T> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self([T::from_f64(value); PACK])
    }
}

impl<T: Scalar> Operate for Pack<T> {
    /// For arithmetic, the detour through `f64` changes no bit, and the compiler drops it.
    #[inline(always)]
    fn operate(op: Op, [Self(mut result), Self(b), Self(c)]: [Self; 3]) -> Self {
        for lane in 0..PACK {
            result[lane] =
                T::from_f64(f64::operate(op, [result[lane].into(), b[lane].into(), c[lane].into()]));
        }
        Self(result)
    }
}

impl_number!([T: Scalar] Pack<T>);

/// A field that the physics turns into its terms.
pub(super) struct Points<'a, T> {
    pub len: usize,
    pub num_comp: usize,
    /// `[comp][value and derivatives]`, with this distance between them.
    pub field: (&'a mut [T], usize),
    pub reads: Jet,
    pub writes: Jet,
    /// `[field][point]`.
    pub data: &'a [T],
    pub params: &'a [Pack<T>],
    /// For a point's data, its field and its terms.
    pub room: &'a mut [Pack<T>],
}

/// Some physics as machine code for this processor.
#[derive(Clone)]
pub(crate) struct Compiled<T>(pub(super) Arc<Integrand<T>>);

type Integrand<T> = dyn Fn(Cpu, Points<T>) + Send + Sync;

impl<T: Scalar> Compiled<T> {
    pub fn new(physics: impl Physics, dim: usize) -> Self {
        Self(Arc::new(move |cpu, points| {
            cpu.vectorize(
                #[inline(always)]
                || with_dim!(dim, D => points.integrate::<D>(&physics)),
            );
        }))
    }
}

impl<T: Scalar> Points<'_, T> {
    pub fn room_len(num_data: usize, num_comp: usize, dim: usize) -> usize {
        num_data + 2 * num_comp * (1 + dim)
    }

    #[inline(always)]
    fn integrate<const D: usize>(mut self, physics: &impl Physics) {
        align_stack();
        let (room, len, zero) = (std::mem::take(&mut self.room), self.num_comp * (1 + D), Pack::from(0.0));
        let (field, rest) = room.split_at_mut(len);
        let (terms, data) = rest.split_at_mut(len);
        // Arrays of a known length stay in registers.
        match self.num_comp {
            1 => self.each::<D>(physics, [&mut [zero; 4][..1 + D], &mut [zero; 4][..1 + D], data]),
            _ => self.each::<D>(physics, [field, terms, data]),
        }
    }

    #[inline(always)]
    fn each<const D: usize>(self, physics: &impl Physics, [field, terms, data]: [&mut [Pack<T>]; 3]) {
        let Self { len, field: (values, stride), reads, writes, params, .. } = self;
        for first in (0..len).step_by(PACK) {
            let place = |index: usize| index * stride + first..index * stride + len;
            for (index, data) in data.iter_mut().enumerate() {
                *data = Pack::load(&self.data[index * len + first..(index + 1) * len]);
            }
            for (index, (input, term)) in field.iter_mut().zip(&mut *terms).enumerate() {
                *term = Pack::from(0.0);
                *input = if reads.has(index % (1 + D)) { Pack::load(&values[place(index)]) } else { *term };
            }
            integrate_in::<_, D>(physics, Inputs { field, data, params }, terms);
            for (index, term) in terms.iter().enumerate() {
                if writes.has(index % (1 + D)) {
                    term.store(&mut values[place(index)]);
                }
            }
        }
    }
}
