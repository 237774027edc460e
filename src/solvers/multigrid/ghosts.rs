//! What a rank knows of a distributed level beyond its own rows.
//!
//! It holds the level's matrix on its own nodes and its ghosts, so that every step of the set-up runs as
//! it does in one process. A ghost's row has only the columns that the rank knows. Rows of ghosts pass
//! through the host, and the rank's own stay on the device.

use std::sync::Arc;

use super::nodes::{NodeRows, OwnedPattern};
use crate::device::{Array, Context, View};
use crate::error::{Result, append, collected};
use crate::matrix::{BlockRows, BsrShape, Pattern, check_size};
use crate::primitives::compress::Compressed;
use crate::primitives::scan::exclusive_on_host;
use crate::ranks::{Halo, Numbering, Ranks};
use crate::scalar::{Element, Scalar};

/// The nodes of a level that a rank knows, and the exchange of their values.
pub(super) struct Layer {
    pub numbering: Numbering,
    pub halo: Halo,
    pub ranks: Ranks,
}

impl Layer {
    pub fn new(cx: &Context<'_>, ranks: &Ranks, numbering: Numbering) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            halo: Halo::new(cx, ranks, &numbering)?,
            numbering,
            ranks: ranks.clone(),
        }))
    }
}

/// A level's matrix. In one process its rows are all its own, and it has no layer.
#[derive(Clone, Copy)]
pub(super) struct LevelRows<'a, T> {
    /// It is square.
    pub all: BlockRows<'a, T>,
    pub own: BlockRows<'a, T>,
    pub layer: Option<&'a Arc<Layer>>,
}

impl<'a, T: Scalar> LevelRows<'a, T> {
    pub fn new(
        cx: &Context<'_>,
        all: BlockRows<'a, T>,
        layer: Option<&'a Arc<Layer>>,
    ) -> Result<Self> {
        let mut own = all.pattern();
        if let Some(layer) = layer {
            let nodes = layer.numbering.own_count();
            own = own.first_rows(nodes, cx.get(all.offsets, nodes)? as usize);
        }
        Ok(Self {
            all,
            own: own.with_values(all.values.slice(..own.entries())),
            layer,
        })
    }

    pub fn ranks(&self) -> &'a Ranks {
        self.layer.map_or(Ranks::alone(), |layer| &layer.ranks)
    }

    pub fn block_dim(&self) -> usize {
        self.all.shape.row_block_dim
    }

    /// Those of all ranks.
    pub fn unknowns(&self) -> usize {
        let nodes = self.layer.map(|layer| layer.numbering.partition.total());
        nodes.unwrap_or(self.all.shape.block_rows) * self.block_dim()
    }

    /// The global number of the rank's first.
    pub fn first_unknown(&self) -> usize {
        let node = self
            .layer
            .map_or(0, |layer| layer.numbering.partition.own().start);
        node as usize * self.block_dim()
    }

    /// The rank's own nodes, from which the rows of ghosts can be reached.
    pub fn own_nodes(&self) -> NodeRows<'a> {
        NodeRows::new(self.all.pattern()).first(self.own.shape.block_rows)
    }

    /// Adds the ghosts' items to those of the rank's own nodes, which have so many for each unknown.
    pub fn with_ghosts<E: Element>(
        &self,
        cx: &Context<'_>,
        own: Array<E>,
        per_unknown: usize,
    ) -> Result<Array<E>> {
        match self.layer {
            Some(layer) => (layer.halo).extended(cx, own.view(), per_unknown * self.block_dim()),
            None => Ok(own),
        }
    }
}

/// What becomes of a column that a rank meets for the first time in a ghost's row.
pub(super) enum NewColumns<'a> {
    Admitted(&'a mut Numbering),
    Dropped(&'a Numbering),
}

impl NewColumns<'_> {
    fn numbering(&self) -> &Numbering {
        match self {
            Self::Admitted(numbering) => numbering,
            Self::Dropped(numbering) => numbering,
        }
    }

    fn local(&mut self, node: u64) -> Result<Option<i32>> {
        match self {
            Self::Admitted(numbering) => numbering.admit(node).map(Some),
            Self::Dropped(numbering) => Ok(numbering.find(node)),
        }
    }
}

/// A matrix's rows on a rank's own nodes, and then on its ghosts.
pub(super) struct GhostRows {
    pub pattern: OwnedPattern,
    /// Its items are blocks.
    blocks: Halo,
}

impl GhostRows {
    /// The halo is that of the rows' nodes.
    pub fn new(
        cx: &Context<'_>,
        own: Pattern<'_>,
        halo: &Halo,
        mut columns: NewColumns<'_>,
    ) -> Result<Self> {
        let starts = halo.sent_items(cx, own.offsets, 1)?;
        let ends = halo.sent_items(cx, own.offsets.slice(1..), 1)?;
        let sent_lengths = collected(starts.iter().zip(&ends).map(|(start, end)| end - start))?;
        let lengths = halo.routes().carry(&sent_lengths, 1)?;
        let routes = halo.routes().with_lengths(&sent_lengths, &lengths);
        let blocks = own.blocks() + routes.received_count();
        check_size("the blocks of a level on one rank", blocks, 0)?;
        let mut sent_blocks = Vec::new();
        for (&start, &end) in starts.iter().zip(&ends) {
            (start..end).try_for_each(|block| append(&mut sent_blocks, &[block]))?;
        }
        let sender = Halo::from_lists(cx, routes, &sent_blocks, &[])?;
        let sent_columns = sender.sent_items(cx, own.columns, 1)?;
        let global = |&column: &i32| columns.numbering().global(column);
        let received = (sender.routes()).carry(&collected(sent_columns.iter().map(global))?, 1)?;

        // Each row is sorted again, by the local numbers of its columns.
        let mut firsts = lengths.clone();
        exclusive_on_host(&mut firsts);
        let mut offsets = Vec::new();
        let mut kept: Vec<(i32, i32)> = Vec::new();
        for arrival in cx.download(halo.arrivals())? {
            let first = firsts[arrival as usize];
            let row_start = kept.len();
            for place in first..first + lengths[arrival as usize] {
                if let Some(column) = columns.local(received[place as usize])? {
                    append(&mut kept, &[(column, place)])?;
                }
            }
            kept[row_start..].sort_unstable();
            append(&mut offsets, &[(own.blocks() + kept.len()) as i32])?;
        }
        let pattern = OwnedPattern {
            shape: BsrShape {
                block_rows: own.shape.block_rows + offsets.len(),
                block_cols: columns.numbering().count(),
                ..own.shape
            },
            rows: Compressed {
                offsets: appended(cx, own.offsets, &offsets)?,
                columns: appended(cx, own.columns, &collected(kept.iter().map(|own| own.0))?)?,
            },
        };
        let arrivals = collected(kept.iter().map(|own| own.1))?;
        let blocks = sender.with_arrivals(cx, &arrivals)?;
        Ok(Self { pattern, blocks })
    }

    /// All values, from those of the rank's own rows.
    pub fn values<T: Element>(&self, cx: &Context<'_>, own: View<'_, T>) -> Result<Array<T>> {
        self.blocks
            .extended(cx, own, self.pattern.shape.block_size())
    }

    pub fn bytes(&self) -> usize {
        self.pattern.bytes() + self.blocks.bytes()
    }
}

fn appended(cx: &Context<'_>, first: View<'_, i32>, more: &[i32]) -> Result<Array<i32>> {
    let mut both = cx.array(first.len() + more.len())?;
    cx.copy(first, both.view_mut())?;
    cx.copy_from_host(more, both.view_mut().slice(first.len()..))?;
    Ok(both)
}
