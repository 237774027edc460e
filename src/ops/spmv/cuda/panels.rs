//! The product one panel of columns at a time. See kernels/spmv/panels.cuh.

use super::{WARP, launch};
use crate::device::cuda::table::{Family, MAX_THREADS, Plain, RESIDENT_THREADS};
use crate::device::cuda::{Launch, Queue};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::ops::rearrange::Pattern;
use crate::scalar::ElementType;

/// The lanes on a row in the last kernel.
const FINISH_LANES: usize = 8;

/// Mirrors `PanelProduct` in the kernel.
#[repr(C)]
struct Arguments {
    product: super::Arguments,
    splits: usize,
    parts: usize,
    /// The columns, a panel's width, the panels, and the rows of a thread block.
    sizes: [i32; 4],
}

pub(super) struct Panels {
    splits: RawBuffer,
    codes: RawBuffer,
    sizes: [i32; 4],
    launches: [Launch; 2],
    pub workspace_bytes: usize,
}

impl Panels {
    /// `None` unless every row's entries are in the order of their panels of `width`, at most 2^16.
    pub fn new(
        pattern: &Pattern,
        element: ElementType,
        width: usize,
        work: &Work<'_>,
        queue: &Queue<'_>,
    ) -> Result<Option<(Self, String)>> {
        let (rows, cols) = (pattern.shape.block_rows, pattern.shape.block_cols);
        let panels = cols.div_ceil(width);
        let (splits, codes) =
            (work.indices((panels + 1) * rows)?, work.temporary(ElementType::U8, 2 * pattern.blocks)?);
        let (offsets, columns) = (pattern.offsets.address(), pattern.columns.address());
        let arguments = |disordered| {
            [offsets, columns, rows, panels, width, splits.address(), codes.address(), disordered]
        };
        // SAFETY: the pattern is checked, and there is a split for each warp and a code for each entry.
        if work.count(|disordered| unsafe {
            queue.run(Plain::SplitPanels, rows * panels * WARP, arguments(disordered))
        })? != [0]
        {
            return Ok(None);
        }

        // Each thread block loads a whole panel, so there are only two for each multiprocessor. How
        // the rows are grouped does not change any sum.
        let groups = (2 * queue.limits().multiprocessors / panels).max(1);
        let group_rows = rows.div_ceil(groups);
        let threads = panels * rows.div_ceil(group_rows) * RESIDENT_THREADS;
        let launches = [
            Launch {
                shared_bytes: width * element.size(),
                ..launch(queue, Family::PanelParts, element, threads, RESIDENT_THREADS)?
            },
            launch(queue, Family::PanelFinish, element, rows * FINISH_LANES, MAX_THREADS)?,
        ];
        let sizes = [cols, width, panels, group_rows].map(|size| size as i32);
        let why = format!(
            "{panels} panel(s) of {width} columns with x in shared memory, as long rows cross scattered columns"
        );
        let workspace_bytes = panels * rows * element.sum_size();
        Ok(Some((Self { splits: splits.keep(), codes: codes.keep(), sizes, launches, workspace_bytes }, why)))
    }

    pub fn bytes(&self) -> usize {
        self.splits.bytes() + self.codes.bytes()
    }

    /// # Safety
    /// As for `Schedule::run`.
    pub unsafe fn run(
        &self,
        mut product: super::Arguments,
        workspace: usize,
        queue: &Queue<'_>,
    ) -> Result<()> {
        product.codes = self.codes.address();
        let arguments =
            Arguments { product, splits: self.splits.address(), parts: workspace, sizes: self.sizes };
        // SAFETY: the caller's promises.
        self.launches.iter().try_for_each(|launch| unsafe { queue.launch(launch, &arguments) })
    }
}
