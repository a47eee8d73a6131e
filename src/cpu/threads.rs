//! Sharing a call among threads. No kernel's results depend on how its items are split.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::spec::{FaultKind, Faults, Value};

/// Below this much work, waking the pool costs more than it saves.
const MIN_SHARED_NANOS: f64 = 100_000.0;
const MIN_PART_NANOS: f64 = 10_000.0;
/// Enough to make up for a slow core.
const PARTS_PER_THREAD: usize = 16;

/// How many a call may use.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Threads(pub usize);

/// Those that a call has.
#[derive(Clone, Copy)]
pub(super) struct Team(usize);

type Work<'a> = &'a (dyn Fn(Range<usize>) + Sync);

impl Threads {
    /// Runs the work on ranges that cover `0..len`. An item takes roughly so many nanoseconds.
    pub fn split(self, len: usize, nanos_each: f64, work: Work) {
        self.assemble(len as f64 * nanos_each, &|team| team.split(len, nanos_each, work));
    }

    /// The same with each range's chunks of an array, which has `each` values for an item.
    pub fn split_array<T: Send>(
        self,
        (array, each): (&mut [T], usize),
        nanos_each: f64,
        work: impl Fn(Range<usize>, &mut [T]) + Sync,
    ) {
        let (len, shared) = (array.len(), Shared::new(array));
        self.split(len.div_ceil(each), nanos_each, &|items| {
            let values = items.start * each..len.min(items.end * each);
            // SAFETY: the ranges are apart.
            work(items, unsafe { shared.slice(values) });
        });
    }

    pub fn fill<T: Value>(self, array: &mut [T], value: T) {
        self.split_array((array, 1), moving::<T>(1), |_, part| part.fill(value));
    }

    /// For work that takes roughly so many nanoseconds, and shares itself out.
    pub(super) fn assemble(self, nanos: f64, work: &(dyn Fn(Team) + Sync)) {
        // While a rayon worker waits, it takes on other jobs, and one of those might want a lock that this call holds.
        let is_shared = self.0 > 1 && nanos >= MIN_SHARED_NANOS && rayon::current_thread_index().is_none();
        match is_shared.then(|| pool(self.0)).flatten() {
            Some(pool) => pool.install(|| work(Team(self.0))),
            None => work(Team(1)),
        }
    }
}

impl Team {
    pub fn is_alone(self) -> bool {
        self.0 == 1
    }

    /// Once for each thread, but at most so often.
    pub fn repeat(self, most: usize, work: &(dyn Fn() + Sync)) {
        (0..self.0.min(most)).into_par_iter().with_max_len(1).for_each(|_| work());
    }

    /// Side by side if they take roughly so many nanoseconds together, and that is enough.
    pub fn join(self, nanos: f64, mut first: impl FnMut() + Send, mut second: impl FnMut() + Send) {
        if self.is_alone() || nanos < 2.0 * MIN_PART_NANOS {
            first();
            second();
        } else {
            rayon::join(first, second);
        }
    }

    /// As [`Threads::split`].
    fn split(self, len: usize, nanos_each: f64, work: Work) {
        if self.is_alone() {
            return work(0..len);
        }
        let wanted =
            ((len as f64 * nanos_each / MIN_PART_NANOS) as usize).clamp(1, PARTS_PER_THREAD * self.0);
        let each = len.div_ceil(wanted).max(1);
        let parts = (0..len.div_ceil(each)).into_par_iter().with_max_len(1);
        parts.for_each(|part| work(part * each..len.min((part + 1) * each)));
    }
}

/// The nanoseconds that a kernel takes to read or write so many values, with little arithmetic.
pub(super) fn moving<T>(values: usize) -> f64 {
    (values * size_of::<T>()) as f64 / 30.0
}

/// Devices with the same count share one, which starts with their first large call and then stays. A forked process has
/// none of its parent's threads.
fn pool(threads: usize) -> Option<&'static ThreadPool> {
    type Entry = ((u32, usize), Option<&'static ThreadPool>);
    static POOLS: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
    let (mut pools, key) =
        (POOLS.lock().unwrap_or_else(PoisonError::into_inner), (std::process::id(), threads));
    if let Some(&(_, pool)) = pools.iter().find(|entry| entry.0 == key) {
        return pool;
    }
    let pool = ThreadPoolBuilder::new().num_threads(threads).thread_name(|k| format!("basisjit-{k}")).build();
    let pool = pool
        .inspect_err(|error| tracing::warn!("running on one thread, since {threads} cannot start: {error}"));
    pools.push_mut((key, pool.ok().map(|pool| &*Box::leak(pool.into())))).1
}

/// An array that several threads write, each in places of its own.
pub(super) struct Shared<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: it only lends values to one thread at a time.
unsafe impl<T: Send> Sync for Shared<'_, T> {}

impl<'a, T> Shared<'a, T> {
    pub fn new(array: &'a mut [T]) -> Self {
        Self { start: array.as_mut_ptr(), len: array.len(), borrow: PhantomData }
    }

    pub fn as_ptr(&self) -> *mut T {
        self.start
    }

    /// Nothing else may use these values meanwhile.
    #[inline(always)]
    pub unsafe fn slice(&self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: it is in bounds, and the caller's alone.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(range.start), range.len()) }
    }

    /// Nothing else may use this value meanwhile.
    #[inline(always)]
    pub unsafe fn at(&self, index: usize) -> &'a mut T {
        assert!(index < self.len);
        // SAFETY: it is in bounds, and the caller's alone.
        unsafe { &mut *self.start.add(index) }
    }
}

/// [`Faults`] that any thread can report.
#[derive(Default)]
pub(super) struct FirstFault(Mutex<Faults>);

impl FirstFault {
    #[cold]
    pub fn report(&self, kind: FaultKind, index: usize) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).report(kind, index);
    }

    pub fn into_faults(self) -> Faults {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
