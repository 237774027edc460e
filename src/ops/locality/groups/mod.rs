//! Cuts a mesh's nodes into compact groups.
//!
//! There is a seed among every so many nodes, and one breadth-first search starts from all of them
//! at once. A node joins the cell of the first seed to reach it, or of the lowest that do so together.

mod cpu;
mod cuda;

use super::Nodes;
use crate::device::{Array, Context};
use crate::error::Result;

/// A label holds a cell's number in so many bits, below its level.
const CELL_BITS: u32 = 24;

/// A row weighs its blocks and `row_weight` more.
#[derive(Clone, Copy)]
pub(in crate::ops) struct GroupSize {
    pub most_weight: usize,
    pub row_weight: usize,
}

impl GroupSize {
    /// Cells vary in size. Means from 45 to 65% of the most gave products of one speed on an H200.
    const MEAN_PERCENT: usize = 55;

    /// For cells of about `count` nodes.
    pub fn about(nodes: Nodes<'_>, count: usize) -> Self {
        Self {
            most_weight: (count * (nodes.mean_row() + 1) * 100).div_ceil(Self::MEAN_PERCENT),
            row_weight: 1,
        }
    }

    /// The nodes for each seed.
    fn spacing(self, nodes: Nodes<'_>) -> usize {
        let mean_weight = self.most_weight * Self::MEAN_PERCENT / 100;
        (mean_weight / (nodes.mean_row() + self.row_weight)).max(1)
    }
}

/// On the CPU a group is a cell. A GPU splits and packs cells, so that most groups nearly fill their size.
pub(in crate::ops) struct Groups {
    pub offsets: Array<i32>,
    /// The nodes, by group and then by number.
    pub members: Array<i32>,
    /// Of each node among the members.
    pub places: Array<i32>,
}

impl Groups {
    /// `None` if the graph is no mesh: its cells fill up within a few steps, and are all surface.
    pub fn new(cx: &Context<'_>, nodes: Nodes<'_>, size: GroupSize) -> Result<Option<Self>> {
        if nodes.count().div_ceil(size.spacing(nodes)) >= 1 << CELL_BITS {
            return Ok(None);
        }
        match cx.is_gpu() {
            true => cuda::groups(cx, nodes, size),
            false => cpu::groups(cx, nodes, size.spacing(nodes)),
        }
    }
}

/// In a mesh, the neighbours of a node are mostly each other's, or share theirs. In a random graph
/// nearly every edge leads to a new node, until there are none.
fn expands_like_a_tree(nodes: Nodes<'_>, first_level: usize, second_level: usize) -> bool {
    let mean_row = nodes.blocks() / nodes.count();
    mean_row > 7 && 3 * second_level > 2 * mean_row * first_level
}
