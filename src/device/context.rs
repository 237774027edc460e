//! What inner code gets from a public call: a stream, and the right to use the call's buffers.

use std::cell::RefCell;
use std::ops::Range;

use super::borrows::Borrows;
use super::call::Call;
use super::stalls::Cause;
use super::{Access, Device, Pod, RawBuffer, Reservation, Stream, View, ViewMut};
use crate::error::{Error, Result, filled};
use crate::scalar::Element;

/// A stream and its scratch memory, within one public call.
///
/// The call orders itself against the caller's buffers once, at its entry. Code that takes a
/// context takes no locks on them, and may nest to any depth.
pub(crate) struct Context<'a> {
    pub(super) call: &'a Call<'a>,
    borrows: RefCell<Borrows>,
}

impl Context<'_> {
    /// Runs `body` after all that earlier calls did to `accesses`, and leaves its work queued.
    pub fn run<R>(
        stream: &Stream,
        accesses: impl IntoIterator<Item = Access>,
        body: impl FnOnce(&mut Context<'_>) -> Result<R>,
    ) -> Result<R> {
        let (result, fence) = Call::run(stream, None, accesses, |call| {
            body(&mut Context {
                call,
                borrows: RefCell::default(),
            })
        });
        result.and_then(|result| fence.map(|_| result))
    }

    /// The same, but it then waits for the work, even after a failure. It holds no lock meanwhile.
    pub fn run_and_wait<R>(
        stream: &Stream,
        accesses: impl IntoIterator<Item = Access>,
        body: impl FnOnce(&mut Context<'_>) -> Result<R>,
    ) -> Result<R> {
        Self::run_reserved(stream, None, accesses, body)
    }

    /// The same, in the place that a reservation has kept for it.
    pub fn run_reserved<R>(
        stream: &Stream,
        reservation: Option<&Reservation>,
        accesses: impl IntoIterator<Item = Access>,
        body: impl FnOnce(&mut Context<'_>) -> Result<R>,
    ) -> Result<R> {
        let (result, fence) = Call::run(stream, reservation, accesses, |call| {
            body(&mut Context {
                call,
                borrows: RefCell::default(),
            })
        });
        let waited = fence
            .and_then(|fence| fence.map_or_else(|| stream.synchronize(), |fence| fence.wait()));
        result.and_then(|result| waited.map(|()| result))
    }

    pub fn stream(&self) -> &Stream {
        self.call.stream
    }

    pub fn device(&self) -> Device {
        self.stream().device()
    }

    pub fn is_gpu(&self) -> bool {
        self.call.queue.is_some()
    }

    /// Waits for the work that is queued so far.
    pub fn synchronize(&self) -> Result<()> {
        self.stream().synchronize()
    }

    /// Fails if the call's reservation has been cancelled. Long work asks often.
    pub fn check_cancelled(&self) -> Result<()> {
        self.call.check_cancelled()
    }

    /// Runs a progress handler of the caller's. If it blocks, calls that wait for this one give up.
    pub fn run_handler<R>(&self, handler: impl FnOnce() -> R) -> R {
        let _stall = self.call.note_stall(Cause::Handler);
        handler()
    }

    /// The same for an operator's callback, for which they wait much longer.
    pub fn run_callback<R>(&self, callback: impl FnOnce() -> R) -> R {
        let _stall = self.call.note_stall(Cause::Operator);
        callback()
    }

    pub fn holds(&self, access: &Access) -> bool {
        self.call.holds(access.usage, access.is_exclusive())
    }

    /// Refuses to go on while the stream is being captured into a CUDA graph.
    pub fn forbid_capture(&self, what: &str) -> Result<()> {
        if self.call.is_capturing() {
            return Err(Error::InvalidOperation(format!(
                "a stream that is being captured cannot {what}"
            )));
        }
        Ok(())
    }

    /// The first `len` elements of a buffer that the call has locked.
    pub fn read<T: Element>(&self, buffer: &RawBuffer, len: usize) -> Result<View<'_, T>> {
        let address = self.borrow_buffer::<T>(buffer, len, false)?;
        // SAFETY: the call keeps the buffer alive and locked, and has no view that writes these
        // elements.
        Ok(unsafe { View::new(address, len, self.is_gpu()) })
    }

    /// The first `len` elements of a buffer that the call has locked for writing.
    pub fn write<T: Element>(&self, buffer: &RawBuffer, len: usize) -> Result<ViewMut<'_, T>> {
        let address = self.borrow_buffer::<T>(buffer, len, true)?;
        // SAFETY: the call keeps the buffer alive and locked, and has no other view of these
        // elements.
        Ok(unsafe { ViewMut::new(address, len, self.is_gpu()) })
    }

    /// The address of a locked buffer, for code of the caller's own.
    pub fn address_for_caller(&self, buffer: &RawBuffer) -> u64 {
        assert!(
            self.call.holds(buffer.usage(), false),
            "the call has not locked the buffer"
        );
        buffer.address() as u64
    }

    /// Ends all views of the call's buffers, so that what was read can now be written.
    pub fn end_views(&mut self) {
        self.borrows.take();
    }

    #[inline]
    fn borrow_buffer<T: Element>(
        &self,
        buffer: &RawBuffer,
        len: usize,
        is_exclusive: bool,
    ) -> Result<usize> {
        assert!(
            buffer.element() == T::TYPE && len <= buffer.len() && buffer.device() == self.device()
        );
        assert!(
            self.call.holds(buffer.usage(), is_exclusive),
            "the call has not locked the buffer"
        );
        self.borrow(buffer.extent(len), is_exclusive)
            .map(|()| buffer.address())
    }

    #[inline(always)]
    pub(super) fn borrow(&self, addresses: Range<usize>, is_exclusive: bool) -> Result<()> {
        if self.borrows.borrow_mut().add(addresses, is_exclusive) {
            return Ok(());
        }
        Err(overlap())
    }

    /// Queues the zeroing of a view.
    pub fn zero<T: Pod>(&self, target: ViewMut<'_, T>) -> Result<()> {
        match &self.call.queue {
            _ if target.len() == 0 => {}
            // SAFETY: a view's memory stays until the work that was queued on it is done.
            Some(queue) => unsafe { queue.zero(target.view().address(), target.view().bytes())? },
            None => target.host().fill(T::zeroed()),
        }
        Ok(())
    }

    /// Queues a copy of `source` to the start of `target`.
    pub fn copy<T: Pod>(&self, source: View<'_, T>, target: ViewMut<'_, T>) -> Result<()> {
        let target = target.slice(..source.len());
        // SAFETY: the views are apart, and their memory stays until the work that was queued on it
        // is done.
        unsafe { self.copy_bytes(source.address(), target.view().address(), source.bytes()) }
    }

    /// Copies host values to the start of `target`, and waits.
    pub fn copy_from_host<T: Pod>(&self, source: &[T], target: ViewMut<'_, T>) -> Result<()> {
        let target = target.slice(..source.len());
        // SAFETY: the ranges are apart, and this waits for the copy.
        unsafe {
            self.copy_bytes(
                source.as_ptr() as usize,
                target.view().address(),
                size_of_val(source),
            )?
        };
        self.synchronize()
    }

    /// Copies `source` to the start of `target`, and waits.
    pub fn copy_to_host<T: Pod>(&self, source: View<'_, T>, target: &mut [T]) -> Result<()> {
        let target = &mut target[..source.len()];
        // SAFETY: the ranges are apart, and this waits for the copy.
        unsafe {
            self.copy_bytes(
                source.address(),
                target.as_mut_ptr() as usize,
                source.bytes(),
            )?
        };
        self.synchronize()
    }

    /// The elements of a view. It waits.
    pub fn download<T: Pod>(&self, source: View<'_, T>) -> Result<Vec<T>> {
        let mut values = filled(T::zeroed(), source.len())?;
        self.copy_to_host(source, &mut values).map(|()| values)
    }

    /// One element of a view. It waits.
    pub fn get<T: Pod>(&self, source: View<'_, T>, index: usize) -> Result<T> {
        let mut value = [T::zeroed()];
        self.copy_to_host(source.slice(index..=index), &mut value)
            .map(|()| value[0])
    }

    /// Copies between any two places that the device or the host can reach.
    ///
    /// # Safety
    /// The ranges must be apart, and valid until the copy has run.
    pub(super) unsafe fn copy_bytes(&self, from: usize, to: usize, bytes: usize) -> Result<()> {
        match &self.call.queue {
            _ if bytes == 0 => {}
            // SAFETY: the caller's promise.
            Some(queue) => unsafe { queue.copy(to, from, bytes)? },
            // SAFETY: the caller's promise.
            None => unsafe {
                std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, bytes)
            },
        }
        Ok(())
    }
}

#[cold]
fn overlap() -> Error {
    Error::argument("an output", "overlaps another argument")
}
