//! Algorithms on graphs.

pub mod triangles;
