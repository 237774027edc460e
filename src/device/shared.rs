//! State of the library's own that outlives a call, such as a plan's tables.

use std::cell::UnsafeCell;
use std::sync::Arc;

use super::access::Mode;
use super::usage::{Resource, Usage};
use super::{Access, Array, Context, Device, OptionalArray, ViewMut};
use crate::error::Result;

/// A value whose arrays queued work may be using. Calls lock it and order their work on it as they
/// do on a buffer, and dropping the last clone waits for that work.
pub(crate) struct Shared<S>(Arc<Guarded<S>>);

struct Guarded<S> {
    usage: Usage,
    value: UnsafeCell<S>,
}

// SAFETY: the value is reached only under the lock in `usage`.
unsafe impl<S: Send + Sync> Sync for Guarded<S> {}

impl<S: Send + Sync> Resource for Guarded<S> {
    fn usage(&self) -> &Usage {
        &self.usage
    }
}

impl<S> Clone for Shared<S> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<S: Send + Sync + 'static> Shared<S> {
    /// No work may be queued on the value's arrays.
    pub fn new(device: Device, value: S) -> Result<Self> {
        Ok(Self(Arc::new(Guarded {
            usage: Usage::new(device)?,
            value: UnsafeCell::new(value),
        })))
    }

    /// For a call that locks this at its entry, together with the caller's buffers.
    pub fn access_mut(&self) -> Access {
        Access::new(self.0.clone(), Mode::Write)
    }

    /// Looks at what the value holds on the host, outside any call.
    pub fn inspect<R>(&self, look: impl FnOnce(&S) -> R) -> R {
        let _guard = self.0.usage.lock.read();
        // SAFETY: the lock keeps writers out.
        look(unsafe { &*self.0.value.get() })
    }

    /// The value, locked for the rest of the call.
    pub fn read<'c>(&self, cx: &'c Context<'_>) -> Result<&'c S> {
        self.lock(cx, Mode::Read)?;
        // SAFETY: the call keeps the value alive and locked, and has no exclusive borrow of it.
        Ok(unsafe { &*self.0.value.get() })
    }

    /// The value, locked against other calls for the rest of this one.
    #[expect(clippy::mut_from_ref, reason = "the context refuses a second borrow")]
    pub fn write<'c>(&self, cx: &'c Context<'_>) -> Result<&'c mut S> {
        self.lock(cx, Mode::Write)?;
        // SAFETY: the call keeps the value alive and locked, and has no other borrow of it.
        Ok(unsafe { &mut *self.0.value.get() })
    }

    fn lock(&self, cx: &Context<'_>, mode: Mode) -> Result<()> {
        cx.call.add(Access::new(self.0.clone(), mode))?;
        let address = Arc::as_ptr(&self.0) as usize;
        cx.borrow(address..address + 1, mode == Mode::Write)
    }
}

/// A plan's scratch memory. Unlike a stream's it stays where it is, so a CUDA graph can use it.
pub(crate) struct Workspace(Shared<Option<Array<u8>>>);

impl Workspace {
    pub fn new(device: Device) -> Result<Self> {
        Shared::new(device, None).map(Self)
    }

    pub fn bytes(&self) -> usize {
        self.0.inspect(OptionalArray::bytes)
    }

    /// So many bytes for the rest of the call, aligned for any type. The workspace grows if it has
    /// fewer.
    pub fn take<'c>(&self, cx: &'c Context<'_>, bytes: usize) -> Result<ViewMut<'c, u8>> {
        if bytes == 0 {
            return Ok(ViewMut::default());
        }
        let array = self.0.write(cx)?;
        if array.bytes() < bytes {
            cx.forbid_capture("grow a plan's workspace; run the plan once on such operands first")?;
            *array = None;
            *array = Some(cx.array(bytes)?);
        }
        Ok(array.view_mut().slice(..bytes))
    }
}
