//! Vector operations and segmented reductions.

mod elements;
pub mod segments;
pub mod vectors;
