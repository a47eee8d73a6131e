//! Remapping extruded fields, whose levels are their fastest index, to points and heights.

mod fields;
mod heights;
mod horizontal;
mod levels;
mod remapper;

pub use fields::Fields;
pub use heights::{Outside, Staggering};
pub use horizontal::Horizontal;
pub use levels::{Levels, LevelsBuilder};
pub use remapper::Remapper;
