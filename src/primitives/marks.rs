//! Marks on a GPU, which rank the marked items. kernels/common/marks.cuh sets and reads them.

use super::check::{Indices, inspect};
use super::scan;
use super::sort::address;
use crate::device::cuda::Queue;
use crate::device::cuda::table::{Plain, WARP};
use crate::device::{RawBuffer, Temporary, Work};
use crate::error::Result;
use crate::scalar::ElementType;

pub(crate) struct Marks<'a> {
    pub bits: Temporary<'a>,
    pub starts: Temporary<'a>,
    /// The number of marks, unless it is past the range of an index.
    pub count: Option<usize>,
}

impl<'a> Marks<'a> {
    /// `launch` gets the addresses of the bits and their counts, and marks `len` items and one more.
    pub fn new(work: &Work<'a>, len: usize, launch: impl FnOnce(usize, usize) -> Result<()>) -> Result<Self> {
        let words = len / WARP + 1;
        let (bits, starts) = (work.indices(words)?, work.zeros(ElementType::I32, words + 1)?);
        launch(bits.address(), starts.address())?;
        scan::exclusive(work, &starts, words + 1)?;
        let sums = Indices::Held(work, &starts, words + 1);
        let count = inspect(sums, sums.emptied(), 0)?.total();
        Ok(Self { bits, starts, count })
    }

    /// The offsets of the marked items in `ranked_rows` rows. Each is `stride` rows of `offsets`, which has so
    /// many, or with none `stride` items.
    ///
    /// # Safety
    /// Those rows end at the number of items.
    pub unsafe fn offsets(
        &self,
        (work, queue): (&Work<'a>, &Queue<'a>),
        offsets: Option<(&RawBuffer, usize)>,
        stride: usize,
        ranked_rows: usize,
    ) -> Result<Temporary<'a>> {
        let (ranked, (offsets, rows)) = (work.result(ElementType::I32, ranked_rows + 1)?, offsets.unzip());
        let [bits, starts, to] = [&self.bits, &self.starts, &ranked].map(|array| array.address());
        let arguments = [address(offsets), rows.unwrap_or(0), stride, bits, starts, ranked_rows, to];
        // SAFETY: the caller's promise.
        unsafe { queue.run(Plain::RankOffsets, ranked_rows + 1, arguments)? };
        Ok(ranked)
    }
}
