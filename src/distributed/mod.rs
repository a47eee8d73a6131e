//! Locating points in a mesh that is spread over MPI ranks, and evaluating at them.
//!
//! The rank that gives a point is its *asker*, and the one whose element has it is its *owner*. Messages go through
//! host memory, in collective calls only, so they never meet the caller's own.

mod answers;
mod exchange;
mod locator;
mod points;

pub use locator::DistributedLocator;
pub use points::DistributedPoints;
