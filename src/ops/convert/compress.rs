//! Gathers items in any order into a compressed matrix.

use num_traits::Zero;

use crate::error::{Result, filled, reserve};
use crate::matrix::{BsrShape, HostMatrix, MAX_INDEX};
use crate::primitives::scan::exclusive_on_host;
use crate::scalar::Scalar;

/// Builds a matrix from `count` items, at most [`MAX_INDEX`].
///
/// `locate` gives an item's block row and block column, and `add` adds it to its block. The items of
/// one block are added in the order of their numbers.
pub(crate) fn compress<T: Scalar>(
    shape: BsrShape,
    count: usize,
    locate: impl Fn(usize) -> (usize, usize),
    add: impl Fn(usize, &mut [T::Sum]),
) -> Result<HostMatrix<T>> {
    assert!(count <= MAX_INDEX);
    // A counting sort by row. Afterwards each row's slot holds the end of its items.
    let mut offsets = filled(0i32, shape.block_rows + 1)?;
    (0..count).for_each(|item| offsets[locate(item).0 + 1] += 1);
    exclusive_on_host(&mut offsets);
    let mut items = filled((0u32, 0u32), count)?;
    for item in 0..count {
        let (row, column) = locate(item);
        items[offsets[row + 1] as usize] = (column as u32, item as u32);
        offsets[row + 1] += 1;
    }

    let (mut columns, mut values) = (Vec::new(), Vec::new());
    let mut sums = filled(T::Sum::zero(), if count > 0 { shape.block_size() } else { 0 })?;
    let mut start = 0;
    for offset in &mut offsets[1..] {
        let row = &mut items[start..*offset as usize];
        row.sort_unstable();
        for block in row.chunk_by(|a, b| a.0 == b.0) {
            sums.fill(Zero::zero());
            block.iter().for_each(|&(_, item)| add(item as usize, &mut sums));
            reserve(&mut columns, 1)?;
            reserve(&mut values, sums.len())?;
            columns.push(block[0].0 as i32);
            values.extend(sums.iter().map(|&sum| T::narrow(sum)));
        }
        start = std::mem::replace(offset, columns.len() as i32) as usize;
    }
    Ok(HostMatrix { shape, offsets, columns, values })
}

/// Adds `value` to `sum`. A value that stands alone keeps its bits, even a negative zero.
pub(crate) fn accumulate<T: Scalar>(sum: &mut T::Sum, value: T) {
    *sum = if sum.is_zero() { value.widen() } else { *sum + value.widen() };
}
