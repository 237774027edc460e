//! Tells the caller how far a long phase has come, and lets it cancel.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::device::lock;
use crate::error::{Error, Result};

/// The least time between two reports within a phase.
const PERIOD: Duration = Duration::from_millis(20);

/// Work is counted in these parts of a phase.
const WHOLE: f64 = (1u64 << 48) as f64;

/// What a direct solver is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DirectPhase {
    /// Ordering, and finding the structure of the factors.
    Analysis,
    /// Computing the factors. It starts again if the first pivots prove unstable.
    Factorization,
}

/// How far a direct solver has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DirectProgress {
    /// The phase that is running.
    pub phase: DirectPhase,
    /// The share of it that is done, from 0 to 1.
    pub fraction: f64,
}

pub(crate) type Handler<'a> = &'a mut (dyn FnMut(DirectProgress) -> ControlFlow<()> + Send);

/// Any thread may report to it, but the handler runs only on the one that made it.
pub(super) struct Watch<'a> {
    listener: Option<(ThreadId, Mutex<Listener<'a>>)>,
    done: AtomicU64,
    is_cancelled: AtomicBool,
}

struct Listener<'a> {
    handler: Handler<'a>,
    phase: DirectPhase,
    last_report: Instant,
}

impl<'a> Watch<'a> {
    pub fn new(handler: Option<Handler<'a>>) -> Self {
        let listener = |handler| Listener {
            handler,
            phase: DirectPhase::Analysis,
            last_report: Instant::now(),
        };
        Self {
            listener: handler.map(|handler| (thread::current().id(), listener(handler).into())),
            done: AtomicU64::new(0),
            is_cancelled: AtomicBool::new(false),
        }
    }

    pub fn has_handler(&self) -> bool {
        self.listener.is_some()
    }

    pub fn begin(&self, phase: DirectPhase) -> Result<()> {
        if let Some((_, listener)) = &self.listener {
            lock(listener).phase = phase;
        }
        self.done.store(0, Relaxed);
        self.report(Duration::ZERO)
    }

    /// Adds a share of the phase to what is done.
    pub fn advance(&self, share: f64) -> Result<()> {
        if !self.has_handler() {
            return Ok(());
        }
        self.done.fetch_add((share * WHOLE) as u64, Relaxed);
        self.report(PERIOD)
    }

    /// Lets the handler cancel work whose share is not known.
    pub fn poll(&self) -> Result<()> {
        self.advance(0.0)
    }

    pub fn finish(&self) -> Result<()> {
        self.done.store(WHOLE as u64, Relaxed);
        self.report(Duration::ZERO)
    }

    fn report(&self, period: Duration) -> Result<()> {
        if let Some((owner, listener)) = &self.listener
            && *owner == thread::current().id()
            && !self.is_cancelled.load(Relaxed)
        {
            let listener = &mut *lock(listener);
            if listener.last_report.elapsed() >= period {
                let answer = (listener.handler)(DirectProgress {
                    phase: listener.phase,
                    fraction: (self.done.load(Relaxed) as f64 / WHOLE).min(1.0),
                });
                self.is_cancelled.store(answer.is_break(), Relaxed);
                listener.last_report = Instant::now();
            }
        }
        match self.is_cancelled.load(Relaxed) {
            true => Err(Error::Cancelled),
            false => Ok(()),
        }
    }
}
