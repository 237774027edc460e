//! Substitution on the CPU, row after row. Threads take different right-hand sides.

use num_traits::Zero;

use super::System;
use crate::arithmetic::{conjugate, quotient};
use crate::device::cpu::for_each_task;
use crate::error::{Result, filled};
use crate::ops::canonical::HostEntries;
use crate::scalar::Scalar;

pub(super) fn spans(rows: HostEntries<'_, ()>, is_upper: bool, diagonal: usize) -> Result<Vec<[u32; 2]>> {
    let mut spans = filled([0; 2], rows.size)?;
    for (row, span) in spans.iter_mut().enumerate() {
        let corner = row / diagonal * diagonal;
        *span = if is_upper { [corner + diagonal, rows.size] } else { [0, corner] }
            .map(|column| rows.entries_before(row, column) as u32);
    }
    Ok(spans)
}

/// The row, and whether its entry is stored.
pub(super) fn first_bad_diagonal<T: Scalar>(rows: HostEntries<'_, T>) -> Option<(usize, bool)> {
    (0..rows.size).find_map(|row| {
        rows.find(row, row).map_or(Some((row, false)), |value| value.is_zero().then_some((row, true)))
    })
}

/// # Safety
/// As for [`Sweep::run`](super::Sweep::run), on the CPU.
pub(super) unsafe fn run<T: Scalar>(system: &System<'_>, is_upper: bool, spans: &[[u32; 2]]) {
    let &System { rows, is_unit, conjugates, alpha, b, c } = system;
    let (alpha, b_step, c_step) = (T::Sum::from_complex(alpha), b.steps().0, c.steps().0);
    let factor = |value: T| if conjugates { conjugate(value.widen()) } else { value.widen() };
    // SAFETY: the caller's promises. A task touches only its own column of C, and reads only rows that it has written.
    for_each_task(c.cols, &|column| unsafe {
        let rows = rows.on_host::<T>();
        let b = (b.buffer.address() as *const T).wrapping_add(b.place(0, column));
        let c = (c.buffer.address() as *mut T).wrapping_add(c.place(0, column));
        for step in 0..rows.size {
            let row = if is_upper { rows.size - 1 - step } else { step };
            let ([first, end], mut sum) = (spans[row].map(|entry| entry as usize), T::Sum::zero());
            rows.visit(row, first..end, |known, value| {
                sum = sum + factor(value) * (*c.add(known * c_step)).widen()
            });
            let mut unknown = alpha * (*b.add(row * b_step)).widen() - sum;
            if !is_unit {
                let diagonal = if is_upper { first - 1..first } else { end..end + 1 };
                rows.visit(row, diagonal, |_, value| unknown = quotient(unknown, factor(value)));
            }
            *c.add(row * c_step) = T::narrow(unknown);
        }
    });
}
