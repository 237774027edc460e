//! The product with the most used part of x in shared memory. See kernels/spmv/hot_columns.cuh.

use super::prepare;
use crate::device::cuda::table::{RESIDENT_THREADS, WARP};
use crate::device::cuda::{Launch, Shape, kernels};
use crate::device::{Array, Context, ViewMut};
use crate::error::Result;
use crate::matrix::Pattern;
use crate::primitives::{scan, sort};
use crate::scalar::{ElementType, Scalar};

/// `kChunk` in kernels/spmv/product.cuh.
const CHUNK: usize = 256;

/// The least percentage of the entries that the hot columns must hold to pay for the extra passes.
const LEAST_SHARE: usize = 25;

pub(super) struct HotColumns {
    codes: Array<u32>,
    hot_columns: Array<i32>,
    row_ranks: Array<i32>,
    chunk_ranks: Array<i32>,
    /// The bytes of the workspace's three parts: the hot x, the sums and the tails.
    part_bytes: [usize; 3],
    launches: [Launch; 3],
}

impl HotColumns {
    /// `None` unless `hot_count` columns, a multiple of 8, hold enough of the entries.
    pub fn new(
        cx: &Context<'_>,
        pattern: Pattern<'_>,
        element: ElementType,
        hot_count: usize,
    ) -> Result<Option<(Self, String)>> {
        let Pattern {
            shape,
            offsets,
            columns,
        } = pattern;
        let rows = shape.block_rows;
        let cols = shape.block_cols;
        let count = pattern.blocks();

        let mut uses = cx.zeros(cols)?;
        let mut keys = cx.array(cols)?;
        cx.launch(
            count,
            kernels::CountUses {
                columns,
                count,
                uses: uses.view_mut(),
            },
        )?;
        cx.launch(
            cols,
            kernels::UseKeys {
                uses: uses.view(),
                cols,
                keys: keys.view_mut(),
            },
        )?;
        let by_use = sort::stable(cx, keys.view(), 1 << 16)?.partners;
        let mut hot_columns = cx.array(hot_count)?;
        cx.copy(by_use.view().slice(..hot_count), hot_columns.view_mut())?;
        let [hot_uses] = cx.counters(|hot_uses| {
            cx.launch(
                hot_count,
                kernels::RankHot {
                    hot_columns: hot_columns.view(),
                    hot_count,
                    uses: uses.view_mut(),
                    hot_uses,
                },
            )
        })?;
        let share = 100 * hot_uses as usize / count;
        if share < LEAST_SHARE {
            return Ok(None);
        }

        let chunks = count.div_ceil(CHUNK);
        let padded = chunks * CHUNK;
        let mut codes = cx.array(padded)?;
        let mut row_ranks = cx.array(rows)?;
        let mut chunk_ranks = cx.array(chunks)?;
        cx.launch(
            padded,
            kernels::HotCodes {
                columns,
                count,
                padded,
                ranks: uses.view(),
                codes: codes.view_mut(),
            },
        )?;
        cx.launch(
            rows,
            kernels::MarkRowEnds {
                offsets,
                rows,
                codes: codes.view_mut(),
                has_entries: row_ranks.view_mut(),
            },
        )?;
        scan::exclusive(cx, row_ranks.view_mut())?;
        cx.launch(
            chunks,
            kernels::ChunkRanks {
                offsets,
                rows,
                row_ranks: row_ranks.view(),
                chunks,
                chunk_ranks: chunk_ranks.view_mut(),
            },
        )?;

        let hot_bytes = hot_count * element.size();
        let resident = (cx.limits().multiprocessors * RESIDENT_THREADS).min(chunks * WARP);
        let launches = [
            prepare(cx, kernels::SPMV_HOT_GATHER, element, hot_count)?,
            prepare(
                cx,
                kernels::SPMV_HOT_SUMS,
                element,
                Shape::new(resident, RESIDENT_THREADS).with_shared_bytes(hot_bytes),
            )?,
            prepare(cx, kernels::SPMV_HOT_FINISH, element, rows)?,
        ];
        let part_bytes = [
            hot_bytes,
            rows.min(count) * element.sum_size(),
            chunks * element.sum_size(),
        ];
        let why = format!(
            "the {hot_count} most used elements of x in shared memory, as they serve {share}% of \
             the entries"
        );
        Ok(Some((
            Self {
                codes,
                hot_columns,
                row_ranks,
                chunk_ranks,
                part_bytes,
                launches,
            },
            why,
        )))
    }

    pub fn bytes(&self) -> usize {
        self.codes.bytes()
            + self.hot_columns.bytes()
            + self.row_ranks.bytes()
            + self.chunk_ranks.bytes()
    }

    pub fn workspace_bytes(&self) -> usize {
        self.part_bytes.iter().sum()
    }

    pub fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        product: kernels::Product<'_, T>,
        mut workspace: ViewMut<'_, u8>,
    ) -> Result<()> {
        let [hot_x, sums, tails] = self.part_bytes.map(|bytes| workspace.take_front(bytes));
        let arguments = kernels::HotProduct {
            product,
            codes: self.codes.view(),
            hot_columns: self.hot_columns.view(),
            row_ranks: self.row_ranks.view(),
            chunk_ranks: self.chunk_ranks.view(),
            hot_x: hot_x.cast(),
            sums: sums.cast(),
            tails: tails.cast(),
            hot_count: self.hot_columns.len(),
        };
        self.launches
            .iter()
            .try_for_each(|launch| cx.launch_prepared(launch, &arguments))
    }
}
