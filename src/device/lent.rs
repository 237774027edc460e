//! The allocations that this thread holds while it runs a caller's callback. A call from there that needed one of them
//! would wait for ever.

use std::cell::Cell;

use super::MAX_USES;
use super::allocation::Allocation;

/// Those of one turn, and then those of any turn around it.
struct Lent([*const Allocation; MAX_USES], *const Lent);

thread_local! {
    static LENT: Cell<*const Lent> = const { Cell::new(std::ptr::null()) };
}

impl Drop for Lent {
    fn drop(&mut self) {
        LENT.set(self.1);
    }
}

pub(super) fn while_lent<R>(held: [*const Allocation; MAX_USES], callback: impl FnOnce() -> R) -> R {
    let lent = Lent(held, LENT.get());
    LENT.set(&lent);
    callback()
}

pub(super) fn is_lent(allocation: &Allocation) -> bool {
    // SAFETY: each link lives on this thread's stack, and takes itself off the list when it is dropped.
    let link = |lent: *const Lent| unsafe { lent.as_ref() };
    std::iter::successors(link(LENT.get()), |lent| link(lent.1))
        .any(|lent| lent.0.contains(&std::ptr::from_ref(allocation)))
}
