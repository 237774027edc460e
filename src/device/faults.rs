//! For tests: counts this thread's allocations, and makes one of them fail.

use std::cell::Cell;

use crate::error::{Error, Result};

thread_local! {
    /// The allocations that succeed before one fails.
    pub(crate) static SUCCESSES_LEFT: Cell<Option<usize>> = const { Cell::new(None) };
    /// Those that this thread has made, less those that it has dropped. Scratch memory is left
    /// out, since a stream keeps it and any thread may drop it.
    pub(crate) static LIVE: Cell<isize> = const { Cell::new(0) };
}

pub(super) fn admit(bytes: usize) -> Result<()> {
    match SUCCESSES_LEFT.replace(SUCCESSES_LEFT.get().and_then(|left| left.checked_sub(1))) {
        Some(0) => Err(Error::OutOfMemory {
            bytes,
            place: "a device, on purpose".into(),
        }),
        _ => Ok(()),
    }
}

pub(super) struct Counted(());

impl Default for Counted {
    fn default() -> Self {
        LIVE.set(LIVE.get() + 1);
        Self(())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        LIVE.set(LIVE.get() - 1);
    }
}
