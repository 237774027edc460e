//! Counting as the sum of (L L) .* L. The values are doubles, which hold every count at one edge
//! exactly.

use crate::device::Context;
use crate::device::cpu::map_parts;
use crate::device::cuda::kernels;
use crate::device::cuda::table::WARP;
use crate::error::{Result, filled};
use crate::graph::lower::Lower;
use crate::matrix::{BlockRows, BsrShape, Pattern};
use crate::ops::spgemm::{Operands, count_rows};
use crate::primitives::indices::{row_parts, span};

/// The most entries of L L that exist at once, unless one row has more. They take 384 MiB.
pub(super) const BATCH_ENTRIES: usize = 1 << 25;

/// Forms L L in batches of rows with up to `batch_entries`, or with none, only at the positions of
/// L.
pub(super) fn count(cx: &Context<'_>, lower: &Lower, batch_entries: Option<usize>) -> Result<u64> {
    let vertices = lower.vertices;
    let ones = cx.upload(&filled(1.0f64, lower.edges)?)?;
    let l = BlockRows {
        shape: BsrShape::csr(vertices, vertices),
        offsets: lower.offsets.view(),
        columns: lower.columns(),
        values: ones.view(),
    };
    let Some(batch_entries) = batch_entries else {
        let masked = Operands { a: l, b: l }.values_at(cx, l.pattern(), 1.0)?;
        return sum_at_mask(cx, l.pattern(), l.pattern().with_values(masked.view()));
    };
    let counts = cx.download(
        count_rows(cx, l.pattern(), l.pattern())?
            .counts
            .view()
            .slice(..vertices),
    )?;
    let mut total = 0;
    let mut first = 0;
    while first < vertices {
        let sums = counts[first..].iter().scan(0, |sum, &count| {
            *sum += count as usize;
            Some(*sum)
        });
        let rows = sums.take_while(|&sum| sum <= batch_entries).count().max(1);
        let batch = BlockRows {
            shape: BsrShape::csr(rows, vertices),
            offsets: l.offsets.slice(first..=first + rows),
            ..l
        };
        total += sum_at_mask(
            cx,
            batch.pattern(),
            Operands { a: batch, b: l }.product(cx, 1.0)?.view(),
        )?;
        first += rows;
    }
    Ok(total)
}

fn sum_at_mask(cx: &Context<'_>, mask: Pattern<'_>, product: BlockRows<'_, f64>) -> Result<u64> {
    if cx.is_gpu() {
        let BlockRows {
            shape,
            offsets,
            columns,
            values,
        } = product;
        let rows = shape.block_rows;
        let [total] = cx.counters(|total| {
            let sum = kernels::SumAtMask {
                mask_offsets: mask.offsets,
                mask_columns: mask.columns,
                rows,
                offsets,
                columns,
                values,
                total,
            };
            cx.launch(rows * WARP, sum)
        })?;
        return Ok(total);
    }
    let (mask_offsets, mask_columns) = mask.host();
    let (offsets, columns, values) = product.host();
    let sum_row = |row| {
        let at = |column| {
            Some(
                values[offsets[row] as usize
                    + columns[span(offsets, row)].binary_search(column).ok()?]
                    as u64,
            )
        };
        mask_columns[span(mask_offsets, row)]
            .iter()
            .filter_map(at)
            .sum::<u64>()
    };
    Ok(map_parts(row_parts(mask_offsets), |part| {
        part.map(sum_row).sum::<u64>()
    })
    .sum())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Device;
    use crate::graph::numbering::{Numbered, VertexIds};

    #[test]
    fn the_count_is_the_same_in_batches_of_any_size() {
        let (sources, targets): (Vec<_>, Vec<_>) =
            (0..40).flat_map(|a| (0..a).map(move |b| (a, b))).unzip();
        let outcome = Context::run_and_wait(
            Device::preferred().unwrap().default_stream().unwrap(),
            [],
            |cx| {
                let lower = Lower::new(
                    cx,
                    &Numbered::from_host(cx, 40, VertexIds::From(0), &sources, &targets)?,
                )?;
                for batch_entries in [0, 50, 700, 10_000] {
                    assert_eq!(count(cx, &lower, Some(batch_entries))?, 40 * 39 * 38 / 6);
                }
                Ok(())
            },
        );
        outcome.unwrap();
    }
}
