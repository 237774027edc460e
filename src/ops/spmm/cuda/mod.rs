//! The launches of kernels/spmm.

mod strips;

use strips::Strips;

use super::analysis::Product;
use crate::device::cuda::table::{Family, Kernel, MAX_THREADS, Plain, TENSOR_HEIGHTS, TENSOR_THREADS};
use crate::device::cuda::{Factor, Launch, Queue, kernel_value};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::ops::dense::VECTOR;
use crate::ops::rearrange::Pattern;
use crate::primitives::indices::rows_from_offsets;
use crate::primitives::scan;
use crate::primitives::sort::address;
use crate::scalar::ElementType::I32;

/// The columns that a thread block takes on tensor cores, and the fewest that are worth it.
const TENSOR_SLAB: usize = 128;
const TENSOR_LEAST_COLUMNS: usize = 8;

/// With fewer rows than this, long ones are cut even if their pieces' sums outgrow C.
const ENOUGH_ROWS: usize = 4096;

/// Mirrors `DenseProduct` in kernels/spmm/product.cuh.
#[repr(C)]
struct Arguments {
    factors: [Factor; 2],
    arrays: [usize; 8],
    steps: [usize; 2],
    sizes: [u32; 12],
    lanes_log2: [u32; 2],
}

pub(super) struct Schedule {
    /// Where each block row's pieces start, and the block row of each.
    tables: Option<[RawBuffer; 2]>,
    pieces: usize,
    piece_length: usize,
    longest_whole: usize,
    has_tensor_cores: bool,
}

impl Schedule {
    pub fn new(pattern: &Pattern, work: &Work<'_>, queue: &Queue<'_>) -> Result<Self> {
        // Under these lengths there are at most half as many pieces as rows.
        let (rows, mean) =
            (pattern.shape.block_rows, pattern.blocks.div_ceil(pattern.shape.block_rows.max(ENOUGH_ROWS)));
        let (longest_whole, piece_length) = ((3 * mean).max(64), (6 * mean).max(256));
        let mut schedule = Self {
            tables: None,
            pieces: 0,
            piece_length,
            longest_whole,
            has_tensor_cores: queue.limits().has_tensor_cores,
        };
        if pattern.longest_row > longest_whole {
            let offsets = work.zeros(I32, rows + 1)?;
            // SAFETY: the pattern is checked, and there is a count for each row.
            unsafe {
                queue.run(
                    Plain::CountPieces,
                    rows,
                    [pattern.offsets.address(), rows, longest_whole, piece_length, offsets.address()],
                )?
            };
            scan::exclusive(work, &offsets, rows + 1)?;
            schedule.pieces = work.read_words::<1>(&offsets, rows)?[0] as usize;
            let piece_rows = rows_from_offsets(work, &offsets, rows, schedule.pieces)?;
            schedule.tables = Some([offsets.keep(), piece_rows.keep()]);
        }
        Ok(schedule)
    }

    pub fn bytes(&self) -> usize {
        self.tables.iter().flatten().map(RawBuffer::bytes).sum()
    }

    /// The rows that a thread block takes, if tensor cores can do the product.
    fn tensor_height(&self, pattern: &Pattern, values: &RawBuffer, n: usize) -> Option<usize> {
        let fits = self.has_tensor_cores
            && n >= TENSOR_LEAST_COLUMNS
            && values.element().size() == 2
            && values.address().is_multiple_of(VECTOR)
            && pattern.shape.col_block_dim.is_multiple_of(16);
        TENSOR_HEIGHTS.into_iter().find(|&height| fits && pattern.shape.row_block_dim.is_multiple_of(height))
    }

    pub fn description(&self, pattern: &Pattern, values: &RawBuffer) -> String {
        match self.tensor_height(pattern, values, TENSOR_LEAST_COLUMNS) {
            Some(height) => {
                format!("tensor cores on strips of {height} rows, from {TENSOR_LEAST_COLUMNS} columns on")
            }
            None => format!("lanes on strips of rows, with the long rows in {} pieces", self.pieces),
        }
    }

    /// Whether B's rows must be aligned for `n` columns, and the bytes of the pieces' sums.
    pub fn needs(&self, pattern: &Pattern, values: &RawBuffer, n: usize) -> (bool, usize) {
        match self.tensor_height(pattern, values, n) {
            Some(_) => (true, 0),
            None => (
                Strips::new(pattern, values.element(), n).wide,
                self.pieces * pattern.shape.row_block_dim * n * values.element().sum_size(),
            ),
        }
    }

    /// # Safety
    /// The product has what `needs` asked for, with the pieces' sums at `partials`, under the turn.
    pub unsafe fn run(&self, product: &Product<'_>, partials: usize, queue: &Queue<'_>) -> Result<()> {
        let Product { pattern, values, operands, b: (b, b_stride) } = *product;
        let (shape, element, n) = (pattern.shape, values.element(), operands.c.cols);
        let (strips, value, (row_step, col_step)) =
            (Strips::new(pattern, element, n), kernel_value(element), shape.steps());
        let [piece_offsets, piece_rows] =
            [0, 1].map(|table| address(self.tables.as_ref().map(|tables| &tables[table])));
        let [offsets, columns, c] =
            [&pattern.offsets, &pattern.columns, &operands.c.buffer].map(RawBuffer::address);
        let (height, width) = (shape.row_block_dim, shape.col_block_dim);
        let [piece_blocks, slab_blocks] = strips.slab_blocks(pattern, self.pieces);
        let arguments = Arguments {
            factors: [operands.alpha, operands.beta].map(|factor| Factor::new(factor, element)),
            arrays: [offsets, columns, values.address(), b, c, piece_offsets, piece_rows, partials],
            steps: operands.c.steps().into(),
            sizes: [
                b_stride,
                piece_blocks,
                slab_blocks,
                n,
                shape.block_rows,
                height,
                width,
                row_step,
                col_step,
                self.pieces,
                self.piece_length,
                self.longest_whole,
            ]
            .map(|size| size as u32),
            lanes_log2: [strips.column_lanes, strips.block_lanes].map(usize::ilog2),
        };
        let launch = |kernel, items, threads, shared_bytes| {
            // SAFETY: the caller's promise.
            unsafe {
                queue.launch(
                    &Launch { shared_bytes, ..Launch::new(queue.function(kernel)?, items, threads)? },
                    &arguments,
                )
            }
        };
        if let Some(rows) = self.tensor_height(pattern, values, n) {
            return launch(
                Kernel::SpmmTensor { value, rows },
                shape.rows() / rows * n.div_ceil(TENSOR_SLAB) * TENSOR_THREADS,
                TENSOR_THREADS,
                0,
            );
        }
        launch(
            strips.kernel,
            n.div_ceil(strips.slab) * slab_blocks * strips.threads,
            strips.threads,
            if operands.c.steps().1 == 1 { 0 } else { strips.shared_bytes(element) },
        )?;
        launch(Kernel::Typed(Family::SpmmFinish, value), self.pieces * height * n, MAX_THREADS, 0)
    }
}
