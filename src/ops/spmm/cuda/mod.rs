//! The launches of kernels/spmm.

mod strips;
mod tensor;

use strips::Strips;
use tensor::{LEAST_COLUMNS, Tensor};

use super::analysis::Product;
use crate::device::cuda::table::{Family, Kernel, MAX_THREADS, Plain, WARP};
use crate::device::cuda::{Factor, Launch, Queue, kernel_value};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::ops::rearrange::Pattern;
use crate::primitives::indices::rows_from_offsets;
use crate::primitives::scan;
use crate::primitives::sort::address;
use crate::scalar::ElementType::I32;

/// With fewer rows than this, long ones are cut even if their pieces' sums outgrow C, though not B and C together.
const ENOUGH_ROWS: usize = 4096;

/// Mirrors `DenseProduct` in kernels/spmm/product.cuh.
#[repr(C)]
struct Arguments {
    factors: [Factor; 2],
    arrays: [usize; 8],
    steps: [usize; 2],
    sizes: [u32; 12],
    lanes_log2: [u32; 2],
    allow_groups: u32,
}

pub(super) struct Schedule {
    /// Where each block row's pieces start, and the block row of each.
    tables: Option<[RawBuffer; 2]>,
    pieces: usize,
    piece_length: usize,
    longest_whole: usize,
    tensor: Option<Tensor>,
}

impl Schedule {
    pub fn new(
        pattern: &Pattern,
        values: &RawBuffer,
        allow_tf32: bool,
        work: &Work<'_>,
        queue: &Queue<'_>,
    ) -> Result<Self> {
        let (shape, rows) = (pattern.shape, pattern.shape.block_rows);
        // Under these lengths there are at most half of `budget` pieces.
        let budget = ENOUGH_ROWS.clamp(rows, rows + shape.cols() / shape.row_block_dim);
        let mean = pattern.blocks.div_ceil(budget.max(1));
        let (longest_whole, piece_length) = ((3 * mean).max(64), (6 * mean).max(256));
        let mut schedule = Self {
            tables: None,
            pieces: 0,
            piece_length,
            longest_whole,
            tensor: Tensor::find(pattern, values, allow_tf32, queue.limits()),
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

    fn tensor(&self, n: usize) -> Option<Tensor> {
        self.tensor.filter(|_| n >= LEAST_COLUMNS)
    }

    pub fn description(&self) -> String {
        match self.tensor {
            Some(tensor) => format!(
                "tensor cores on strips of {} rows, from {LEAST_COLUMNS} columns on",
                tensor.shape.rows
            ),
            None => format!("lanes on strips of rows, with the long rows in {} pieces", self.pieces),
        }
    }

    /// Whether B's rows must be aligned for `n` columns, and the bytes of the pieces' sums.
    pub fn needs(&self, pattern: &Pattern, values: &RawBuffer, n: usize) -> (bool, usize) {
        match self.tensor(n) {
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
        let tensor = self.tensor(n).map(|tensor| (tensor.shape, tensor.grid(n)));
        let kernel = queue.function(tensor.map_or(strips.kernel, |(shape, _)| Kernel::SpmmTensor(shape)))?;
        let arguments = Arguments {
            factors: [operands.alpha, operands.beta].map(|factor| Factor::new(factor, element)),
            arrays: [offsets, columns, values.address(), b, c, piece_offsets, piece_rows, partials],
            steps: operands.c.steps().into(),
            sizes: [
                b_stride,
                piece_blocks,
                tensor.map_or(slab_blocks, |(_, grid)| grid[1]),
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
            allow_groups: kernel.uses_hopper().into(),
        };
        let launch = |function, items, threads, shared_bytes| {
            // SAFETY: the caller's promise.
            unsafe {
                queue.launch(&Launch { shared_bytes, ..Launch::new(function, items, threads)? }, &arguments)
            }
        };
        if let Some((shape, [warps, _, blocks])) = tensor {
            return launch(kernel, blocks * warps * WARP, warps * WARP, shape.shared_bytes(warps));
        }
        launch(
            kernel,
            n.div_ceil(strips.slab) * slab_blocks * strips.threads,
            strips.threads,
            if operands.c.steps().1 == 1 { 0 } else { strips.shared_bytes(element) },
        )?;
        launch(
            queue.function(Kernel::Typed(Family::SpmmFinish, value))?,
            self.pieces * height * n,
            MAX_THREADS,
            0,
        )
    }
}
