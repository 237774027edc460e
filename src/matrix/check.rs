//! Validates a matrix's index arrays where they lie, and names the first offender.
//!
//! Offsets start at 0, never decrease, and end at the number of stored blocks. Indices are in
//! range; they may be unsorted and may repeat.

use std::sync::Mutex;

use super::cache::{Cached, Change, Derived};
use super::{Format, Pattern, Storage};
use crate::device::{Access, Context, Exposed, lock};
use crate::error::{Error, Result};
use crate::primitives::check::{self, RowIndex, first_out_of_range, inspect};

/// Validates a pattern as `format` stores it, and waits for that. Gives the blocks in the longest
/// stored row; 0 for COO.
pub(crate) fn validate_pattern(
    cx: &Context<'_>,
    format: Format,
    pattern: Pattern<'_>,
) -> Result<usize> {
    let Pattern {
        shape,
        offsets,
        columns,
    } = pattern;
    let (stored_noun, column_noun) = format.nouns();
    let [first_name, second_name] = format.arrays();
    let out_of_range = |name: &str, (place, index): (usize, i32), count: usize, noun: &str| {
        Err(Error::InvalidMatrix(format!(
            "{name}[{place}] is {index}, which is out of range for {count} {noun}"
        )))
    };
    if format == Format::Coo {
        if let Some(offender) = first_out_of_range(cx, offsets, shape.block_rows)? {
            return out_of_range(first_name, offender, shape.block_rows, "rows");
        }
        let offender = first_out_of_range(cx, columns, shape.block_cols)?;
        return offender.map_or(Ok(0), |offender| {
            out_of_range(second_name, offender, shape.block_cols, column_noun)
        });
    }

    let findings = inspect(cx, offsets, columns, shape.block_cols)?;
    let bad_offset = |place: usize, value: i32, problem: &str| {
        Err(Error::InvalidMatrix(format!(
            "{first_name}[{place}] is {value}, but {problem}"
        )))
    };
    if findings.first_offset != 0 {
        return bad_offset(0, findings.first_offset, "offsets must start at 0");
    }
    findings.expect_sorted(first_name, 0, |place| cx.get(offsets, place))?;
    if findings.last_offset as usize != pattern.blocks() {
        let problem = format!(
            "the last offset must be the number of stored {stored_noun}, {}",
            pattern.blocks()
        );
        return bad_offset(shape.block_rows, findings.last_offset, &problem);
    }
    match findings.bad_index {
        Some(place) => out_of_range(
            second_name,
            (place, cx.get(columns, place)?),
            shape.block_cols,
            column_noun,
        ),
        None => Ok(findings.longest_row),
    }
}

pub(crate) fn validate(matrix: &Storage) -> Result<()> {
    Context::run(
        matrix.device().default_stream()?,
        [&matrix.offsets, &matrix.columns].map(Access::read),
        |cx| validate_pattern(cx, matrix.format, matrix.pattern(cx)?).map(drop),
    )
}

/// What is known of a valid pattern.
#[derive(Clone, Copy)]
pub(crate) struct Valid {
    /// Whether it is sorted by row and then column, with no repeats.
    pub is_canonical: bool,
}

impl Valid {
    /// Validates a pattern as `format` stores it, and waits for that.
    pub fn new(cx: &Context<'_>, format: Format, pattern: Pattern<'_>) -> Result<Self> {
        validate_pattern(cx, format, pattern)?;
        let index = match format {
            Format::Coo => RowIndex::Listed(pattern.offsets),
            _ => RowIndex::Offsets(pattern.offsets),
        };
        Ok(Self {
            is_canonical: check::is_canonical(cx, index, pattern.columns)?,
        })
    }
}

impl Derived for Valid {
    fn uses_values(&self) -> bool {
        false
    }

    fn take_values(&mut self, _: &Context<'_>, _: &Storage) -> Result<()> {
        Ok(())
    }
}

/// Validates a matrix's pattern, unless it has not changed since the last time.
pub(crate) fn validate_once(cx: &Context<'_>, matrix: &Storage) -> Result<Valid> {
    let cached = matrix.cache.get::<Mutex<Cached<Valid>>>();
    let mut cached = lock(&cached);
    let change = cached.change(matrix, Exposed::Suspect);
    cached
        .renew(cx, matrix, change, || {
            Valid::new(cx, matrix.format, matrix.pattern(cx)?)
        })
        .copied()
}

/// Marks the pattern of a matrix that the library has just made as canonical, so that its first use
/// skips the check.
pub(crate) fn mark_canonical(cx: &Context<'_>, matrix: &Storage) -> Result<()> {
    let cached = matrix.cache.get::<Mutex<Cached<Valid>>>();
    lock(&cached)
        .renew(cx, matrix, Change::Pattern, || {
            Ok(Valid { is_canonical: true })
        })
        .map(drop)
}
