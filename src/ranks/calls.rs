//! A public call that all ranks make. It succeeds on all of them, or fails on all.
//!
//! Code within it needs no care for that. It returns its errors as any code does, and its next
//! message fails if another rank has. It must not catch an error and go on sending, except through
//! [`Ranks::attempt`].

use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;

use super::link::Link;
use super::turns::{count_call, within_call};
use super::{Ranks, Turn};
use crate::error::{Error, FaultKind, Result};

/// What the other ranks are told of an error.
#[derive(Clone)]
pub(crate) struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

impl Fault {
    const KINDS: [FaultKind; 7] = [
        FaultKind::OutOfRange,
        FaultKind::InvalidArgument,
        FaultKind::InvalidMatrix,
        FaultKind::OutOfMemory,
        FaultKind::Unsupported,
        FaultKind::Cancelled,
        FaultKind::Other,
    ];

    pub fn of(error: &Error) -> Self {
        let kind = match error {
            Error::OutOfRange { .. } => FaultKind::OutOfRange,
            Error::InvalidArgument { .. } => FaultKind::InvalidArgument,
            Error::InvalidMatrix(_) => FaultKind::InvalidMatrix,
            Error::OutOfMemory { .. } => FaultKind::OutOfMemory,
            Error::Unsupported(_) => FaultKind::Unsupported,
            Error::Cancelled => FaultKind::Cancelled,
            _ => FaultKind::Other,
        };
        let message = error.to_string();
        Self { kind, message }
    }

    pub(super) fn of_panic() -> Self {
        Self {
            kind: FaultKind::Other,
            message: "the call panicked".into(),
        }
    }

    pub(super) fn on_rank(&self, rank: usize) -> Error {
        Error::OnOtherRank {
            rank,
            kind: self.kind,
            message: self.message.clone(),
        }
    }

    /// The place of the kind, and then the message. A rank without a fault sends no such place.
    pub(super) fn encode(fault: Option<&Self>) -> Vec<u8> {
        let Some(Self { kind, message }) = fault else {
            return vec![u8::MAX];
        };
        [&[*kind as u8], message.as_bytes()].concat()
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        Some(Self {
            kind: *Self::KINDS.get(usize::from(bytes[0]))?,
            message: String::from_utf8_lossy(&bytes[1..]).into(),
        })
    }
}

/// What a call is for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    MakeMatrix,
    SetValues,
    Apply,
    MakeSolver,
    SetPreconditioner,
    RefreshSolver,
    DescribeSolver,
    Solve,
    MakeMultigrid,
    RefreshMultigrid,
    FindEigenpairs,
    Exit,
}

impl Purpose {
    const WORDS: [&str; 12] = [
        "making a matrix",
        "setting values",
        "applying an operator",
        "making a solver",
        "setting a preconditioner",
        "refreshing a solver",
        "describing a preconditioner",
        "solving",
        "setting up multigrid",
        "refreshing multigrid",
        "finding eigenpairs",
        "exiting",
    ];
}

/// A number that stands for a value, to be compared between ranks.
pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Ranks {
    /// Runs a public call, which first [agrees](Self::agree) on what it is for. A call from a
    /// callback is a part of the one around it.
    pub fn call<R>(&self, body: impl FnOnce() -> Result<R>) -> Result<R> {
        self.call_in_turn(None, body)
    }

    /// The same, in a turn that was taken earlier.
    pub fn call_in_turn<R>(
        &self,
        turn: Option<Turn>,
        body: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let mut body = Some(body);
        let mut result = None;
        self.run_call(turn, &mut || {
            result = body.take().map(|body| body()).transpose()?;
            Ok(())
        })?;
        Ok(result.expect("the body has run"))
    }

    fn run_call(&self, turn: Option<Turn>, body: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let Some(link) = &self.0 else {
            return body();
        };
        count_call();
        link.mpi.expect_running()?;
        if link.turns.is_this_thread_in_a_call() {
            drop(turn);
            return raising_faults(link, body);
        }
        let turn = turn.unwrap_or_else(|| Turn::new(link));
        turn.wait();
        link.calls.fetch_add(1, Relaxed);
        let whole = || raising_faults(link, body).and_then(|()| self.barrier());
        let outcome = within_call(|| catch_unwind(AssertUnwindSafe(whole)));
        link.end_epoch();
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// The calls that have begun, other than those from callbacks. All ranks have the same count.
    pub fn call_count(&self) -> u64 {
        self.0.as_ref().map_or(0, |link| link.calls.load(Relaxed))
    }

    /// Takes the place of a call that this rank cannot make, so that the others' call fails.
    pub fn fail(&self, fault: Fault) {
        // The caller has the error already.
        let _ = self.call(|| {
            self.0.iter().for_each(|link| link.raise(fault.clone()));
            Ok(())
        });
    }

    /// Within a call, runs a step that gives none if any rank finds the matrix unsuitable for it.
    pub fn attempt<R>(&self, step: impl FnOnce() -> Result<R>) -> Result<Option<R>> {
        let Some(link) = &self.0 else {
            return match step() {
                Err(Error::InvalidMatrix(_)) => Ok(None),
                other => other.map(Some),
            };
        };
        // The step is an epoch of its own, so that no rank takes its alarm for an earlier step's.
        self.barrier()?;
        link.end_epoch();
        let outcome = step()
            .inspect_err(|error| link.raise(Fault::of(error)))
            .and_then(|result| self.barrier().map(|()| result));
        if link
            .failure()
            .is_some_and(|fault| fault.kind != FaultKind::InvalidMatrix)
        {
            return outcome.map(Some);
        }
        // Ending the epoch forgets the fault, and the call goes on.
        link.end_epoch();
        Ok(outcome.ok())
    }

    /// Fails unless all ranks have one purpose, and the same value for each of a few parameters.
    pub fn agree(&self, purpose: Purpose, values: &[(&'static str, u64)]) -> Result<()> {
        const MOST_VALUES: usize = 7;
        let mut ranges = [[purpose as u64; 2]; 1 + MOST_VALUES];
        for (range, &(_, value)) in ranges[1..=values.len()].iter_mut().zip(values) {
            *range = [value; 2];
        }
        self.reduce(&mut ranges, |a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        let [one, other] = ranges[0].map(|purpose| Purpose::WORDS[purpose as usize]);
        if one != other {
            return Err(Error::InvalidOperation(format!(
                "all ranks must make the same calls, but one is {one} and another is {other}"
            )));
        }
        let mut named = values.iter().zip(&ranges[1..]);
        match named.find(|(_, [least, most])| least != most) {
            Some((&(name, _), _)) => Err(Error::argument(name, "must be the same on all ranks")),
            None => Ok(()),
        }
    }
}

/// Runs `body`, and tells the other ranks if it fails.
fn raising_faults(link: &Link, body: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(outcome) => outcome.inspect_err(|error| link.raise(Fault::of(error))),
        Err(panic) => {
            link.raise(Fault::of_panic());
            resume_unwind(panic)
        }
    }
}
