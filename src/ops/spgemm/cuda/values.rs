//! The numeric phase.

use num_complex::Complex64;

use super::pattern::{Bins, MOST_TINY};
use super::warps;
use crate::device::cuda::table::{Family, Kernel, Plain, WARP};
use crate::device::cuda::{Factor, Queue, kernel_value};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::ops::convert::Rows;
use crate::ops::spgemm::Factors;
use crate::scalar::ElementType::{self, I64};

/// Longer rows of the result are cut into pieces. On an H100, pieces of 1,024 were 5% slower on an R-MAT graph.
const LONGEST_WHOLE: usize = 256;
const PIECE: usize = 512;

/// Mirrors `SparseProduct` in kernels/spgemm/values.cuh.
#[repr(C)]
struct Arguments {
    alpha: Factor,
    factors: [usize; 4],
    factor_values: [usize; 2],
    product: [usize; 3],
    products: usize,
    pieces: usize,
    tasks: usize,
    capacity: usize,
    is_masked: usize,
}

pub(in crate::ops::spgemm) struct Schedule {
    pub pieces: RawBuffer,
    piece_count: usize,
    longest_whole: usize,
}

impl Schedule {
    pub fn new(product: &Rows<'_>, work: &Work<'_>, queue: &Queue<'_>) -> Result<Self> {
        let (pieces, rows) = (work.temporary(I64, product.blocks / LONGEST_WHOLE)?, product.shape.block_rows);
        let arguments =
            |found| [product.offsets.address(), rows, LONGEST_WHOLE, PIECE, pieces.address(), found];
        // SAFETY: a row has no more pieces than multiples of the longest whole row.
        let found = work.count(|found| unsafe { queue.run(Plain::CutRows, rows, arguments(found)) })?;
        let [piece_count, longest_whole] = found.map(|word| word as usize);
        Ok(Self { pieces: pieces.keep(), piece_count, longest_whole })
    }
}

/// One computing of a product's values. All three patterns are canonical.
pub(in crate::ops::spgemm) struct Run<'s, 'a> {
    pub factors: Factors<'s, 'a>,
    pub product: &'s Rows<'a>,
    pub alpha: Complex64,
    pub is_masked: bool,
}

impl Run<'_, '_> {
    /// Writes the values under a schedule that was made for the product. With `bins`, it leaves out the tiny rows.
    pub fn values(&self, schedule: &Schedule, bins: Option<&Bins<'_>>, queue: &Queue<'_>) -> Result<()> {
        let whole = (0, self.factors.rows(), schedule.longest_whole.next_multiple_of(WARP));
        for (pieces, tasks, capacity) in [(schedule.pieces.address(), schedule.piece_count, PIECE), whole] {
            let bytes = capacity * (self.product.values.element().sum_size() + size_of::<i32>());
            self.launch(
                Family::SpgemmValues,
                Arguments { pieces, tasks, capacity, ..self.arguments(bins) },
                bytes,
                queue,
            )?;
        }
        Ok(())
    }

    /// Writes the columns and the values of the tiny rows.
    pub fn tiny_rows(&self, bins: &Bins<'_>, queue: &Queue<'_>) -> Result<()> {
        self.launch(
            Family::SpgemmTiny,
            self.arguments(Some(bins)),
            tiny_bytes(self.product.values.element()),
            queue,
        )
    }

    fn arguments(&self, bins: Option<&Bins<'_>>) -> Arguments {
        let Self { factors, product, alpha, is_masked } = *self;
        Arguments {
            alpha: Factor::new(alpha, product.values.element()),
            factors: factors.addresses(),
            factor_values: [factors.a.values.address(), factors.b.values.address()],
            product: [&product.offsets, &product.columns, &product.values].map(|array| array.address()),
            products: bins.map_or(0, |bins| bins.products.address()),
            pieces: 0,
            tasks: factors.rows(),
            capacity: 0,
            is_masked: is_masked.into(),
        }
    }

    fn launch(
        &self,
        family: Family,
        arguments: Arguments,
        shared_bytes: usize,
        queue: &Queue<'_>,
    ) -> Result<()> {
        let function = queue.function(Kernel::Typed(family, kernel_value(self.product.values.element())))?;
        // SAFETY: the patterns are canonical, and the pieces and the bins are the product's.
        unsafe { queue.launch(&warps(function, arguments.tasks, shared_bytes)?, &arguments) }
    }
}

/// A sum, two factors and two columns for each product.
fn tiny_bytes(element: ElementType) -> usize {
    MOST_TINY * (element.sum_size() + 2 * element.size() + 2 * size_of::<i32>())
}
