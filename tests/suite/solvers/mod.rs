//! The iterative and the direct solver.

mod callbacks;
mod columns;
pub mod direct;
mod factors;
pub mod krylov;
pub mod multigrid;
mod statuses;
mod units;
