//! Handles. One looks like a pointer to C, but is a slot number and a generation, and is never
//! dereferenced. So a destroyed handle is an error, and a call keeps its objects alive even if
//! another thread destroys their handles meanwhile.

use std::any::Any;
use std::sync::{Arc, PoisonError, RwLock};

use super::arguments::Output;
use super::guard::{ASHLAR_ERROR_DESTROYED, ASHLAR_ERROR_INVALID_ARGUMENT, Failure, Outcome};

const _: () = assert!(usize::BITS == 64, "a handle holds two 32-bit numbers");

/// An opaque C type, and what its handles stand for.
pub(super) trait Handle {
    type Object: Any + Send + Sync;
    const NOUN: &'static str;
}

struct Slot {
    /// Never zero, so that no handle is null.
    generation: u32,
    object: Option<Arc<dyn Any + Send + Sync>>,
}

struct Table {
    slots: Vec<Slot>,
    vacant: Vec<usize>,
}

static TABLE: RwLock<Table> = RwLock::new(Table {
    slots: Vec::new(),
    vacant: Vec::new(),
});

impl Table {
    fn find<H: Handle>(
        &self,
        parameter: &str,
        handle: *const H,
    ) -> Outcome<(usize, Arc<H::Object>)> {
        let generation = (handle as usize >> 32) as u32;
        let index = handle as usize as u32 as usize;
        let slot = self
            .slots
            .get(index)
            .filter(|slot| slot.generation == generation);
        let Some(object) = slot.and_then(|slot| slot.object.clone()) else {
            return Err(Failure::of(
                ASHLAR_ERROR_DESTROYED,
                parameter,
                "has been destroyed, or never was a handle",
            ));
        };
        let mistaken = |_| {
            Failure::of(
                ASHLAR_ERROR_INVALID_ARGUMENT,
                parameter,
                &format!("is not {}", H::NOUN),
            )
        };
        Ok((index, object.downcast().map_err(mistaken)?))
    }
}

impl<H: Handle> Output<*mut H> {
    /// Gives the caller a new handle to `object`.
    pub fn give(self, object: impl Into<Arc<H::Object>>) -> Outcome {
        self.set(register::<H>(object.into()))
    }
}

fn register<H: Handle>(object: Arc<H::Object>) -> *mut H {
    let mut table = TABLE.write().unwrap_or_else(PoisonError::into_inner);
    let index = table.vacant.pop().unwrap_or_else(|| {
        table.slots.push(Slot {
            generation: 1,
            object: None,
        });
        table.slots.len() - 1
    });
    let slot = &mut table.slots[index];
    slot.object = Some(object);
    std::ptr::without_provenance_mut((slot.generation as usize) << 32 | index)
}

/// A handle for a callback, which lasts until this is dropped.
pub(super) struct Lent<H: Handle>(pub *const H);

impl<H: Handle> Lent<H> {
    pub fn new(object: H::Object) -> Self {
        Self(register::<H>(Arc::new(object)))
    }
}

impl<H: Handle> Drop for Lent<H> {
    fn drop(&mut self) {
        // It fails only if the callback has destroyed the handle already.
        let _ = destroy("handle", self.0);
    }
}

pub(super) fn optional<H: Handle>(
    parameter: &str,
    handle: *const H,
) -> Outcome<Option<Arc<H::Object>>> {
    if handle.is_null() {
        return Ok(None);
    }
    Ok(Some(
        TABLE
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .find(parameter, handle)?
            .1,
    ))
}

pub(super) fn get<H: Handle>(parameter: &str, handle: *const H) -> Outcome<Arc<H::Object>> {
    optional(parameter, handle)?.ok_or_else(|| Failure::null(parameter))
}

pub(super) fn destroy<H: Handle>(parameter: &str, handle: *const H) -> Outcome {
    if handle.is_null() {
        return Ok(());
    }
    let mut table = TABLE.write().unwrap_or_else(PoisonError::into_inner);
    let (index, object) = table.find(parameter, handle)?;
    let generation = table.slots[index].generation.checked_add(1).unwrap_or(1);
    table.slots[index] = Slot {
        generation,
        object: None,
    };
    table.vacant.push(index);
    // Dropping the object may wait for the device and call the caller's allocator, so unlock first.
    drop(table);
    drop(object);
    Ok(())
}
