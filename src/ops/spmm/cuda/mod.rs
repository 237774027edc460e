//! The launches of kernels/spmm.

mod strips;
mod tensor;

use strips::Strips;
use tensor::{LEAST_COLUMNS, Tensor};

use super::analysis::Product;
use crate::device::cuda::table::{Kernel, WARP};
use crate::device::cuda::{Shape, instance, kernels};
use crate::device::{Array, Context, OptionalArray, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockRows, BsrShape};
use crate::primitives::indices::rows_from_offsets;
use crate::primitives::scan;
use crate::scalar::{ElementType, Scalar};

/// With fewer rows than this, long ones are cut even if their pieces' sums outgrow C, though not B
/// and C together.
const ENOUGH_ROWS: usize = 4096;

pub(super) struct Schedule {
    /// Where each block row's pieces start, and the block row of each, if any row is cut.
    piece_offsets: Option<Array<i32>>,
    piece_rows: Option<Array<i32>>,
    pieces: usize,
    piece_length: usize,
    longest_whole: usize,
    tensor: Option<Tensor>,
}

impl Schedule {
    pub fn new<T: Scalar>(
        cx: &Context<'_>,
        a: BlockRows<'_, T>,
        longest_row: usize,
        allow_tf32: bool,
    ) -> Result<Self> {
        let rows = a.shape.block_rows;
        // Under these lengths there are at most half of `budget` pieces.
        let budget = ENOUGH_ROWS.clamp(rows, rows + a.shape.cols() / a.shape.row_block_dim);
        let mean = a.blocks().div_ceil(budget.max(1));
        let longest_whole = (3 * mean).max(64);
        let piece_length = (6 * mean).max(256);
        let tensor = Tensor::find(a, longest_row, allow_tf32, cx.limits());
        let mut schedule = Self {
            piece_offsets: None,
            piece_rows: None,
            pieces: 0,
            piece_length,
            longest_whole,
            tensor,
        };
        if longest_row > longest_whole {
            let mut piece_offsets = cx.zeros(rows + 1)?;
            let counts = piece_offsets.view_mut();
            cx.launch(
                rows,
                kernels::CountPieces {
                    offsets: a.offsets,
                    rows,
                    longest_whole,
                    piece_length,
                    counts,
                },
            )?;
            scan::exclusive(cx, piece_offsets.view_mut())?;
            schedule.pieces = cx.get(piece_offsets.view(), rows)? as usize;
            schedule.piece_rows = Some(rows_from_offsets(
                cx,
                piece_offsets.view(),
                schedule.pieces,
            )?);
            schedule.piece_offsets = Some(piece_offsets);
        }
        Ok(schedule)
    }

    pub fn bytes(&self) -> usize {
        self.piece_offsets.bytes() + self.piece_rows.bytes()
    }

    fn tensor(&self, n: usize) -> Option<Tensor> {
        self.tensor.filter(|_| n >= LEAST_COLUMNS)
    }

    pub fn description(&self) -> String {
        match self.tensor {
            Some(tensor) => format!(
                "tensor cores on strips of {} rows, from {LEAST_COLUMNS} columns on",
                tensor.shape.rows
            ),
            None => format!(
                "lanes on strips of rows, with the long rows in {} pieces",
                self.pieces
            ),
        }
    }

    /// Whether B's rows must be aligned for `n` columns, and the bytes of the pieces' sums.
    pub fn needs(
        &self,
        shape: BsrShape,
        blocks: usize,
        element: ElementType,
        n: usize,
    ) -> (bool, usize) {
        match self.tensor(n) {
            Some(_) => (true, 0),
            None => (
                Strips::new(shape, blocks, element, n).wide,
                self.pieces * shape.row_block_dim * n * element.sum_size(),
            ),
        }
    }

    /// The product and the partial sums are as `needs` asked.
    pub fn run<'a, T: Scalar>(
        &'a self,
        cx: &Context<'_>,
        product: Product<'a, T>,
        partials: ViewMut<'a, T::Sum>,
    ) -> Result<()> {
        let Product {
            a,
            b,
            b_stride,
            c,
            alpha,
            beta,
        } = product;
        let n = c.cols;
        let strips = Strips::new(a.shape, a.blocks(), T::TYPE, n);
        let [piece_blocks, strip_slab_blocks] = strips.slab_blocks(a.shape, self.pieces);
        let tensor = self.tensor(n);
        let (launch, slab_blocks) = match tensor {
            Some(tensor) => {
                let [warps, slab_blocks, blocks] = tensor.grid(n);
                let shape = Shape::new(blocks * warps * WARP, warps * WARP)
                    .with_shared_bytes(tensor.shape.shared_bytes(warps));
                (
                    cx.prepare(Kernel::SpmmTensor(tensor.shape), shape)?,
                    slab_blocks,
                )
            }
            None => {
                let shared_bytes = if c.col_step == 1 {
                    0
                } else {
                    strips.shared_bytes(T::TYPE)
                };
                let shape = Shape::new(
                    n.div_ceil(strips.slab) * strip_slab_blocks * strips.threads,
                    strips.threads,
                );
                (
                    cx.prepare(strips.kernel, shape.with_shared_bytes(shared_bytes))?,
                    strip_slab_blocks,
                )
            }
        };
        let (row_step, col_step) = a.shape.steps();
        let arguments = kernels::DenseProduct {
            alpha,
            beta,
            offsets: a.offsets,
            columns: a.columns,
            values: a.values,
            b,
            c: c.values,
            piece_offsets: self.piece_offsets.view(),
            piece_rows: self.piece_rows.view(),
            partials,
            c_row_step: c.row_step,
            c_col_step: c.col_step,
            b_stride,
            piece_blocks,
            slab_blocks,
            n,
            block_rows: a.shape.block_rows,
            height: a.shape.row_block_dim,
            width: a.shape.col_block_dim,
            row_step,
            col_step,
            pieces: self.pieces,
            piece_length: self.piece_length,
            longest_whole: self.longest_whole,
            column_lanes_log2: strips.column_lanes.ilog2() as usize,
            block_lanes_log2: strips.block_lanes.ilog2() as usize,
            allow_groups: launch.function.uses_hopper(),
        };
        cx.launch_prepared(&launch, &arguments)?;
        if tensor.is_none() {
            cx.launch_kernel(
                instance::<T>(kernels::SPMM_FINISH),
                self.pieces * a.shape.row_block_dim * n,
                &arguments,
            )?;
        }
        Ok(())
    }
}
