//! Vector operations and segmented reductions.

pub mod segments;
pub mod vectors;
