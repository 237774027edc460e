//! Where each of the caller's blocks goes: to another rank, or into one of this rank's two matrices.
//!
//! The work is the host's, where the arrays come from. One sort puts the local matrix's rows before
//! those of the outside matrix.

use std::borrow::Cow;

use crate::device::{Array, Context, OptionalArray};
use crate::error::{Error, Result, append, collected, filled, reserve};
use crate::matrix::{check_size, prefix};
use crate::ops::assembly::triplets::expect_length;
use crate::primitives::combine::Combine;
use crate::primitives::compress::{Compressed, Entries};
use crate::primitives::indices::span;
use crate::ranks::{Numbering, Partition, Ranks, Routes};
use crate::scalar::Scalar;

/// A pattern as the caller gives it, with global indices.
#[derive(Clone, Copy)]
pub(crate) enum Given<'a> {
    Rows {
        offsets: &'a [i32],
        columns: &'a [i64],
    },
    Triplets {
        local_rows: usize,
        rows: &'a [i64],
        columns: &'a [i64],
    },
}

impl Given<'_> {
    /// The block rows that this rank is to own.
    pub(super) fn own_rows(self) -> Result<usize> {
        let (name, rows) = match self {
            Self::Rows { offsets: [], .. } => {
                let problem = "is empty, but even a rank with no rows has one offset";
                return Err(Error::argument("row_offsets", problem));
            }
            Self::Rows { offsets, .. } => ("row_offsets", offsets.len() - 1),
            Self::Triplets { local_rows, .. } => ("local_rows", local_rows),
        };
        check_size(name, rows, 0).map(|()| rows)
    }
}

/// The blocks that end up on this rank: those that it was given, and then those that it has received.
/// One that it has sent away has no row.
struct Owned<'a> {
    rows: Vec<i32>,
    columns: Cow<'a, [i64]>,
}

const SENT_AWAY: i32 = -1;

/// How new values become those of the two matrices. Its arrays are the CPU's.
pub(super) struct Layout {
    /// The blocks that the caller gives.
    pub given: usize,
    /// Those of them that go to other ranks, in the order of the routes.
    sent: Vec<i32>,
    routes: Routes,
    /// The blocks by their places, and where each run of repeats starts. Each is absent if it would
    /// only count up.
    order: Option<Array<i32>>,
    starts: Option<Array<i32>>,
    blocks: usize,
}

/// The local matrix's rows, and after them the outside matrix's.
pub(super) struct Patterns {
    pub numbering: Numbering,
    pub rows: Compressed,
}

impl Layout {
    /// The context is the CPU's.
    pub fn new(
        cx: &Context<'_>,
        ranks: &Ranks,
        partition: Partition,
        given: Given<'_>,
    ) -> Result<(Self, Patterns)> {
        let mut layout = Self {
            given: 0,
            sent: Vec::new(),
            routes: Routes::default(),
            order: None,
            starts: None,
            blocks: 0,
        };
        let owned = match given {
            Given::Rows { offsets, columns } => {
                let owned = of_rows(&partition, offsets, columns)?;
                layout.given = owned.rows.len();
                layout.routes = Routes::new(ranks, [])?;
                owned
            }
            Given::Triplets { rows, columns, .. } => {
                layout.route(ranks, &partition, rows, columns)?
            }
        };
        let patterns = layout.sort(cx, partition, owned)?;
        Ok((layout, patterns))
    }

    /// Sends each triplet to the owner of its row.
    fn route<'a>(
        &mut self,
        ranks: &Ranks,
        partition: &Partition,
        rows: &[i64],
        columns: &'a [i64],
    ) -> Result<Owned<'a>> {
        expect_length("col_indices", columns.len(), "row_indices", rows.len())?;
        check_size("the number of triplets", rows.len(), 0)?;
        expect_in_range("row_indices", rows, partition, "rows")?;
        expect_in_range("col_indices", columns, partition, "columns")?;
        self.given = rows.len();
        let place = |row: i64| partition.own_place(row as u64).unwrap_or(SENT_AWAY);
        let mut own_rows = collected(rows.iter().map(|&row| place(row)))?;
        for triplet in (0..rows.len()).filter(|&triplet| own_rows[triplet] == SENT_AWAY) {
            append(&mut self.sent, &[triplet as i32])?;
        }
        let owner = |&triplet: &i32| partition.owner(rows[triplet as usize] as u64);
        self.sent
            .sort_unstable_by_key(|triplet| (owner(triplet), *triplet));
        self.routes = Routes::new(ranks, self.sent.iter().map(owner))?;
        let count = rows.len() + self.routes.received_count();
        check_size("the number of triplets that meet on one rank", count, 0)?;

        let indices = |&triplet: &i32| [rows, columns].map(|all| all[triplet as usize]);
        let received = self
            .routes
            .carry(&collected(self.sent.iter().map(indices))?, 1)?;
        reserve(&mut own_rows, received.len())?;
        own_rows.extend(received.iter().map(|&[row, _]| place(row)));
        let received_columns = collected(received.iter().map(|&[_, column]| column))?;
        Ok(Owned {
            rows: own_rows,
            columns: joined(columns, &received_columns)?,
        })
    }

    fn sort(
        &mut self,
        cx: &Context<'_>,
        partition: Partition,
        owned: Owned<'_>,
    ) -> Result<Patterns> {
        let Owned { mut rows, columns } = owned;
        let nodes = partition.own_count();
        let mut ghosts = Vec::new();
        for (&row, &column) in rows.iter().zip(&*columns) {
            if row != SENT_AWAY && partition.own_place(column as u64).is_none() {
                append(&mut ghosts, &[column as u64])?;
            }
        }
        ghosts.sort_unstable();
        ghosts.dedup();
        let mut numbering = Numbering::new(partition);
        for &ghost in &ghosts {
            numbering.admit(ghost)?;
        }

        // Blocks that were sent away go to a spare row after the last.
        let mut local_columns = filled(0, rows.len())?;
        for ((row, local), &column) in rows.iter_mut().zip(&mut local_columns).zip(&*columns) {
            (*row, *local) = match numbering.find(column as u64) {
                Some(own) if *row != SENT_AWAY && own < nodes as i32 => (*row, own),
                Some(ghost) if *row != SENT_AWAY => (*row + nodes as i32, ghost - nodes as i32),
                _ => (2 * nodes as i32, 0),
            };
        }
        drop(columns);
        let kept = rows.len() - self.sent.len();
        let (rows, local_columns) = (cx.import(&rows)?, cx.import(&local_columns)?);
        let entries = Entries {
            rows: rows.view(),
            columns: local_columns.view(),
            row_count: 2 * nodes + 1,
            col_count: nodes.max(ghosts.len()).max(1),
            has_sorted_columns: false,
        };
        let (mut sorted, mut order) = entries.sort_with_positions(cx)?;
        sorted.offsets.truncate(2 * nodes + 1);
        sorted.columns.truncate(kept);
        order.truncate(kept);
        let counts_up = order.host().iter().copied().eq(0..kept as i32);
        self.order = (!counts_up).then_some(order);
        if let Some(runs) = sorted.repeats(cx)? {
            self.starts = Some(runs.starts);
            sorted = runs.pattern;
        }
        self.blocks = sorted.columns.len();
        Ok(Patterns {
            numbering,
            rows: sorted,
        })
    }

    /// The values of the local matrix, and then those of the outside one. The context is the CPU's.
    pub fn values<'v, T: Scalar>(
        &self,
        cx: &Context<'_>,
        given: &'v [T],
        block_size: usize,
    ) -> Result<Cow<'v, [T]>> {
        let mut sent = Vec::new();
        for &block in &self.sent {
            append(
                &mut sent,
                &given[block as usize * block_size..][..block_size],
            )?;
        }
        let source = joined(given, &self.routes.carry(&sent, block_size)?)?;
        if self.order.is_none() && self.starts.is_none() {
            return Ok(source);
        }
        let combine = Combine {
            order: self.order.view(),
            starts: self.starts.view(),
            unit: block_size,
            minor: 1,
        };
        let mut values = cx.array(self.blocks * block_size)?;
        combine.run(cx, cx.import(&source)?.view(), values.view_mut())?;
        drop(source);
        cx.download(values.view()).map(Cow::Owned)
    }
}

fn of_rows<'a>(partition: &Partition, offsets: &[i32], columns: &'a [i64]) -> Result<Owned<'a>> {
    if offsets[0] != 0 {
        let problem = format!(
            "row_offsets[0] is {}, but must be 0 on every rank",
            offsets[0]
        );
        return Err(Error::InvalidMatrix(problem));
    }
    if let Some(row) = offsets.windows(2).position(|ends| ends[1] < ends[0]) {
        return Err(Error::InvalidMatrix(format!(
            "row_offsets[{}] is {}, which is less than the {} before it",
            row + 1,
            offsets[row + 1],
            offsets[row]
        )));
    }
    let columns = prefix(
        "global_columns",
        columns,
        offsets[offsets.len() - 1] as usize,
    )?;
    expect_in_range("global_columns", columns, partition, "columns")?;
    let mut rows = filled(0, columns.len())?;
    (0..offsets.len() - 1).for_each(|row| rows[span(offsets, row)].fill(row as i32));
    let columns = Cow::Borrowed(columns);
    Ok(Owned { rows, columns })
}

fn expect_in_range(name: &str, indices: &[i64], partition: &Partition, noun: &str) -> Result<()> {
    let all = partition.all();
    match indices
        .iter()
        .position(|&index| !all.contains(&(index as u64)))
    {
        Some(place) => Err(Error::InvalidMatrix(format!(
            "{name}[{place}] is {}, which is out of range for {} {noun}",
            indices[place],
            partition.total()
        ))),
        None => Ok(()),
    }
}

fn joined<'a, T: Copy>(first: &'a [T], second: &[T]) -> Result<Cow<'a, [T]>> {
    if second.is_empty() {
        return Ok(Cow::Borrowed(first));
    }
    let mut both = Vec::new();
    reserve(&mut both, first.len() + second.len())?;
    both.extend_from_slice(first);
    both.extend_from_slice(second);
    Ok(Cow::Owned(both))
}
