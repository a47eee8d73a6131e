//! Choosing the vectors at run time.
//!
//! An engine holds every routine for one type of vector. They are statics, so the routines are compiled once, with this
//! crate, and not again in each program that uses its generic types.

use std::any::Any;

use fearless_simd::Level;

use super::delivery::{self, Deliver};
use super::products::Products;
#[cfg(target_arch = "x86_64")]
use super::simd::x86::{Wide32, Wide64, Widest32, Widest64};
use super::simd::{Lanes, Narrow32, Narrow64, OneLane, Vector};
use super::threads::Threads;
use super::{operator, points};
use crate::spec::Scalar;

/// The CPU as a device.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cpu {
    pub threads: Threads,
    /// Among the engines, of which the processor has this one and all before it.
    widest: usize,
}

pub(super) struct Engine<T> {
    pub geometry: operator::SelectGeometry<T>,
    pub gather: operator::Transfer<T>,
    pub scatter: operator::Transfer<T>,
    pub products: Products<T>,
    pub add: Deliver<T>,
    pub stream: Deliver<T>,
}

macro_rules! for_each_width {
    ($make:path; $narrow:ty, $wide:ty, $widest:ty) => {{
        use $make as make;
        &[
            make::<$narrow>(),
            #[cfg(target_arch = "x86_64")]
            make::<$wide>(),
            #[cfg(target_arch = "x86_64")]
            make::<$widest>(),
        ]
    }};
}

static F64: &[Engine<f64>] = for_each_width!(engine; Narrow64, Wide64, Widest64);
static F32: &[Engine<f32>] = for_each_width!(engine; Narrow32, Wide32, Widest32);
static AT_POINTS: &[points::Routines] = for_each_width!(points::routines; Narrow64, Wide64, Widest64);
static ONE_LANE: (Products<f64>, Products<f32>) =
    (Products::new::<OneLane<f64>>(), Products::new::<OneLane<f32>>());

const fn engine<V: Vector>() -> Engine<V::Scalar> {
    Engine {
        geometry: operator::select_geometry::<V>,
        gather: operator::gather::<V>,
        scatter: operator::scatter::<V>,
        products: Products::new::<V>(),
        add: delivery::add::<V>,
        stream: delivery::stream::<V>,
    }
}

impl Cpu {
    pub const PLAIN: Self = Self { threads: Threads(1), widest: 0 };

    /// With vectors of at most so many bits, which are at least 128.
    pub fn new(threads: usize, max_vector_bits: usize) -> Self {
        let supported = cfg_select! {
            target_arch = "x86_64" => {
                usize::from(Level::new().as_avx2().is_some()) + usize::from(Level::new().as_avx512().is_some())
            }
            _ => 0,
        };
        Self { threads: Threads(threads), widest: supported.min((max_vector_bits / 128).ilog2() as usize) }
    }

    pub fn vector_bits(self) -> usize {
        128 << self.widest
    }

    /// For code that `fearless_simd` dispatches.
    pub(super) fn level(self) -> Level {
        let best = Level::new();
        match self.widest {
            #[cfg(target_arch = "x86_64")]
            0 => best.as_sse2().map_or(best, Level::Sse2),
            #[cfg(target_arch = "x86_64")]
            1 => best.as_avx2().map_or(best, Level::Avx2),
            _ => best,
        }
    }

    /// Compiles the work, and all that is inlined in it, for each width. It runs that of this one.
    #[inline(always)]
    pub(super) fn vectorize(self, work: impl FnOnce()) {
        match self.widest {
            #[cfg(target_arch = "x86_64")]
            2 => Widest64::vectorize(work),
            #[cfg(target_arch = "x86_64")]
            1 => Wide64::vectorize(work),
            _ => Narrow64::vectorize(work),
        }
    }

    pub(super) fn engine<T: Scalar>(self) -> &'static Engine<T> {
        &engines()[self.widest]
    }

    pub(super) fn at_points(self) -> &'static points::Routines {
        &AT_POINTS[self.widest]
    }

    /// With the widest vectors that fit a row of this length.
    pub(super) fn products<T: Scalar>(self, len: usize) -> &'static Products<T> {
        let fitting = engines()[..=self.widest].iter().rfind(|engine| engine.products.lanes <= len);
        fitting.map_or_else(|| of_type([&ONE_LANE.0, &ONE_LANE.1]), |engine| &engine.products)
    }
}

fn engines<T: Scalar>() -> &'static [Engine<T>] {
    of_type::<&[Engine<T>]>([&F64, &F32])
}

fn of_type<Wanted: Any>(candidates: [&'static dyn Any; 2]) -> &'static Wanted {
    candidates.into_iter().find_map(<dyn Any>::downcast_ref).expect("a scalar is f64 or f32")
}
