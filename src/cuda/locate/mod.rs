//! Locating physical points on a GPU. Neither indexing a mesh nor searching it waits for the stream.

mod findings;
mod mesh;

pub(crate) use findings::Findings;
pub(crate) use mesh::Locator;
