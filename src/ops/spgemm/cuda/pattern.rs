//! The symbolic phase.

use super::warps;
use crate::device::cuda::table::{Kernel, MAX_THREADS, Plain};
use crate::device::cuda::{Launch, Queue};
use crate::device::{RawBuffer, Temporary, Work};
use crate::error::Result;
use crate::ops::convert::Rows;
use crate::ops::spgemm::Factors;
use crate::scalar::ElementType::I32;

/// The lanes that add up one row's products.
const WORK_LANES: usize = 8;

/// The most products of a tiny row, which a warp sorts in its registers.
pub(super) const MOST_TINY: usize = 128;

/// The most words in a heavy row's bitmap, and the thread blocks that then fit a multiprocessor.
const WINDOW_WORDS: usize = 8192;
const HEAVY_BLOCKS: usize = 8;

/// Mirrors `Tally` in kernels/spgemm/bins.cuh.
struct Tally {
    entries: usize,
    heavy_rows: usize,
    most_light_products: usize,
    most_light_columns: usize,
}

impl Tally {
    fn of(work: &Work<'_>, launch: impl FnOnce(usize) -> Result<()>) -> Result<Self> {
        let [low, high, heavy_rows, most_light_products, most_light_columns, _] =
            work.count(launch)?.map(|word| word as u32 as usize);
        Ok(Self { entries: high << 32 | low, heavy_rows, most_light_products, most_light_columns })
    }
}

/// The rows, sorted out by their products.
pub(in crate::ops::spgemm) struct Bins<'a> {
    pub products: Temporary<'a>,
    heavy: Temporary<'a>,
    heavy_rows: usize,
    most_light_products: usize,
    most_light_columns: usize,
}

impl Bins<'_> {
    pub fn are_all_tiny(&self) -> bool {
        self.heavy_rows == 0 && self.most_light_products <= MOST_TINY
    }

    /// Writes the product's columns, under its offsets. It leaves out the tiny rows if it `skips_tiny`.
    pub fn list(
        &self,
        factors: Factors<'_, '_>,
        product: &Rows<'_>,
        skips_tiny: bool,
        work: &Work<'_>,
        queue: &Queue<'_>,
    ) -> Result<()> {
        let (offsets, columns, tally) =
            (product.offsets.address(), product.columns.address(), work.zeros(I32, 6)?);
        let least_work = if skips_tiny { MOST_TINY + 1 } else { 1 };
        // SAFETY: the offsets are the sums of the counts.
        unsafe {
            self.heavy(factors, [offsets, columns, tally.address()], queue)?;
            self.light(
                Plain::ListLight,
                factors,
                self.most_light_columns,
                [least_work, offsets, columns],
                queue,
            )
        }
    }

    /// Runs a kernel for the light rows, none with more than `most` columns.
    ///
    /// # Safety
    /// `last` are the kernel's last three arguments.
    unsafe fn light(
        &self,
        kernel: Plain,
        factors: Factors<'_, '_>,
        most: usize,
        last: [usize; 3],
        queue: &Queue<'_>,
    ) -> Result<()> {
        let ([a_offsets, a_columns, b_offsets, b_columns], slots) =
            (factors.addresses(), (2 * most).max(128).next_power_of_two());
        let launch = warps(queue.function(Kernel::Plain(kernel))?, factors.rows(), slots * size_of::<i32>())?;
        let arguments = [
            a_offsets,
            a_columns,
            b_offsets,
            b_columns,
            self.products.address(),
            factors.rows(),
            slots,
            last[0],
            last[1],
            last[2],
        ];
        // SAFETY: the caller's promise; the factors are canonical.
        unsafe { queue.run_as(&launch, arguments) }
    }

    /// # Safety
    /// The three are the kernel's last arguments.
    unsafe fn heavy(
        &self,
        factors: Factors<'_, '_>,
        [offsets, columns, tally]: [usize; 3],
        queue: &Queue<'_>,
    ) -> Result<()> {
        let ([a_offsets, a_columns, b_offsets, b_columns], heavy) =
            (factors.addresses(), self.heavy.address());
        let words = factors.b.shape.block_cols.div_ceil(32).min(WINDOW_WORDS);
        let blocks = self.heavy_rows.min(HEAVY_BLOCKS * queue.limits().multiprocessors);
        let launch = Launch {
            shared_bytes: words * size_of::<u32>(),
            ..Launch::new(
                queue.function(Kernel::Plain(Plain::HeavyRows))?,
                blocks * MAX_THREADS,
                MAX_THREADS,
            )?
        };
        // SAFETY: the caller's promise; the factors are canonical.
        unsafe {
            queue.run_as(
                &launch,
                [
                    a_offsets,
                    a_columns,
                    b_offsets,
                    b_columns,
                    heavy,
                    self.heavy_rows,
                    words,
                    offsets,
                    columns,
                    tally,
                ],
            )
        }
    }
}

/// Writes each row's count, and gives their total.
pub(in crate::ops::spgemm) fn count<'a>(
    factors: Factors<'_, 'a>,
    counts: &RawBuffer,
    work: &Work<'a>,
    queue: &Queue<'a>,
) -> Result<(usize, Bins<'a>)> {
    let ([a_offsets, a_columns, b_offsets, _], rows, counts) =
        (factors.addresses(), factors.rows(), counts.address());
    let (products, heavy) = (work.indices(rows)?, work.indices(rows)?);
    // SAFETY: the factors are canonical, and the new arrays have a place for each row.
    unsafe {
        let binned = Tally::of(work, |tally| {
            queue.run(
                Plain::BinRows,
                rows * WORK_LANES,
                [a_offsets, a_columns, b_offsets, rows, products.address(), heavy.address(), tally],
            )
        })?;
        let bins = Bins {
            products,
            heavy,
            heavy_rows: binned.heavy_rows,
            most_light_products: binned.most_light_products,
            most_light_columns: 0,
        };
        let counted = Tally::of(work, |tally| {
            bins.heavy(factors, [counts, 0, tally], queue)?;
            bins.light(Plain::CountLight, factors, binned.most_light_products, [0, counts, 0], queue)?;
            queue.run(Plain::TotalCounts, rows.div_ceil(16), [counts, bins.products.address(), rows, tally])
        })?;
        Ok((counted.entries, Bins { most_light_columns: counted.most_light_columns, ..bins }))
    }
}
