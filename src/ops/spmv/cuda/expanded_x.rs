//! The product on a copy of x for each entry. See kernels/spmv/expanded_x.cuh.

use super::Tiled;
use super::prepare;
use crate::device::cuda::kernels::{self, CopyRun};
use crate::device::cuda::table::RESIDENT_THREADS;
use crate::device::cuda::{Launch, Shape};
use crate::device::{Array, Context, ViewMut};
use crate::error::Result;
use crate::matrix::Pattern;
use crate::ops::spmv::select::{self, Statistics};
use crate::primitives::indices::offsets_from_rows;
use crate::primitives::sort;
use crate::scalar::Scalar;

pub(super) struct ExpandedX {
    panel_starts: Array<i32>,
    codes: Array<u16>,
    runs: Array<CopyRun>,
    /// Of each entry's copy, among those of its tile.
    places: Array<u16>,
    cols: usize,
    panel_width: usize,
    /// The first part of the workspace.
    copy_bytes: usize,
    expansion: Launch,
    product: Tiled,
}

impl ExpandedX {
    /// `None` if its rows are too long. A panel has at most 2^16 columns.
    pub fn new(
        cx: &Context<'_>,
        pattern: Pattern<'_>,
        statistics: &Statistics,
        panel_width: usize,
    ) -> Result<Option<(Self, String)>> {
        let Some(choice) = select::on_copies(statistics) else {
            return Ok(None);
        };
        let product = Tiled::new(cx, pattern, true, statistics, choice, false)?;
        let count = pattern.blocks();
        let cols = pattern.shape.block_cols;
        let panel_count = cols.div_ceil(panel_width);
        let mut panels = cx.array(count)?;
        let find = kernels::PanelsOfColumns {
            columns: pattern.columns,
            count,
            panel_width,
            panels: panels.view_mut(),
        };
        cx.launch(count, find)?;
        let sorted = sort::stable(cx, panels.view(), panel_count)?;
        let panel_starts = offsets_from_rows(cx, sorted.keys.view(), panel_count)?;
        drop((panels, sorted.keys));
        let mut runs = cx.array(choice.tiling.count * panel_count)?;
        let mut codes = cx.array(count)?;
        let mut places = cx.array(count)?;
        let link = kernels::LinkCopies {
            tiles: product.table(),
            columns: pattern.columns,
            entries: sorted.partners.view(),
            panel_starts: panel_starts.view(),
            panel_count,
            panel_width,
            runs: runs.view_mut(),
            codes: codes.view_mut(),
            places: places.view_mut(),
        };
        cx.launch(Shape::blocks(choice.tiling.count), link)?;

        let element = statistics.element;
        let resident = Shape::new(
            cx.limits().multiprocessors * RESIDENT_THREADS,
            RESIDENT_THREADS,
        );
        let shape = resident.with_shared_bytes(panel_width * element.size());
        let why = format!(
            "x copied for each entry from {panel_count} panel(s); {}",
            product.describe()
        );
        let expanded = Self {
            panel_starts,
            codes,
            runs,
            places,
            cols,
            panel_width,
            copy_bytes: (count * element.size()).next_multiple_of(16),
            expansion: prepare(cx, kernels::SPMV_EXPAND_X, element, shape)?,
            product,
        };
        Ok(Some((expanded, why)))
    }

    pub fn bytes(&self) -> usize {
        self.panel_starts.bytes()
            + self.codes.bytes()
            + self.runs.bytes()
            + self.places.bytes()
            + self.product.bytes()
    }

    pub fn workspace_bytes(&self) -> usize {
        self.copy_bytes + self.product.workspace_bytes
    }

    pub fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        product: kernels::Product<'_, T>,
        workspace: ViewMut<'_, u8>,
    ) -> Result<()> {
        let (copies, rest) = workspace.split_at(self.copy_bytes);
        let mut copies = copies.cast();
        let expansion = kernels::Expansion {
            x: product.x,
            panel_starts: self.panel_starts.view(),
            codes: self.codes.view(),
            copies: copies.by_ref(),
            cols: self.cols,
            panel_width: self.panel_width,
            panel_count: self.panel_starts.len() - 1,
            count: self.codes.len(),
        };
        cx.launch_prepared(&self.expansion, &expansion)?;
        let on_copies = kernels::Product {
            x: copies.view(),
            codes: self.places.view(),
            pages: self.runs.view().cast(),
            panel_count: self.panel_starts.len() - 1,
            ..product
        };
        self.product.run(cx, on_copies, rest)
    }
}
