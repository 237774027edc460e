//! Checks a matrix's index arrays where they lie, and names the first offender.
//!
//! Offsets start at 0, never fall, and end at the number of stored blocks. Indices are in range; they
//! may be unsorted and may repeat.

use std::sync::Mutex;

use super::{Format, Storage};
use crate::device::{Use, Work, lock};
use crate::error::{Error, Result};
use crate::primitives::check::{Findings, Indices, RowIndex, inspect, is_canonical};

/// Checks a pattern that `work` covers, and waits for that. Gives the blocks in the longest stored row;
/// 0 for COO.
pub(crate) fn pattern(matrix: &Storage, work: &Work<'_>) -> Result<usize> {
    let first = Indices::Held(work, &matrix.offsets, matrix.offset_count());
    let second = Indices::Held(work, &matrix.columns, matrix.blocks);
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

pub(crate) fn validate(matrix: &Storage) -> Result<()> {
    let work =
        Work::begin(matrix.device().default_stream()?, [&matrix.offsets, &matrix.columns].map(Use::read))?;
    pattern(matrix, &work).map(drop)
}

/// A valid pattern's version, and whether it is canonical.
#[derive(Default)]
struct Surveyed(Mutex<Option<([u64; 2], bool)>>);

/// Checks a pattern that `work` covers, unless it has not changed since the last time. Says whether it is
/// canonical: sorted by row and then column, with no repeats.
pub(crate) fn survey(matrix: &Storage, work: &Work<'_>) -> Result<bool> {
    let (surveyed, version) = (matrix.derived::<Surveyed>(), matrix.pattern_version());
    let known = lock(&surveyed.0).filter(|known| known.0 == version && !matrix.pattern_is_exposed());
    if let Some((_, canonical)) = known {
        return Ok(canonical);
    }
    pattern(matrix, work)?;
    let index = match matrix.format {
        Format::Coo => RowIndex::Listed(&matrix.offsets),
        _ => RowIndex::Offsets(&matrix.offsets, matrix.shape.block_rows),
    };
    let canonical = is_canonical(work, index, &matrix.columns, matrix.blocks)?;
    *lock(&surveyed.0) = Some((version, canonical));
    Ok(canonical)
}

/// Spares a matrix that the library has just made its survey.
pub(crate) fn vouch_for(matrix: &Storage) {
    *lock(&matrix.derived::<Surveyed>().0) = Some((matrix.pattern_version(), true));
}
