//! The assembly tree.
//!
//! A front is a dense matrix. It eliminates some pivots, and passes an update on the rest of its rows,
//! its border, to its parent. Fronts are numbered by levels, from the deepest to the roots, and so are
//! the positions of their pivots. So a level needs only the updates of the one before.

use std::ops::Range;

use super::amalgamation::{Fronts, amalgamate};
use super::ordering::Ordered;
use crate::device::cpu::{for_each_item, split_at_offsets, zeros};
use crate::error::{Result, collected, reserve};
use crate::reorder::adjacency::{Groups, NONE};
use crate::reorder::elimination_tree::Fill;

/// The rows of the borders that one task finds.
const TASK_ROWS: usize = 4096;

#[derive(Clone)]
pub(in crate::solvers::direct) struct Front {
    /// The position of its first pivot.
    pub first: usize,
    pub pivots: usize,
    /// Its part of the tree's `borders` and `maps`.
    pub border: Range<usize>,
    pub parent: Option<usize>,
    pub children: Range<usize>,
}

impl Front {
    pub fn rows(&self) -> usize {
        self.pivots + self.border.len()
    }

    pub fn positions(&self) -> Range<usize> {
        self.first..self.first + self.pivots
    }

    pub fn fill(&self) -> Fill {
        Fill::of_columns(self.pivots, self.rows())
    }
}

pub(in crate::solvers::direct) struct AssemblyTree {
    pub fronts: Vec<Front>,
    pub levels: Vec<Range<usize>>,
    /// The positions of each front's border, sorted.
    pub borders: Vec<i32>,
    /// The row of its parent that each of those is.
    pub maps: Vec<i32>,
    /// For each position.
    pub front_at: Vec<i32>,
    pub fill: Fill,
}

impl AssemblyTree {
    /// The tree, and the unknown at each position.
    pub(super) fn new(ordered: &Ordered, is_for_gpu: bool) -> Result<(Self, Vec<i32>)> {
        let merged = amalgamate(ordered, is_for_gpu)?;
        let (mut tree, last_vertices) = Self::by_levels(ordered, &merged)?;

        let mut numbers = zeros::<u32>(ordered.graph.len())?;
        (0..)
            .zip(&last_vertices)
            .for_each(|(front, &last)| numbers[last as usize] = front);
        let front_of = collected(
            merged
                .last_vertices
                .iter()
                .map(|&last| numbers[last as usize]),
        )?;
        let vertices = Groups::from_numbers(front_of, tree.fronts.len())?;
        let mut order = Vec::new();
        reserve(&mut order, ordered.groups.members.len())?;
        let mut firsts = numbers;
        for &vertex in &vertices.members {
            firsts[vertex as usize] = order.len() as u32;
            order.extend(
                ordered
                    .groups
                    .members(vertex as usize)
                    .iter()
                    .map(|&unknown| unknown as i32),
            );
        }
        tree.front_at = zeros(order.len())?;
        for (number, front) in (0..).zip(&tree.fronts) {
            tree.front_at[front.positions()].fill(number);
        }

        tree.find_borders(|front, end, positions| {
            for &vertex in vertices.members(front) {
                for &neighbour in ordered.graph.neighbours(vertex as usize) {
                    let first = firsts[neighbour as usize] as i32;
                    if first as usize >= end {
                        positions.extend(
                            first..first + ordered.graph.weights[neighbour as usize] as i32,
                        );
                    }
                }
            }
        });
        Ok((tree, order))
    }

    /// The fronts without their borders' positions, and the last vertex of each.
    fn by_levels(ordered: &Ordered, merged: &Fronts) -> Result<(Self, Vec<u32>)> {
        let len = ordered.graph.len();
        let lasts = || (0..len).filter(|&vertex| merged.last_vertices[vertex] as usize == vertex);
        // The roots are the children of a vertex past the last.
        let parent_of = |last: usize| match ordered.tree.parents[last] {
            NONE => len,
            parent => merged.last_vertices[parent as usize] as usize,
        };
        let children = Groups::from_pairs(len + 1, || {
            lasts().map(|last| (parent_of(last), last as u32))
        })?;
        let count = children.members.len();

        // A breadth-first search from the roots fills the list from its end.
        let mut last_vertices = zeros::<u32>(count)?;
        let mut families = zeros::<[u32; 2]>(count)?;
        let mut start = count - children.members(len).len();
        last_vertices[start..].copy_from_slice(children.members(len));
        let mut levels = Vec::new();
        let mut level = start..count;
        while !level.is_empty() {
            for front in level.clone().rev() {
                let own = children.members(last_vertices[front] as usize);
                families[front] = [start - own.len(), start].map(|end| end as u32);
                start -= own.len();
                last_vertices[start..][..own.len()].copy_from_slice(own);
            }
            reserve(&mut levels, 1)?;
            levels.push(level.clone());
            level = start..level.start;
        }
        levels.reverse();

        let mut fronts: Vec<Front> = Vec::new();
        reserve(&mut fronts, count)?;
        for (number, (&last, [start, end])) in last_vertices.iter().zip(families).enumerate() {
            let last = last as usize;
            let border = (ordered.tree.heights[last] - ordered.graph.weights[last]) as usize;
            let border_start = fronts.last().map_or(0, |earlier| earlier.border.end);
            let children = start as usize..end as usize;
            fronts[children.clone()]
                .iter_mut()
                .for_each(|child| child.parent = Some(number));
            fronts.push(Front {
                first: fronts.last().map_or(0, |earlier| earlier.positions().end),
                pivots: merged.pivots[last] as usize,
                border: border_start..border_start + border,
                parent: None,
                children,
            });
        }
        let border_rows = fronts.last().map_or(0, |front| front.border.end);
        let tree = Self {
            fill: fronts.iter().map(Front::fill).sum(),
            fronts,
            levels,
            borders: zeros(border_rows)?,
            maps: zeros(border_rows)?,
            front_at: Vec::new(),
        };
        Ok((tree, last_vertices))
    }

    /// A border is what its children's leave, and what `add_own` lists: the neighbours of a front's
    /// pivots from some position on.
    fn find_borders(&mut self, add_own: impl Fn(usize, usize, &mut Vec<i32>) + Sync) {
        let fronts = &self.fronts;
        let start_of = |front: usize| fronts[front].border.start;
        for level in &self.levels {
            let mut batches = Vec::new();
            batch(
                level.clone(),
                TASK_ROWS,
                |front| fronts[front].rows(),
                &mut batches,
            );
            let base = start_of(level.start);
            let (earlier, borders) = self.borders.split_at_mut(base);
            let border_ends = batches
                .iter()
                .map(|batch| fronts[batch.end - 1].border.end - base);
            let map_base = start_of(fronts[level.start].children.start);
            let map_ends = batches
                .iter()
                .map(|batch| start_of(fronts[batch.end - 1].children.end) - map_base);
            let parts = split_at_offsets(borders, border_ends)
                .zip(split_at_offsets(&mut self.maps[map_base..], map_ends));
            for_each_item(
                batches.len(),
                batches.iter().zip(parts),
                |(batch, (mut borders, mut maps))| {
                    let mut positions = Vec::new();
                    for number in batch.clone() {
                        let front = &fronts[number];
                        let child_borders = || {
                            fronts[front.children.clone()]
                                .iter()
                                .map(|child| &earlier[child.border.clone()])
                        };
                        positions.clear();
                        add_own(number, front.positions().end, &mut positions);
                        for border in child_borders() {
                            let own = border.partition_point(|&position| {
                                (position as usize) < front.positions().end
                            });
                            positions.extend(&border[own..]);
                        }
                        // This sort merges the runs that are in order already.
                        positions.sort();
                        positions.dedup();
                        let border = borders
                            .split_off_mut(..positions.len())
                            .expect("the counts are exact");
                        border.copy_from_slice(&positions);
                        for child in child_borders() {
                            let map = maps
                                .split_off_mut(..child.len())
                                .expect("each child has a map");
                            find_map(front, border, child, map);
                        }
                    }
                },
            );
        }
    }

    /// The row of a front that has this position, which must be one of its own.
    #[inline]
    pub fn row_of(&self, front: &Front, position: usize) -> usize {
        if position < front.positions().end {
            return position - front.first;
        }
        let border = &self.borders[front.border.clone()];
        front.pivots + border.partition_point(|&other| (other as usize) < position)
    }
}

fn find_map(parent: &Front, parent_border: &[i32], border: &[i32], map: &mut [i32]) {
    let mut place = 0;
    for (row, &position) in map.iter_mut().zip(border) {
        if (position as usize) < parent.positions().end {
            *row = position - parent.first as i32;
            continue;
        }
        if parent_border[place] < position {
            place += 1;
        }
        if parent_border[place] < position {
            place += parent_border[place..].partition_point(|&other| other < position);
        }
        *row = (parent.pivots + place) as i32;
    }
}

/// Cuts some fronts into runs that each weigh about `least` or more, and appends those.
pub(in crate::solvers::direct) fn batch(
    fronts: Range<usize>,
    least: usize,
    weight: impl Fn(usize) -> usize,
    batches: &mut Vec<Range<usize>>,
) {
    let mut start = fronts.start;
    let mut sum = 0;
    for front in fronts.clone() {
        sum += weight(front);
        if sum >= least || front + 1 == fronts.end {
            batches.push(start..front + 1);
            start = front + 1;
            sum = 0;
        }
    }
}
