//! The iterative and the direct solver.

mod callbacks;
mod columns;
pub mod direct;
mod factors;
pub mod krylov;
mod statuses;
mod units;
