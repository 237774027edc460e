//! Reading and writing files.

pub mod edges;
pub mod files;
mod limits;
pub mod matrix_market;
pub mod matrix_market_write;
pub mod mutations;
pub mod npz;
pub mod scipy;
mod tables;
mod wrappers;
