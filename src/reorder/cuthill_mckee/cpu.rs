//! The order on the host, by a serial search.

use std::mem::replace;

use super::MOST_SEARCHES;
use crate::error::{Result, collected, filled, reserve};
use crate::matrix::BsrShape;
use crate::primitives::indices::span;
use crate::primitives::scan;

/// The vertices of a canonical pattern, in order.
pub(super) fn order(shape: BsrShape, offsets: &[i32], columns: &[i32]) -> Result<Vec<i32>> {
    let rows = Rows {
        vertices: shape.rows(),
        height: shape.row_block_dim as i32,
        width: shape.col_block_dim as i32,
        offsets,
        columns,
    };
    Graph::new(rows)?.cuthill_mckee()
}

/// Blocks that are read as single entries.
struct Rows<'a> {
    vertices: usize,
    height: i32,
    width: i32,
    offsets: &'a [i32],
    columns: &'a [i32],
}

impl Rows<'_> {
    /// The block columns of a row.
    fn blocks(&self, row: i32) -> &[i32] {
        let block_row = if self.height == 1 {
            row
        } else {
            row / self.height
        };
        &self.columns[span(self.offsets, block_row as usize)]
    }

    #[inline(always)]
    fn for_each_column(&self, row: i32, visit: impl FnMut(i32)) {
        let blocks = self.blocks(row).iter();
        match self.width {
            1 => blocks.copied().for_each(visit),
            width => blocks
                .flat_map(|&block| block * width..(block + 1) * width)
                .for_each(visit),
        }
    }

    /// Calls `visit` with the row and the column of each entry that has no mirror image.
    fn for_each_unmirrored(&self, mut visit: impl FnMut(i32, usize)) -> Result<()> {
        // Rows come in order, so each vertex's own row is searched from left to right.
        let mut passed = filled(0u32, self.vertices)?;
        for row in 0..self.vertices as i32 {
            let wanted = row / self.width;
            self.for_each_column(row, |column| {
                let passed = &mut passed[column as usize];
                let rest = &self.blocks(column)[*passed as usize..];
                let before = rest.iter().take_while(|&&block| block < wanted).count();
                *passed += before as u32;
                if rest.get(before) != Some(&wanted) {
                    visit(row, column as usize);
                }
            });
        }
        Ok(())
    }
}

/// A pattern, and the entries that it lacks for being symmetric.
struct Graph<'a> {
    rows: Rows<'a>,
    mirrored_offsets: Vec<i32>,
    mirrored: Vec<i32>,
    degrees: Vec<i32>,
}

impl<'a> Graph<'a> {
    fn new(rows: Rows<'a>) -> Result<Self> {
        let mut mirrored_offsets = filled(0, rows.vertices + 1)?;
        rows.for_each_unmirrored(|_, column| mirrored_offsets[column] += 1)?;
        let degrees = collected((0..rows.vertices as i32).map(|vertex| {
            let blocks = rows.blocks(vertex);
            let has_diagonal = blocks.binary_search(&(vertex / rows.width)).is_ok();
            blocks.len() as i32 * rows.width - i32::from(has_diagonal)
                + mirrored_offsets[vertex as usize]
        }))?;
        scan::exclusive_on_host(&mut mirrored_offsets);
        let mut mirrored = filled(0, mirrored_offsets[rows.vertices] as usize)?;
        if !mirrored.is_empty() {
            let mut cursors = collected(mirrored_offsets.iter().copied())?;
            rows.for_each_unmirrored(|row, column| {
                mirrored[cursors[column] as usize] = row;
                cursors[column] += 1;
            })?;
        }
        Ok(Self {
            rows,
            mirrored_offsets,
            mirrored,
            degrees,
        })
    }

    #[inline(always)]
    fn for_each_neighbour(&self, vertex: i32, mut visit: impl FnMut(i32)) {
        self.rows.for_each_column(vertex, &mut visit);
        let mirrored = &self.mirrored[span(&self.mirrored_offsets, vertex as usize)];
        mirrored.iter().copied().for_each(visit);
    }

    fn rank(&self, vertex: i32) -> (i32, i32) {
        (self.degrees[vertex as usize], vertex)
    }

    fn cuthill_mckee(&self) -> Result<Vec<i32>> {
        let vertices = self.degrees.len();
        let mut order = Vec::new();
        reserve(&mut order, vertices)?;
        let mut is_listed = filled(false, vertices)?;
        for lowest in 0..vertices {
            if is_listed[lowest] {
                continue;
            }
            let start = order.len();
            let mut last = self.search(lowest as i32, &mut order, &mut is_listed);
            for _ in 1..MOST_SEARCHES {
                let far = order[last.first..]
                    .iter()
                    .copied()
                    .min_by_key(|&vertex| self.rank(vertex));
                order
                    .drain(start..)
                    .for_each(|vertex| is_listed[vertex as usize] = false);
                let next = self.search(
                    far.expect("a level has a vertex"),
                    &mut order,
                    &mut is_listed,
                );
                if next.depth <= replace(&mut last, next).depth {
                    break;
                }
            }
        }
        Ok(order)
    }

    /// Appends a root's component breadth first, with each vertex's new neighbours by rising degree.
    fn search(&self, root: i32, order: &mut Vec<i32>, is_listed: &mut [bool]) -> Level {
        let mut level = Level {
            depth: 0,
            first: order.len(),
        };
        is_listed[root as usize] = true;
        order.push(root);
        loop {
            let end = order.len();
            for place in level.first..end {
                let first_child = order.len();
                self.for_each_neighbour(order[place], |vertex| {
                    if !replace(&mut is_listed[vertex as usize], true) {
                        order.push(vertex);
                    }
                });
                order[first_child..].sort_unstable_by_key(|&vertex| self.rank(vertex));
            }
            if order.len() == end {
                return level;
            }
            level = Level {
                depth: level.depth + 1,
                first: end,
            };
        }
    }
}

/// The vertices at one distance from a root, and where they start in the order.
#[derive(Clone, Copy)]
struct Level {
    depth: usize,
    first: usize,
}
