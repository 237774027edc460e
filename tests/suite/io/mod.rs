//! Reading and writing files.

pub mod edges;
pub mod files;
pub mod matrix_market;
pub mod matrix_market_write;
pub mod mutations;
pub mod npz;
pub mod scipy;
