//! The values that go with a [`Pattern`](super::Pattern): the matrix's own, or a copy that follows them.

use std::sync::Mutex;

use crate::device::{RawBuffer, Use, Work, lock};
use crate::error::Result;
use crate::matrix::Storage;
use crate::primitives::indices::Gather;

pub(in crate::ops) struct Values {
    /// Stands for all of an analysis's own buffers in a turn. It must be dropped before them, which waits for
    /// every run that uses them.
    pub token: RawBuffer,
    pub buffer: RawBuffer,
    /// How a copy is made, and the count of writes to the matrix's values when it last was.
    copied: Option<(Gather, Mutex<u64>)>,
    pattern_version: [u64; 2],
}

impl Values {
    /// It waits for the device, since products read their tables before they wait for earlier kernels.
    pub fn new(matrix: &Storage, gather: Option<Gather>, work: &Work<'_>) -> Result<Self> {
        let mut buffer = matrix.values.clone();
        if let Some(gather) = &gather {
            let copy = work.temporary(matrix.element(), gather.count * gather.unit)?;
            // SAFETY: the order names the matrix's values, and the copy has room for them all.
            unsafe { gather.run(work, &matrix.values, &copy)? };
            buffer = copy.keep();
        }
        work.stream().synchronize()?;
        let copied = gather.map(|gather| (gather, Mutex::new(matrix.values.writes())));
        Ok(Self {
            token: RawBuffer::token(matrix.device())?,
            buffer,
            copied,
            pattern_version: matrix.pattern_version(),
        })
    }

    /// The memory of a copy and its order.
    pub fn bytes(&self) -> usize {
        self.copied
            .as_ref()
            .map_or(0, |(gather, _)| self.buffer.bytes() + gather.order.as_ref().map_or(0, RawBuffer::bytes))
    }

    /// Whether the library has left the pattern alone since this was made.
    pub fn is_current(&self, matrix: &Storage) -> bool {
        self.pattern_version == matrix.pattern_version()
    }

    /// Copies the matrix's values again, in one pass, if they were written or `suspect` that they were.
    pub fn update(&self, matrix: &Storage, suspect: bool, work: &Work<'_>) -> Result<()> {
        let Some((gather, version)) = &self.copied else { return Ok(()) };
        let mut version = lock(version);
        if suspect || *version != matrix.values.writes() {
            work.forbid_capture("run a plan whose matrix has changed; refresh it first")?;
            let own = Work::begin(work.stream(), [Use::write(&self.token)])?;
            // SAFETY: as when the values were first copied; the token stands for the copy.
            unsafe { gather.run(&own, &matrix.values, &self.buffer)? };
            own.finish()?;
            *version = matrix.values.writes();
        }
        Ok(())
    }
}
