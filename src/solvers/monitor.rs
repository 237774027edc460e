//! Counts the iterations of a call that may try several methods, and tells the caller of them.

use std::ops::ControlFlow;

use super::direct::RawDirectSolver;
use super::krylov::{SolveResult, SolveStatus};
use crate::error::{Error, Result};
use crate::reorder::elimination_tree::Fill;

/// Is told, on the calling thread, how a long call is going. If it breaks, the call fails with
/// [`Error::Cancelled`] and writes nothing. Its own calls cannot write what the call reads.
pub type SolveProgress<'a> = &'a mut (dyn FnMut(SolveResult) -> ControlFlow<()> + Send);

pub(crate) struct Monitor<'a> {
    handler: Option<SolveProgress<'a>>,
    pub iterations: usize,
    /// The latest estimate.
    pub residual: f64,
}

impl<'a> Monitor<'a> {
    pub fn new(handler: Option<SolveProgress<'a>>) -> Self {
        Self {
            handler,
            iterations: 0,
            residual: 1.0,
        }
    }

    pub fn count_iteration(&mut self) -> Result<()> {
        self.iterations += 1;
        self.report()
    }

    pub fn report(&mut self) -> Result<()> {
        match self.ask() {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(Error::Cancelled),
        }
    }

    /// The handler gets the same report again and again meanwhile, so that it can cancel.
    pub fn factorize(&mut self, solver: &RawDirectSolver) -> Result<()> {
        match self.handler {
            Some(_) => solver.factorize(Some(&mut |_| self.ask())),
            None => solver.factorize(None),
        }
    }

    /// The same for the analysis alone. It gives the fill.
    pub fn analyze(&mut self, solver: &RawDirectSolver) -> Result<Fill> {
        solver.analyze(Some(&mut |_| self.ask()))?;
        Ok(solver.facts()?.fill)
    }

    fn ask(&mut self) -> ControlFlow<()> {
        let now = SolveResult {
            status: SolveStatus::Running,
            iterations: self.iterations,
            relative_residual: self.residual,
        };
        let handler = self.handler.as_mut();
        handler.map_or(ControlFlow::Continue(()), |handler| handler(now))
    }
}
