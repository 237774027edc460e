//! The processes that share a problem, and what they send each other through MPI.
//!
//! All ranks make the same calls in the same order. Start with `calls.rs`, which turns a fault on
//! one rank into an error on all.

mod calls;
mod communicator;
mod halo;
mod link;
mod mpi;
mod numbering;
mod reductions;
mod routes;
mod turns;

use std::sync::Arc;

pub(crate) use calls::{Fault, Purpose, fingerprint};
pub use communicator::{Communicator, Traffic};
pub(crate) use halo::{Columns, Ghosts, Halo, Staging};
pub(crate) use numbering::{Numbering, Partition};
pub(crate) use routes::Routes;
pub(crate) use turns::{Turn, calls_of_this_thread, run_for_solver};

use crate::error::{Error, Result};
use link::Link;

/// The ranks of a communicator. By default this process is alone, and nothing is ever sent.
#[derive(Clone, Default)]
pub(crate) struct Ranks(Option<Arc<Link>>);

impl Ranks {
    pub fn alone() -> &'static Self {
        static ALONE: Ranks = Ranks(None);
        &ALONE
    }

    pub fn are_several(&self) -> bool {
        self.0.is_some()
    }

    pub fn own(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.rank)
    }

    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(1, |link| link.size)
    }

    fn are_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

/// The elements of a vector that this rank has.
#[derive(Clone)]
pub(crate) struct Part {
    pub ranks: Ranks,
    /// The global number of its first element, and the elements of all ranks.
    pub first: usize,
    pub total: usize,
    /// The number of the call that made the operator. It names that on every rank.
    pub origin: u64,
}

impl Part {
    /// All of a vector that this process has to itself.
    pub fn whole(len: usize) -> Self {
        Self {
            ranks: Ranks::default(),
            first: 0,
            total: len,
            origin: 0,
        }
    }

    /// The same elements, for an operator that the present call makes.
    pub fn for_new_operator(&self) -> Self {
        Self {
            origin: self.ranks.call_count(),
            ..self.clone()
        }
    }

    /// Refuses an operator that is not distributed as this one is. Its local sizes have been checked.
    pub fn expect_same(&self, name: &'static str, other: &Self) -> Result<()> {
        let problem = match (self.ranks.are_several(), other.ranks.are_several()) {
            (false, true) => "is distributed, but the matrix is not",
            (true, false) => "is not distributed, but the matrix is",
            _ if !self.ranks.are_same(&other.ranks) => "has another communicator than the matrix",
            _ => return Ok(()),
        };
        Err(Error::argument(name, problem))
    }
}
