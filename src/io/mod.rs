//! Matrices in files.

mod lines;
mod matrix_market;

pub(crate) use matrix_market::read as read_matrix_market_as;
pub use matrix_market::read_matrix_market;
