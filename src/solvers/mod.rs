//! Solvers of A x = b: Krylov methods on the device, and factorisations on the host.

pub(crate) mod direct;
pub(crate) mod krylov;
pub(crate) mod multigrid;
mod preconditioners;

pub use preconditioners::Preconditioner;
