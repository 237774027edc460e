//! Remembers that a matrix has lost the columns of its fixed unknowns.
//!
//! Until it is assembled again, new conditions would give wrong loads.

use std::sync::{Arc, Mutex};

use crate::device::{Exposed, lock};
use crate::error::{Error, Result};
use crate::matrix::Storage;
use crate::matrix::cache::{Change, Stamp};

/// A matrix as one change left it. Use it only while a call has the matrix locked.
pub(super) struct Mark {
    stamp: Mutex<Stamp>,
    /// Whether the change may have removed anything.
    pub has_lost_columns: bool,
}

/// The matrix's cache holds this.
#[derive(Default)]
struct LatestMark(Mutex<Option<Arc<Mark>>>);

impl Mark {
    /// For a call that has locked the values for writing, and has changed them.
    pub fn set(matrix: &Storage, has_lost_columns: bool) -> Arc<Self> {
        let mark = Arc::new(Self {
            stamp: Mutex::new(Stamp::after_writing_values(matrix)),
            has_lost_columns,
        });
        *lock(&matrix.cache.get::<LatestMark>().0) = Some(Arc::clone(&mark));
        mark
    }

    pub fn is_current(&self, matrix: &Storage, exposed: Exposed) -> bool {
        lock(&self.stamp).change(matrix, exposed) == Change::None
    }

    /// Keeps any mark current after a call that was refused. Locking the values counted as a write.
    pub fn keep(matrix: &Storage) {
        if let Some(mark) = Self::current(matrix, Exposed::Trusted) {
            *lock(&mark.stamp) = Stamp::after_writing_values(matrix);
        }
    }

    /// An exposed matrix may have been assembled unseen, and so passes.
    pub fn expect_whole(matrix: &Storage) -> Result<()> {
        if Self::current(matrix, Exposed::Suspect).is_some_and(|mark| mark.has_lost_columns) {
            return Err(Error::InvalidOperation(
                "the matrix already has fixed unknowns, whose columns are gone; assemble the matrix again, and list \
                 all of its fixed unknowns in one set of Dirichlet conditions"
                    .into(),
            ));
        }
        Ok(())
    }

    fn current(matrix: &Storage, exposed: Exposed) -> Option<Arc<Self>> {
        let latest = lock(&matrix.cache.get::<LatestMark>().0).clone();
        latest.filter(|mark| mark.is_current(matrix, exposed))
    }
}
