//! Marks on a GPU, which rank the marked items. kernels/common/marks.cuh sets and reads them.

use super::check::inspect_offsets;
use super::scan;
use crate::device::cuda::kernels;
use crate::device::cuda::table::WARP;
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;

pub(crate) struct Marks {
    pub bits: Array<u32>,
    pub starts: Array<i32>,
    /// The number of marks, unless it is past the range of an index.
    pub count: Option<usize>,
}

impl Marks {
    /// `launch` gets the bits and their counts, and marks `len` items and one more.
    pub fn new(
        cx: &Context<'_>,
        len: usize,
        launch: impl FnOnce(ViewMut<'_, u32>, ViewMut<'_, i32>) -> Result<()>,
    ) -> Result<Self> {
        let words = len / WARP + 1;
        let mut bits = cx.array(words)?;
        let mut starts = cx.zeros(words + 1)?;
        launch(bits.view_mut(), starts.view_mut())?;
        scan::exclusive(cx, starts.view_mut())?;
        let count = inspect_offsets(cx, starts.view())?.total();
        Ok(Self {
            bits,
            starts,
            count,
        })
    }

    /// The offsets of the marked items in `ranked_rows` rows. Each is `stride` rows of `offsets`,
    /// or if those are absent, `stride` items.
    pub fn offsets(
        &self,
        cx: &Context<'_>,
        offsets: View<'_, i32>,
        stride: usize,
        ranked_rows: usize,
    ) -> Result<Array<i32>> {
        let mut ranked = cx.result(ranked_rows + 1)?;
        let rank = kernels::RankOffsets {
            offsets,
            rows: offsets.len().saturating_sub(1),
            stride,
            bits: self.bits.view(),
            starts: self.starts.view(),
            ranked_rows,
            ranked: ranked.view_mut(),
        };
        cx.launch(ranked_rows + 1, rank).map(|()| ranked)
    }
}
