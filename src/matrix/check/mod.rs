//! Checks a matrix's offsets and columns where they lie, and names the first offender.
//!
//! Offsets start at 0, never fall, and end at the number of stored blocks. Columns are in range; they
//! may be unsorted and may repeat.

mod cpu;
mod cuda;

use super::Compressed;
use crate::device::Work;
use crate::error::{Error, Result};

/// What one pass over a pattern finds.
struct Findings {
    bad_offset: Option<usize>,
    bad_column: Option<usize>,
    /// Meaningful only if no offset is bad.
    longest_row: usize,
}

/// Checks a pattern that `work` covers, and gives the blocks in its longest row. It waits for the device.
pub(crate) fn pattern(matrix: &Compressed, work: &Work<'_>) -> Result<usize> {
    let findings = match work.queue() {
        Some(_) => cuda::inspect(matrix, work.stream())?,
        None => {
            // SAFETY: the buffers are on the CPU, under `work`, and this long by construction.
            let (offsets, columns) = unsafe {
                (
                    matrix.offsets.host_slice(matrix.shape.block_rows + 1),
                    matrix.columns.host_slice(matrix.blocks),
                )
            };
            cpu::inspect(offsets, columns, matrix.shape.block_cols)
        }
    };
    let word = |buffer, index| work.read_words::<1>(buffer, index).map(|[word]| word);
    judge(matrix, findings, |index| word(&matrix.offsets, index), |index| word(&matrix.columns, index))
}

/// Checks a copy of a matrix's pattern.
pub(super) fn copy_of(matrix: &Compressed, offsets: &[i32], columns: &[i32]) -> Result<()> {
    let findings = cpu::inspect(offsets, columns, matrix.shape.block_cols);
    judge(matrix, findings, |index| Ok(offsets[index]), |index| Ok(columns[index])).map(drop)
}

fn judge(
    matrix: &Compressed,
    findings: Findings,
    offset: impl Fn(usize) -> Result<i32>,
    column: impl Fn(usize) -> Result<i32>,
) -> Result<usize> {
    let (stored, columns) = matrix.format.nouns();
    if let Some(index) = findings.bad_offset {
        let (value, before) = (offset(index)?, offset(index.saturating_sub(1))?);
        let problem = if index == 0 && value != 0 {
            "offsets must start at 0".into()
        } else if value < before {
            format!("offsets must not fall, and the one before it is {before}")
        } else {
            format!("the last offset must be the number of stored {stored}, {}", matrix.blocks)
        };
        return Err(Error::InvalidMatrix(format!("row_offsets[{index}] is {value}, but {problem}")));
    }
    if let Some(index) = findings.bad_column {
        let (value, count) = (column(index)?, matrix.shape.block_cols);
        let message = format!("col_indices[{index}] is {value}, which is out of range for {count} {columns}");
        return Err(Error::InvalidMatrix(message));
    }
    Ok(findings.longest_row)
}
