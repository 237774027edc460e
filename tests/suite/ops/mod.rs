//! Products, algebra, conversions, assembly and triangular solves.

mod algebra;
pub mod assembly;
mod batches;
pub mod convert;
pub mod dense;
mod dirichlet;
pub mod spgemm;
mod spgemm_blocks;
pub mod spmm;
pub mod spmv;
pub mod trisolve;
