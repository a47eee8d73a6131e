//! The collective calls.

use bytemuck::Pod;
use mpi::Count;
use mpi::collective::SystemOperation;
use mpi::datatype::{MutView, Partition, PartitionMut, UserDatatype, View};
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence, Root};

use crate::error::{Error, Result, require};
use crate::spec::check_num_points;

/// The caller's communicator.
#[derive(Clone, Copy)]
pub(super) struct Ranks<'c>(pub &'c dyn Communicator);

/// How many items go to each rank, and how many come from each.
#[derive(Default)]
pub(super) struct Route {
    pub sent: Vec<Count>,
    pub received: Vec<Count>,
}

impl Ranks<'_> {
    pub fn own(self) -> usize {
        self.0.rank() as usize
    }

    pub fn count(self) -> usize {
        self.0.size() as usize
    }

    /// If any rank has failed, all do. Otherwise the others would wait for it in the next call.
    pub fn agree<R>(self, result: Result<R>) -> Result<R> {
        let [lowest] = self.least([if result.is_ok() { i64::MAX } else { self.own() as i64 }]);
        let Ok(rank) = Count::try_from(lowest) else { return result };
        let mut message = result.as_ref().err().map(Error::to_string).unwrap_or_default().into_bytes();
        let (root, mut len) = (self.0.process_at_rank(rank), message.len() as u64);
        root.broadcast_into(&mut len);
        message.resize(len as usize, 0);
        root.broadcast_into(&mut message[..]);
        result.and(Err(Error::OtherRank {
            rank: rank as usize,
            message: String::from_utf8_lossy(&message).into(),
        }))
    }

    /// Checks that all ranks have the same number.
    pub fn check_same(self, what: &str, number: usize) -> Result<()> {
        let [least, negated_most] = self.least([number as i64, -(number as i64)]);
        require!(least == -negated_most, "the ranks differ in {what}: from {least} to {}", -negated_most);
        Ok(())
    }

    pub fn any(self, holds: bool) -> bool {
        self.least([i64::from(!holds)]) == [0]
    }

    /// From the number of items that go to each rank.
    pub fn route(self, sent: impl Iterator<Item = usize>) -> Result<Route> {
        let mut route =
            Route { sent: sent.map(|count| count as Count).collect(), received: vec![0; self.count()] };
        self.0.all_to_all_into(&route.sent[..], &mut route.received[..]);
        self.agree(check_num_points(total(&route.received))).map(|()| route)
    }

    /// Sends each rank its count of the items, which have `width` values each and are in the order of the ranks.
    pub fn send<V: Pod>(self, counts: [&[Count]; 2], width: usize, values: &[V], arrived: &mut Vec<V>) {
        let ([sent, received], item) = (counts, item_type::<V>(width));
        assert_eq!(values.len(), total(sent) * width);
        // Some libraries refuse two buffers at one address, as empty vectors would be.
        arrived.reserve(1);
        arrived.resize(total(received) * width, V::zeroed());
        let (values, arrived): (&[u8], &mut [u8]) =
            (bytemuck::cast_slice(values), bytemuck::cast_slice_mut(arrived));
        // SAFETY: both arrays have just that many items.
        let (values, mut arrived) = unsafe {
            (
                View::with_count_and_datatype(values, total(sent) as Count, &item),
                MutView::with_count_and_datatype(arrived, total(received) as Count, &item),
            )
        };
        self.0.all_to_all_varcount_into(
            &Partition::new(&values, sent, starts(sent)),
            &mut PartitionMut::new(&mut arrived, received, starts(received)),
        );
    }

    /// All ranks' values, and how many each has given.
    pub fn gather(self, values: &[f64]) -> (Vec<f64>, Vec<Count>) {
        let mut counts = vec![0; self.count()];
        self.0.all_gather_into(&(values.len() as Count), &mut counts[..]);
        let mut all = vec![0.0; total(&counts)];
        self.0.all_gather_varcount_into(
            values,
            &mut PartitionMut::new(&mut all[..], &counts[..], starts(&counts)),
        );
        (all, counts)
    }

    fn least<const N: usize>(self, numbers: [i64; N]) -> [i64; N] {
        let mut least = [0; N];
        self.0.all_reduce_into(&numbers[..], &mut least[..], SystemOperation::min());
        least
    }
}

impl Route {
    pub fn out(&self) -> [&[Count]; 2] {
        [&self.sent, &self.received]
    }

    pub fn back(&self) -> [&[Count]; 2] {
        [&self.received, &self.sent]
    }
}

/// Counts are 32-bit, so they are of items and not of their values.
fn item_type<V>(width: usize) -> UserDatatype {
    UserDatatype::contiguous((width * size_of::<V>()) as Count, &u8::equivalent_datatype())
}

fn total(counts: &[Count]) -> usize {
    counts.iter().map(|&count| count as usize).sum()
}

fn starts(counts: &[Count]) -> Vec<Count> {
    counts.iter().scan(0, |end, &count| Some(std::mem::replace(end, *end + count))).collect()
}
