//! Operations on matrices. In each folder `mod.rs` states the contract and checks the arguments.

pub(crate) mod assembly;
pub(crate) mod canonical;
pub(crate) mod convert;
mod dense;
mod rearrange;
pub(crate) mod sddmm;
pub(crate) mod spgemm;
pub(crate) mod spmm;
pub(crate) mod spmv;
pub(crate) mod trisolve;
