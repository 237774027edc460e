//! The product one panel of columns at a time. See kernels/spmv/panels.cuh.

use super::prepare;
use crate::device::cuda::table::{RESIDENT_THREADS, WARP};
use crate::device::cuda::{Launch, Shape, kernels};
use crate::device::{Array, Context, ViewMut};
use crate::error::Result;
use crate::matrix::Pattern;
use crate::scalar::{ElementType, Scalar};

/// The lanes on a row in the last kernel.
const FINISH_LANES: usize = 8;

pub(super) struct Panels {
    splits: Array<i32>,
    codes: Array<u16>,
    cols: usize,
    panel_width: usize,
    /// The rows of a thread block.
    group_rows: usize,
    launches: [Launch; 2],
    pub workspace_bytes: usize,
}

impl Panels {
    /// `None` unless every row's entries are in the order of their panels. A panel has at most 2^16
    /// columns.
    pub fn new(
        cx: &Context<'_>,
        pattern: Pattern<'_>,
        element: ElementType,
        panel_width: usize,
    ) -> Result<Option<(Self, String)>> {
        let rows = pattern.shape.block_rows;
        let cols = pattern.shape.block_cols;
        let panel_count = cols.div_ceil(panel_width);
        let mut splits = cx.array((panel_count + 1) * rows)?;
        let mut codes = cx.array(pattern.blocks())?;
        let [disordered] = cx.counters(|disordered| {
            let split = kernels::SplitPanels {
                offsets: pattern.offsets,
                columns: pattern.columns,
                rows,
                panel_count,
                panel_width,
                splits: splits.view_mut(),
                codes: codes.view_mut(),
                disordered,
            };
            cx.launch(rows * panel_count * WARP, split)
        })?;
        if disordered != 0 {
            return Ok(None);
        }

        // Each thread block loads a whole panel, so there are only two for each multiprocessor. How
        // the rows are grouped does not change any sum.
        let groups = (2 * cx.limits().multiprocessors / panel_count).max(1);
        let group_rows = rows.div_ceil(groups);
        let parts = Shape::new(
            panel_count * rows.div_ceil(group_rows) * RESIDENT_THREADS,
            RESIDENT_THREADS,
        );
        let launches = [
            prepare(
                cx,
                kernels::SPMV_PANEL_PARTS,
                element,
                parts.with_shared_bytes(panel_width * element.size()),
            )?,
            prepare(cx, kernels::SPMV_PANEL_FINISH, element, rows * FINISH_LANES)?,
        ];
        let why = format!(
            "{panel_count} panel(s) of {panel_width} columns with x in shared memory, as long \
             rows cross scattered columns"
        );
        let workspace_bytes = panel_count * rows * element.sum_size();
        Ok(Some((
            Self {
                splits,
                codes,
                cols,
                panel_width,
                group_rows,
                launches,
                workspace_bytes,
            },
            why,
        )))
    }

    pub fn bytes(&self) -> usize {
        self.splits.bytes() + self.codes.bytes()
    }

    pub fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        product: kernels::Product<'_, T>,
        workspace: ViewMut<'_, u8>,
    ) -> Result<()> {
        let arguments = kernels::PanelProduct {
            product: kernels::Product {
                codes: self.codes.view(),
                ..product
            },
            splits: self.splits.view(),
            parts: workspace.cast(),
            cols: self.cols,
            panel_width: self.panel_width,
            panel_count: self.cols.div_ceil(self.panel_width),
            group_rows: self.group_rows,
        };
        self.launches
            .iter()
            .try_for_each(|launch| cx.launch_prepared(launch, &arguments))
    }
}
