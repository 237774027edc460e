//! Linear systems, least squares and eigenproblems.

mod automatic;
mod callbacks;
mod columns;
pub mod direct;
pub mod eigen;
mod factors;
pub mod krylov;
mod least_squares;
pub mod multigrid;
mod statuses;
mod units;
