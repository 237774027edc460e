//! Operations on matrices. In each folder `mod.rs` states the contract and checks the arguments.

pub(crate) mod assembly;
pub(crate) mod convert;
pub(crate) mod spgemm;
pub(crate) mod spmv;
