//! Grows cells on the CPU's threads, a level at a time. A node keeps the least label that reaches it,
//! so the order of the threads does not matter.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::{CELL_BITS, Groups, expands_like_a_tree};
use crate::device::Context;
use crate::device::cpu::{Scattered, for_each_item, map_parts, split_at_offsets};
use crate::error::{Result, collected, reserve};
use crate::ops::locality::Nodes;

const NO_LABEL: u32 = u32::MAX;
const MOST_LEVELS: u32 = (NO_LABEL >> CELL_BITS) - 1;

/// The nodes that a task's cells come to hold, roughly.
const TASK_NODES: usize = 1 << 14;

struct Cell {
    number: u32,
    nodes: Vec<i32>,
    /// The nodes from here on have been claimed, but a lower cell may have claimed them since.
    front: usize,
}

pub(super) fn groups(cx: &Context<'_>, nodes: Nodes<'_>, spacing: usize) -> Result<Option<Groups>> {
    let count = nodes.count();
    let labels = collected((0..count).map(|_| AtomicU32::new(NO_LABEL)))?;
    let mut cells = collected((0..count.div_ceil(spacing)).map(|number| {
        let seed = seed(number, spacing.min(count - number * spacing)) + number * spacing;
        labels[seed].store(number as u32, Relaxed);
        Cell {
            number: number as u32,
            nodes: vec![seed as i32],
            front: 0,
        }
    }))?;

    let mut level_sizes = Vec::new();
    for level in 0..=MOST_LEVELS {
        let advance = |cells: &mut [Cell]| -> Result<usize> {
            let sizes = cells.iter_mut();
            sizes.map(|cell| cell.advance(nodes, &labels, level)).sum()
        };
        let parts = cells.chunks_mut(TASK_NODES.div_ceil(spacing));
        level_sizes.push(map_parts(parts, advance).sum::<Result<usize>>()?);
        match level_sizes[..] {
            [_, first, second] if expands_like_a_tree(nodes, first, second) => return Ok(None),
            [.., 0] => break,
            _ => {}
        }
    }

    // A node that no seed has reached joins the cell whose seed it is numbered near.
    for node in (0..count).filter(|&node| labels[node].load(Relaxed) == NO_LABEL) {
        let members = &mut cells[node / spacing].nodes;
        reserve(members, 1)?;
        members.push(node as i32);
    }
    list(cx, &cells, count).map(Some)
}

/// Which of `count` nodes is a cell's seed. Evenly spaced seeds would line up on a grid.
fn seed(cell: usize, count: usize) -> usize {
    let noise = (cell as u32 + 1).wrapping_mul(0x9e37_79b1);
    let noise = (noise ^ noise >> 15).wrapping_mul(0x85eb_ca6b);
    (noise ^ noise >> 13) as usize % count
}

impl Cell {
    /// Keeps the nodes of this level that it has won, claims their neighbours, and counts the former.
    fn advance(&mut self, nodes: Nodes<'_>, labels: &[AtomicU32], level: u32) -> Result<usize> {
        let label = level << CELL_BITS | self.number;
        let is_lost = |node: &mut i32| labels[*node as usize].load(Relaxed) != label;
        self.nodes.extract_if(self.front.., is_lost).for_each(drop);
        let won = self.front..self.nodes.len();
        self.front = won.end;
        if level == MOST_LEVELS {
            return Ok(won.len());
        }

        let next_label = label + (1 << CELL_BITS);
        for place in won.clone() {
            nodes.prefetch_rows(&self.nodes[place..won.end]);
            let row = nodes.host_row(self.nodes[place] as usize);
            reserve(&mut self.nodes, row.len)?;
            for neighbour in row.columns() {
                let held = &labels[neighbour];
                if held.load(Relaxed) > next_label
                    && held.fetch_min(next_label, Relaxed) > next_label
                {
                    self.nodes.push(neighbour as i32);
                }
            }
        }
        Ok(won.len())
    }
}

/// The cells hold each of `count` nodes once.
fn list(cx: &Context<'_>, cells: &[Cell], count: usize) -> Result<Groups> {
    let mut offsets = cx.zeros(cells.len() + 1)?;
    let mut members = cx.array(count)?;
    let mut places = cx.array(count)?;
    let starts = offsets.host_mut();
    for (number, cell) in cells.iter().enumerate() {
        starts[number + 1] = starts[number] + cell.nodes.len() as i32;
    }
    let ends = starts[1..].iter().map(|&end| end as usize);
    let parts = split_at_offsets(members.host_mut(), ends).zip(cells);
    let all_places = Scattered::new(places.host_mut());
    for_each_item(cells.len(), parts, |(members, cell)| {
        members.copy_from_slice(&cell.nodes);
        members.sort_unstable();
        for (&node, place) in members.iter().zip(starts[cell.number as usize]..) {
            // SAFETY: no other cell holds the node.
            unsafe { all_places.set(node as usize, place) };
        }
    });
    Ok(Groups {
        offsets,
        members,
        places,
    })
}
