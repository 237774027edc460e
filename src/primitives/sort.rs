//! A stable radix sort.

use super::scan;
use crate::device::cuda::Queue;
use crate::device::cuda::table::{MAX_THREADS, Plain};
use crate::device::{RawBuffer, Temporary, Work};
use crate::error::{Result, filled};
use crate::scalar::ElementType;

/// The keys that one thread block takes in kernels/primitives/sort.cuh. On an H100, 12 a thread was 9% slower.
const TILE: usize = 16 * MAX_THREADS;

const MOST_DIGIT_BITS: usize = 8;

/// What moves with each key and its partner.
#[derive(Clone, Copy)]
pub(crate) enum Cargo<'a> {
    None,
    /// The place that the key came from.
    Positions,
    /// On a GPU these must have four or eight bytes.
    Values(&'a RawBuffer),
}

impl Cargo<'_> {
    /// Room for `len` items of this cargo.
    pub fn allocate<'a>(self, work: &Work<'a>, len: usize, is_result: bool) -> Result<Option<Temporary<'a>>> {
        match self {
            Self::None => return Ok(None),
            Self::Positions => work.indices(len),
            Self::Values(values) if is_result => work.result(values.element(), len),
            Self::Values(values) => work.temporary(values.element(), len),
        }
        .map(Some)
    }
}

pub(crate) struct Sorted<'a> {
    pub keys: Temporary<'a>,
    /// Each key's partner, or where it came from. Equal keys keep their order.
    pub order: Temporary<'a>,
    pub cargo: Option<Temporary<'a>>,
}

/// Sorts the first `len` keys, which are from 0 to below `bound`. The CPU takes a counter for each of those.
pub(crate) fn stable<'a>(work: &Work<'a>, keys: &RawBuffer, len: usize, bound: usize) -> Result<Sorted<'a>> {
    assert!(len <= keys.len());
    if let Some(queue) = work.queue() {
        return Radix { work, queue, len }.sort(Source::Borrowed(keys, None, Cargo::None), bound, false);
    }
    let (sorted_keys, order) = (work.indices(len)?, work.indices(len)?);
    let mut starts = filled(0, bound)?;
    // SAFETY: the arrays have these lengths, on the CPU, under the turn.
    unsafe {
        let keys = keys.host_slice::<i32>(len);
        let (sorted_keys, order) = (sorted_keys.host_slice_mut(len), order.host_slice_mut(len));
        keys.iter().for_each(|&key| starts[key as usize] += 1);
        scan::exclusive_on_host(&mut starts);
        for (&key, from) in keys.iter().zip(0i32..) {
            let to = starts[key as usize] as usize;
            starts[key as usize] += 1;
            (sorted_keys[to], order[to]) = (key, from);
        }
    }
    Ok(Sorted { keys: sorted_keys, order, cargo: None })
}

/// The keys to sort, their partners and their cargo.
pub(crate) enum Source<'s, 'a> {
    Borrowed(&'s RawBuffer, Option<&'s RawBuffer>, Cargo<'s>),
    /// Its memory is used for later passes.
    Owned(Sorted<'a>),
}

/// Sorts of `len` keys on a GPU.
pub(crate) struct Radix<'s, 'a> {
    pub work: &'s Work<'a>,
    pub queue: &'s Queue<'a>,
    pub len: usize,
}

impl<'a> Radix<'_, 'a> {
    /// With `is_result`, the sorted partners and values are [results](Work::result).
    pub fn sort(&self, mut source: Source<'_, 'a>, bound: usize, is_result: bool) -> Result<Sorted<'a>> {
        let Self { work, queue, len } = *self;
        let bits = (bound.max(2) - 1).ilog2() as usize + 1;
        // Equal digits, since fewer bits give longer runs to store.
        let passes = bits.div_ceil(MOST_DIGIT_BITS);
        let (digit_bits, tiles) = (bits.div_ceil(passes), len.div_ceil(TILE));
        let (digits, threads) = (1 << digit_bits, tiles * MAX_THREADS);
        let (starts, mut spare) = (work.indices(digits * tiles)?, None);
        for pass in 0..passes {
            let (keys, partners, cargo) = match &source {
                Source::Borrowed(keys, partners, cargo) => (*keys, *partners, *cargo),
                Source::Owned(sorted) => (
                    &*sorted.keys,
                    Some(&*sorted.order),
                    sorted.cargo.as_deref().map_or(Cargo::None, Cargo::Values),
                ),
            };
            let is_result = is_result && pass + 1 == passes;
            let target = match spare.take().filter(|_| !is_result || work.temporaries_can_be_results(len)) {
                Some(spare) => spare,
                None => Sorted {
                    keys: work.indices(len)?,
                    order: if is_result { work.result(ElementType::I32, len)? } else { work.indices(len)? },
                    cargo: cargo.allocate(work, len, is_result)?,
                },
            };
            let (scatter, cargo) = match cargo {
                Cargo::None => (Plain::SortScatter0, 0),
                Cargo::Positions => (Plain::SortScatter4, 0),
                Cargo::Values(values) if values.element().size() == 4 => {
                    (Plain::SortScatter4, values.address())
                }
                Cargo::Values(values) => (Plain::SortScatter8, values.address()),
            };
            let (keys, partners, shift) = (keys.address(), address(partners), pass * digit_bits);
            // SAFETY: every array has `len` elements, `starts` has one for each digit of each tile, the
            // turn covers them all, and the target is apart from the source.
            unsafe {
                queue.run(Plain::SortCount, threads, [keys, len, shift, digits, starts.address()])?;
                scan::exclusive(work, &starts, digits * tiles)?;
                let to = [target.keys.address(), target.order.address(), address(target.cargo.as_deref())];
                queue.run(
                    scatter,
                    threads,
                    [keys, partners, cargo, len, shift, digits, starts.address(), to[0], to[1], to[2]],
                )?;
            }
            if let Source::Owned(used) = std::mem::replace(&mut source, Source::Owned(target)) {
                spare = Some(used);
            }
        }
        let Source::Owned(sorted) = source else { unreachable!("there is at least one pass") };
        Ok(sorted)
    }
}

/// A kernel's argument for an array that may be missing.
pub(crate) fn address(buffer: Option<&RawBuffer>) -> usize {
    buffer.map_or(0, RawBuffer::address)
}
