//! New numbers for the nodes of a scattered mesh, which keep neighbours near each other.

use super::{GroupSize, Groups, Nodes, scatter};
use crate::device::cpu::for_each_item;
use crate::device::cuda::kernels;
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockRows, Pattern};
use crate::ops::convert::CanonicalRows;
use crate::primitives::check::inspect_offsets;
use crate::primitives::compress::Compressed;
use crate::primitives::indices::{Gather, row_parts, span, split_by_rows};
use crate::primitives::scan;
use crate::scalar::Scalar;

/// These mirror kernels/locality/renumber.cuh.
const LONGEST_ROW: usize = 256;
const LANES: usize = 8;

/// Below this, x stays in cache in any order.
const FEWEST_NODES: usize = 1 << 17;

/// When a device gains, and from groups of what size.
struct Tuning {
    /// The percentage of scattered blocks, as if they were single floats.
    least_scatter: usize,
    largest_node: usize,
    group_nodes: usize,
}

/// On an H200, multigrid gained 8 to 23% where the scatter was 86% or more. It gained nothing at a scatter
/// of 51%, or with 3x3 blocks. Groups of 512 to 2,000 were 4% faster than groups of 128.
const GPU: Tuning = Tuning {
    least_scatter: 60,
    largest_node: 1,
    group_nodes: 512,
};

/// On two cores it gained 16 to 35% on tetrahedra with a scatter of 51% or more, and one to three unknowns to a node.
const CPU: Tuning = Tuning {
    least_scatter: 40,
    largest_node: usize::MAX,
    group_nodes: 2048,
};

pub(crate) struct Renumbering {
    /// Of each node, by its new number.
    old_numbers: Array<i32>,
    new_numbers: Array<i32>,
}

impl Renumbering {
    /// For a canonical pattern whose square blocks are its nodes. `None` unless it is likely to repay
    /// itself within a set-up of multigrid and a solve.
    pub fn new(cx: &Context<'_>, pattern: Pattern<'_>) -> Result<Option<Self>> {
        let tuning = if cx.is_gpu() { GPU } else { CPU };
        let nodes = Nodes::as_stored(pattern);
        if nodes.count() < FEWEST_NODES
            || nodes.dim > tuning.largest_node
            || scatter(cx, pattern, size_of::<f32>())? < tuning.least_scatter
            || inspect_offsets(cx, pattern.offsets)?.longest_row > LONGEST_ROW
        {
            return Ok(None);
        }
        let groups = Groups::new(cx, nodes, GroupSize::about(nodes, tuning.group_nodes))?;
        Ok(groups.map(|groups| Self {
            old_numbers: groups.members,
            new_numbers: groups.places,
        }))
    }

    pub fn bytes(&self) -> usize {
        self.old_numbers.bytes() + self.new_numbers.bytes()
    }

    pub fn old_number(&self, cx: &Context<'_>, node: usize) -> Result<usize> {
        Ok(cx.get(self.old_numbers.view(), node)? as usize)
    }

    /// Copies a vector with as many elements for each node into the new numbering.
    pub fn to_new<T: Scalar>(
        &self,
        cx: &Context<'_>,
        source: View<'_, T>,
        target: ViewMut<'_, T>,
    ) -> Result<()> {
        gather_nodes(cx, self.old_numbers.view(), source, target)
    }

    /// Copies one back into the caller's numbering.
    pub fn to_old<T: Scalar>(
        &self,
        cx: &Context<'_>,
        source: View<'_, T>,
        target: ViewMut<'_, T>,
    ) -> Result<()> {
        gather_nodes(cx, self.new_numbers.view(), source, target)
    }

    /// The matrix in the new numbering. It has the pattern that this was made for.
    pub fn rows<T: Scalar>(
        &self,
        cx: &Context<'_>,
        a: BlockRows<'_, T>,
    ) -> Result<CanonicalRows<'static, T>> {
        let rows = a.shape.block_rows;
        let mut pattern = Compressed {
            offsets: cx.result(rows + 1)?,
            columns: cx.result(a.blocks())?,
        };
        self.find_lengths(cx, a.offsets, pattern.offsets.view_mut())?;
        scan::exclusive(cx, pattern.offsets.view_mut())?;

        let mut sources = cx.array(a.blocks())?;
        let renumbering = kernels::RowRenumbering {
            offsets: a.offsets,
            columns: a.columns,
            old_numbers: self.old_numbers.view(),
            new_numbers: self.new_numbers.view(),
            new_offsets: pattern.offsets.view(),
            rows,
            new_columns: pattern.columns.view_mut(),
            sources: sources.view_mut(),
        };
        match cx.is_gpu() {
            true => cx.launch(rows * LANES, kernels::RenumberRows { renumbering })?,
            false => renumber_on_host(renumbering),
        }

        let mut values = cx.result(a.values.len())?;
        let gather = Gather {
            order: sources.view(),
            unit: a.shape.block_size(),
        };
        gather.run(cx, a.values, values.view_mut())?;
        Ok(CanonicalRows::owned(a.shape, pattern, values))
    }

    /// Writes the length of each new row, and a zero after them.
    fn find_lengths(
        &self,
        cx: &Context<'_>,
        offsets: View<'_, i32>,
        lengths: ViewMut<'_, i32>,
    ) -> Result<()> {
        let rows = self.old_numbers.len();
        if cx.is_gpu() {
            let arguments = kernels::RenumberedLengths {
                offsets,
                old_numbers: self.old_numbers.view(),
                rows,
                lengths,
            };
            return cx.launch(rows + 1, arguments);
        }
        let lengths = lengths.host();
        for (length, &row) in lengths.iter_mut().zip(self.old_numbers.host()) {
            *length = span(offsets.host(), row as usize).len() as i32;
        }
        lengths[rows] = 0;
        Ok(())
    }
}

fn gather_nodes<T: Scalar>(
    cx: &Context<'_>,
    order: View<'_, i32>,
    source: View<'_, T>,
    target: ViewMut<'_, T>,
) -> Result<()> {
    let unit = target.len() / order.len();
    Gather { order, unit }.run(cx, source, target)
}

fn renumber_on_host(p: kernels::RowRenumbering<'_>) {
    let offsets = p.offsets.host();
    let columns = p.columns.host();
    let new_numbers = p.new_numbers.host();
    let new_offsets = p.new_offsets.host();
    let parts = row_parts(new_offsets);
    let targets = split_by_rows(p.new_columns.host(), new_offsets, &parts, 1).zip(split_by_rows(
        p.sources.host(),
        new_offsets,
        &parts,
        1,
    ));
    for_each_item(parts.len(), parts.iter().zip(targets), |(part, targets)| {
        let (new_columns, sources) = targets;
        // Each row's columns are found before any is sorted, so that the loads overlap.
        let old_rows = &p.old_numbers.host()[part.clone()];
        let blocks = old_rows.iter().flat_map(|&row| span(offsets, row as usize));
        for (block, new_column) in blocks.zip(&mut *new_columns) {
            *new_column = new_numbers[columns[block] as usize];
        }
        let mut first = 0;
        let mut unsorted = [0; LONGEST_ROW];
        for &row in old_rows {
            let blocks = span(offsets, row as usize);
            let unsorted = &mut unsorted[..blocks.len()];
            unsorted.copy_from_slice(&new_columns[first..][..blocks.len()]);
            for (&column, block) in unsorted.iter().zip(blocks) {
                let lesser: u32 = unsorted
                    .iter()
                    .map(|&other| u32::from(other < column))
                    .sum();
                new_columns[first + lesser as usize] = column;
                sources[first + lesser as usize] = block as i32;
            }
            first += unsorted.len();
        }
    });
}
