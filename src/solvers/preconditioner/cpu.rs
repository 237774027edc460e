//! Factorisations on the CPU.

use super::Factoring;
use crate::arithmetic::quotient;
use crate::device::cpu::map_parts;
use crate::ops::canonical::HostEntries;
use crate::primitives::indices::span;
use crate::scalar::Scalar;

/// The diagonal blocks that a task inverts.
const TASK_BLOCKS: usize = 4096;

/// Gives the first row that has no pivot.
///
/// # Safety
/// The arrays are on the CPU under a turn, and hold `T`.
pub(super) unsafe fn factor<T: Scalar>(factoring: &Factoring<'_>) -> Option<usize> {
    let &Factoring { rows, side, pivots, inverses, incomplete } = factoring;
    // SAFETY: the caller's promises.
    let (rows, pivots, inverses) = unsafe {
        (rows.on_host::<T>(), pivots.host_slice_mut(pivots.len()), inverses.host_slice_mut(pivots.len()))
    };
    let size = side * side;
    if let Some((remainder, factors, _)) = incomplete {
        // SAFETY: as above.
        let [remainder, factors] =
            [remainder, factors].map(|values| unsafe { values.host_slice_mut(rows.values.len()) });
        return incomplete_lu(rows, [pivots, inverses], remainder, factors);
    }
    let tasks =
        pivots.chunks_mut(TASK_BLOCKS * size).zip(inverses.chunks_mut(TASK_BLOCKS * size)).enumerate();
    map_parts(tasks, |(task, (pivots, inverses))| {
        (task * TASK_BLOCKS..).zip(pivots.chunks_mut(size).zip(inverses.chunks_mut(size))).find_map(
            |(block, (a, inverse))| {
                for (i, value) in a.iter_mut().enumerate() {
                    let (row, column) = (block * side + i / side, block * side + i % side);
                    *value = (row.max(column) < rows.size)
                        .then(|| rows.find(row, column))
                        .flatten()
                        .unwrap_or_default();
                }
                invert(rows, block * side, side, a, inverse)
            },
        )
    })
    .flatten()
    .next()
}

/// Inverts the diagonal block `a`, which starts at row `corner`, by Gauss-Jordan elimination with row exchanges. Gives
/// any row that has no pivot.
fn invert<T: Scalar>(
    rows: HostEntries<'_, T>,
    corner: usize,
    side: usize,
    a: &mut [T],
    inverse: &mut [T],
) -> Option<usize> {
    inverse.fill(T::zero());
    for r in 0..side {
        inverse[r * side + r] = T::one();
        if a[r * side + r].is_zero() && is_empty_row(rows, corner + r) {
            a[r * side + r] = T::one();
        }
    }
    for k in 0..side {
        let magnitude = |r: usize| a[r * side + k].to_complex().l1_norm();
        let best = (k + 1..side).fold(k, |best, r| if magnitude(r) > magnitude(best) { r } else { best });
        let pivot = a[best * side + k];
        if pivot.is_zero() {
            return Some((corner + k).min(rows.size - 1));
        }
        for block in [&mut *a, &mut *inverse] {
            for c in 0..side {
                block.swap(k * side + c, best * side + c);
                block[k * side + c] = quotient(block[k * side + c], pivot);
            }
        }
        for r in (0..side).filter(|&r| r != k) {
            let factor = a[r * side + k];
            for block in [&mut *a, &mut *inverse] {
                (0..side)
                    .for_each(|c| block[r * side + c] = block[r * side + c] - factor * block[k * side + c]);
            }
        }
    }
    None
}

fn is_empty_row<T: Scalar>(rows: HostEntries<'_, T>, row: usize) -> bool {
    let mut is_empty = true;
    if row < rows.size {
        rows.visit(row, 0..rows.entries_before(row, rows.size), |_, value| is_empty &= value.is_zero());
    }
    is_empty
}

fn incomplete_lu<T: Scalar>(
    rows: HostEntries<'_, T>,
    [pivots, inverses]: [&mut [T]; 2],
    remainder: &mut [T],
    factors: &mut [T],
) -> Option<usize> {
    let (HostEntries { offsets, columns, .. }, side, size) =
        (rows, rows.shape.row_block_dim, rows.shape.block_size());
    let (row_step, col_step) = rows.shape.steps();
    let place = |block: usize, r: usize, c: usize| block * size + r * row_step + c * col_step;
    let entries = || (0..side).flat_map(|r| (0..side).map(move |c| (r, c)));
    let search = |blocks: &std::ops::Range<usize>, column: i32| {
        columns[blocks.clone()].binary_search(&column).ok().map(|i| blocks.start + i)
    };
    for (row, (a, inverse)) in pivots.chunks_mut(size).zip(inverses.chunks_mut(size)).enumerate() {
        let blocks = span(offsets, row);
        for left in blocks.clone().take_while(|&left| (columns[left] as usize) < row) {
            let (own, mut above) = (left + 1..blocks.end, span(offsets, columns[left] as usize));
            above.start += columns[above.clone()].partition_point(|&column| column <= columns[left]);
            // It walks the shorter of the two rows, and searches the other.
            let walks_own = own.len() < above.len();
            let (walked, searched) = if walks_own { (own, above) } else { (above, own) };
            for (walked, found) in
                walked.filter_map(|block| Some((block, search(&searched, columns[block])?)))
            {
                let (target, upper) = if walks_own { (walked, found) } else { (found, walked) };
                for (r, c) in entries() {
                    let term = |j| remainder[place(left, r, j)] * factors[place(upper, j, c)];
                    remainder[place(target, r, c)] =
                        (0..side).fold(remainder[place(target, r, c)], |rest, j| rest - term(j));
                }
            }
        }
        let diagonal = search(&blocks, row as i32);
        entries().for_each(|(r, c)| {
            a[r * side + c] = diagonal.map_or(T::zero(), |block| remainder[place(block, r, c)])
        });
        if let failed @ Some(_) = invert(rows, row * side, side, a, inverse) {
            return failed;
        }
        for (block, (r, c)) in blocks.flat_map(|block| entries().map(move |entry| (block, entry))) {
            factors[place(block, r, c)] = (0..side)
                .fold(T::zero(), |sum, j| sum + inverse[r * side + j] * remainder[place(block, j, c)]);
        }
    }
    None
}
