//! A stable radix sort.

use super::scan;
use crate::device::cuda::table::{MAX_THREADS, Plain};
use crate::device::{RawBuffer, Temporary, Work};
use crate::error::Result;

/// The keys that one thread block takes in kernels/primitives/sort.cuh.
const TILE: usize = 16 * MAX_THREADS;

const DIGIT_BITS: usize = 8;
const DIGITS: usize = 1 << DIGIT_BITS;

pub(crate) struct Sorted<'a> {
    pub keys: Temporary<'a>,
    /// Where each key came from. Equal keys keep their order.
    pub order: Temporary<'a>,
}

/// Sorts the first `len` keys, which are from 0 to below `bound`.
pub(crate) fn stable<'a>(work: &Work<'a>, keys: &RawBuffer, len: usize, bound: usize) -> Result<Sorted<'a>> {
    assert!(len <= keys.len());
    let bits = (bound.max(2) - 1).ilog2() as usize + 1;
    let tiles = if work.queue().is_some() { len.div_ceil(TILE) } else { 1 };
    let starts = work.indices(DIGITS * tiles)?;
    let fresh =
        || -> Result<Sorted<'a>> { Ok(Sorted { keys: work.indices(len)?, order: work.indices(len)? }) };
    let (mut sorted, mut spare) = (fresh()?, None);
    pass(work, keys, None, len, 0, &starts, &sorted)?;
    for shift in (DIGIT_BITS..bits).step_by(DIGIT_BITS) {
        let target = spare.map_or_else(fresh, Ok)?;
        pass(work, &sorted.keys, Some(&sorted.order), len, shift, &starts, &target)?;
        spare = Some(std::mem::replace(&mut sorted, target));
    }
    Ok(sorted)
}

/// Sorts on the digit at `shift`. With no `order`, a key's own position stands in.
fn pass(
    work: &Work<'_>,
    keys: &RawBuffer,
    order: Option<&RawBuffer>,
    len: usize,
    shift: usize,
    starts: &RawBuffer,
    target: &Sorted<'_>,
) -> Result<()> {
    // SAFETY: every array has `len` elements, `starts` has one for each digit of each tile, the turn
    // covers them all, and the target is apart from the source.
    unsafe {
        if let Some(queue) = work.queue() {
            let (tiles, order) = (len.div_ceil(TILE), order.map_or(0, RawBuffer::address));
            queue.run(
                Plain::SortCount,
                tiles * MAX_THREADS,
                [keys.address(), len, shift, starts.address()],
            )?;
            scan::exclusive(work, starts, DIGITS * tiles)?;
            let arguments = [
                keys.address(),
                order,
                len,
                shift,
                starts.address(),
                target.keys.address(),
                target.order.address(),
            ];
            return queue.run(Plain::SortScatter, tiles * MAX_THREADS, arguments);
        }
        let (keys, order) = (keys.host_slice::<i32>(len), order.map(|order| order.host_slice::<i32>(len)));
        let (sorted_keys, sorted_order) = (target.keys.host_slice_mut(len), target.order.host_slice_mut(len));
        let (starts, digit) =
            (starts.host_slice_mut::<i32>(DIGITS), |key: i32| (key as usize >> shift) % DIGITS);
        starts.fill(0);
        keys.iter().for_each(|&key| starts[digit(key)] += 1);
        scan::exclusive_on_host(starts);
        for (from, &key) in keys.iter().enumerate() {
            let to = starts[digit(key)] as usize;
            starts[digit(key)] += 1;
            (sorted_keys[to], sorted_order[to]) = (key, order.map_or(from as i32, |order| order[from]));
        }
    }
    Ok(())
}
