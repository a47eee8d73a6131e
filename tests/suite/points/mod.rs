//! Evaluation at arbitrary points.

mod accuracy;
mod applies;
mod bad_input;
mod forms;
mod meshes;
pub mod oracle;
mod updates;

pub fn register(suite: &mut crate::harness::Suite) {
    applies::register(suite);
    accuracy::register(suite);
    forms::register(suite);
    updates::register(suite);
    bad_input::register(suite);
    meshes::register(suite);
}
