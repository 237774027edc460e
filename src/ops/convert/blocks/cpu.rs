//! A task takes a run of block rows.

use crate::device::cpu::{map_parts, split_at_offsets};
use crate::device::{Temporary, Work};
use crate::error::{Result, append, filled, reserve};
use crate::matrix::BsrShape;
use crate::ops::convert::Rows;
use crate::primitives::indices::{row_parts, span, split_by_rows};
use crate::primitives::scan::exclusive_on_host;
use crate::scalar::ElementType::I32;
use crate::scalar::Scalar;

/// The offsets, the columns and the number of the blocks of a matrix that has entries.
pub(super) fn pattern<'a>(
    csr: &Rows<'a>,
    shape: BsrShape,
    work: &Work<'a>,
) -> Result<(Temporary<'a>, Temporary<'a>, usize)> {
    let BsrShape { block_rows, row_block_dim: height, col_block_dim: width, .. } = shape;
    let block_offsets = work.result(I32, block_rows + 1)?;
    // SAFETY: the turn is on the CPU, and the new array has this length.
    let ((offsets, columns), counts) =
        unsafe { (csr.on_host(), block_offsets.host_slice_mut::<i32>(block_rows + 1)) };
    let mut tops = filled(0, block_rows + 1)?;
    tops.iter_mut().enumerate().for_each(|(row, top)| *top = offsets[csr.shape.block_rows.min(row * height)]);

    let parts = row_parts(&tops);
    let lengths = split_at_offsets(counts, parts.iter().map(|part| part.end));
    let found = map_parts(parts.iter().zip(lengths), |(part, lengths)| {
        let (mut found, mut used) = (Vec::new(), Vec::new());
        for (block_row, length) in part.clone().zip(lengths) {
            let stored = &columns[span(&tops, block_row)];
            used.clear();
            reserve(&mut used, stored.len())?;
            used.extend(stored.iter().map(|&column| (column as u32 / width as u32) as i32));
            used.dedup();
            used.sort_unstable();
            used.dedup();
            append(&mut found, &used)?;
            *length = used.len() as i32;
        }
        Ok(found)
    });
    let found = found.collect::<Result<Vec<_>>>()?;
    counts[block_rows] = 0;
    exclusive_on_host(counts);

    let blocks = counts[block_rows] as usize;
    let block_columns = work.result(I32, blocks)?;
    // SAFETY: as above.
    let targets = split_by_rows(unsafe { block_columns.host_slice_mut(blocks) }, counts, &parts, 1);
    map_parts(targets.zip(found), |(target, found)| target.copy_from_slice(&found)).for_each(drop);
    Ok((block_offsets, block_columns, blocks))
}

/// Writes the values of `bsr`, whose pattern covers `csr`.
pub(super) fn fill<T: Scalar>(csr: &Rows<'_>, bsr: &Rows<'_>) {
    let (shape, size) = (bsr.shape, bsr.shape.block_size());
    // SAFETY: the turn is on the CPU, and the arrays have these lengths.
    let ((offsets, columns), (block_offsets, block_columns), values, block_values) = unsafe {
        (
            csr.on_host(),
            bsr.on_host(),
            csr.values.host_slice::<T>(csr.blocks),
            bsr.values.host_slice_mut(bsr.blocks * size),
        )
    };
    let (parts, rows) = (row_parts(block_offsets), csr.shape.block_rows);
    map_parts(
        parts.iter().zip(split_by_rows(block_values, block_offsets, &parts, size)),
        |(part, target)| {
            target.fill(T::zero());
            let first = block_offsets[part.start] as usize;
            for row in part.start * shape.row_block_dim..rows.min(part.end * shape.row_block_dim) {
                let (mut block, r) =
                    (block_offsets[row / shape.row_block_dim] as usize, row % shape.row_block_dim);
                for entry in span(offsets, row) {
                    let within = |block: usize| {
                        columns[entry] as usize - block_columns[block] as usize * shape.col_block_dim
                    };
                    while within(block) >= shape.col_block_dim {
                        block += 1;
                    }
                    target[(block - first) * size + shape.place(r, within(block))] = values[entry];
                }
            }
        },
    )
    .for_each(drop);
}

/// Writes all of `csr`, which has an entry for each value of `bsr`.
pub(super) fn expand<T: Scalar>(bsr: &Rows<'_>, csr: &Rows<'_>) {
    let (shape, size, count) = (bsr.shape, bsr.shape.block_size(), csr.blocks);
    let BsrShape { row_block_dim: height, col_block_dim: width, .. } = shape;
    // SAFETY: the turn is on the CPU, and the arrays have these lengths.
    let ((block_offsets, block_columns), block_values, offsets, columns, values) = unsafe {
        (
            bsr.on_host(),
            bsr.values.host_slice::<T>(count),
            csr.offsets.host_slice_mut::<i32>(shape.rows() + 1),
            csr.columns.host_slice_mut::<i32>(count),
            csr.values.host_slice_mut::<T>(count),
        )
    };
    offsets[shape.rows()] = 0;
    for (block_row, lengths) in offsets[..shape.rows()].chunks_mut(height).enumerate() {
        lengths.fill((span(block_offsets, block_row).len() * width) as i32);
    }
    exclusive_on_host(offsets);

    let parts = row_parts(block_offsets);
    let targets = split_by_rows(columns, block_offsets, &parts, size).zip(split_by_rows(
        values,
        block_offsets,
        &parts,
        size,
    ));
    map_parts(parts.iter().zip(targets), |(part, (columns, values))| {
        let mut strips = columns.chunks_exact_mut(width).zip(values.chunks_exact_mut(width));
        for (block_row, r) in part.clone().flat_map(|block_row| (0..height).map(move |r| (block_row, r))) {
            for (block, (columns, values)) in span(block_offsets, block_row).zip(&mut strips) {
                for c in 0..width {
                    columns[c] = block_columns[block] * width as i32 + c as i32;
                    values[c] = block_values[block * size + shape.place(r, c)];
                }
            }
        }
    })
    .for_each(drop);
}
