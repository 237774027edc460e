//! Memory that a stream keeps for its calls, so that a steady run of them allocates nothing.

use super::cuda::Fence;
use super::{Array, Context, OptionalArray, Pod, Stream, ViewMut};
use crate::error::Result;

/// A stream's idle blocks. Its work runs in order, so a block can be used again as soon as its last
/// work is queued.
#[derive(Default)]
pub(super) struct ScratchBlocks {
    idle: Vec<Array<u8>>,
    pub last_use: Option<Fence>,
}

impl Drop for ScratchBlocks {
    fn drop(&mut self) {
        if let Some(fence) = &self.last_use {
            // If waiting fails the device is lost, and no work will touch the memory again.
            let _ = fence.wait();
        }
    }
}

/// Bytes with unspecified contents, aligned for any type. They go back to the stream when this is
/// dropped.
pub(crate) struct Scratch<'a> {
    block: Option<Array<u8>>,
    bytes: usize,
    stream: &'a Stream,
}

impl Scratch<'_> {
    /// Absent if no bytes were asked for.
    pub fn view_mut(&mut self) -> ViewMut<'_, u8> {
        self.block.view_mut().slice(..self.bytes)
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        #[cfg(test)]
        self.block.iter_mut().for_each(Array::stop_counting);
        if let Some(block) = self.block.take() {
            self.stream.scratch().idle.push(block);
        }
    }
}

impl Context<'_> {
    pub fn scratch(&self, bytes: usize) -> Result<Scratch<'_>> {
        let stream = self.stream();
        if bytes == 0 {
            return Ok(Scratch {
                block: None,
                bytes,
                stream,
            });
        }
        self.forbid_capture("use scratch memory, which may move")?;
        self.call.has_used_scratch.set(true);
        let idle = stream.scratch().idle.pop();
        let block = match idle.filter(|block| block.len() >= bytes) {
            Some(block) => block,
            None => self.array(bytes)?,
        };
        Ok(Scratch {
            block: Some(block),
            bytes,
            stream,
        })
    }

    /// Lets `launch` fill `N` zeroed counters on the device, waits, and reads them.
    pub fn counters<C: Pod, const N: usize>(
        &self,
        launch: impl FnOnce(ViewMut<'_, C>) -> Result<()>,
    ) -> Result<[C; N]> {
        let mut scratch = self.scratch(size_of::<[C; N]>())?;
        let mut counters = scratch.view_mut().cast();
        self.zero(counters.by_ref())?;
        launch(counters.by_ref())?;
        let mut values = [C::zeroed(); N];
        self.copy_to_host(counters.view(), &mut values)
            .map(|()| values)
    }
}
