//! From vertex ids to numbers that count from 0 in the order of the ids.

use crate::device::cuda::Queue;
use crate::device::cuda::table::Plain;
use crate::device::{RawBuffer, Temporary, Work};
use crate::error::{Error, Result};
use crate::io::edges::renumber;
use crate::matrix::MAX_INDEX;
use crate::ops::convert::{Held, Rows};
use crate::primitives::indices::rows_from_offsets;
use crate::primitives::scan;
use crate::primitives::sort::{Radix, Sorted, Source};
use crate::scalar::ElementType::{I32, I64};
use crate::scalar::{Scalar, with_scalar};

/// The ids of a graph's vertices, rising.
#[derive(Clone)]
pub(super) enum VertexIds {
    /// Consecutive, from this one on.
    From(i64),
    Listed(RawBuffer),
}

/// Edges in any order and direction, with loops and repeats. The buffers are finished, and private.
#[derive(Clone)]
pub(super) struct Numbered {
    pub vertices: usize,
    pub ids: VertexIds,
    pub ends: [RawBuffer; 2],
    pub count: usize,
}

impl Numbered {
    /// `ids` has the `count` sources, and then as many targets.
    pub fn from_ids(ids: &RawBuffer, count: usize, work: &Work<'_>) -> Result<Self> {
        let numbers;
        let (distinct, vertices) = match work.queue().filter(|_| count > 0) {
            Some(queue) => {
                let ranked = Ranker { ids, count: 2 * count, work, queue }.rank()?;
                numbers = ranked.numbers.keep();
                (ranked.distinct.keep(), ranked.vertices)
            }
            None if count == 0 => return Self::from_host(0, VertexIds::From(0), [&[], &[]], work),
            None => {
                // SAFETY: the turn is on the CPU, and the buffer has both lists.
                let (sources, targets) = unsafe { ids.host_slice(2 * count) }.split_at(count);
                let (distinct, [sources, targets]) = renumber::in_order([sources, targets])?;
                return Self::from_host(
                    distinct.len(),
                    VertexIds::Listed(work.upload(&distinct)?.keep()),
                    [&sources, &targets],
                    work,
                );
            }
        };
        Ok(Self {
            vertices,
            ids: VertexIds::Listed(distinct),
            ends: [numbers.slice(0, count)?, numbers.slice(count, count)?],
            count,
        })
    }

    pub fn from_host(
        vertices: usize,
        ids: VertexIds,
        [sources, targets]: [&[i32]; 2],
        work: &Work<'_>,
    ) -> Result<Self> {
        Ok(Self {
            vertices,
            ids,
            ends: [work.upload(sources)?.keep(), work.upload(targets)?.keep()],
            count: sources.len(),
        })
    }

    /// An edge for each entry that is not zero.
    pub fn from_matrix(csr: Rows<'_>, work: &Work<'_>) -> Result<Self> {
        let (count, element) = (csr.blocks, csr.values.element());
        let rows = rows_from_offsets(work, &csr.offsets, csr.shape.block_rows, count)?;
        // SAFETY: all three arrays have `count` elements, under the turn.
        unsafe {
            match work.queue() {
                Some(queue) => queue.run(
                    Plain::DropZeros,
                    count,
                    [csr.values.address(), count, element as usize, csr.columns.address(), rows.address()],
                )?,
                None => {
                    with_scalar!(element, T => drop_zeros::<T>(csr.values.host_slice(count), csr.on_host().1, rows.host_slice_mut(count)))
                }
            }
        }
        let columns = match csr.columns {
            Held::Made(columns) => columns,
            Held::Borrowed(columns) => work.duplicate(columns, count)?,
        };
        Ok(Self {
            vertices: csr.shape.block_rows.max(csr.shape.block_cols),
            ids: VertexIds::From(0),
            ends: [rows.keep(), columns.keep()],
            count,
        })
    }
}

/// Makes a loop of each entry whose value is zero.
fn drop_zeros<T: Scalar>(values: &[T], columns: &[i32], rows: &mut [i32]) {
    rows.iter_mut()
        .zip(columns)
        .zip(values)
        .filter(|(_, value)| value.is_zero())
        .for_each(|((row, &column), _)| *row = column);
}

/// Refuses more edges than leave an index for each end.
pub(super) fn check_edge_count(parameter: &'static str, count: usize) -> Result<()> {
    if 2 * count >= MAX_INDEX {
        return Err(Error::argument(
            parameter,
            format!("has {count} edges, and {} is the most", MAX_INDEX / 2),
        ));
    }
    Ok(())
}

/// Ranks `count` ids on a GPU.
struct Ranker<'s, 'a> {
    ids: &'s RawBuffer,
    count: usize,
    work: &'s Work<'a>,
    queue: &'s Queue<'a>,
}

struct Ranked<'a> {
    numbers: Temporary<'a>,
    distinct: Temporary<'a>,
    vertices: usize,
}

impl<'a> Ranker<'_, 'a> {
    fn rank(&self) -> Result<Ranked<'a>> {
        let Self { ids, count, work, queue } = *self;
        // SAFETY: there are that many ids, and two 64-bit counters.
        let words: [i32; 4] = work.count(|bounds| unsafe {
            queue.run(Plain::IdBounds, count.div_ceil(64), [ids.address(), count, bounds])
        })?;
        let wide = |at: usize| (words[at + 1] as usize) << 32 | words[at] as u32 as usize;
        // The bounds come with their signs flipped, and the least as its complement.
        let (least, spread) = (!wide(0) ^ 1 << 63, wide(2) - !wide(0));
        if spread < (2 * count).min(MAX_INDEX - 1) {
            self.by_table(least, spread + 1)
        } else {
            self.by_sorting(least, spread)
        }
    }

    /// Turns so many flags, and a zero after them, into ranks. Gives room for the distinct ids, and their number.
    fn scan(&self, flags: &RawBuffer, len: usize) -> Result<(Temporary<'a>, usize)> {
        scan::exclusive(self.work, flags, len + 1)?;
        let [vertices] = self.work.read_words(flags, len)?;
        Ok((self.work.temporary(I64, vertices as usize)?, vertices as usize))
    }

    fn by_table(&self, least: usize, range: usize) -> Result<Ranked<'a>> {
        let Self { ids, count, work, queue } = *self;
        let (table, numbers) = (work.zeros(I32, range + 1)?, work.indices(count)?);
        // SAFETY: the table spans the ids, and the other arrays have the lengths that it gives.
        unsafe {
            queue.run(Plain::FlagIds, count, [ids.address(), count, least, table.address()])?;
            let (distinct, vertices) = self.scan(&table, range)?;
            queue.run(Plain::ListFlagged, range, [table.address(), range, least, distinct.address()])?;
            queue.run(
                Plain::RankByTable,
                count,
                [ids.address(), count, least, table.address(), numbers.address()],
            )?;
            Ok(Ranked { numbers, distinct, vertices })
        }
    }

    fn by_sorting(&self, least: usize, spread: usize) -> Result<Ranked<'a>> {
        let Self { ids, count, work, queue } = *self;
        let (low, high, radix) =
            (work.indices(count)?, work.indices(count)?, Radix { work, queue, len: count });
        // SAFETY: every array has an element for each id, or for each distinct one.
        unsafe {
            queue.run(
                Plain::SplitIds,
                count,
                [ids.address(), count, least, low.address(), high.address()],
            )?;
            let by_low = radix.sort(
                Source::Owned(Sorted { keys: low, order: high, cargo: None }),
                spread.min(u32::MAX as usize) + 1,
                false,
            )?;
            let swapped = Source::Owned(Sorted { keys: by_low.order, order: by_low.keys, cargo: None });
            let Sorted { keys: high, order: low, .. } = radix.sort(swapped, (spread >> 32) + 1, false)?;
            let flags = work.zeros(I32, count + 1)?;
            queue.run(Plain::FlagNewIds, count, [low.address(), high.address(), count, flags.address()])?;
            let (distinct, vertices) = self.scan(&flags, count)?;
            queue.run(
                Plain::ListNewIds,
                count,
                [low.address(), high.address(), count, least, flags.address(), distinct.address()],
            )?;
            queue.run(
                Plain::RankBySearch,
                count,
                [ids.address(), count, distinct.address(), vertices, low.address()],
            )?;
            Ok(Ranked { numbers: low, distinct, vertices })
        }
    }
}
