//! Solvers of linear systems, least-squares problems and eigenproblems.

pub(crate) mod automatic;
mod costs;
pub(crate) mod direct;
pub mod eigen;
pub(crate) mod krylov;
pub(crate) mod least_squares;
pub(crate) mod monitor;
pub(crate) mod multigrid;
mod preconditioners;
mod widened;

pub use preconditioners::Preconditioner;
