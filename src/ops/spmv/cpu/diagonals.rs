//! CSR repacked for the CPU as slices of rows whose entries lie along diagonals, as a stencil's do.
//!
//! One slot holds a diagonal's entries in all rows of a slice. It needs one column index, and its
//! part of x is contiguous, so the product runs down the rows in vectors with no gather. A row that
//! lacks the entry has a zero there, and its element of x is never read.

use super::rows::Prefetcher;
use super::{Operands, Output};
use crate::device::Context;
use crate::device::cpu::for_each_task;
use crate::device::cpu::simd::{SimdScalar, Vector, Vectorised};
use crate::error::{Result, reserve};
use crate::matrix::Pattern;
use crate::ops::rearrange::{Arrangement, PatternCopy};
use crate::primitives::indices::Gather;
use crate::scalar::Scalar;

/// The rows of a slice.
const HEIGHT: usize = 16;

/// With longer rows the search for a slot would outweigh the gain.
const LONGEST_ROW: usize = 256;

/// The slots that one task takes, roughly.
const TASK_SLOTS: usize = 2048;

#[derive(Clone, Copy)]
struct Slot {
    /// The column in the slice's first row, which may lie outside the matrix.
    column: i32,
    /// Which rows have the entry.
    rows: u16,
}

pub(super) struct Diagonals {
    rows: usize,
    /// Where each slice starts among the slots, and then their number.
    starts: Vec<u32>,
    slots: Vec<Slot>,
}

impl Diagonals {
    /// Repacks the arrangement, unless more than an eighth of the places would be padding.
    pub fn new(
        cx: &Context<'_>,
        arrangement: &mut Arrangement,
        stored: Pattern<'_>,
    ) -> Result<Option<Self>> {
        let Arrangement {
            shape,
            blocks: entries,
            longest_row,
            ..
        } = *arrangement;
        if shape.block_size() != 1 || longest_row > LONGEST_ROW {
            return Ok(None);
        }
        let (offsets, columns) = arrangement.pattern(stored).host();
        let earlier = arrangement
            .places_of_values()
            .present()
            .map(|order| order.host());
        let rows = shape.block_rows;
        let mut starts = vec![0];
        let mut slots = Vec::<Slot>::new();
        let mut order = Vec::new();
        reserve(&mut starts, rows.div_ceil(HEIGHT))?;
        // Pages that are never touched cost nothing, should the pattern prove unfit.
        reserve(&mut order, entries / 7 * 8 + HEIGHT * HEIGHT * LONGEST_ROW)?;
        for top in (0..rows).step_by(HEIGHT) {
            let first = slots.len();
            let bottom = rows.min(top + HEIGHT);
            reserve(&mut slots, HEIGHT * LONGEST_ROW)?;
            reserve(&mut order, HEIGHT * HEIGHT * LONGEST_ROW)?;
            for (lane, ends) in offsets[top..=bottom].windows(2).enumerate() {
                // Rows mostly list their diagonals in one order, so the search starts after the
                // last find.
                let mut next = first;
                for entry in ends[0] as usize..ends[1] as usize {
                    let column = columns[entry] - lane as i32;
                    let fits = |&slot: &usize| {
                        slots[slot].column == column && slots[slot].rows >> lane & 1 == 0
                    };
                    let slot = (next..slots.len())
                        .chain(first..next)
                        .find(fits)
                        .unwrap_or_else(|| {
                            slots.push(Slot { column, rows: 0 });
                            order.extend([Gather::ZERO; HEIGHT]);
                            slots.len() - 1
                        });
                    slots[slot].rows |= 1 << lane;
                    order[slot * HEIGHT + lane] =
                        earlier.map_or(entry as i32, |order| order[entry]);
                    next = slot + 1;
                }
            }
            // The allowance at the start lets a mesh's boundary pass.
            if 7 * order.len()
                > 8 * (offsets[bottom] as usize + (entries - offsets[bottom] as usize) / 16)
            {
                return Ok(None);
            }
            starts.push(slots.len() as u32);
        }

        arrangement.reorder_values(cx.upload(&order)?, 1);
        arrangement.copy = Some(PatternCopy {
            offsets: None,
            columns: None,
        });
        slots.shrink_to_fit();
        Ok(Some(Self {
            rows,
            starts,
            slots,
        }))
    }

    pub fn describe(&self) -> String {
        format!(
            "repacked as {} pieces of diagonals in slices of {HEIGHT} rows, as its entries lie \
             along them",
            self.slots.len()
        )
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.starts[..]) + size_of_val(&self.slots[..])
    }

    /// `values` were gathered for this packing, and the operands are long enough.
    pub fn run<T: SimdScalar>(&self, values: &[T], operands: &Operands<'_, T>) {
        assert_eq!(values.len(), self.slots.len() * HEIGHT);
        let slices = self.starts.len() - 1;
        let tasks = self.slots.len().div_ceil(TASK_SLOTS);
        for_each_task(tasks, &|task| {
            let slices = task * slices / tasks..(task + 1) * slices / tasks;
            T::run(&Task {
                diagonals: self,
                slices,
                values,
                operands,
            });
        });
    }
}

struct Task<'a, T: Scalar> {
    diagonals: &'a Diagonals,
    slices: std::ops::Range<usize>,
    values: &'a [T],
    operands: &'a Operands<'a, T>,
}

impl<T: Scalar> Vectorised<T> for Task<'_, T> {
    #[inline(always)]
    unsafe fn run<V: Vector<Element = T>>(&self) {
        let Diagonals {
            rows,
            starts,
            slots,
        } = self.diagonals;
        let x = self.operands.x.as_ptr();
        let output = Output::new(self.operands);
        let mut values = self.values[starts[self.slices.start] as usize * HEIGHT..].as_ptr();
        let mut ahead = Prefetcher::before(values, 0);
        for slice in self.slices.clone() {
            // SAFETY: a slot has a value for each row, and x an element for each row that has the
            // entry.
            unsafe {
                let mut sums = [V::zero(); HEIGHT / 2];
                let sums = &mut sums[..HEIGHT / V::LANES];
                for slot in &slots[starts[slice] as usize..starts[slice + 1] as usize] {
                    ahead.advance::<V>(HEIGHT);
                    let mut piece = x.wrapping_offset(slot.column as isize);
                    let masked = &mut std::mem::MaybeUninit::uninit();
                    if slot.rows != u16::MAX {
                        piece = masked.write(with_zeros(piece, slot.rows)).as_ptr();
                    }
                    for (vector, sum) in sums.iter_mut().enumerate() {
                        let first = vector * V::LANES;
                        *sum = sum.multiply_add(
                            V::load(values.add(first), V::LANES),
                            V::load(piece.add(first), V::LANES),
                        );
                    }
                    values = values.add(HEIGHT);
                }
                for (vector, sum) in sums.iter().enumerate() {
                    let top = slice * HEIGHT + vector * V::LANES;
                    let lanes = sum.lanes();
                    if top + V::LANES <= *rows {
                        output.update_run(top, &lanes[..V::LANES]);
                    } else {
                        output.update_run(top.min(*rows), &lanes[..rows.saturating_sub(top)]);
                    }
                }
            }
        }
    }
}

/// # Safety
/// `piece` is readable at each of `rows`.
#[inline(always)]
unsafe fn with_zeros<T: Copy + Default>(piece: *const T, rows: u16) -> [T; HEIGHT] {
    let mut elements = [T::default(); HEIGHT];
    for lane in (0..HEIGHT).filter(|lane| rows >> lane & 1 == 1) {
        // SAFETY: the caller's promise.
        elements[lane] = unsafe { *piece.wrapping_add(lane) };
    }
    elements
}
