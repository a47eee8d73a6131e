//! Locating physical points in a mesh.

mod builder;
mod found;
mod locator;

pub use builder::LocatorBuilder;
pub use found::Found;
pub use locator::Locator;
