//! Building a system from its pieces: triplets, element blocks and boundary conditions.
//!
//! Repeats are summed in the order that they are listed, so every device gives the same bits.

mod batch;
pub(crate) mod dirichlet;
pub(crate) mod plan;
pub(crate) mod triplets;
