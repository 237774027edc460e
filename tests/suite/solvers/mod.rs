//! The iterative and the direct solver.

pub mod direct;
pub mod krylov;
