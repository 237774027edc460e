//! The reverse Cuthill-McKee order, from George and Liu's pseudo-peripheral vertices.
//!
//! The search is serial, so it runs on the host, on the pattern alone. Ties go to the lower vertex.

use crate::device::Stream;
use crate::error::{Result, collected, filled, reserve};
use crate::matrix::{Format, Storage};
use crate::ops::canonical::square_rows;
use crate::ops::convert::{converting, expand};
use crate::primitives::indices::span;
use crate::primitives::scan;
use crate::scalar::with_scalar;

/// The most searches for a start that lies further out. Meshes need two or three.
const MOST_SEARCHES: usize = 8;

pub(crate) fn order(a: &Storage, stream: Option<&Stream>) -> Result<Vec<i32>> {
    a.expect_exactly_square("a")?;
    let has_square_blocks = a.shape.row_block_dim == a.shape.col_block_dim;
    let (offsets, columns) = converting(a, stream, |cx| {
        with_scalar!(a.element(), |T| {
            let mut rows = square_rows::<T>(cx, a, a.format == Format::Csc)?;
            if !has_square_blocks {
                rows = expand(cx, rows)?;
            }
            Ok((
                cx.download(rows.offsets.view())?,
                cx.download(rows.columns.view())?,
            ))
        })
    })?;
    let vertices = Graph::new(offsets, columns)?.cuthill_mckee()?;
    let size = if has_square_blocks {
        a.shape.row_block_dim
    } else {
        1
    };
    let row = |place: usize| {
        vertices[vertices.len() - 1 - place / size] * size as i32 + (place % size) as i32
    };
    collected((0..a.rows()).map(row))
}

/// A canonical pattern, and the entries that it lacks for being symmetric.
struct Graph {
    offsets: Vec<i32>,
    columns: Vec<i32>,
    mirrored_offsets: Vec<i32>,
    mirrored_columns: Vec<i32>,
    degrees: Vec<i32>,
}

impl Graph {
    fn new(offsets: Vec<i32>, columns: Vec<i32>) -> Result<Self> {
        let vertices = offsets.len() - 1;
        let mut degrees = filled(0, vertices)?;
        let mut mirrored = Vec::new();
        // Rows come in order, so each vertex's own row is searched from left to right.
        let mut cursors = collected(offsets[..vertices].iter().map(|&start| start as usize))?;
        for row in 0..vertices as i32 {
            for &column in columns[span(&offsets, row as usize)]
                .iter()
                .filter(|&&column| column != row)
            {
                let cursor = &mut cursors[column as usize];
                let end = offsets[column as usize + 1] as usize;
                *cursor += columns[*cursor..end]
                    .iter()
                    .take_while(|&&other| other < row)
                    .count();
                degrees[row as usize] += 1;
                if columns[*cursor..end].first() != Some(&row) {
                    degrees[column as usize] += 1;
                    reserve(&mut mirrored, 1)?;
                    mirrored.push((column, row));
                }
            }
        }
        mirrored.sort_unstable();
        let mut mirrored_offsets = filled(0, vertices + 1)?;
        mirrored
            .iter()
            .for_each(|&(vertex, _)| mirrored_offsets[vertex as usize] += 1);
        scan::exclusive_on_host(&mut mirrored_offsets);
        let mirrored_columns = collected(mirrored.iter().map(|entry| entry.1))?;
        Ok(Self {
            offsets,
            columns,
            mirrored_offsets,
            mirrored_columns,
            degrees,
        })
    }

    fn neighbours(&self, vertex: i32) -> impl Iterator<Item = i32> {
        let own = &self.columns[span(&self.offsets, vertex as usize)];
        own.iter()
            .chain(&self.mirrored_columns[span(&self.mirrored_offsets, vertex as usize)])
            .copied()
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
                if next.depth <= std::mem::replace(&mut last, next).depth {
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
                let neighbours = self.neighbours(order[place]);
                order.extend(
                    neighbours.filter(|&vertex| {
                        !std::mem::replace(&mut is_listed[vertex as usize], true)
                    }),
                );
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
