//! Counting as the sum of (L L) .* L. The values are doubles, which hold every count at one edge exactly.

use num_complex::Complex64;

use crate::device::Work;
use crate::device::cpu::map_parts;
use crate::device::cuda::table::{Plain, WARP};
use crate::error::{Result, filled};
use crate::graph::lower::Lower;
use crate::matrix::BsrShape;
use crate::ops::convert::{Held, Rows};
use crate::ops::spgemm::Factors;
use crate::primitives::indices::{row_parts, span};

/// The most entries of L L that exist at once, unless one row has more. They take 384 MiB.
pub(super) const BATCH_ENTRIES: usize = 1 << 25;

/// Forms L L in batches of rows with up to `batch_entries`, or with none, only at the positions of L.
pub(super) fn count(lower: &Lower, batch_entries: Option<usize>, work: &Work<'_>) -> Result<u64> {
    let Lower { vertices, edges, .. } = *lower;
    let ones = work.upload(&filled(1.0f64, edges)?)?;
    let rows_under = |offsets, rows| {
        let [offsets, columns, values] = [offsets, &lower.columns, &ones].map(Held::Borrowed);
        Rows { shape: BsrShape::csr(rows, vertices), blocks: edges, offsets, columns, values }
    };
    let l = &rows_under(&lower.offsets, vertices);
    let square = Factors { a: l, b: l };
    let Some(batch_entries) = batch_entries else {
        return sum_at_mask(
            l,
            &square.masked(rows_under(&lower.offsets, vertices), Complex64::ONE, work)?,
            work,
        );
    };
    let counts: Vec<i32> = work.download(&square.count(work)?.counts, vertices)?;
    let (mut total, mut first) = (0, 0);
    while first < vertices {
        let sums = counts[first..].iter().scan(0, |sum, &count| {
            *sum += count as usize;
            Some(*sum)
        });
        let rows = sums.take_while(|&sum| sum <= batch_entries).count().max(1);
        let offsets = lower.offsets.slice(first, rows + 1)?;
        let batch = Rows {
            shape: BsrShape::csr(rows, vertices),
            offsets: Held::Borrowed(&offsets),
            ..rows_under(&lower.offsets, rows)
        };
        total += sum_at_mask(&batch, &Factors { a: &batch, b: l }.product(Complex64::ONE, work)?, work)?;
        first += rows;
    }
    Ok(total)
}

fn sum_at_mask(mask: &Rows<'_>, product: &Rows<'_>, work: &Work<'_>) -> Result<u64> {
    let rows = product.shape.block_rows;
    if let Some(queue) = work.queue() {
        let [mask_offsets, mask_columns, offsets, columns, values] =
            [&mask.offsets, &mask.columns, &product.offsets, &product.columns, &product.values]
                .map(|array| array.address());
        // SAFETY: both have so many canonical rows.
        return work.total(|total| unsafe {
            queue.run(
                Plain::SumAtMask,
                rows * WARP,
                [mask_offsets, mask_columns, rows, offsets, columns, values, total],
            )
        });
    }
    // SAFETY: the turn is on the CPU.
    let ((mask_offsets, mask_columns), (offsets, columns), values) =
        unsafe { (mask.on_host(), product.on_host(), product.values.host_slice::<f64>(product.blocks)) };
    let sum_row = |row| {
        let at = |column| {
            Some(
                values[offsets[row] as usize + columns[span(offsets, row)].binary_search(column).ok()?]
                    as u64,
            )
        };
        mask_columns[span(mask_offsets, row)].iter().filter_map(at).sum::<u64>()
    };
    Ok(map_parts(row_parts(mask_offsets), |part| part.map(sum_row).sum::<u64>()).sum())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Device;
    use crate::graph::numbering::{Numbered, VertexIds};

    #[test]
    fn the_count_is_the_same_in_batches_of_any_size() {
        let (sources, targets): (Vec<_>, Vec<_>) = (0..40).flat_map(|a| (0..a).map(move |b| (a, b))).unzip();
        let work = Work::begin(Device::preferred().unwrap().default_stream().unwrap(), []).unwrap();
        let lower = Lower::new(
            &Numbered::from_host(40, VertexIds::From(0), [&sources, &targets], &work).unwrap(),
            &work,
        )
        .unwrap();
        for batch_entries in [0, 50, 700, 10_000] {
            assert_eq!(count(&lower, Some(batch_entries), &work).unwrap(), 40 * 39 * 38 / 6);
        }
    }
}
