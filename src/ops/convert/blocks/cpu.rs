//! A task takes a run of block rows.

use super::NewCsr;
use crate::device::Context;
use crate::device::cpu::{map_parts, split_at_offsets};
use crate::error::{Result, append, filled, reserve};
use crate::matrix::{BlockRows, BsrShape, Pattern};
use crate::primitives::compress::Compressed;
use crate::primitives::indices::{row_parts, span, split_by_rows};
use crate::primitives::scan::exclusive_on_host;
use crate::scalar::Scalar;

/// The pattern of the blocks of a matrix that has entries.
pub(super) fn pattern(cx: &Context<'_>, csr: Pattern<'_>, shape: BsrShape) -> Result<Compressed> {
    let BsrShape {
        block_rows,
        row_block_dim: height,
        col_block_dim: width,
        ..
    } = shape;
    let (offsets, columns) = csr.host();
    let mut block_offsets = cx.result(block_rows + 1)?;
    let counts = block_offsets.host_mut();
    let mut tops = filled(0, block_rows + 1)?;
    tops.iter_mut()
        .enumerate()
        .for_each(|(row, top)| *top = offsets[csr.shape.block_rows.min(row * height)]);

    let parts = row_parts(&tops);
    let lengths = split_at_offsets(counts, parts.iter().map(|part| part.end));
    let found = map_parts(parts.iter().zip(lengths), |(part, lengths)| {
        let mut found = Vec::new();
        let mut used = Vec::new();
        for (block_row, length) in part.clone().zip(lengths) {
            let stored = &columns[span(&tops, block_row)];
            used.clear();
            reserve(&mut used, stored.len())?;
            used.extend(
                stored
                    .iter()
                    .map(|&column| (column as u32 / width as u32) as i32),
            );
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

    let mut block_columns = cx.result(counts[block_rows] as usize)?;
    let targets = split_by_rows(block_columns.host_mut(), counts, &parts, 1);
    map_parts(targets.zip(found), |(target, found)| {
        target.copy_from_slice(&found)
    })
    .for_each(drop);
    Ok(Compressed {
        offsets: block_offsets,
        columns: block_columns,
    })
}

/// Writes the values of `bsr`, which covers `csr`.
pub(super) fn fill<T: Scalar>(csr: BlockRows<'_, T>, bsr: Pattern<'_>, block_values: &mut [T]) {
    let shape = bsr.shape;
    let size = shape.block_size();
    let rows = csr.shape.block_rows;
    let (offsets, columns, values) = csr.host();
    let (block_offsets, block_columns) = bsr.host();
    let parts = row_parts(block_offsets);
    map_parts(
        parts
            .iter()
            .zip(split_by_rows(block_values, block_offsets, &parts, size)),
        |(part, target)| {
            target.fill(T::zero());
            let first = block_offsets[part.start] as usize;
            for row in part.start * shape.row_block_dim..rows.min(part.end * shape.row_block_dim) {
                let mut block = block_offsets[row / shape.row_block_dim] as usize;
                let r = row % shape.row_block_dim;
                for entry in span(offsets, row) {
                    let within = |block: usize| {
                        columns[entry] as usize
                            - block_columns[block] as usize * shape.col_block_dim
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
pub(super) fn expand<T: Scalar>(bsr: BlockRows<'_, T>, csr: NewCsr<'_, T>) {
    let shape = bsr.shape;
    let size = shape.block_size();
    let BsrShape {
        row_block_dim: height,
        col_block_dim: width,
        ..
    } = shape;
    let (block_offsets, block_columns, block_values) = bsr.host();
    let offsets = csr.offsets.host();
    let columns = csr.columns.host();
    let values = csr.values.host();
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
        let mut strips = columns
            .chunks_exact_mut(width)
            .zip(values.chunks_exact_mut(width));
        for (block_row, r) in part
            .clone()
            .flat_map(|block_row| (0..height).map(move |r| (block_row, r)))
        {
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
