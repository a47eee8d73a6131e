//! Restrictions, fused operators and the vector operations of solvers.

pub mod applies;
mod bad_input;
mod changes;
mod command;
pub mod forms;
mod geometry;
mod order;
pub mod problem;
mod restriction;
mod vectors;

pub fn register(suite: &mut crate::harness::Suite) {
    restriction::register(suite);
    applies::register(suite);
    geometry::register(suite);
    order::register(suite);
    changes::register(suite);
    bad_input::register(suite);
    vectors::register(suite);
    command::register(suite);
}
