//! The elimination tree of a graph whose vertices are numbered in their order, and the sizes of the
//! columns of its Cholesky factor. The counts are by the method of Gilbert, Ng and Peyton.

use super::adjacency::{Adjacency, NONE};
use crate::device::cpu::zeros;
use crate::error::{Result, collected, filled};

pub(crate) struct EliminationTree {
    /// [`NONE`] for a root. A parent comes after its children.
    pub parents: Vec<u32>,
    /// The unknowns in each vertex's column, with its own.
    pub heights: Vec<u32>,
}

/// The size of a Cholesky factor, and the multiplications that form it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Fill {
    pub entries: f64,
    pub multiplications: f64,
}

impl Fill {
    /// That of so many dense columns, of which the first has `height` entries.
    pub fn of_columns(columns: usize, height: usize) -> Self {
        let triangle = |size: f64| size * (size + 1.0) / 2.0;
        let pyramid = |size: f64| size * (size * size - 1.0) / 6.0;
        let rest = (height - columns) as f64;
        Self {
            entries: triangle(height as f64) - triangle(rest),
            multiplications: pyramid(height as f64) - pyramid(rest),
        }
    }
}

impl std::iter::Sum for Fill {
    fn sum<I: Iterator<Item = Self>>(fills: I) -> Self {
        fills.fold(Self::default(), |sum, fill| Self {
            entries: sum.entries + fill.entries,
            multiplications: sum.multiplications + fill.multiplications,
        })
    }
}

impl EliminationTree {
    pub fn new(graph: &Adjacency) -> Result<Self> {
        let parents = parents(graph)?;
        let heights = heights(graph, &parents)?;
        Ok(Self { parents, heights })
    }

    pub fn fill(&self, graph: &Adjacency) -> Fill {
        let columns = graph.weights.iter().zip(&self.heights);
        columns
            .map(|(&width, &height)| Fill::of_columns(width as usize, height as usize))
            .sum()
    }
}

fn parents(graph: &Adjacency) -> Result<Vec<u32>> {
    let mut parents = filled(NONE, graph.len())?;
    let mut ancestors = filled(NONE, graph.len())?;
    for vertex in 0..graph.len() as u32 {
        for &neighbour in graph.neighbours(vertex as usize) {
            let mut below = neighbour;
            while below < vertex {
                let above = std::mem::replace(&mut ancestors[below as usize], vertex);
                if above == NONE {
                    parents[below as usize] = vertex;
                }
                below = above;
            }
        }
    }
    Ok(parents)
}

/// The vertices in postorder, and for each vertex the place there of its first descendant.
fn postorder(parents: &[u32]) -> Result<(Vec<u32>, Vec<u32>)> {
    let mut sizes = filled(1u32, parents.len())?;
    for (vertex, &parent) in parents.iter().enumerate() {
        if parent != NONE {
            sizes[parent as usize] += sizes[vertex];
        }
    }
    let mut order = zeros(parents.len())?;
    // Each subtree takes its places from the end of what its parent has left. That ends at the first.
    let mut firsts = zeros::<u32>(parents.len())?;
    let mut left_to_roots = parents.len() as u32;
    for (vertex, &parent) in parents.iter().enumerate().rev() {
        let left = firsts
            .get_mut(parent as usize)
            .unwrap_or(&mut left_to_roots);
        let place = *left - 1;
        *left -= sizes[vertex];
        order[place as usize] = vertex as u32;
        firsts[vertex] = place;
    }
    Ok((order, firsts))
}

/// A row's entries form a subtree. Its weight is added at that subtree's leaves, and taken off where
/// their paths meet and above its root. A column's height is then the sum below it.
fn heights(graph: &Adjacency, parents: &[u32]) -> Result<Vec<u32>> {
    let (order, firsts) = postorder(parents)?;
    let mut heights = zeros::<u32>(graph.len())?;
    let mut ancestors = collected(0..graph.len() as u32)?;
    // For each row: its latest leaf, and one more than the place of its latest entry.
    let mut latest = filled([NONE, 0], graph.len())?;
    for (place, &vertex) in (0..).zip(&order) {
        let column = vertex as usize;
        let mut change = 0u32;
        for &row in graph.neighbours(column).iter().filter(|&&row| row > vertex) {
            let [leaf, end] = &mut latest[row as usize];
            if std::mem::replace(end, place + 1) > firsts[column] {
                continue;
            }
            let weight = graph.weights[row as usize];
            change = change.wrapping_add(weight);
            let mut meeting = std::mem::replace(leaf, vertex) as usize;
            if meeting != NONE as usize {
                while ancestors[meeting] as usize != meeting {
                    ancestors[meeting] = ancestors[ancestors[meeting] as usize];
                    meeting = ancestors[meeting] as usize;
                }
                heights[meeting] = heights[meeting].wrapping_sub(weight);
            }
        }
        let weight = graph.weights[column];
        let own = if firsts[column] == place { weight } else { 0 };
        heights[column] = heights[column].wrapping_add(change).wrapping_add(own);
        let parent = parents[column];
        if parent != NONE {
            ancestors[column] = parent;
            let passed = heights[column] - weight;
            heights[parent as usize] = heights[parent as usize].wrapping_add(passed);
        }
    }
    Ok(heights)
}
