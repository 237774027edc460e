//! Forms a front from the entries of the matrix and from what its children have left, in that order.

use std::ops::Range;

use super::factors::FrontState;
use super::packed::Packed;
use super::system::System;
use crate::dense::number::Number;
use crate::solvers::direct::analysis::{Analysis, COLUMNS, Front, ROWS, Side};

/// The columns of one task. Fronts with fewer entries stay on one thread.
const GROUP: usize = 32;
const LEAST_SHARED: usize = 1 << 17;

pub(super) struct Assembly<'a, N> {
    pub analysis: &'a Analysis,
    pub system: &'a System<N>,
    pub takes_real_part: bool,
    /// Those of the earlier levels.
    pub states: &'a [FrontState],
    pub factors: &'a [N],
    pub updates: &'a [N],
}

impl<N: Number> Assembly<'_, N> {
    /// Sets some columns of one side of a front.
    #[inline]
    pub fn fill(
        &self,
        number: usize,
        state: &FrontState,
        side: Side,
        mut target: Packed<&mut [N]>,
        columns: Range<usize>,
    ) {
        let front = &self.analysis.tree.fronts[number];
        let is_shared = columns.len() * (state.rows - columns.start) >= LEAST_SHARED;
        let fill_group = |columns: Range<usize>, mut target: Packed<&mut [N]>| {
            target.values_mut().fill(N::zero());
            let own = columns.start.max(state.inherited)..columns.end.min(state.summed);
            if !own.is_empty() {
                self.add_entries(front, state.inherited, side, own, &mut target);
            }
            for child in front.children.clone() {
                self.add_child(child, state.inherited, side, columns.clone(), &mut target);
            }
        };
        match columns.len() {
            0 => {}
            1..=GROUP => fill_group(columns, target),
            _ => target.for_each_group(columns, GROUP, is_shared, fill_group),
        }
    }

    /// Sets the matrix's entries in some columns of a front's own pivots, which follow those that it inherited.
    #[inline]
    fn add_entries(
        &self,
        front: &Front,
        inherited: usize,
        side: Side,
        columns: Range<usize>,
        target: &mut Packed<&mut [N]>,
    ) {
        let analysis = self.analysis;
        // The lower factor takes a column of the matrix. A symmetric one has only rows, which mirror those.
        let across = if side == ROWS { COLUMNS } else { ROWS };
        let lines = analysis.lines(across);
        let places = if analysis.is_lu() && across == COLUMNS {
            &lines.sources[..]
        } else {
            &[]
        };
        let is_hermitian = analysis.options.is_hermitian();
        let order = &analysis.numbering(across).order[front.positions()];
        let positions = &analysis.numbering(side).positions[..];
        let values = &self.system.values[..];
        for column in columns {
            let pivot = column - inherited;
            let target = target.column_mut(column);
            for (entry, index) in lines.entries(order[pivot] as usize) {
                let position = positions[index] as usize;
                if position >= front.first + pivot + side {
                    let value = values[places.get(entry).map_or(entry, |&place| place as usize)];
                    target[analysis.tree.row_of(front, position) - pivot] =
                        match self.takes_real_part {
                            true => value.real_part(),
                            false => value.conjugate_if(is_hermitian),
                        };
                }
            }
        }
    }

    /// Adds what a child has for some columns of its parent, which has inherited so many pivots.
    fn add_child(
        &self,
        child: usize,
        inherited: usize,
        side: Side,
        columns: Range<usize>,
        target: &mut Packed<&mut [N]>,
    ) {
        let state = &self.states[child];
        let map = &self.analysis.tree.maps[self.analysis.tree.fronts[child].border.clone()];
        let add_border = |target: &mut [N], column: usize, map: &[i32], values: &[N]| {
            let shift = inherited.wrapping_sub(column);
            for (&row, &value) in map.iter().zip(values) {
                target[(row as usize).wrapping_add(shift)] += value;
            }
        };

        let factor = state.factor(self.factors, side);
        let delayed = (state.bequest..).zip(state.outcome.eliminated..state.summed);
        for (column, own) in delayed.filter(|(column, _)| columns.contains(column)) {
            let (summed, border) = factor.column(own).split_at(state.summed - own);
            let target = target.column_mut(column);
            target[..summed.len()].copy_from_slice(summed);
            add_border(target, column, map, border);
        }

        let update = state.update(self.updates, side);
        let first = map.partition_point(|&row| inherited + (row as usize) < columns.start);
        for (own, &row) in map.iter().enumerate().skip(first) {
            let column = inherited + row as usize;
            if column >= columns.end {
                break;
            }
            add_border(
                target.column_mut(column),
                column,
                &map[own..],
                update.column(state.summed + own),
            );
        }
    }
}
