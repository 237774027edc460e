//! What is derived from a matrix, and when that is stale.
//!
//! Something derived has two steps: an analysis of the pattern, and a use of the values. A
//! [`Stamp`] says which of them must be repeated. [`Cached`] repeats them for an owner that has the
//! item to itself, and [`CacheSlot`] for calls that share it, on any threads and streams.

use std::any::Any;
use std::sync::{Arc, Mutex};

use super::Storage;
use crate::device::{Context, Exposed, Shared, Version, lock};
use crate::error::{Error, Result};

const CAPTURE_REFUSAL: &str = "run a plan whose matrix has changed; refresh it first";

/// What has happened to a matrix. New values may come with a new pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    None,
    Values,
    Pattern,
}

/// A matrix's contents at one time. Take it and compare it while a call has the matrix locked.
#[derive(Clone, Copy)]
pub(crate) struct Stamp {
    offsets: Version,
    columns: Version,
    values: Version,
}

impl Stamp {
    pub fn of(matrix: &Storage) -> Self {
        Self {
            offsets: matrix.offsets.version(),
            columns: matrix.columns.version(),
            values: matrix.values.version(),
        }
    }

    /// The stamp that a matrix will have when a call that has locked its values for writing ends.
    pub fn after_writing_values(matrix: &Storage) -> Self {
        Self {
            values: matrix.values.version().next(),
            ..Self::of(matrix)
        }
    }

    pub fn change(self, matrix: &Storage, exposed: Exposed) -> Change {
        if matrix.offsets.has_changed_since(self.offsets, exposed)
            || matrix.columns.has_changed_since(self.columns, exposed)
        {
            Change::Pattern
        } else if matrix.values.has_changed_since(self.values, exposed) {
            Change::Values
        } else {
            Change::None
        }
    }
}

/// The patterns that a plan was made for, and cannot follow if they change.
pub(crate) struct FixedPatterns<const N: usize>([Stamp; N]);

impl<const N: usize> FixedPatterns<N> {
    pub fn of(matrices: [&Storage; N]) -> Self {
        Self(matrices.map(Stamp::of))
    }

    pub fn expect_unchanged(&self, matrices: [&Storage; N]) -> Result<()> {
        let mut stamped = self.0.iter().zip(matrices);
        if stamped.any(|(stamp, matrix)| stamp.change(matrix, Exposed::Trusted) == Change::Pattern)
        {
            let problem = "a pattern has been written since the plan was made; make a new plan";
            return Err(Error::InvalidOperation(problem.into()));
        }
        Ok(())
    }
}

/// Something that was derived from a matrix.
pub(crate) trait Derived: Send + Sync + 'static {
    /// Whether it holds anything that depends on the values.
    fn uses_values(&self) -> bool;

    /// Follows new values on the same pattern.
    fn take_values(&mut self, cx: &Context<'_>, matrix: &Storage) -> Result<()>;
}

/// An item that one owner keeps up to date. After a failure it is empty, so nothing stale can run.
pub(crate) struct Cached<D>(Option<(Stamp, D)>);

impl<D> Default for Cached<D> {
    fn default() -> Self {
        Self(None)
    }
}

impl<D: Derived> Cached<D> {
    pub fn change(&self, matrix: &Storage, exposed: Exposed) -> Change {
        self.0
            .as_ref()
            .map_or(Change::Pattern, |(stamp, _)| stamp.change(matrix, exposed))
    }

    /// Repeats the steps that `change` calls for. `derive` does both.
    pub fn renew(
        &mut self,
        cx: &Context<'_>,
        matrix: &Storage,
        change: Change,
        derive: impl FnOnce() -> Result<D>,
    ) -> Result<&mut D> {
        let kept = self.0.take().filter(|_| change != Change::Pattern);
        let renewed = match kept {
            Some(kept) if change == Change::None => kept,
            Some((_, mut item)) => item
                .take_values(cx, matrix)
                .map(|()| (Stamp::of(matrix), item))?,
            None => (Stamp::of(matrix), derive()?),
        };
        Ok(&mut self.0.insert(renewed).1)
    }

    /// The item as it was last renewed.
    pub fn get(&self) -> Option<&D> {
        self.0.as_ref().map(|(_, item)| item)
    }

    pub fn get_mut(&mut self) -> Option<&mut D> {
        self.0.as_mut().map(|(_, item)| item)
    }
}

/// An item that calls share. A clone has the same item until either finds a new pattern.
pub(crate) struct CacheSlot<D>(Mutex<Option<Arc<Entry<D>>>>);

struct Entry<D> {
    stamp: Mutex<Stamp>,
    uses_values: bool,
    item: Shared<D>,
}

impl<D> Default for CacheSlot<D> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<D> Clone for CacheSlot<D> {
    fn clone(&self) -> Self {
        Self(Mutex::new(lock(&self.0).clone()))
    }
}

impl<D: Derived> CacheSlot<D> {
    /// The item, up to date and locked for the rest of the call. If it has to be derived, this
    /// waits for the device.
    pub fn get<'c>(
        &self,
        cx: &'c Context<'_>,
        matrix: &Storage,
        exposed: Exposed,
        derive: impl FnOnce() -> Result<D>,
    ) -> Result<&'c D> {
        let mut slot = lock(&self.0);
        if let Some(entry) = &*slot {
            let mut stamp = lock(&entry.stamp);
            match stamp.change(matrix, exposed) {
                Change::Pattern => {}
                Change::Values if entry.uses_values => {
                    cx.forbid_capture(CAPTURE_REFUSAL)?;
                    // The item is updated where it lies, since a captured graph may have its
                    // addresses.
                    let item = entry.item.write(cx)?;
                    let outcome = item.take_values(cx, matrix);
                    if outcome.is_ok() {
                        *stamp = Stamp::of(matrix);
                    }
                    drop(stamp);
                    return outcome.inspect_err(|_| *slot = None).map(|()| &*item);
                }
                Change::Values | Change::None => return entry.item.read(cx),
            }
        }
        cx.forbid_capture(CAPTURE_REFUSAL)?;
        // A pattern that turns out to be malformed must leave nothing to run.
        *slot = None;
        let item = derive()?;
        // Other streams may use the item next, and products read their tables before they wait for
        // earlier kernels.
        cx.synchronize()?;
        let entry = Entry {
            stamp: Mutex::new(Stamp::of(matrix)),
            uses_values: item.uses_values(),
            item: Shared::new(cx.device(), item)?,
        };
        slot.insert(Arc::new(entry)).item.read(cx)
    }

    /// Looks at the item as it is, outside any call. There is none after a failure.
    pub fn inspect<R>(&self, look: impl FnOnce(&D) -> R) -> Option<R> {
        let entry = lock(&self.0).clone();
        entry.map(|entry| entry.item.inspect(look))
    }
}

/// What plain calls have derived from one matrix: one item of each type.
#[derive(Default)]
pub(crate) struct Cache(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl Cache {
    pub fn get<I: Any + Default + Send + Sync>(&self) -> Arc<I> {
        let mut items = lock(&self.0);
        items
            .iter()
            .find_map(|item| Arc::clone(item).downcast().ok())
            .unwrap_or_else(|| {
                let item = Arc::<I>::default();
                items.push(item.clone());
                item
            })
    }
}
