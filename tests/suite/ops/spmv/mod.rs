//! The product with a vector.

pub mod algorithms;
pub mod meshes;
pub mod plans;
pub mod products;
pub mod repacking;
pub mod transposed;
