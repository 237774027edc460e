//! The spans of kernels/common/row_spans.cuh, which share out long rows among a GPU's warps.

use super::scan;
use crate::device::cuda::kernels;
use crate::device::cuda::table::WARP;
use crate::device::{Array, Context, OptionalArray, View};
use crate::error::{Error, Result};

/// Mirrors `kSpanEntries`.
pub(crate) const SPAN_ENTRIES: usize = 512;

pub(crate) struct RowSpans {
    /// There is none if each row is one span.
    starts: Option<Array<i32>>,
    rows: usize,
    pub count: usize,
}

impl RowSpans {
    /// Cuts the rows of single entries that blocks of a `[height, width]` make: the `chosen` ones, or if
    /// that is absent all. It waits.
    pub fn new(
        cx: &Context<'_>,
        offsets: View<'_, i32>,
        [height, width]: [usize; 2],
        chosen: View<'_, i32>,
        rows: usize,
    ) -> Result<Self> {
        let mut starts = cx.zeros(rows + 1)?;
        let counts = starts.view_mut();
        cx.launch(
            rows,
            kernels::CountSpans {
                offsets,
                chosen,
                rows,
                height,
                width,
                counts,
            },
        )?;
        let count = scan::checked(cx, starts.view_mut())?
            .ok_or_else(|| Error::argument("rows", "are too many and too long"))?;
        Ok(Self {
            starts: (count > rows).then_some(starts),
            rows,
            count,
        })
    }

    /// A warp for each.
    pub fn threads(&self) -> usize {
        self.count * WARP
    }

    pub fn on_gpu(&self) -> kernels::RowSpans<'_> {
        kernels::RowSpans {
            starts: self.starts.view(),
            rows: self.rows,
            count: self.count,
        }
    }
}
