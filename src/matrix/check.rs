//! Checks a matrix's index arrays where they lie, and names the first offender.
//!
//! Offsets start at 0, never fall, and end at the number of stored blocks. Indices are in range; they
//! may be unsorted and may repeat.

use super::{Format, Storage};
use crate::device::Work;
use crate::error::{Error, Result};
use crate::primitives::check::{Findings, Indices, inspect};

/// Checks a pattern that `work` covers, and waits for that. Gives the blocks in the longest stored row;
/// 0 for COO.
pub(crate) fn pattern(matrix: &Storage, work: &Work<'_>) -> Result<usize> {
    judge(
        matrix,
        Indices::Held(work, &matrix.offsets, matrix.offset_count()),
        Indices::Held(work, &matrix.columns, matrix.blocks),
    )
}

/// Checks a copy of a matrix's pattern.
pub(super) fn copy_of(matrix: &Storage, offsets: &[i32], columns: &[i32]) -> Result<()> {
    judge(matrix, Indices::Host(offsets), Indices::Host(columns)).map(drop)
}

fn judge(matrix: &Storage, first: Indices<'_>, second: Indices<'_>) -> Result<usize> {
    let ((stored, counted), [first_name, second_name]) = (matrix.format.nouns(), matrix.format.arrays());
    let (rows, cols) = (matrix.shape.block_rows, matrix.shape.block_cols);
    let in_range = |findings: &Findings, array: Indices<'_>, name: &str, count: usize, noun: &str| {
        let Some(place) = findings.bad_index else { return Ok(findings.longest_row) };
        let value = array.at(place)?;
        Err(Error::InvalidMatrix(format!(
            "{name}[{place}] is {value}, which is out of range for {count} {noun}"
        )))
    };
    if matrix.format == Format::Coo {
        in_range(&inspect(first.emptied(), first, rows)?, first, first_name, rows, "rows")?;
        return in_range(&inspect(first.emptied(), second, cols)?, second, second_name, cols, counted);
    }
    let findings = inspect(first, second, cols)?;
    let invalid = |place: usize, value: i32, problem: &str| {
        Err(Error::InvalidMatrix(format!("{first_name}[{place}] is {value}, but {problem}")))
    };
    if findings.first_offset != 0 {
        return invalid(0, findings.first_offset, "offsets must start at 0");
    }
    findings.expect_rising(first, first_name, 0)?;
    if findings.last_offset as usize != matrix.blocks {
        let problem = format!("the last offset must be the number of stored {stored}, {}", matrix.blocks);
        return invalid(rows, findings.last_offset, &problem);
    }
    in_range(&findings, second, second_name, cols, counted)
}
