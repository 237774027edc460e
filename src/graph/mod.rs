//! Undirected graphs, built on the device from lists of edges.

mod lower;
mod numbering;
pub(crate) mod triangles;
