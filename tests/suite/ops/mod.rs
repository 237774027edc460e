//! Products, conversions, assembly and triangular solves.

pub mod assembly;
pub mod convert;
pub mod dense;
mod dirichlet;
pub mod spgemm;
pub mod spmm;
pub mod spmv;
pub mod trisolve;
