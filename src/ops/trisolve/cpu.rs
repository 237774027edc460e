//! Substitution on the CPU, row after row. Threads take different right-hand sides.

use num_traits::Zero;

use super::TriangularSystem;
use crate::arithmetic::{conjugate, quotient};
use crate::device::cpu::{Columns, for_each_part};
use crate::device::{View, ViewMut};
use crate::error::{Result, filled};
use crate::matrix::{Dense, Pattern};
use crate::ops::canonical::HostEntries;
use crate::scalar::Scalar;

pub(super) fn spans(
    pattern: Pattern<'_>,
    is_upper: bool,
    diagonal: usize,
) -> Result<Vec<[u32; 2]>> {
    let rows = HostEntries::<u8>::new(pattern.with_values(View::default()));
    let mut spans = filled([0; 2], rows.size)?;
    for (row, span) in spans.iter_mut().enumerate() {
        let corner = row / diagonal * diagonal;
        *span = if is_upper {
            [corner + diagonal, rows.size]
        } else {
            [0, corner]
        }
        .map(|column| rows.entries_before(row, column) as u32);
    }
    Ok(spans)
}

/// The row, and whether its entry is stored.
pub(super) fn first_bad_diagonal<T: Scalar>(rows: HostEntries<'_, T>) -> Option<(usize, bool)> {
    (0..rows.size).find_map(|row| {
        rows.find(row, row).map_or(Some((row, false)), |value| {
            value.is_zero().then_some((row, true))
        })
    })
}

pub(super) fn run<T: Scalar>(
    system: TriangularSystem<'_, T>,
    c: Dense<ViewMut<'_, T>>,
    is_upper: bool,
    spans: &[[u32; 2]],
) {
    let TriangularSystem {
        rows,
        is_unit,
        conjugates,
        alpha,
        b,
    } = system;
    let rows = HostEntries::new(rows);
    let b_values = b.values.host();
    let factor = |value: T| {
        if conjugates {
            conjugate(value.widen())
        } else {
            value.widen()
        }
    };
    let columns = Columns::new(c.values.host(), [c.rows, c.cols], [c.row_step, c.col_step]);
    for_each_part(c.cols, columns, |column, mut unknowns| {
        for step in 0..rows.size {
            let row = if is_upper { rows.size - 1 - step } else { step };
            let [first, end] = spans[row].map(|entry| entry as usize);
            let mut sum = T::Sum::zero();
            rows.visit(row, first..end, |known, value| {
                sum = sum + factor(value) * unknowns.at(known).widen()
            });
            let mut unknown =
                alpha * b_values[row * b.row_step + column * b.col_step].widen() - sum;
            if !is_unit {
                let diagonal = if is_upper {
                    first - 1..first
                } else {
                    end..end + 1
                };
                rows.visit(row, diagonal, |_, value| {
                    unknown = quotient(unknown, factor(value))
                });
            }
            *unknowns.at(row) = T::narrow(unknown);
        }
    });
}
