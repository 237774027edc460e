//! Operations on matrices. In each folder `mod.rs` states the contract and checks the arguments.

pub mod algebra;
pub(crate) mod assembly;
pub(crate) mod block_lanes;
pub(crate) mod boundary;
pub(crate) mod canonical;
pub(crate) mod convert;
pub(crate) mod dense;
pub(crate) mod locality;
pub(crate) mod rearrange;
pub(crate) mod residual;
pub(crate) mod sddmm;
pub(crate) mod select;
pub(crate) mod spgemm;
pub(crate) mod spmm;
pub(crate) mod spmv;
pub(crate) mod trisolve;
mod twins;
