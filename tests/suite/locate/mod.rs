//! Locating physical points.

mod bad_input;
mod borders;
mod command;
mod mesh;
mod moves;
mod round_trips;

pub fn register(suite: &mut crate::harness::Suite) {
    round_trips::register(suite);
    borders::register(suite);
    moves::register(suite);
    bad_input::register(suite);
    command::register(suite);
}
