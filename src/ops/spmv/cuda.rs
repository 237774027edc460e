//! Launches the product on a GPU.

use num_complex::Complex64;

use super::Operands;
use super::select::{GpuChoice, kernel_value};
use super::tiling::Tiling;
use crate::device::cuda::table::{Kernel, MAX_THREADS};
use crate::device::cuda::{Launch, Queue};
use crate::device::{RawBuffer, Stream, Use, Work};
use crate::error::Result;
use crate::matrix::Compressed;
use crate::scalar::ElementType;

/// Mirrors `Divisor` in kernels/common/divisor.cuh.
#[repr(C)]
struct Divisor {
    value: i32,
    reciprocal: u32,
}

impl Divisor {
    fn new(value: usize) -> Self {
        Self { value: value as i32, reciprocal: (1u32 << 31).div_ceil(value as u32) }
    }
}

/// Alpha or beta, as the kernel's type of sums.
#[repr(C, align(16))]
union Factor {
    single: [f32; 2],
    double: [f64; 2],
}

impl Factor {
    fn new(value: Complex64, element: ElementType) -> Self {
        match element {
            ElementType::F64 | ElementType::ComplexF64 => Self { double: [value.re, value.im] },
            _ => Self { single: [value.re as f32, value.im as f32] },
        }
    }
}

/// Mirrors `Product` in kernels/spmv/product.cuh.
#[repr(C)]
struct Arguments {
    alpha: Factor,
    beta: Factor,
    offsets: usize,
    columns: usize,
    values: usize,
    x: usize,
    y: usize,
    tiles: usize,
    carries: usize,
    value_count: i64,
    tile_length: i64,
    height: Divisor,
    width: Divisor,
    block_rows: i32,
    tile_count: i32,
    block_length: i32,
    rows_per_tile: i32,
    column_major: i32,
    allow_bulk_copy: i32,
    slab_rows: i32,
    slab_columns: i32,
}

/// Mirrors `TileSearch` in kernels/spmv/find_tiles.cuh.
#[repr(C)]
struct Search {
    offsets: usize,
    tiles: usize,
    tile_length: i64,
    block_length: i32,
    block_rows: i32,
    tile_count: i32,
    cut_rows: i32,
}

pub(super) struct Schedule {
    choice: GpuChoice,
    table: Option<RawBuffer>,
    product: Launch,
    carries: Option<Launch>,
}

impl Schedule {
    /// The caller holds a turn on the checked pattern, on this stream. `spare` is a table that nothing
    /// else will use again.
    pub fn new(
        matrix: &Compressed,
        choice: GpuChoice,
        stream: &Stream,
        spare: Option<RawBuffer>,
    ) -> Result<Self> {
        let (tiling, height) = (choice.tiling, matrix.shape.row_block_dim);
        let table = match (tiling.table_bytes(), spare) {
            (0, _) => None,
            (bytes, Some(spare)) if spare.bytes() >= bytes => Some(spare),
            (bytes, _) => Some(RawBuffer::private(matrix.device(), bytes)?),
        };
        let mut work = Work::begin(stream, [])?;
        if let Some(table) = &table {
            work.add_private(Use::write(table))?;
        }
        let queue = work.queue().expect("the stream is a GPU's");
        let launch = |kernel, items, threads| Launch::new(queue.function(kernel)?, items, threads);

        if let Some(table) = &table {
            let search = launch(Kernel::FindTiles, tiling.count + 1, MAX_THREADS)?;
            // SAFETY: the offsets are checked, and the table has a place for each thread.
            unsafe { queue.launch(&search, &Search::new(matrix, &tiling, table))? };
        }
        let GpuChoice { kernel, threads, shared_bytes, shared_percent, slab, .. } = choice;
        let items = (tiling.count * height.div_ceil(slab.0)).saturating_mul(threads);
        let product =
            Launch { shared_bytes, shared_percent, overlaps: true, ..launch(kernel, items, threads)? };
        let add_carries = || {
            let carries = launch(
                Kernel::SpmvCarries(kernel_value(matrix.element())),
                tiling.count * height,
                MAX_THREADS,
            );
            carries.map(|carries| Launch { shared_percent, overlaps: true, ..carries })
        };
        let carries = tiling.cuts_rows().then(add_carries).transpose()?;
        // Products read the table before they wait for earlier kernels, so it must be finished now.
        work.complete()?;
        Ok(Self { choice, table, product, carries })
    }

    pub fn table(&self) -> Option<&RawBuffer> {
        self.table.as_ref()
    }

    pub fn describe(&self) -> String {
        let GpuChoice { kernel, threads, .. } = self.choice;
        let why = match kernel {
            Kernel::SpmvFixedShape(_) => "compiled for this shape",
            Kernel::SpmvAnyShape(_) => "as this shape has no kernel of its own",
            _ => "as the blocks are large",
        };
        format!("{}, {why}, with {threads} threads a tile", kernel.name())
    }

    /// # Safety
    /// The pattern is the one analysed, the operands are checked, `carries` has the tiling's bytes, and a
    /// turn on `queue` covers them all.
    pub unsafe fn run(
        &self,
        matrix: &Compressed,
        operands: &Operands<'_>,
        carries: usize,
        queue: &Queue<'_>,
    ) -> Result<()> {
        let GpuChoice { tiling, slab, .. } = self.choice;
        let arguments = Arguments {
            alpha: Factor::new(operands.alpha, matrix.element()),
            beta: Factor::new(operands.beta, matrix.element()),
            offsets: matrix.offsets.address(),
            columns: matrix.columns.address(),
            values: matrix.values.address(),
            x: operands.x.address(),
            y: operands.y.address(),
            tiles: self.table().map_or(0, RawBuffer::address),
            carries,
            value_count: matrix.value_count() as i64,
            tile_length: tiling.length as i64,
            height: Divisor::new(matrix.shape.row_block_dim),
            width: Divisor::new(matrix.shape.col_block_dim),
            block_rows: matrix.shape.block_rows as i32,
            tile_count: tiling.count as i32,
            block_length: tiling.block_length as i32,
            rows_per_tile: if self.table.is_some() { 0 } else { tiling.length as i32 },
            column_major: matrix.shape.walks_columns().into(),
            allow_bulk_copy: self.product.function.uses_hopper().into(),
            slab_rows: slab.0 as i32,
            slab_columns: slab.1 as i32,
        };
        // SAFETY: the caller's promises, and the choice meets the kernels' assumptions.
        std::iter::once(&self.product)
            .chain(&self.carries)
            .try_for_each(|launch| unsafe { queue.launch(launch, &arguments) })
    }
}

impl Search {
    fn new(matrix: &Compressed, tiling: &Tiling, table: &RawBuffer) -> Self {
        Self {
            offsets: matrix.offsets.address(),
            tiles: table.address(),
            tile_length: tiling.length as i64,
            block_length: tiling.block_length as i32,
            block_rows: matrix.shape.block_rows as i32,
            tile_count: tiling.count as i32,
            cut_rows: tiling.cuts_rows().into(),
        }
    }
}
