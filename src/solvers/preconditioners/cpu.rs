//! Factorisations on the CPU. Each gives the first row that has no pivot.

use std::ops::Range;

use super::ilu::Elimination;
use crate::arithmetic::quotient;
use crate::device::cpu::map_parts;
use crate::ops::canonical::HostEntries;
use crate::primitives::indices::span;
use crate::scalar::Scalar;

/// The diagonal blocks that a task inverts.
const TASK_BLOCKS: usize = 4096;

pub(super) fn invert_diagonal<T: Scalar>(
    rows: HostEntries<'_, T>,
    block_dim: usize,
    pivots: &mut [T],
    inverses: &mut [T],
) -> Option<usize> {
    let size = block_dim * block_dim;
    let invert_block = |block: usize, a: &mut [T], inverse: &mut [T]| {
        let corner = block * block_dim;
        for (place, value) in a.iter_mut().enumerate() {
            let row = corner + place / block_dim;
            let column = corner + place % block_dim;
            let stored = if row.max(column) < rows.size {
                rows.find(row, column)
            } else {
                None
            };
            *value = stored.unwrap_or_default();
        }
        invert(rows, corner, block_dim, a, inverse)
    };
    let tasks = pivots
        .chunks_mut(TASK_BLOCKS * size)
        .zip(inverses.chunks_mut(TASK_BLOCKS * size));
    let failed_rows = map_parts(tasks.enumerate(), |(task, (pivots, inverses))| {
        let blocks = pivots.chunks_mut(size).zip(inverses.chunks_mut(size));
        (task * TASK_BLOCKS..)
            .zip(blocks)
            .find_map(|(block, (a, inverse))| invert_block(block, a, inverse))
    });
    failed_rows.flatten().next()
}

/// Inverts the diagonal block `a`, which starts at row `corner`, by Gauss-Jordan elimination with
/// row exchanges. Gives any row that has no pivot.
fn invert<T: Scalar>(
    rows: HostEntries<'_, T>,
    corner: usize,
    block_dim: usize,
    a: &mut [T],
    inverse: &mut [T],
) -> Option<usize> {
    inverse.fill(T::zero());
    for r in 0..block_dim {
        inverse[r * block_dim + r] = T::one();
        if a[r * block_dim + r].is_zero() && is_empty_row(rows, corner + r) {
            a[r * block_dim + r] = T::one();
        }
    }
    for k in 0..block_dim {
        let magnitude = |r: usize| a[r * block_dim + k].to_complex().l1_norm();
        let best = (k + 1..block_dim).fold(k, |best, r| {
            if magnitude(r) > magnitude(best) {
                r
            } else {
                best
            }
        });
        let pivot = a[best * block_dim + k];
        if pivot.is_zero() {
            return Some((corner + k).min(rows.size - 1));
        }
        for block in [&mut *a, &mut *inverse] {
            for c in 0..block_dim {
                block.swap(k * block_dim + c, best * block_dim + c);
                block[k * block_dim + c] = quotient(block[k * block_dim + c], pivot);
            }
        }
        for r in (0..block_dim).filter(|&r| r != k) {
            let factor = a[r * block_dim + k];
            for block in [&mut *a, &mut *inverse] {
                (0..block_dim).for_each(|c| {
                    block[r * block_dim + c] =
                        block[r * block_dim + c] - factor * block[k * block_dim + c]
                });
            }
        }
    }
    None
}

fn is_empty_row<T: Scalar>(rows: HostEntries<'_, T>, row: usize) -> bool {
    let mut is_empty = true;
    if row < rows.size {
        rows.visit(row, 0..rows.entries_before(row, rows.size), |_, value| {
            is_empty &= value.is_zero()
        });
    }
    is_empty
}

pub(super) fn incomplete_lu<T: Scalar>(
    rows: HostEntries<'_, T>,
    arrays: Elimination<'_, T>,
) -> Option<usize> {
    let Elimination {
        pivots,
        inverses,
        remainder,
        factors,
    } = arrays;
    let [pivots, inverses, remainder, factors] =
        [pivots, inverses, remainder, factors].map(|view| view.host());
    let HostEntries {
        offsets, columns, ..
    } = rows;
    let block_dim = rows.shape.row_block_dim;
    let size = rows.shape.block_size();
    let (row_step, col_step) = rows.shape.steps();
    let place = |block: usize, r: usize, c: usize| block * size + r * row_step + c * col_step;
    let entries = || (0..block_dim).flat_map(|r| (0..block_dim).map(move |c| (r, c)));
    let search = |blocks: &Range<usize>, column: i32| {
        columns[blocks.clone()]
            .binary_search(&column)
            .ok()
            .map(|i| blocks.start + i)
    };
    for (row, (a, inverse)) in pivots
        .chunks_mut(size)
        .zip(inverses.chunks_mut(size))
        .enumerate()
    {
        let blocks = span(offsets, row);
        for left in blocks
            .clone()
            .take_while(|&left| (columns[left] as usize) < row)
        {
            let own = left + 1..blocks.end;
            let mut above = span(offsets, columns[left] as usize);
            above.start +=
                columns[above.clone()].partition_point(|&column| column <= columns[left]);
            // It walks the shorter of the two rows, and searches the other.
            let walks_own = own.len() < above.len();
            let (walked, searched) = if walks_own {
                (own, above)
            } else {
                (above, own)
            };
            for (walked, found) in
                walked.filter_map(|block| Some((block, search(&searched, columns[block])?)))
            {
                let (target, upper) = if walks_own {
                    (walked, found)
                } else {
                    (found, walked)
                };
                for (r, c) in entries() {
                    let term = |j| remainder[place(left, r, j)] * factors[place(upper, j, c)];
                    remainder[place(target, r, c)] = (0..block_dim)
                        .fold(remainder[place(target, r, c)], |rest, j| rest - term(j));
                }
            }
        }
        let diagonal = search(&blocks, row as i32);
        entries().for_each(|(r, c)| {
            a[r * block_dim + c] = diagonal.map_or(T::zero(), |block| remainder[place(block, r, c)])
        });
        if let failed @ Some(_) = invert(rows, row * block_dim, block_dim, a, inverse) {
            return failed;
        }
        for (block, (r, c)) in blocks.flat_map(|block| entries().map(move |entry| (block, entry))) {
            factors[place(block, r, c)] = (0..block_dim).fold(T::zero(), |sum, j| {
                sum + inverse[r * block_dim + j] * remainder[place(block, j, c)]
            });
        }
    }
    None
}
