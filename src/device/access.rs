//! How a call uses a buffer, or a piece of shared state.

use std::sync::Arc;

use super::RawBuffer;
use super::usage::{Resource, Usage};

#[derive(Clone)]
pub(crate) struct Access {
    /// It lies in `_owner`, and must not be used for longer than that is kept.
    pub(super) usage: &'static Usage,
    pub(super) mode: Mode,
    _owner: Arc<dyn Resource>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    Write,
    /// The call made it. Its first contents count as no change.
    Create,
    Read,
}

impl Access {
    pub fn read(buffer: &RawBuffer) -> Self {
        Self::new(buffer.resource(), Mode::Read)
    }

    pub fn write(buffer: &RawBuffer) -> Self {
        Self::new(buffer.resource(), Mode::Write)
    }

    #[inline]
    pub(super) fn new(owner: Arc<impl Resource + 'static>, mode: Mode) -> Self {
        Self {
            // SAFETY: the usage lives in the `Arc`, which this keeps. Only a call's lock guard
            // derives anything from the reference, and that is dropped first.
            usage: unsafe { &*std::ptr::from_ref(owner.usage()) },
            mode,
            _owner: owner,
        }
    }

    /// Whether the two must take turns.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.is_to(other.usage) && (self.is_exclusive() || other.is_exclusive())
    }

    /// Whether the caller can write the memory through a pointer.
    pub fn is_exposed(&self) -> bool {
        self.usage.is_exposed()
    }

    pub(super) fn is_to(&self, usage: &Usage) -> bool {
        std::ptr::eq(self.usage, usage)
    }

    pub(super) fn is_exclusive(&self) -> bool {
        self.mode != Mode::Read
    }
}
