//! SciPy's `dia` format: element j of a diagonal lies in column j, and in row j less its offset.

use crate::error::{Result, filled};
use crate::matrix::{BsrShape, Parts, check_size};
use crate::primitives::scan;
use crate::scalar::Scalar;

/// The compressed rows of diagonals of one length, which lie end to end. As in SciPy, their zeros are
/// left out, and so is what lies outside the matrix.
pub(super) fn to_rows<T: Scalar>(
    shape: BsrShape,
    diagonal_offsets: &[i64],
    length: usize,
    diagonals: &[T],
) -> Result<Parts<Vec<i32>, Vec<T>>> {
    let entries =
        || {
            let lines = diagonal_offsets.iter().zip(diagonals.chunks(length.max(1)));
            lines.flat_map(|(&offset, diagonal)| {
                diagonal.iter().take(shape.cols()).enumerate().filter_map(
                    move |(column, &value)| {
                        let row = usize::try_from((column as i64).checked_sub(offset)?).ok()?;
                        (row < shape.rows() && !value.is_zero()).then_some((row, column, value))
                    },
                )
            })
        };
    let count = entries().count();
    check_size("the number of entries", count, 0)?;
    // Each row's start is kept one place on, and becomes its end as the row is filled.
    let mut offsets = filled(0, shape.rows() + 1)?;
    entries().for_each(|(row, ..)| offsets[row + 1] += 1);
    scan::exclusive_on_host(&mut offsets[1..]);
    let mut columns = filled(0, count)?;
    let mut values = filled(T::zero(), count)?;
    for (row, column, value) in entries() {
        let place = offsets[row + 1] as usize;
        columns[place] = column as i32;
        values[place] = value;
        offsets[row + 1] += 1;
    }
    Ok(Parts {
        offsets,
        columns,
        values,
    })
}
