//! CSR repacked for the CPU as slices of rows whose entries lie along diagonals, as a stencil's do.
//!
//! One slot holds a diagonal's entries in all rows of a slice. It needs one column index, and its part of x
//! is contiguous, so the product runs down the rows in vectors with no gather. A row that lacks the entry
//! has a zero there, and its element of x is never read.

use super::Output;
use super::rows::Prefetcher;
use crate::device::cpu::for_each_task;
use crate::device::cpu::simd::{self, Vector, Vectorised};
use crate::device::{RawBuffer, Work};
use crate::error::{Result, reserve};
use crate::ops::rearrange::Pattern;
use crate::ops::spmv::Operands;
use crate::primitives::indices::Gather;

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
    /// Repacks `pattern` and sets its gather, unless more than an eighth of the places would be padding.
    ///
    /// # Safety
    /// The pattern is on the CPU, under `work`.
    pub unsafe fn new(pattern: &mut Pattern, work: &Work<'_>) -> Result<Option<Self>> {
        if pattern.shape.block_size() != 1 || pattern.longest_row > LONGEST_ROW {
            return Ok(None);
        }
        // SAFETY: the caller's promise.
        let (offsets, columns) = unsafe { pattern.on_host() };
        let earlier = pattern.gather.as_ref().and_then(|gather| gather.order.as_ref());
        // SAFETY: as above; an order has a place for each entry.
        let earlier = earlier.map(|order| unsafe { order.host_slice::<i32>(pattern.blocks) });
        let rows = pattern.shape.block_rows;
        let (mut starts, mut slots, mut order) = (vec![0], Vec::<Slot>::new(), Vec::new());
        reserve(&mut starts, rows.div_ceil(HEIGHT))?;
        // Pages that are never touched cost nothing, should the pattern prove unfit.
        reserve(&mut order, pattern.blocks / 7 * 8 + HEIGHT * HEIGHT * LONGEST_ROW)?;
        for top in (0..rows).step_by(HEIGHT) {
            let (first, bottom) = (slots.len(), rows.min(top + HEIGHT));
            reserve(&mut slots, HEIGHT * LONGEST_ROW)?;
            reserve(&mut order, HEIGHT * HEIGHT * LONGEST_ROW)?;
            for (lane, ends) in offsets[top..=bottom].windows(2).enumerate() {
                // Rows mostly list their diagonals in one order, so the search starts after the last find.
                let mut next = first;
                for entry in ends[0] as usize..ends[1] as usize {
                    let column = columns[entry] - lane as i32;
                    let fits =
                        |&slot: &usize| slots[slot].column == column && slots[slot].rows >> lane & 1 == 0;
                    let slot = (next..slots.len()).chain(first..next).find(fits).unwrap_or_else(|| {
                        slots.push(Slot { column, rows: 0 });
                        order.extend([Gather::ZERO; HEIGHT]);
                        slots.len() - 1
                    });
                    slots[slot].rows |= 1 << lane;
                    order[slot * HEIGHT + lane] = earlier.map_or(entry as i32, |order| order[entry]);
                    next = slot + 1;
                }
            }
            // The allowance at the start lets a mesh's boundary pass.
            if 7 * order.len()
                > 8 * (offsets[bottom] as usize + (pattern.blocks - offsets[bottom] as usize) / 16)
            {
                return Ok(None);
            }
            starts.push(slots.len() as u32);
        }

        let kept = work.indices(order.len())?;
        // SAFETY: the buffer is new, on the CPU, and of this length.
        unsafe { kept.host_slice_mut(order.len()) }.copy_from_slice(&order);
        let conjugate = pattern.gather.as_ref().is_some_and(|gather| gather.conjugate);
        pattern.gather = Some(Gather { order: Some(kept.keep()), count: order.len(), unit: 1, conjugate });
        slots.shrink_to_fit();
        Ok(Some(Self { rows, starts, slots }))
    }

    pub fn describe(&self) -> String {
        format!(
            "repacked as {} pieces of diagonals in slices of {HEIGHT} rows, as its entries lie along them",
            self.slots.len()
        )
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.starts[..]) + size_of_val(&self.slots[..])
    }

    /// # Safety
    /// `values` were gathered for this packing, the operands are checked, and a turn covers them all.
    pub unsafe fn run(&self, values: &RawBuffer, operands: &Operands<'_>) {
        let (slices, tasks) = (self.starts.len() - 1, self.slots.len().div_ceil(TASK_SLOTS));
        for_each_task(tasks, &|task| {
            let slices = task * slices / tasks..(task + 1) * slices / tasks;
            simd::run(
                values.element(),
                &Task { diagonals: self, slices, values: values.address(), operands },
            );
        });
    }
}

/// It exists only while the promises of [`Diagonals::run`] hold.
struct Task<'a> {
    diagonals: &'a Diagonals,
    slices: std::ops::Range<usize>,
    values: usize,
    operands: &'a Operands<'a>,
}

impl Vectorised for Task<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(&self) {
        let Diagonals { rows, starts, slots } = self.diagonals;
        let (x, output) =
            (self.operands.x.address() as *const V::Element, Output::<V::Element>::new(self.operands));
        let mut values =
            (self.values as *const V::Element).wrapping_add(starts[self.slices.start] as usize * HEIGHT);
        let mut ahead = Prefetcher::before(values, 0);
        for slice in self.slices.clone() {
            // SAFETY: a slot has a value for each row, and x an element for each row that has the entry.
            unsafe {
                let mut sums = [V::zero(); HEIGHT / 2];
                let sums = &mut sums[..HEIGHT / V::LANES];
                for slot in &slots[starts[slice] as usize..starts[slice + 1] as usize] {
                    ahead.advance::<V>(HEIGHT);
                    let (mut piece, masked) =
                        (x.wrapping_offset(slot.column as isize), &mut std::mem::MaybeUninit::uninit());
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
                    let (top, lanes) = (slice * HEIGHT + vector * V::LANES, sum.lanes());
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
