//! From vertex ids to numbers that count from 0 in the order of the ids.

use crate::device::cuda::kernels;
use crate::device::{Array, Context, View};
use crate::error::{Error, Result};
use crate::io::edges::renumber;
use crate::matrix::{BlockRows, MAX_INDEX};
use crate::primitives::indices::rows_from_offsets;
use crate::primitives::scan;
use crate::primitives::sort::{Input, Sorted, radix_sort};
use crate::scalar::Scalar;

/// The ids of a graph's vertices, sorted.
pub(super) enum VertexIds {
    /// Consecutive, from this one on.
    From(i64),
    Listed(Array<i64>),
}

/// Edges in any order and direction, with loops and repeats.
pub(super) struct Numbered {
    pub vertices: usize,
    pub ids: VertexIds,
    /// The sources, and then as many targets.
    numbers: Array<i32>,
}

impl Numbered {
    /// `ids` has the sources, and then as many targets.
    pub fn from_ids(cx: &Context<'_>, ids: View<'_, i64>) -> Result<Self> {
        if ids.is_empty() {
            return Self::from_host(cx, 0, VertexIds::From(0), &[], &[]);
        }
        if cx.is_gpu() {
            return number_on_gpu(cx, ids);
        }
        let (sources, targets) = ids.host().split_at(ids.len() / 2);
        let (distinct, [sources, targets]) = renumber::in_order([sources, targets])?;
        Self::from_host(
            cx,
            distinct.len(),
            VertexIds::Listed(cx.upload(&distinct)?),
            &sources,
            &targets,
        )
    }

    pub fn from_host(
        cx: &Context<'_>,
        vertices: usize,
        ids: VertexIds,
        sources: &[i32],
        targets: &[i32],
    ) -> Result<Self> {
        let mut numbers = cx.array(2 * sources.len())?;
        cx.copy_from_host(sources, numbers.view_mut())?;
        cx.copy_from_host(targets, numbers.view_mut().slice(sources.len()..))?;
        Ok(Self {
            vertices,
            ids,
            numbers,
        })
    }

    /// An edge for each entry that is not zero. Each of the others becomes a loop.
    pub fn from_matrix<T: Scalar>(cx: &Context<'_>, csr: BlockRows<'_, T>) -> Result<Self> {
        let BlockRows {
            shape,
            offsets,
            columns,
            values,
        } = csr;
        let count = csr.blocks();
        let mut numbers = cx.array(2 * count)?;
        let (mut rows, targets) = numbers.view_mut().split_at(count);
        cx.copy(rows_from_offsets(cx, offsets, count)?.view(), rows.by_ref())?;
        cx.copy(columns, targets)?;
        if cx.is_gpu() {
            cx.launch(
                count,
                kernels::DropZeros {
                    values,
                    count,
                    columns,
                    rows,
                },
            )?;
        } else {
            let entries = rows
                .host()
                .iter_mut()
                .zip(columns.host())
                .zip(values.host());
            entries
                .filter(|(_, value)| value.is_zero())
                .for_each(|((row, &column), _)| *row = column);
        }
        Ok(Self {
            vertices: shape.block_rows.max(shape.block_cols),
            ids: VertexIds::From(0),
            numbers,
        })
    }

    /// The sources and the targets.
    pub fn ends(&self) -> (View<'_, i32>, View<'_, i32>) {
        let numbers = self.numbers.view();
        (
            numbers.slice(..numbers.len() / 2),
            numbers.slice(numbers.len() / 2..),
        )
    }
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

fn number_on_gpu(cx: &Context<'_>, ids: View<'_, i64>) -> Result<Numbered> {
    let count = ids.len();
    // The bounds come with their signs flipped, and the least as its complement.
    let [not_least, greatest] = cx.counters(|bounds| {
        cx.launch(count.div_ceil(64), kernels::IdBounds { ids, count, bounds })
    })?;
    let least = !not_least ^ 1 << 63;
    let spread = (greatest - !not_least) as usize;
    let (numbers, distinct) = match spread < (2 * count).min(MAX_INDEX - 1) {
        true => number_by_table(cx, ids, least, spread + 1)?,
        false => number_by_sorting(cx, ids, least, spread)?,
    };
    Ok(Numbered {
        vertices: distinct.len(),
        ids: VertexIds::Listed(distinct),
        numbers,
    })
}

/// Turns flags, the last of which is zero, into ranks. Gives room for the distinct ids.
fn rank_flags(cx: &Context<'_>, flags: &mut Array<i32>) -> Result<Array<i64>> {
    scan::exclusive(cx, flags.view_mut())?;
    cx.array(cx.get(flags.view(), flags.len() - 1)? as usize)
}

/// The number of each id, and the distinct ids.
fn number_by_table(
    cx: &Context<'_>,
    ids: View<'_, i64>,
    least: u64,
    range: usize,
) -> Result<(Array<i32>, Array<i64>)> {
    let count = ids.len();
    let mut table = cx.zeros(range + 1)?;
    let mut numbers = cx.array(count)?;
    cx.launch(
        count,
        kernels::FlagIds {
            ids,
            count,
            least,
            table: table.view_mut(),
        },
    )?;
    let mut distinct = rank_flags(cx, &mut table)?;
    let ranks = table.view();
    cx.launch(
        range,
        kernels::ListFlagged {
            ranks,
            range,
            least,
            distinct: distinct.view_mut(),
        },
    )?;
    cx.launch(
        count,
        kernels::RankByTable {
            ids,
            count,
            least,
            ranks,
            numbers: numbers.view_mut(),
        },
    )?;
    Ok((numbers, distinct))
}

/// The number of each id, and the distinct ids.
fn number_by_sorting(
    cx: &Context<'_>,
    ids: View<'_, i64>,
    least: u64,
    spread: usize,
) -> Result<(Array<i32>, Array<i64>)> {
    let count = ids.len();
    let mut halves: Sorted = Sorted {
        keys: cx.array(count)?,
        partners: cx.array(count)?,
        payload: None,
    };
    let low = halves.keys.view_mut().cast();
    let high = halves.partners.view_mut().cast();
    cx.launch(
        count,
        kernels::SplitIds {
            ids,
            count,
            least,
            low,
            high,
        },
    )?;
    let by_low = radix_sort(
        cx,
        Input::Owned(halves),
        spread.min(u32::MAX as usize) + 1,
        false,
    )?;
    let by_high = radix_sort(
        cx,
        Input::Owned(by_low.keyed_by_partners()),
        (spread >> 32) + 1,
        false,
    )?;

    let low = by_high.partners.view().cast();
    let high = by_high.keys.view().cast();
    let mut flags = cx.zeros(count + 1)?;
    cx.launch(
        count,
        kernels::FlagNewIds {
            low,
            high,
            count,
            flags: flags.view_mut(),
        },
    )?;
    let mut distinct = rank_flags(cx, &mut flags)?;
    cx.launch(
        count,
        kernels::ListNewIds {
            low,
            high,
            count,
            least,
            ranks: flags.view(),
            distinct: distinct.view_mut(),
        },
    )?;

    // The memory of the low halves takes the numbers.
    let mut numbers = by_high.partners;
    let search = kernels::RankBySearch {
        ids,
        count,
        distinct: distinct.view(),
        vertices: distinct.len(),
        numbers: numbers.view_mut(),
    };
    cx.launch(count, search)?;
    Ok((numbers, distinct))
}
