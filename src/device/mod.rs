//! Devices, their memory, and the order of work on them.
//!
//! Everything that touches a buffer goes through a [`Context`], which is what keeps program order
//! across streams and threads. On the CPU work runs at once, so streams and events have nothing to
//! wait for.

mod access;
mod allocator;
mod array;
mod borrows;
mod buffer;
mod call;
mod context;
mod copies;
pub(crate) mod cpu;
pub(crate) mod cuda;
mod event;
#[cfg(test)]
pub(crate) mod faults;
mod grid;
mod memory;
mod pinned;
mod raw;
mod registry;
mod reservation;
mod scratch;
mod settings;
mod shared;
mod staging;
mod stalls;
mod stream;
#[cfg(test)]
mod tests;
mod usage;
mod view;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use access::Access;
pub use allocator::{Allocator, set_default_allocator};
pub(crate) use array::{Array, CowArray, OptionalArray};
pub use buffer::Buffer;
pub(crate) use context::Context;
pub use event::Event;
pub use grid::{Dim3, Grid, Grid1D, Grid2D};
pub(crate) use memory::Placement;
pub use pinned::PinnedBuffer;
pub(crate) use raw::{IndexCheck, RawBuffer};
pub use registry::{Backend, Device};
pub(crate) use reservation::Reservation;
pub(crate) use shared::{Shared, Workspace};
pub(crate) use staging::Pinned;
pub use stream::Stream;
pub(crate) use usage::{Exposed, Version};
pub(crate) use view::{Pod, View, ViewMut, bytes_of, bytes_of_mut};

/// Locks a mutex even if a panic poisoned it: no state here is left half updated by one.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
