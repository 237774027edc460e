//! The addresses that a call has made views of. The compiler cannot see that two buffers share
//! memory, so this checks.

use std::ops::Range;

use smallvec::SmallVec;

use super::call::USUAL_ACCESSES;

#[derive(Default)]
pub(super) struct Borrows {
    shared: SmallVec<[Range<usize>; USUAL_ACCESSES]>,
    exclusive: SmallVec<[Range<usize>; USUAL_ACCESSES / 2]>,
}

impl Borrows {
    /// Notes a view, unless it overlaps another and either is exclusive. Says whether it did.
    #[inline(always)]
    pub fn add(&mut self, new: Range<usize>, is_exclusive: bool) -> bool {
        let overlaps = |old: &Range<usize>| old.start.max(new.start) < old.end.min(new.end);
        if self.exclusive.iter().any(overlaps) || is_exclusive && self.shared.iter().any(overlaps) {
            return false;
        }
        if is_exclusive {
            self.exclusive.push(new);
        } else if self.shared.len() < USUAL_ACCESSES / 2 || !self.shared.contains(&new) {
            // A solve makes the same views in every iteration. A short call is spared the search.
            self.shared.push(new);
        }
        true
    }
}
