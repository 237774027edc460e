//! CSR repacked for the CPU as slices of rows whose entries lie along diagonals, as a stencil's do.
//!
//! One slot holds a diagonal's entries in all rows of a slice. It needs one column index, and its
//! part of x is contiguous, so the product runs down the rows in vectors with no gather. A row that
//! lacks the entry has a zero there, and its element of x is never read.

use super::rows::Prefetcher;
use super::{Operands, Output};
use crate::device::cpu::simd::{SimdScalar, Vector, Vectorised};
use crate::device::cpu::{for_each_chunk, for_each_item, for_each_task, ranges, zeros};
use crate::device::{Context, View};
use crate::error::{Result, filled};
use crate::matrix::Pattern;
use crate::ops::rearrange::{Arrangement, PatternCopy};
use crate::primitives::indices::{Gather, span, split_by_rows};
use crate::primitives::scan::exclusive_on_host;
use crate::scalar::Scalar;

/// The rows of a slice.
const HEIGHT: usize = 16;

/// With longer rows the search for a slot would outweigh the gain.
const LONGEST_ROW: usize = 256;

/// The slots that one task takes, roughly.
const TASK_SLOTS: usize = 2048;

/// The slices whose slots one task finds, and those that are tried first.
const TASK_SLICES: usize = 256;
const SAMPLES: usize = 64;

/// The samples that may be mostly padding, and are then left out.
const MOST_OUTLIERS: usize = 2;

#[derive(Clone, Copy)]
struct Slot {
    /// The column in the slice's first row, which may lie outside the matrix.
    column: i32,
    /// Which rows have the entry.
    rows: u16,
}

pub(in crate::ops::spmv) struct Diagonals {
    rows: usize,
    /// Where each slice starts among the slots, and then their number.
    starts: Vec<i32>,
    slots: Vec<Slot>,
}

impl Diagonals {
    /// Whether a sample of a valid pattern's slices has at most an eighth of padding.
    pub fn may_suit(pattern: Pattern<'_>, longest_row: usize) -> bool {
        if pattern.shape.block_size() != 1 || !(1..=LONGEST_ROW).contains(&longest_row) {
            return false;
        }
        let offsets = pattern.offsets.host();
        let mut slots = Vec::new();
        let mut entries = 0;
        let mut outliers = 0;
        for sample in 0..SAMPLES {
            // The golden ratio keeps the samples from falling in step with a grid's planes.
            let entry = (sample as f64 * 0.618_033_988_75).fract() * pattern.blocks() as f64;
            let row = offsets[1..].partition_point(|&end| end <= entry as i32);
            let first_slot = slots.len();
            let mut own_entries = 0;
            find_slots(pattern, row / HEIGHT, &mut slots, |_, _| own_entries += 1);
            // One rare slice of scattered rows would outweigh all the other samples.
            if HEIGHT * (slots.len() - first_slot) > 4 * own_entries {
                slots.truncate(first_slot);
                outliers += 1;
            } else {
                entries += own_entries;
            }
            if outliers > MOST_OUTLIERS {
                return false;
            }
        }
        has_little_padding(slots.len(), entries)
    }

    /// Repacks the arrangement, unless more than an eighth of the places would be padding.
    pub fn new(
        cx: &Context<'_>,
        arrangement: &mut Arrangement,
        stored: Pattern<'_>,
    ) -> Result<Option<Self>> {
        let pattern = arrangement.pattern(stored);
        if !Self::may_suit(pattern, arrangement.longest_row) {
            return Ok(None);
        }
        let rows = pattern.shape.block_rows;
        let mut starts = zeros::<i32>(rows.div_ceil(HEIGHT) + 1)?;
        let slices = starts.len() - 1;
        for_each_chunk(&mut starts[..slices], TASK_SLICES, |slices, counts| {
            let mut slots = Vec::new();
            for (slice, count) in slices.zip(counts) {
                slots.clear();
                find_slots(pattern, slice, &mut slots, |_, _| {});
                *count = slots.len() as i32;
            }
        });
        exclusive_on_host(&mut starts);
        let slot_count = starts[slices] as usize;
        if !has_little_padding(slot_count, pattern.blocks()) {
            return Ok(None);
        }

        let earlier = arrangement.places_of_values().present().map(View::host);
        let mut slots = filled(Slot { column: 0, rows: 0 }, slot_count)?;
        let mut order = cx.array(slot_count * HEIGHT)?;
        let parts = Vec::from_iter(ranges(slices, TASK_SLICES));
        let targets = split_by_rows(&mut slots, &starts, &parts, 1).zip(split_by_rows(
            order.host_mut(),
            &starts,
            &parts,
            HEIGHT,
        ));
        for_each_item(
            parts.len(),
            parts.iter().zip(targets),
            |(part, (slots, order))| {
                order.fill(Gather::ZERO);
                let mut found = Vec::with_capacity(slots.len());
                for slice in part.clone() {
                    find_slots(pattern, slice, &mut found, |entry, place| {
                        order[place] = earlier.map_or(entry as i32, |earlier| earlier[entry]);
                    });
                }
                slots.copy_from_slice(&found);
            },
        );

        arrangement.reorder_values(order, 1);
        arrangement.copy = Some(PatternCopy {
            offsets: None,
            columns: None,
        });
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
    pub(super) fn run<T: SimdScalar>(&self, values: &[T], operands: &Operands<'_, T>) {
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

fn has_little_padding(slots: usize, entries: usize) -> bool {
    7 * HEIGHT * slots <= 8 * entries
}

/// Appends a slice's slots. It tells `visit` of each entry, and of its place among those of all `slots`.
fn find_slots(
    pattern: Pattern<'_>,
    slice: usize,
    slots: &mut Vec<Slot>,
    mut visit: impl FnMut(usize, usize),
) {
    let (offsets, columns) = pattern.host();
    let first = slots.len();
    let top = slice * HEIGHT;
    let lanes = 0..HEIGHT.min(pattern.shape.block_rows - top);
    let longest = lanes.clone().fold(0, |longest, lane| {
        longest.max(span(offsets, top + lane).len())
    });
    for lane in lanes {
        // Rows mostly list their diagonals in one order, so the search starts after the last find.
        let mut next = first;
        // Where the rows share few diagonals, the search would take quadratic time and find little.
        let searches = slots.len() - first <= 2 * longest + HEIGHT;
        for entry in span(offsets, top + lane) {
            let column = columns[entry] - lane as i32;
            let fits =
                |&slot: &usize| slots[slot].column == column && slots[slot].rows >> lane & 1 == 0;
            let search = || {
                (next..slots.len())
                    .find(fits)
                    .or_else(|| (first..next).find(fits))
            };
            let slot = searches.then(search).flatten().unwrap_or_else(|| {
                slots.push(Slot { column, rows: 0 });
                slots.len() - 1
            });
            slots[slot].rows |= 1 << lane;
            visit(entry, slot * HEIGHT + lane);
            next = slot + 1;
        }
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
