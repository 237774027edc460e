//! Devices, their memory, and the order of work on them.
//!
//! Everything that touches a buffer goes through [`Work`], which is what keeps program order across
//! streams and threads. On the CPU work runs at once, so streams and events have nothing to wait for.

mod allocation;
mod allocator;
mod buffer;
pub(crate) mod cpu;
pub(crate) mod cuda;
mod event;
#[cfg(test)]
pub(crate) mod faults;
mod grid;
mod lent;
mod pinned;
mod raw;
mod registry;
mod settings;
mod stream;
mod temporary;
mod work;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use allocation::Placement;
pub use allocator::{Allocator, set_default_allocator};
pub use buffer::Buffer;
pub use event::Event;
pub use grid::{Dim3, Grid, Grid1D, Grid2D};
pub use pinned::PinnedBuffer;
pub(crate) use raw::RawBuffer;
pub use registry::{Backend, Device};
pub use stream::Stream;
pub(crate) use temporary::Temporary;
pub(crate) use work::{MAX_USES, Use, Work};

/// Locks a mutex even if a panic poisoned it: no state here is left half updated by one.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
