//! Buffers, grids, and the order of calls.

pub mod buffers;
pub mod grids;
pub mod ordering;
